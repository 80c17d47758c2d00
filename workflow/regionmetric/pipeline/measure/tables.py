"""Writing objects.tsv and children.tsv, of which no more than one image is held at a time."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any, BinaryIO

import numpy as np

from regionmetric.files.tables.delimited import columns_bytes, tsv_bytes
from regionmetric.models.measure.records import Columns
from regionmetric.text import word_key

_ROWS = 20_000
_DIGITS = 7


def carried_names(sheet_columns: Iterable[str], ours: Collection[str]) -> dict[str, str]:
    """The name of each of the sheet's columns in the outputs. One that is taken gets `sheet_` in front."""
    taken = set(map(word_key, ours))
    names = {}
    for column in sheet_columns:
        name = column
        while word_key(name) in taken:
            name = f"sheet_{name}"
        taken.add(word_key(name))
        names[column] = name
    return names


def write_table(
    stream: BinaryIO, names: Sequence[str], images: Iterable[tuple[Mapping[str, str], Columns]]
) -> None:
    """Each image comes as the text that all its rows share, and its columns. One that it lacks is blank."""
    stream.write(tsv_bytes(names, ()))
    for shared, columns in images:
        for start in range(0, len(columns["x"]), _ROWS):
            rows = slice(start, start + _ROWS)
            count = len(columns["x"][rows])
            block = {
                name: _cells(columns[name][rows]) if name in columns else [shared.get(name, "")] * count
                for name in names
            }
            stream.write(columns_bytes(block, header=False))


def _cells(values: np.ndarray) -> Any:
    if values.dtype.kind in "UOT":
        return values.tolist()
    if values.dtype.kind != "f":
        return values.astype(np.int64)
    values = values.astype(np.float64)
    with np.errstate(divide="ignore", invalid="ignore"):
        # Whole digits are never rounded away, so that totals stay exact.
        scale = 10.0 ** np.clip(_DIGITS - 1 - np.floor(np.log10(np.abs(values))), 0, 22)
        return np.rint(values * scale) / scale
