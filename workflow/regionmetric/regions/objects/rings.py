"""Growing objects as far as their neighbours allow, and finding which object holds which."""

import math
from collections.abc import Sequence

import numpy as np
from numba import njit

from regionmetric.picture.windows import tiles
from regionmetric.regions.objects.parts import commonest

_SIDE = 256  # of the tiles, which then fit the processor's cache
_ROUNDING = 1 + 1e-6  # a pixel at just the distance is within it


def grown(labels: np.ndarray, distance: float, spacing: Sequence[float] = (1, 1, 1)) -> np.ndarray:
    """(depth, h, w) labels in which each pixel within `distance` of an object has that of the nearest.

    `spacing` is a voxel's size along z, y and x. A tie is decided by direction, and never by the labels, so
    that a window of a picture gives the same as the whole.
    """
    limit = distance * _ROUNDING
    reach = [min(int(limit / step), size - 1) for step, size in zip(spacing, labels.shape, strict=True)]
    margin = max(reach[1:])
    result = np.zeros_like(labels)
    for tile in tiles(labels.shape[1:], max(_SIDE, 8 * margin), margin):
        part = labels[:, *tile.read]
        if not part.max():
            continue
        # The empty rows and columns let a shift along any axis be one of the flat array.
        nearest = np.pad(part, ((0, 0), (0, reach[1]), (0, reach[2])))
        squares = np.where(nearest > 0, np.float32(0), np.float32(np.inf))
        for axis in np.flatnonzero(reach).tolist():
            stride = math.prod(nearest.shape[axis + 1 :])
            _spread(nearest.reshape(-1), squares.reshape(-1), stride, reach[axis], float(spacing[axis]))
        result[:, *tile.kept] = (nearest * (squares <= limit**2))[:, *tile.inner]
    return result


def holders(inner: np.ndarray, count: int, outer: np.ndarray) -> np.ndarray:
    """For each of the `count` objects in `inner`, the label in `outer` that covers most of it.

    It is 0 where more than half of the object lies on the background.
    """
    filled = inner > 0
    owners, under = inner[filled] - 1, outer[filled]
    covered = under > 0
    is_held = 2 * np.bincount(owners[covered], minlength=count) >= np.bincount(owners, minlength=count)
    return commonest(owners[covered], under[covered], count) * is_held


@njit(cache=True, nogil=True)
def _spread(nearest: np.ndarray, squares: np.ndarray, stride: int, reach: int, step: float) -> None:
    """One axis of a separable distance transform: squares[i] = min over k of squares[i + k] + (k step)^2."""
    labels, before = nearest.copy(), squares.copy()
    for offset in range(1, reach + 1):
        shift = offset * stride
        added = np.float32((offset * step) ** 2)
        _take_nearer(nearest[shift:], squares[shift:], labels[:-shift], before[:-shift], added)
        _take_nearer(nearest[:-shift], squares[:-shift], labels[shift:], before[shift:], added)


@njit(cache=True, nogil=True)
def _take_nearer(
    nearest: np.ndarray, squares: np.ndarray, labels: np.ndarray, before: np.ndarray, added: np.float32
) -> None:
    for i in range(len(nearest)):
        offered, best = before[i] + added, squares[i]
        other, current = labels[i], nearest[i]
        nearest[i] = other if offered < best else current
        squares[i] = offered if offered < best else best
