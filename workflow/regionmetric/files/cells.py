"""Read a user's own cells from a table, a label image or GeoJSON."""

from pathlib import Path

import numpy as np

from regionmetric.errors import InputError
from regionmetric.files.cell_list import Cells, check_count
from regionmetric.files.cell_tables import read_cell_table
from regionmetric.files.geojson import read_geojson
from regionmetric.files.labels import read_label_image
from regionmetric.files.suffixes import IMAGE_SUFFIXES

_MARGIN = 2


def read_cells(
    path: Path,
    pixel_size: float | None = None,
    image_name: str | None = None,
    shape: tuple[int, ...] | None = None,
) -> Cells:
    """One image's cells; the file's suffix tells its kind.

    `pixel_size`, in micrometres, converts QuPath's centroids. `image_name` picks the rows from a table of
    several images. With the image's (h, w) `shape`, cells that do not fit it are refused.
    """
    suffix = path.suffix.lower()
    if suffix in (".npy", ".npz", ".zip", ".gz", ".qpdata", ".roi"):
        raise InputError(f"{path}: export the cells as a table, a label image (PNG, TIFF) or plain GeoJSON.")
    if suffix in IMAGE_SUFFIXES:
        return _from_label_image(path, read_label_image(path, shape))
    is_json = suffix in (".geojson", ".json")
    cells = read_geojson(path) if is_json else read_cell_table(path, pixel_size, image_name)
    if shape is not None:
        outside = ((cells.xy < -_MARGIN) | (cells.xy > np.add(shape[1::-1], _MARGIN))).any(axis=1)
        if outside.any():
            x, y = cells.xy[outside][0]
            raise InputError(
                f"{path}: {outside.sum():,} of {len(cells):,} cells lie outside the image of {shape[1]} x "
                f"{shape[0]} pixels, such as x = {x:g}, y = {y:g}. Check the image, the units and the origin."
            )
    return cells


def _from_label_image(path: Path, ids: np.ndarray) -> Cells:
    rows, columns = np.nonzero(ids)
    found, index = np.unique(ids[rows, columns], return_inverse=True)
    if len(found) == 1:
        # A black and white mask: every blob is a cell.
        from scipy import ndimage

        index = ndimage.label(ids, np.ones((3, 3)))[0][rows, columns] - 1
    areas = np.bincount(index)
    check_count(path, len(areas))
    numbered = np.zeros(ids.shape, np.int32)
    numbered[rows, columns] = index + 1
    xy = np.stack([np.bincount(index, columns), np.bincount(index, rows)], axis=1) / areas[:, None]
    return Cells(path, xy, measurements=np.empty((len(areas), 0)), label_image=numbered)
