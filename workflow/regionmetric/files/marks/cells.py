"""Read a user's own cells from a table, a label image, GeoJSON or Fiji's ROIs."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from regionmetric.errors import InputError
from regionmetric.files.marks.cell_list import Cells, check_count
from regionmetric.files.marks.cell_tables import read_cell_table
from regionmetric.files.marks.geojson import read_geojson
from regionmetric.files.marks.instances import on_zero_ground, separated
from regionmetric.files.marks.labels import Size, read_label_image
from regionmetric.files.marks.outline_files import OUTLINE_SUFFIXES
from regionmetric.files.pictures.suffixes import IMAGE_SUFFIXES
from regionmetric.picture.picture import Picture

_MARGIN = 2


def read_cells(
    path: Path,
    pixel_size: float | None = None,
    image_name: str | None = None,
    shape: Size | None = None,
    full: tuple[int, ...] | None = None,
    diameter: float = 12,
    centres_only: bool = False,
) -> Cells:
    """One image's cells; the file's suffix tells its kind.

    `pixel_size`, in micrometres, converts QuPath's centroids. `image_name` picks the rows from a table of
    several images. With the picture or its (h, w) as `shape`, cells outside are refused. If it is a level
    of a pyramid of `full` size, they may fit that instead, and are brought to the level. `diameter` is a
    nucleus's in pixels. With `centres_only`, a table gives ids in place of its labels and measurements.
    """
    suffix = path.suffix.lower()
    if suffix in (".npy", ".npz", ".gz", ".qpdata"):
        raise InputError(f"{path}: export the cells as a table, a label image (PNG, TIFF), GeoJSON or ROIs.")
    if suffix in IMAGE_SUFFIXES:
        return cells_of(path, on_zero_ground(path, read_label_image(path, shape)))
    scene = None
    if isinstance(shape, Picture):
        scene = shape.scene
        shape = shape.shape
    steps = np.divide(full, shape[:2])[::-1] if full and shape else np.ones(2)
    if suffix in OUTLINE_SUFFIXES:
        cells = read_geojson(path, diameter * steps[0])
    else:
        cells = read_cell_table(path, pixel_size, image_name, centres_only, scene)
    if shape is not None and (cells.xy > np.add(shape[1::-1], _MARGIN)).any():
        outlines = cells.outlines and [None if one is None else one / steps for one in cells.outlines]
        cells = replace(cells, xy=cells.xy / steps, outlines=outlines)
    if shape is not None:
        outside = ((cells.xy < -_MARGIN) | (cells.xy > np.add(shape[1::-1], _MARGIN))).any(axis=1)
        if outside.any():
            x, y = cells.xy[outside][0]
            raise InputError(
                f"{path}: {outside.sum():,} of {len(cells):,} cells lie outside the image of {shape[1]} x "
                f"{shape[0]} pixels, such as x = {x:g}, y = {y:g}. Check the image, the units and the origin."
            )
    return cells


def cells_of(path: Path, ids: np.ndarray) -> Cells:
    """The cells of a label image or mask whose background is 0."""
    numbered = separated(path, ids)
    rows, columns = np.nonzero(numbered)
    areas = np.bincount(index := numbered[rows, columns] - 1)
    check_count(path, len(areas))
    xy = np.stack([np.bincount(index, columns), np.bincount(index, rows)], axis=1) / areas[:, None]
    return Cells(path, xy, measurements=np.empty((len(areas), 0)), label_image=numbered)
