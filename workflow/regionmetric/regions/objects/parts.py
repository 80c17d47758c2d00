"""What finding objects and measuring them share, so that a new measure does not make a fit stale."""

from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from regionmetric.picture.picture import Picture


def connected_parts(mask: np.ndarray) -> np.ndarray:
    """An int32 id for each part of a class other than 0, largest first. Corners connect."""
    from skimage.measure import label

    parts = label(mask)
    areas = np.bincount(parts[parts > 0], minlength=1)[1:]
    ids = np.zeros(len(areas) + 1, np.int32)
    ids[np.argsort(-areas, kind="stable") + 1] = np.arange(1, len(ids))
    return ids[parts]


def commonest(groups: np.ndarray, values: np.ndarray, count: int) -> np.ndarray:
    """The commonest of the whole-number `values` in each of `count` groups; 0 for an empty group."""
    span = int(values.max(initial=0)) + 1
    pairs, votes = np.unique(groups.astype(np.int64) * span + values, return_counts=True)
    group, value = np.divmod(pairs[np.lexsort((-votes, pairs // span))], span)
    present, first = np.unique(group, return_index=True)
    winners = np.zeros(count, values.dtype)
    winners[present] = value[first]
    return winners


def voxel_size(picture: "Picture | None") -> tuple[float, float, float]:
    """A voxel's z, y and x sides, in pixel widths. A side that is not known counts as one."""
    if not (picture and picture.pixel_size):
        return 1, 1, 1
    height, width = picture.pixel_size
    return (picture.z_step or width) / width, height / width, 1
