"""Tables of cells: plain ones, and the exports of QuPath, CellProfiler and scikit-image."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np

from regionmetric.errors import InputError, warn
from regionmetric.files.cell_list import Cells, check_count, tidy_labels
from regionmetric.files.tables import Table, read_table
from regionmetric.files.text import listed, word_key

_IN_PIXELS = (
    ("x", "y"),
    ("Centroid X px", "Centroid Y px"),
    ("Location_Center_X", "Location_Center_Y"),
    ("AreaShape_Center_X", "AreaShape_Center_Y"),
    ("centroid-1", "centroid-0"),
    ("centroid_x", "centroid_y"),
    ("x_centroid", "y_centroid"),
)
_IN_MICROMETRES = (("Centroid X µm", "Centroid Y µm"), ("Centroid X um", "Centroid Y um"))
# Where a cell lies and what it is called say nothing about the cell, and would give its image away.
_NOT_MEASUREMENTS = re.compile(
    r"z|id|index|cell|(cell|object|label)[ _]?(id|number)|image(number)?|name|parent|roi|object type|tma core"
    r"|label|class|classification|colou?r|group|fold|centroid[- _].*|bbox-\d|unnamed: \d+"
    r"|(location|metadata|parent|filename|pathname)_.*|number_object_number|group_(index|length|number)"
    r"|.*(first|second)closestobjectnumber.*"
    r"|areashape_(center|boundingboxm..imum)_[xyz]|mean_.*_(location_.*|number_object_number)"
)
_NOT_CELLS = ("annotation", "image", "tile", "tma core")  # QuPath's other object types


def read_cell_table(path: Path, pixel_size: float | None, image_name: str | None) -> Cells:
    """Read a table with one cell a row. Of a table of several images, only the named image's rows."""
    pairs = _IN_PIXELS + _IN_MICROMETRES
    advice = (
        "each cell's position: the columns 'x' and 'y' in pixels, QuPath's 'Centroid X µm' and "
        "'Centroid Y µm' (include them in the export), or CellProfiler's 'Location_Center_X' and '_Y'"
    )
    table = _only_cells(_one_image(read_table(path, *zip(*pairs, strict=True), needs=advice), image_name))
    check_count(path, len(table))
    position = next((pair for pair in pairs if all(map(table.find, pair))), None)
    if position is None:
        raise InputError(f"{path}: the table needs {advice}.")
    xy = table.numbers(position)
    if position in _IN_MICROMETRES:
        if pixel_size is None:
            raise InputError(
                f"{path}: the centroids are in micrometres. Give the pixel size, in µm a pixel, with the "
                "setting cells.pixel_size; QuPath shows it in the Image tab."
            )
        xy /= pixel_size
    if not (np.abs(xy) < 2**31).all():
        raise InputError(
            f"{path}: row {table.row_numbers[np.abs(xy).max(1).argmax()]} lies outside any image."
        )

    label_names = ["label", "classification", "class"]
    given = table.text("label")
    # To scikit-image and napari, a `label` is the object's number.
    if ("centroid-0" in position or len(set(given)) == len(given) > 20) and all(map(str.isdecimal, given)):
        label_names.remove("label")
    labels = tidy_labels(table.text(*label_names))
    placed = {word_key(name) for pair in pairs for name in pair}
    names = [name for name in table.columns if word_key(name) not in placed]
    names = [name for name in names if not _NOT_MEASUREMENTS.fullmatch(word_key(name))]
    values = table.numbers_or_nan(names)
    numeric = np.isfinite(values).any(axis=0) | (len(table) == 0)
    columns = tuple(name for name, kept in zip(names, numeric, strict=True) if kept)
    return Cells(path, xy, labels, columns, values[:, numeric], row_numbers=table.row_numbers)


def _take(table: Table, kept: list[int]) -> Table:
    rows, numbers = [table.rows[i] for i in kept], [table.row_numbers[i] for i in kept]
    return replace(table, rows=rows, row_numbers=numbers)


def _only_cells(table: Table) -> Table:
    kept = [i for i, kind in enumerate(table.text("Object type")) if kind.casefold() not in _NOT_CELLS]
    if len(table) and not kept:
        warn(f"{table.path}: no row's 'Object type' is a cell or a detection")
    return _take(table, kept)


def _one_image(table: Table, image_name: str | None) -> Table:
    files = [name for name in table.columns if word_key(name).startswith("filename_")]
    several = [name for name in ("image", *files, "ImageNumber") if len(set(table.text(name))) > 1]
    if not several:
        return table
    for column in several if image_name else ():
        cells = table.text(column)
        # QuPath writes "slide.svs", or "slide.svs - 20x" for a file with several pictures.
        for name in (str(image_name), Path(str(image_name)).stem):
            fits = re.compile(rf"(.*[/\\])?{re.escape(name)}((\.[a-z][a-z0-9]*)+( - .*)?)?", re.IGNORECASE)
            if len(found := set(filter(fits.fullmatch, set(cells)))) == 1:
                return _take(table, [i for i, cell in enumerate(cells) if cell in found])
    names = listed(sorted(set(table.text(several[0]))), 5)
    none = f", and not one of them alone is {image_name!r}" if image_name else ""
    raise InputError(
        f"{table.path}: the table holds the cells of several images ({several[0]}: {names}){none}. "
        "Export a table for each image."
    )
