"""Tables of cells: plain ones, and the exports of QuPath, CellProfiler and scikit-image."""

import re
from dataclasses import replace
from itertools import chain
from pathlib import Path

import numpy as np

from regionmetric.errors import InputError
from regionmetric.files.marks.cell_list import (
    Cells,
    check_count,
    check_one_plane,
    tidy_labels,
    warn_of_regions,
)
from regionmetric.files.pictures.scenes import scene_id
from regionmetric.files.tables.delimited import Table, read_table
from regionmetric.text import NO_VALUE, listed, word_key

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
    r"|[xy](m|start|min|max|\d)|b[xy]|feret[xy]"
    r"|(z|time|t)[ _-]?(index|slice|point)|slice|frame|ch|channel|file ?(name)?"
    r"|(.*[ _.])?(pos(ition)?|cent(er|re|roid)|coord(inate)?|loc(ation)?)[ _.]?[xyz]([ _.].*)?"
    r"|[xyz][ _.].*|bbox.*"
    r"|areashape_(center|boundingboxm..imum)_[xyz]|mean_.*_(location_.*|number_object_number)"
)
_IDS = ("object", "Object ID", "object_id", "ObjectNumber", "cell_id", "id", "label")
_NOT_CELLS = ("annotation", "image", "tile", "tma core")  # QuPath's other object types
_PLANES = ("Z index", "Z-slice", "Time index", "Timepoint")
# Up to QuPath 0.4 a table has no object type, but only annotations have these.
_OF_ANNOTATIONS = ("Num Detections", "Num points", "Perimeter µm", "Perimeter px")
_FILE = re.compile(r"(.*\.(tiff?|png|jpe?g|bmp|svs|czi|nd2|lif))(:.*)?", re.IGNORECASE)


def read_cell_table(
    path: Path,
    pixel_size: float | None,
    image_name: str | None,
    centres_only: bool = False,
    scene: str | None = None,
) -> Cells:
    """Read a table with one cell a row. Of a table of several images, only the named image's rows.

    `centres_only` reads it for the measure job, which needs none of the table's measurements.
    """
    pairs = _IN_PIXELS + _IN_MICROMETRES
    advice = (
        "each cell's position: the columns 'x' and 'y' in pixels, QuPath's 'Centroid X µm' and "
        "'Centroid Y µm' (include them in the export), or CellProfiler's 'Location_Center_X' and '_Y'"
    )
    keeps = _places_a_cell if centres_only else bool
    table = read_table(path, *zip(*pairs, strict=True), needs=advice, keeps=keeps)
    table = _only_cells(_one_image(table, image_name, scene))
    check_count(path, len(table))
    position = next((pair for pair in pairs if all(map(table.find, pair))), None)
    if position is None:
        raise InputError(f"{path}: the table needs {advice}.")
    xy = table.numbers(position)
    if position in _IN_MICROMETRES:
        if pixel_size is None:
            size_setting = "photos.pixel_size" if centres_only else "cells.pixel_size"
            raise InputError(
                f"{path}: the centroids are in micrometres. Give the pixel size, in µm a pixel, with the "
                f"setting {size_setting}; QuPath shows it in the Image tab."
            )
        xy /= pixel_size
    if not (np.abs(xy) < 2**31).all():
        raise InputError(
            f"{path}: row {table.row_numbers[np.abs(xy).max(1).argmax()]} lies outside any image."
        )

    check_one_plane(path, set(zip(*map(table.text, _PLANES), strict=True)))
    if centres_only:
        check_one_plane(path, set(table.text("z")))
        return Cells(path, xy, ids=_ids(table))
    label_names = ["label", "classification", "class"]
    given = table.text("label")
    # To scikit-image and napari, a `label` is the object's number.
    # To ImageJ it is the image's name, perhaps with the region's.
    numbered = "centroid-0" in position and all(map(str.isdecimal, given))
    if (
        numbered
        or len(set(given)) == len(given) > 20
        or all(_FILE.fullmatch(one) or ":" in one.replace(": ", "") for one in given)
    ):
        label_names.remove("label")
    labels = tidy_labels(table.text(*label_names))
    placed = {word_key(name) for pair in pairs for name in pair}
    names = [name for name in table.columns if word_key(name) not in placed]
    names = [name for name in names if not _NOT_MEASUREMENTS.fullmatch(word_key(name))]
    values = table.numbers_or_nan(names)
    numeric = np.isfinite(values).any(axis=0) | (len(table) == 0)
    numeric &= ~_follow(values, xy)
    columns = tuple(name for name, kept in zip(names, numeric, strict=True) if kept)
    qupath = position[0].startswith("Centroid X")
    return Cells(path, xy, labels, columns, values[:, numeric], row_numbers=table.row_numbers, gaps=qupath)


def _places_a_cell(column: str) -> bool:
    """Whether a column may say where a cell lies or which it is."""
    known = chain(*_IN_PIXELS, *_IN_MICROMETRES, _IDS, _PLANES, _OF_ANNOTATIONS)
    return word_key(column) in map(word_key, known) or bool(_NOT_MEASUREMENTS.fullmatch(word_key(column)))


def _ids(table: Table) -> np.ndarray | None:
    """The first of the usual columns of ids in which each row has its own."""
    for name in filter(table.find, _IDS):
        ids = table.text(name)
        if all(ids) and len(set(ids)) == len(ids):
            if all(text.isdecimal() and len(text) < 19 and text == str(int(text)) for text in ids):
                return np.array(ids).astype(np.int64)
            if name != "label":
                return np.array(ids)
    return None


def _follow(values: np.ndarray, xy: np.ndarray) -> np.ndarray:
    """For each column, whether it is a position under a name that we do not know."""
    if len(xy) < 12:
        return np.zeros(values.shape[1], bool)
    with np.errstate(all="ignore"):
        scaled = [(part - part.mean(axis=0)) / part.std(axis=0) for part in (values, xy)]
        return (np.abs(scaled[0].T @ scaled[1]) > 0.995 * len(xy)).any(axis=1)


def _only_cells(table: Table) -> Table:
    kinds = [kind.casefold() for kind in table.text("Object type")]
    if not table.find("Object type") and table.find("Centroid X µm", "Centroid X px"):
        marks = zip(table.text("Name"), *map(table.text, _OF_ANNOTATIONS), strict=True)
        for row, (name, *values) in enumerate(marks):
            if name == "PathAnnotationObject" or set(map(str.casefold, values)) - NO_VALUE - {""}:
                kinds[row] = "annotation"
    kept = [i for i, kind in enumerate(kinds) if kind not in _NOT_CELLS]
    warn_of_regions(table.path, len(table) - len(kept))
    return table.take(kept)


def _is_of_scene(image: str, scene: str | None) -> bool:
    """Whether what QuPath wrote after the file's name, if anything, is this scene."""
    title = image.rpartition(" - ")[2]
    return not scene or title == image or scene_id("", title).casefold() == scene_id("", scene).casefold()


def _one_image(table: Table, image_name: str | None, scene: str | None) -> Table:
    if table.find("Label") and all(named := [_FILE.fullmatch(one) for one in table.text("Label")]):
        rows = [[*row, found[1] if found else ""] for row, found in zip(table.rows, named, strict=True)]
        table = replace(table, columns=(*table.columns, "FileName_Label"), rows=rows)
    files = [name for name in table.columns if word_key(name).startswith("filename_")]
    several = [name for name in ("image", *files, "ImageNumber") if len(set(table.text(name))) > 1]
    if not several:
        return table
    for column in several if image_name else ():
        cells = table.text(column)
        # QuPath writes "slide.svs", or "slide.svs - 20x" for a file with several pictures.
        for name in (str(image_name), Path(str(image_name)).stem):
            fits = re.compile(rf"(.*[/\\])?{re.escape(name)}((\.[a-z][a-z0-9]*)+( - .*)?)?", re.IGNORECASE)
            found = {cell for cell in set(cells) if fits.fullmatch(cell) and _is_of_scene(cell, scene)}
            if len(found) == 1:
                return table.take([i for i, cell in enumerate(cells) if cell in found])
    names = listed(sorted(set(table.text(several[0]))), 5)
    wanted = f"{image_name} - {scene}" if scene else image_name
    none = f", and not one of them alone is {wanted!r}" if image_name else ""
    raise InputError(
        f"{table.path}: the table holds the cells of several images ({several[0]}: {names}){none}. "
        "Export a table for each image."
    )
