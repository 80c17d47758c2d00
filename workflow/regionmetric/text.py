"""Read text files, and tidy and list the words in them."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from regionmetric.errors import InputError

NO_VALUE = frozenset({"na", "n/a", "#n/a", "nan", "null"})
"""What R, pandas and spreadsheets write in place of a blank."""
_WHOLE = re.compile(r"(-?\d+)\.0+")


def read_text(path: Path, max_bytes: int) -> str:
    """A UTF-8 file of at most `max_bytes`, with plain line ends."""
    try:
        size = path.stat().st_size
        if size > max_bytes:
            raise InputError(f"{path}: the file has {size:,} bytes; the limit is {max_bytes:,}. Split it.")
        return path.read_text("utf-8-sig")
    except UnicodeDecodeError:
        raise InputError(
            f'{path}: the file is not UTF-8 text. Save it as UTF-8 (in a spreadsheet, as "CSV UTF-8").'
        ) from None
    except OSError as error:
        raise InputError(f"{path}: the file cannot be read ({error.strerror}).") from None


def word_key(word: str) -> str:
    """What is left of a name when case, stray spaces and the way that accents are stored do not count.

    `1.0` is `1`, since pandas writes whole numbers that way in a column that has a blank.
    """
    key = " ".join(unicodedata.normalize("NFKC", word).split()).casefold()
    return whole[1] if (whole := _WHOLE.fullmatch(key)) else key


def position_finder(names: Sequence[str]) -> Callable[[str], int | None]:
    """A function that gives a name's position among `names`: as it is spelled, or else by its `word_key`."""
    exact = {name: position for position, name in enumerate(names)}
    alike = {word_key(name): position for name, position in exact.items()} | exact
    return lambda name: alike.get(name, alike.get(word_key(name)))


def positions_of(path: Path, wanted: Sequence[str], names: Sequence[str], what: str) -> list[int]:
    """The position of each `wanted` name among a file's `names`. Those that are missing are refused."""
    positions = list(map(position_finder(names), wanted))
    if absent := [repr(name) for name, position in zip(wanted, positions, strict=True) if position is None]:
        raise InputError(f"{path}: these {what} are missing: {listed(absent, 40)}.")
    return [position for position in positions if position is not None]


def repeated_ids(ids_and_rows: Iterable[tuple[str, int]]) -> list[str]:
    """A fault for each id that stands in several rows."""
    rows_of = defaultdict(list)
    for name, row in ids_and_rows:
        rows_of[name].append(row)
    return [f"rows {listed(rows)}: the id {name!r} is repeated" for name, rows in rows_of.items() if rows[1:]]


def counting_order(name: str) -> tuple[bool, int, str]:
    """Sorts 2 before 10, and numbers before other text."""
    return not name.isdigit(), len(name) * name.isdigit(), name


def usual_spellings(words: Iterable[str]) -> dict[str, str]:
    """Map each word to the commonest of the spellings that have its `word_key`.

    Lower case wins a tie, so the result does not depend on the order of the words.
    """
    spellings: dict[str, Counter[str]] = defaultdict(Counter)
    counts = Counter(words)
    for word, count in counts.items():
        spellings[word_key(word)][" ".join(word.split())] += count
    usual = {key: max((n, word) for word, n in found.items())[1] for key, found in spellings.items()}
    return {word: usual[word_key(word)] for word in counts}


def refuse(path: Path, faults: Sequence[str]) -> None:
    """Report the `faults` of a file together, if there are any."""
    if faults:
        raise InputError(f"{path}: {listed(faults, 30, '; ')}.")


def counted(count: int, noun: str) -> str:
    """A number with a noun whose plural ends in s."""
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"


def joined(names: Sequence[str]) -> str:
    """All the names, with "and" before the last."""
    return f"{', '.join(names[:-1])} and {names[-1]}" if len(names) > 1 else "".join(names)


def listed(items: Sequence[object], most: int = 8, joint: str = ", ") -> str:
    """The first few items, for a message."""
    shown = joint.join(str(item) for item in items[:most])
    return shown if len(items) <= most else f"{shown}{joint}and {len(items) - most:,} more"
