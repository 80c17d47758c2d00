"""Label images as other tools and people really make them: on any ground, and with ids used twice."""

from pathlib import Path

import numpy as np

from regionmetric.errors import warn

_GROUND = 0.5  # the least share of both the picture and its border


def on_zero_ground(path: Path, ids: np.ndarray) -> np.ndarray:
    """(..., h, w) `ids` in which the value that fills most of the area and border is swapped with 0."""
    border = np.concatenate([ids[..., [0, -1], :].ravel(), ids[..., [0, -1]].ravel()])
    values, counts = np.unique(border, return_counts=True)
    ground = values[counts.argmax()]
    if ground == 0 or counts.max() <= _GROUND * len(border) or (ids == ground).mean() <= _GROUND:
        return ids
    warn(
        f"{path}: the value {ground} fills most of the image and its border, so it is read as the background."
    )
    return np.where(ids == ground, 0, np.where(ids == 0, ground, ids))


def separated(path: Path, ids: np.ndarray) -> np.ndarray:
    """int32 ids from 1, in the order of the (h, w) `ids`. Pieces of one id that lie apart get their own.

    In a mask of one value, every piece does.
    """
    from skimage.measure import label

    pieces = label(ids, connectivity=2)
    rows, columns = np.nonzero(pieces)
    index = pieces[rows, columns] - 1
    areas = np.bincount(index)
    owners, leaders = np.zeros(len(areas), ids.dtype), np.arange(len(areas))
    owners[index] = ids[rows, columns]
    if 1 < (count := len(np.unique(owners))) < len(areas):
        centres = np.column_stack([np.bincount(index, rows), np.bincount(index, columns)]) / areas[:, None]
        order = np.lexsort((-areas, owners))
        largest = order[np.searchsorted(owners[order], owners)]
        near = np.hypot(*(centres - centres[largest]).T) < 0.75 * np.sqrt(areas + areas[largest])
        leaders = np.where(near | (areas < 0.05 * areas[largest]), largest, leaders)
        if more := len(np.unique(leaders)) - count:
            warn(
                f"{path}: some ids are used for cells that lie apart. Those are read as {more:,} more cells."
            )
    kept = np.unique(leaders)
    numbers = np.zeros(len(areas) + 1, np.int32)
    numbers[kept[np.argsort(owners[kept], kind="stable")] + 1] = np.arange(1, len(kept) + 1)
    return numbers[np.append(0, leaders + 1)][pieces]
