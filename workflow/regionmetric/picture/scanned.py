"""The parts of an image that a scanner left out."""

import numpy as np
from numpy.typing import NDArray

_BLACK = 12  # JPEG leaves black a little uneven
_LEAST = 3  # the side, in nuclear diameters, of the least black area that is no tissue


def without_black(
    photo: NDArray[np.uint8], scanned: NDArray[np.bool_] | None, diameter: float
) -> NDArray[np.bool_] | None:
    """`scanned` less the large black areas: transparency becomes those when it is dropped. None is all."""
    least = (_LEAST * diameter) ** 2
    if np.count_nonzero(photo[::4, ::4, 0] <= _BLACK) * 16 < least / 2:
        return scanned
    from scipy import ndimage

    areas = ndimage.label(np.maximum(np.maximum(photo[..., 0], photo[..., 1]), photo[..., 2]) <= _BLACK)[0]
    kept = np.bincount(areas.ravel()) < least
    kept[0] = True
    return scanned if kept.all() else kept[areas] & (True if scanned is None else scanned)


def bounds(scanned: NDArray[np.bool_]) -> tuple[slice, slice]:
    """The smallest window that holds all that is scanned; one pixel, if nothing is."""
    rows, columns = (np.flatnonzero(scanned.any(axis=axis)) for axis in (1, 0))
    return np.s_[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1] if len(rows) else np.s_[0:1, 0:1]


def shrunk(scanned: NDArray[np.bool_], margin: int) -> NDArray[np.bool_]:
    """What lies more than `margin` pixels from the unscanned parts, whose edge is no texture."""
    from scipy import ndimage

    return ndimage.minimum_filter(scanned, 2 * margin + 1, mode="nearest")
