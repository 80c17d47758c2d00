"""Points with a class: tables with `x`, `y` and `label`, and QuPath's points as TSV or GeoJSON.

In a table a pixel's centre is a whole number, as in `objects.tsv`. QuPath has it half a pixel further.
"""

import csv
import io
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from regionmetric.errors import InputError, warn
from regionmetric.files.marks.cell_list import tidy_labels
from regionmetric.files.marks.geojson import read_points
from regionmetric.files.tables.delimited import read_table, tsv_bytes

_QUPATH_ORIGIN = (0.5, 0.5, 0, 0)


def read_clicks(path: Path) -> tuple[np.ndarray, list[str]]:
    """The (k, 4) x, y, z and time of the points, and their labels. Points without a label are left out."""
    if path.suffix.lower() in (".geojson", ".json"):
        points, given = read_points(path)
        points -= _QUPATH_ORIGIN
    else:
        points, given = _read_table(path)
    labels = tidy_labels(given) or [""] * len(given)
    if labels and not any(labels):
        raise InputError(f"{path}: none of the {len(labels):,} points has a class. Give each one a label.")
    if blank := labels.count(""):
        warn(f"{path}: points without a class, {blank:,} here, are left out.")
    return points[np.array(labels, str) != ""], [label for label in labels if label]


def clicks_table(points: np.ndarray, labels: Sequence[str]) -> bytes:
    """The CSV file of (k, 4) points. It has `z` and `time` only where they are needed."""
    points = np.asarray(points, float).reshape(-1, 4)
    axes = [axis for axis in range(4) if axis < 2 or points[:, axis].any()]
    names = [("x", "y", "z", "time")[axis] for axis in axes]
    rows = ([*point, label] for point, label in zip(points[:, axes].round(3).tolist(), labels, strict=True))
    cells = csv.reader(io.StringIO(tsv_bytes([*names, "label"], rows).decode()), delimiter="\t")
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(cells)
    return text.getvalue().encode()


def _read_table(path: Path) -> tuple[np.ndarray, list[str]]:
    needs = "the columns 'x' and 'y' in pixels, and 'label'"
    table = read_table(path, "x", "y", ("label", "class", "classification", "name"), needs=needs)
    points = np.zeros((len(table), 4))
    points[:, :2] = table.numbers(["x", "y"])
    for axis, names in ((2, ("z",)), (3, ("time", "t"))):
        if name := table.find(*names):
            points[:, axis] = table.numbers([name])[:, 0]
    if (np.abs(points) >= 2**31).any():
        row = table.row_numbers[np.abs(points).max(axis=1).argmax()]
        raise InputError(f"{path}: row {row} lies outside any image.")
    if table.find("color") and not table.find("label"):
        points -= _QUPATH_ORIGIN
    labels = table.text("label", "class", "classification")
    # QuPath's groups of points may have a name in place of a class.
    return points, labels if any(labels) else table.text("name")
