"""Read the first sheet of an .xlsx workbook, at a cost that follows its values and not its extent."""

import csv
import io
import re
import zipfile
from bisect import bisect_left
from collections.abc import Iterable
from contextlib import closing
from pathlib import Path
from typing import Any

from regionmetric.errors import InputError, machine_trouble
from regionmetric.limits import MAX_TABLE_BYTES, MAX_WORKBOOK_BLANKS

_MERGED = re.compile(rb'mergeCell ref="([A-Z]+\d+:[A-Z]+\d+)"')
_LAST_ROW = 1_048_576  # of a sheet, by the format's definition

Rows = dict[int, dict[int, Any]]
"""The values by row and column, both counted from 0."""


def workbook_text(path: Path) -> str:
    """The values as text separated by tabs. Rows keep their numbers; columns without a value are left out."""
    rows = _read_rows(path)
    columns = sorted(set().union(*rows.values()))
    blanks = len(rows) * len(columns) - sum(map(len, rows.values()))
    if blanks > MAX_WORKBOOK_BLANKS:
        raise InputError(
            f"{path}: its values are scattered over {len(rows):,} rows and {len(columns):,} columns, with "
            f"more than {MAX_WORKBOOK_BLANKS:,} empty cells between them. Keep only the table on the sheet."
        )
    buffer = io.StringIO()
    writer = csv.writer(buffer, delimiter="\t", lineterminator="\n")
    written = 0
    for number, values in rows.items():
        buffer.write("\n" * (number - written))
        writer.writerow(map(values.get, columns))
        written = number + 1
    return buffer.getvalue()


def _read_rows(path: Path) -> Rows:
    import openpyxl
    from openpyxl.utils import range_boundaries

    rows: Rows = {}
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(entry.file_size for entry in archive.infolist()) > MAX_TABLE_BYTES:
                raise InputError(
                    f"{path}: unpacked, it is over the limit of {MAX_TABLE_BYTES // 10**6:,} MB."
                )
        with closing(openpyxl.load_workbook(path, read_only=True, data_only=True)) as book:
            sheet = book.worksheets[0]
            # The stored extent counts formatted cells, and some programs leave it stale.
            sheet.reset_dimensions()
            for number, cells in enumerate(sheet.values):
                if number >= _LAST_ROW:
                    raise ValueError(f"it has rows beyond row {_LAST_ROW:,}")
                if cells and (values := _values_in(cells)):
                    rows[number] = values
            # In this mode openpyxl does not pass the merged ranges on.
            with sheet._get_source() as source:
                merged = _MERGED.findall(source.read())
        _fill_merged(rows, (range_boundaries(cells.decode()) for cells in merged))
    except Exception as error:  # openpyxl passes on whatever its parsers raise
        if isinstance(error, InputError) or machine_trouble(error):
            raise
        raise InputError(f"{path}: not a readable .xlsx workbook ({error}).") from None
    return rows


def _fill_merged(rows: Rows, ranges: Iterable[tuple[int, int, int, int]]) -> None:
    """A cell merged over several rows, such as one patient's, holds for each. Only the first stores it."""
    numbers = list(rows)
    for left, top, _, bottom in ranges:
        value = rows.get(top - 1, {}).get(left - 1)
        for place in range(bisect_left(numbers, top), bisect_left(numbers, bottom)):
            values = rows[numbers[place]]
            if value is None or left - 1 in values:
                break
            values[left - 1] = value


def _values_in(cells: tuple[Any, ...]) -> dict[int, Any]:
    """The cells that are not empty, by column. Thousands of empty ones may follow them."""
    count = len(cells) - cells.count(None)
    values: dict[int, Any] = {}
    for column, value in enumerate(cells):
        if len(values) == count:
            break
        if value is not None:
            values[column] = value
    return values
