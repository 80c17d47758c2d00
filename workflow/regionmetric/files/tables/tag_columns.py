"""A row's several tags: joined in one cell, or ticked in a column for each."""

from collections import Counter
from collections.abc import Collection, Sequence

from regionmetric.errors import InputError, warn
from regionmetric.files.tables.delimited import Table
from regionmetric.text import listed, word_key

_YES = {"1", "1.0", "1,0", "+1", "true", "yes", "y", "x"}
_NO = {"", "0", "0.0", "0,0", "-1", "false", "no", "n"}
_SEPARATORS = {";": "semicolons", ",": "commas", " ": "spaces"}


def split_tags(table: Table, cells: Sequence[str]) -> list[list[str]]:
    """Tags are joined by `|`. Where none is, another separator counts if its pieces recur as tags do."""
    distinct = {word_key(cell) for cell in cells if cell}
    for mark, name in () if any("|" in cell for cell in distinct) else _SEPARATORS.items():
        pieces = Counter(piece for cell in distinct for piece in {*map(str.strip, cell.split(mark))} - {""})
        if not (joined := sorted(cell for cell in distinct if mark in cell)):
            continue
        recurring = max(pieces.values(), default=0) > 1
        # "traffic light" and "red light" share a word, but only tags give more mixtures than words.
        if recurring and (mark != " " or len(pieces) < len(distinct)):
            warn(
                f"{table.path}: tags are taken to be joined by {name}, as in {joined[0]!r}. Otherwise use |."
            )
            return [cell.split(mark) for cell in cells]
        if mark == " ":
            warn(f"{table.path}: {joined[0]!r} is read as one tag. Several are joined by |, not by {name}.")
    return [cell.split("|") for cell in cells]


def is_ticked(table: Table, column: str) -> bool:
    """Whether the column holds only 0 and 1, or the like."""
    return set(map(str.casefold, table.text(column))) <= _YES | _NO


def ticked_tags(table: Table, others: Collection[str | None]) -> list[list[str]]:
    """From the columns, beside `others`, that hold only 0 and 1, or the like."""
    columns = {name: [*map(str.casefold, table.text(name))] for name in table.columns if name not in others}
    odd = {
        name: [row for row, cell in enumerate(cells) if cell not in _YES | _NO]
        for name, cells in columns.items()
    }
    for name, rows in odd.items():
        if rows and 2 * len(rows) < sum(map(bool, columns[name])):
            found = f"row {table.row_numbers[rows[0]]}, column {name!r}: {columns[name][rows[0]][:40]!r}"
            raise InputError(f"{table.path}: {found} is neither 0 nor 1.")
    tags = [name for name in columns if not odd[name] and _YES & set(columns[name])]
    if tags and (unused := [repr(name) for name in columns if odd[name]]):
        warn(f"{table.path}: these columns hold more than 0 and 1, and are left out: {listed(unused)}")
    return [[name for name in tags if columns[name][row] in _YES] for row in range(len(table))]
