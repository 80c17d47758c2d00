"""Gaussian blurs, and the halving and enlarging of planes."""

from collections.abc import Sequence
from functools import cache, lru_cache

import numpy as np
from numba import njit

# A scale runs on the coarsest level on which it still spans this many pixels.
_FINEST = 1.5
TRUNCATE = 3.0


def level_of(sigma: float) -> int:
    """How often a plane is halved before it is filtered at `sigma`."""
    return max(int(np.log2(sigma / _FINEST)), 0)


def pyramid(plane: np.ndarray, scales: Sequence[float]) -> list[np.ndarray]:
    """`plane` as float32 and its halvings, as many as `scales` need."""
    levels = [np.ascontiguousarray(plane, np.float32)]
    for _ in range(level_of(max(scales))):
        levels.append(halve(levels[-1]))
    return levels


def blur(plane: np.ndarray, sigma: float) -> np.ndarray:
    """The (h, w) float32 Gaussian mean of `plane`, through the pyramid where `sigma` is large."""
    level = level_of(sigma)
    small = smooth(pyramid(plane, [sigma])[level], remaining_sigma(sigma, level))
    return enlarge(small, 1 << level, np.empty(plane.shape, np.float32)) if level else small


def smooth(plane: np.ndarray, sigma: float) -> np.ndarray:
    """The exact Gaussian mean of an (h, w) plane, cut off at three `sigma`."""
    out = np.empty(plane.shape, np.float32)
    convolve(np.ascontiguousarray(plane, np.float32), gaussian_weights(sigma), out)
    return out


def remaining_sigma(sigma: float, level: int) -> float:
    """The blur, in a level's pixels, that makes `sigma` together with the blur of the halvings."""
    return float(np.sqrt(max(sigma**2 - (4**level - 1) / 4, 0))) / (1 << level)


@cache
def gaussian_weights(sigma: float, truncate: float = TRUNCATE) -> np.ndarray:
    """One half of a Gaussian kernel, from its centre outwards to `truncate` deviations."""
    half = np.exp(-0.5 * (np.arange(int(truncate * sigma + 0.5) + 1) / max(sigma, 1e-6)) ** 2)
    return (half / (2 * half.sum() - 1)).astype(np.float32)


@njit(cache=True, nogil=True)
def halve(plane: np.ndarray) -> np.ndarray:
    """A float32 plane at half the size, rounded up, under the weights (1, 3, 3, 1) / 8 along each axis."""
    height, width = plane.shape
    out = np.empty(((height + 1) // 2, (width + 1) // 2), np.float32)
    line, three = np.empty(width + 3, np.float32), np.float32(3)
    for y in range(out.shape[0]):
        a, b = plane[max(2 * y - 1, 0)], plane[2 * y]
        c, d = plane[min(2 * y + 1, height - 1)], plane[min(2 * y + 2, height - 1)]
        for x in range(width):
            line[x + 1] = a[x] + d[x] + three * (b[x] + c[x])
        line[0], line[width + 1], line[width + 2] = line[1], line[width], line[width]
        for x in range(out.shape[1]):
            total = line[2 * x] + line[2 * x + 3] + three * (line[2 * x + 1] + line[2 * x + 2])
            out[y, x] = total * np.float32(1 / 64)
    return out


def enlarge(small: np.ndarray, factor: int, out: np.ndarray, top: int = 0) -> np.ndarray:
    """Fill and return `out` with a float32 plane `factor` times as large, from its row `top` on.

    It is bilinear between pixel centres.
    """
    down = _between(top, out.shape[0], factor, small.shape[0])
    _enlarge(small, *down, *_between(0, out.shape[1], factor, small.shape[1]), out)
    return out


@lru_cache(256)
def _between(start: int, count: int, factor: int, length: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For pixels along an enlarged axis: the small ones before and after, and the second one's share."""
    at = np.clip((np.arange(start, start + count) + 0.5) / factor - 0.5, 0, length - 1)
    return at.astype(np.uint32), np.ceil(at).astype(np.uint32), (at % 1).astype(np.float32)


@njit(cache=True, nogil=True)
def _enlarge(
    small: np.ndarray,
    aboves: np.ndarray,
    belows: np.ndarray,
    downs: np.ndarray,
    lefts: np.ndarray,
    rights: np.ndarray,
    shares: np.ndarray,
    out: np.ndarray,
) -> None:
    first, width = np.int64(aboves[0]), out.shape[1]
    wide = np.empty((belows[-1] + 1 - first, width), np.float32)
    for y in range(len(wide)):
        row, line = small[first + y], wide[y]
        for x in range(width):
            line[x] = row[lefts[x]] + shares[x] * (row[rights[x]] - row[lefts[x]])
    for y in range(len(out)):
        above, below, share, row = wide[aboves[y] - first], wide[belows[y] - first], downs[y], out[y]
        for x in range(width):
            row[x] = above[x] + share * (below[x] - above[x])


@njit(cache=True, nogil=True)
def _mirror(index: int, length: int) -> int:
    if 0 <= index < length:
        return index
    index %= 2 * length
    return min(index, 2 * length - 1 - index)


@njit(cache=True, nogil=True)
def convolve(plane: np.ndarray, weights: np.ndarray, out: np.ndarray) -> None:
    height, width = plane.shape
    reach = len(weights) - 1
    line = np.empty(width + 2 * reach, np.float32)
    middle, centre = line[reach : reach + width], weights[0]
    for y in range(height):
        row = plane[y]
        for x in range(width):
            middle[x] = centre * row[x]
        for k in range(1, reach + 1):
            above, below, weight = plane[_mirror(y - k, height)], plane[_mirror(y + k, height)], weights[k]
            for x in range(width):
                middle[x] += weight * (above[x] + below[x])
        for k in range(reach):
            line[k] = middle[_mirror(k - reach, width)]
            line[reach + width + k] = middle[_mirror(width + k, width)]
        row = out[y]
        for x in range(width):
            row[x] = centre * middle[x]
        for k in range(1, reach + 1):
            left, right, weight = line[reach - k :], line[reach + k :], weights[k]
            for x in range(width):
                row[x] += weight * (left[x] + right[x])
