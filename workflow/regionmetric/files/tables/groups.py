"""The columns of a table that say which rows belong together, such as those of one patient."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from regionmetric.errors import warn
from regionmetric.files.tables.delimited import Table
from regionmetric.text import NO_VALUE, listed, usual_spellings, word_key

_INDIVIDUALS = "group|patient|pat|pt|pid|mrn|subject|participant|individual|donor|case|animal|mouse|rat"
# The largest first. They are often numbered anew in each patient, so they count only where none is named.
_PARTS = ("specimen", "biopsy", "sample", "block", "slide", "wsi", "video")
_IDENTIFIER = "id|uid|uuid|identifier|key|no|nr|num|number|name|code|barcode|submitterid"
# A column `case` that holds only these says what a row is, and not whose it is.
_ANSWERS = {"", "case", "control", "yes", "no", "true", "false"}


def group_columns(table: Table) -> list[str]:
    """`group` and all columns that name an individual. Without any, one that names a slide or the like."""
    for nouns in (_INDIVIDUALS, *_PARTS):
        pattern = re.compile(rf"({_IDENTIFIER}|bcr)?({nouns})s?({_IDENTIFIER})?")
        named = [name for name in table.columns if pattern.fullmatch(re.sub(r"[\W_]", "", word_key(name)))]
        if columns := [name for name in named if _identifies(table, name)]:
            return columns
    return []


def _identifies(table: Table, column: str) -> bool:
    values = set(map(word_key, table.text(column)))
    if column == table.find("group"):
        return bool(values - {""})
    return bool(values - _ANSWERS - NO_VALUE)


def read_groups(path: Path, columns: Mapping[str, Sequence[str]], count: int) -> list[str | None]:
    """The group of each of `count` rows, from the cells of the `group_columns`.

    Rows that share a value in any column are one group. `P1` and `p1` are one patient; `007` and `7` are two.
    """
    # Each value is a (column, text) pair, and leads to the value that names its group.
    leaders: dict[tuple[int, str], tuple[int, str]] = {}

    def leader(value: tuple[int, str]) -> tuple[int, str]:
        while leaders.setdefault(value, value) != value:
            leaders[value] = leaders[leaders[value]]
            value = leaders[value]
        return value

    rows: list[list[tuple[int, str]]] = [[] for _ in range(count)]
    names = sorted(columns, key=lambda name: word_key(name) != "group")
    for number, name in enumerate(names):
        usual = usual_spellings(columns[name])
        for values, cell in zip(rows, columns[name], strict=True):
            if usual[cell] and word_key(cell) not in NO_VALUE:
                values.append((number, usual[cell]))
    for values in rows:
        joined = set(map(leader, values))
        leaders.update(dict.fromkeys(joined, min(joined, default=(0, ""))))
    if [word_key(name) for name in names] not in ([], ["group"]):
        warn(f"{path}: {_use_of(names)}, so rows that share a value there stay in one fold")
    groups = [leader(values[0]) if values else None for values in rows]
    return [group and (f"{names[group[0]]} {group[1]}" if group[0] else group[1]) for group in groups]


def _use_of(names: Sequence[str]) -> str:
    if len(names) == 1:
        return f"the column {names[0]!r} is used as the group"
    return f"the columns {listed([*map(repr, names)])} are all used as the group"
