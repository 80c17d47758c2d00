"""Numbers as spreadsheets of any country write them."""

import math
import re
from collections.abc import Iterable

_EITHER_WAY = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")
_GAPS = "' \u00a0\u202f\u2019"
_PATTERNS = {
    mark: re.compile(
        rf"[-+]?(?:(?:\d+|[1-9]\d{{0,2}}(?:[{other}{_GAPS}]\d{{3}})+)(?:[{mark}]\d*)?|[{mark}]\d+)"
        r"(?:[eE][-+]?\d+)?",
        re.ASCII,
    )
    for mark, other in (".,", ",.")
}
_TO_PLAIN = {mark: str.maketrans(mark, ".", other + _GAPS) for mark, other in (".,", ",.")}


def parse_number(cell: str, mark: str) -> float | None:
    """The number in a cell, given the decimal mark; thousands may be grouped. None if it is no number."""
    cell = cell.replace("\u2212", "-")
    return float(cell.translate(_TO_PLAIN[mark])) if _PATTERNS[mark].fullmatch(cell) else None


def float_or_nan(cell: str) -> float:
    """The number in a cell of a format that has no local spellings."""
    try:
        return float(cell)
    except ValueError:
        return math.nan


def decimal_mark(cells: Iterable[str]) -> str | None:
    """The decimal mark that most cells prove, or None if they only hold the likes of `1,234` and `7`."""
    votes = {".": 0, ",": 0}
    for cell in cells:
        if ("," in cell or "." in cell) and not _EITHER_WAY.fullmatch(cell):
            for mark in votes:
                votes[mark] += parse_number(cell, mark) is not None
    return max(votes, key=votes.__getitem__) if any(votes.values()) else None
