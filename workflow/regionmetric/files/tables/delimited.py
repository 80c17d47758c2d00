"""Read tables as spreadsheets save them, and write tables that spreadsheets open safely."""

import csv
import io
import math
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from pydantic_core import to_json

from regionmetric.errors import InputError, warn
from regionmetric.files.tables.decimals import decimal_mark, parse_number
from regionmetric.files.tables.workbook import workbook_text
from regionmetric.limits import MAX_TABLE_BYTES
from regionmetric.text import listed, position_finder, positions_of, read_text, word_key

if TYPE_CHECKING:
    import numpy as np

_DELIMITERS = ",\t;|"
_TITLE_ROWS = 30
_TOTAL = re.compile(r"((grand |sub)?totals?|sum|mean|average|median|count)\s*:?")
_FORMULA = re.compile(r"'*(?:\s*[=@].|\s*[-+](?![\d.]*$)|[\t\r])", re.DOTALL)


@dataclass(frozen=True)
class Table:
    """Cells as text, without stray spaces. Columns are looked up whatever their case."""

    path: Path
    columns: tuple[str, ...]
    rows: list[list[str]]
    """One cell for each column; empty rows are left out."""
    row_numbers: list[int]
    """Where each row stands in the file, counting from 1 as a spreadsheet does."""
    delimiter: str

    def __len__(self) -> int:
        return len(self.rows)

    @cached_property
    def _position_of(self) -> Callable[[str], int | None]:
        return position_finder(self.columns)

    def find(self, *names: str) -> str | None:
        """The first of these columns that the table has, as the table spells it."""
        position = self._first_position(names)
        return None if position is None else self.columns[position]

    def text(self, *names: str) -> list[str]:
        """The cells of the first of these columns that the table has; all blank if it has none."""
        position = self._first_position(names)
        return [""] * len(self) if position is None else [row[position] for row in self.rows]

    def _first_position(self, names: Sequence[str]) -> int | None:
        return next((position for position in map(self._position_of, names) if position is not None), None)

    def take(self, kept: Sequence[int]) -> Self:
        """The table with only the rows at these positions."""
        return replace(
            self, rows=[self.rows[i] for i in kept], row_numbers=[self.row_numbers[i] for i in kept]
        )

    def numbers(self, columns: Sequence[str]) -> "np.ndarray":
        """The (rows, columns) float64 values. Anything but a finite number is refused by row and column."""
        import numpy as np

        values = self.numbers_or_nan(columns)
        places = positions_of(self.path, columns, self.columns, "columns")
        faults = []
        for row, position in np.argwhere(np.isnan(values)).tolist():
            cell = self.rows[row][places[position]]
            faults.append(f"row {self.row_numbers[row]}, column {columns[position]!r}: {cell[:40]!r}")
        if faults:
            comma = self._decimal_mark(columns, [self.text(name) for name in columns]) == ","
            written = " with a decimal comma" if comma else ""
            raise InputError(f"{self.path}: not a finite number{written}: {listed(faults, joint='; ')}.")
        return values

    def numbers_or_nan(self, columns: Sequence[str]) -> "np.ndarray":
        """The (rows, columns) float64 values, NaN where a cell is not a finite number."""
        import numpy as np

        places = positions_of(self.path, columns, self.columns, "columns")
        cells = [[row[place] for row in self.rows] for place in places]
        mark = self._decimal_mark(columns, cells)
        values = np.empty((len(self), len(columns)))
        for position, column in enumerate(cells):
            values[:, position] = _parse_column(column, mark)
        values[np.isinf(values)] = np.nan
        return values

    def _decimal_mark(self, columns: Sequence[str], cells: list[list[str]]) -> str:
        if not any("," in "".join(column) for column in cells):
            return "."
        mark = decimal_mark(cell for row in self.rows for cell in row)
        if mark is not None or self.delimiter == ";":
            return mark or ","
        for name, column in zip(columns, cells, strict=True):
            for row, cell in zip(self.row_numbers, column, strict=True):
                if "," in cell and parse_number(cell, ",") is not None:
                    raise InputError(
                        f"{self.path}: row {row}, column {name!r}: the comma in {cell!r} may mark decimals "
                        "or thousands. Save the numbers with a decimal point and without grouping."
                    )
        return "."


def _parse_column(cells: list[str], mark: str) -> list[float]:
    if mark == "." and "_" not in "".join(cells):
        try:
            return list(map(float, cells))
        except ValueError:
            pass
    return [math.nan if (value := parse_number(cell, mark)) is None else value for cell in cells]


def read_table(
    path: Path,
    *required: str | Sequence[str],
    header: bool = True,
    needs: str = "",
    keeps: Callable[[str], bool] = bool,
) -> Table:
    """Read a table separated by commas, tabs or semicolons, or the first sheet of an .xlsx workbook.

    Each of `required` is a column's name, or several names of which one must be there. The header is the
    first row that has them all; a title may stand above it. Columns without a name are left out. With
    `header=False` the columns are named "1", "2" and so on. `needs` words the requirement in an error.
    `keeps` chooses columns by their names, to save memory.
    """
    if path.suffix.lower() in {".xls", ".ods", ".numbers"}:
        raise InputError(f'{path}: this kind of workbook is not read. Save it as .xlsx, or as "CSV UTF-8".')
    text = workbook_text(path) if path.suffix.lower() == ".xlsx" else read_text(path, MAX_TABLE_BYTES)
    if "\0" in text:
        raise InputError(f'{path}: the file is not UTF-8 text. Save it as "CSV UTF-8".')
    choices = [(names,) if isinstance(names, str) else tuple(names) for names in required]
    delimiter, start, names = _find_header(path, text, choices, needs)
    if not header:
        start, names = start - 1, [str(position + 1) for position in range(len(names))]
    named = [position for position, name in enumerate(names) if name]
    repeated = [name for name, count in Counter(names[i] for i in named).items() if count > 1]
    keys = Counter(word_key(name) for name in names)
    repeated += [name for options in choices for name in options if keys[word_key(name)] > 1]
    if repeated:
        raise InputError(f"{path}: row {start} has the column {repeated[0]!r} twice; rename one.")

    kept = [position for position in named if keeps(names[position])]
    rows, numbers, number = [], [], start
    escaped = "'" in text
    try:
        for number, cells in _rows(text, delimiter, strict=True):
            if number <= start or (header and cells == names):
                continue
            if any(cells[named[-1] + 1 :]):
                raise InputError(
                    f"{path}: row {number} has more cells than the header has names ({named[-1] + 1}). "
                    f"Put quotes around a cell that holds {delimiter!r}, or name the column."
                )
            cells += [""] * (len(names) - len(cells))
            if len(cells) != len(kept):
                cells = [cells[position] for position in kept]
            if any(cells):
                rows.append([_unescaped(cell) for cell in cells] if escaped else cells)
                numbers.append(number)
    except csv.Error as error:
        raise InputError(f"{path}: a quote is out of place after row {number} ({error}).") from None
    return Table(path, tuple(names[position] for position in kept), rows, numbers, delimiter)


def without_totals(table: Table, column: str) -> Table:
    """Less the rows that a spreadsheet's user adds beneath the data, which `column` calls "Total" or so."""
    cells, count = table.text(column), len(table)
    while count > 1 and _TOTAL.fullmatch(word_key(cells[count - 1])):
        count -= 1
        warn(
            f"{table.path}: row {table.row_numbers[count]}, {cells[count]!r}, is taken for a "
            "summary and left out."
        )
    return table.take(range(count))


def _rows(text: str, delimiter: str, strict: bool = False) -> Iterator[tuple[int, list[str]]]:
    """The rows that are not empty, with their numbers."""
    lines = (line.group() for line in re.finditer(r"[^\n]*\n|[^\n]+", text))
    if strict and '"' in text:
        # Spaces after a closing quote are harmless, but a strict reader refuses them.
        lines = (re.sub(rf'" +(?=[{delimiter}]|$)', '"', line) for line in lines)
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict)
    for number, row in enumerate(reader, 1):
        if row and any(cells := [cell.strip() for cell in row]):
            yield number, cells


def _find_header(
    path: Path, text: str, required: list[tuple[str, ...]], needs: str
) -> tuple[str, int, list[str]]:
    """The delimiter, and the header's row number and names.

    The required names decide. `csv.Sniffer` does not know them: it gives up on title rows and short rows,
    and takes decimal commas for delimiters.
    """
    candidates = []
    for delimiter in _DELIMITERS:
        try:
            top = list(islice(_rows(text, delimiter), _TITLE_ROWS))
        except csv.Error:
            continue
        widths = Counter(len(cells) for _, cells in top)
        for number, cells in top:
            keys = {word_key(cell) for cell in cells}
            lacking = [names for names in required if not keys & {word_key(name) for name in names}]
            filled = sum(map(bool, cells))
            # Of the rows that could be the header, take the first that is as wide as the table.
            rank = (len(lacking), filled < 2, -widths[len(cells)], number, -filled)
            candidates.append((rank, delimiter, number, cells, lacking))
    if not candidates:
        cause = "a quote is never closed, or this is not a table" if text.strip(" \n,;\t") else "it is empty"
        raise InputError(f"{path}: {cause}.")
    _, delimiter, number, cells, lacking = min(candidates)
    if lacking:
        needs = needs or " and ".join("a column " + " or ".join(map(repr, names)) for names in lacking)
        found = listed([repr(cell[:40]) for cell in cells if cell], 12)
        raise InputError(f"{path}: the table needs {needs}. Row {number} has {found}.")
    return delimiter, number, cells


def _unescaped(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def _cell(value: object) -> str:
    if isinstance(value, str):
        return "'" + value if _FORMULA.match(value) else value
    if value is None or str(value) in {"nan", "inf", "-inf"}:
        return ""
    return str(value)


def columns_bytes(columns: Mapping[str, Any], header: bool = True) -> bytes:
    """As `tsv_bytes`, and much quicker, from arrays of numbers or lists of few distinct texts."""
    cells = []
    for values in columns.values():
        if isinstance(values, list):
            quoted = {text: tsv_bytes([text, ""], ()).decode()[:-2] for text in set(values)}
            cells.append([quoted[text] for text in values])
        else:
            # This writes the same digits as `repr`, several times as fast.
            numbers = to_json(values.tolist(), inf_nan_mode="null").decode()[1:-1].replace("null", "")
            cells.append(numbers.split(",") if len(values) else [])
    body = "".join(f"{line}\n" for line in map("\t".join, zip(*cells, strict=True)))
    return tsv_bytes(list(columns), ()) * header + body.encode()


def tsv_bytes(columns: Sequence[str], rows: Iterable[Iterable[object]]) -> bytes:
    """A table as UTF-8 TSV. None and values that are not finite are blank.

    Text that a spreadsheet would run as a formula gets an apostrophe in front, which `read_table` takes
    off again. All other text is written as it is.
    """
    buffer = io.StringIO()
    writer = csv.writer(buffer, delimiter="\t", lineterminator="\n")
    writer.writerow(map(_cell, columns))
    # Before Python 3.13 the writer does not quote a carriage return.
    writer.writerows([_cell(value).replace("\r", "\n") for value in row] for row in rows)
    return buffer.getvalue().encode(errors="backslashreplace")
