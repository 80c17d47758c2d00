"""A filter bank that describes every pixel at several scales. Coarse scales run on a decimated pyramid.

A window of a picture has the features of the whole if it starts at a multiple of `stride(scales)` and
reaches `margin(scales)` beyond the pixels that are kept. At the picture's own edge, pixels are mirrored.
"""

import math
from collections.abc import Iterator, Sequence
from functools import cache, lru_cache

import numpy as np
from numba import njit

SCALES = (0.8, 1.6, 3.2, 6.4, 12.8)
KINDS = ("smooth", "gradient", "hessian high", "hessian low", "structure high", "structure low")
# A scale runs on the coarsest level on which it still spans this many pixels.
_FINEST = 1.5
_TRUNCATE = 3.0


def pixel_features(window: np.ndarray, scales: Sequence[float] = SCALES) -> np.ndarray:
    """(c * len(scales) * len(KINDS), h, w) float32 features of an (h, w, c) window, in that order.

    For each sigma of `scales`: the Gaussian mean, the length of its gradient, the eigenvalues of its Hessian,
    and the roots of the eigenvalues of the structure tensor (gradients at sigma / 2, averaged over sigma).
    Derivatives are central differences times sigma to their order, so all are in the window's own units.
    """
    return next(feature_bands(np.moveaxis(window, 2, 0), scales, len(window)))[1]


def feature_bands(
    planes: np.ndarray, scales: Sequence[float], rows: int
) -> Iterator[tuple[slice, np.ndarray]]:
    """`pixel_features` of (c, h, w) `planes`, for so many `rows` at a time. A band overwrites the one before.

    A band stays in the processor's cache, and only the coarse scales are ever held for the whole window.
    """
    count, height, width = planes.shape
    pyramids = [pyramid(plane, scales) for plane in planes]
    coarse = [{sigma: filters(levels, sigma) for sigma in scales if level_of(sigma)} for levels in pyramids]
    buffer = np.empty(count * len(scales) * len(KINDS) * min(rows, height) * width, np.float32)
    for top in range(0, height, rows):
        bottom = min(top + rows, height)
        shape = count, len(scales), len(KINDS), bottom - top, width
        out = buffer[: math.prod(shape)].reshape(shape)
        for levels, ready, channel in zip(pyramids, coarse, out, strict=True):
            for sigma, maps in zip(scales, channel, strict=True):
                if sigma in ready:
                    for small, large in zip(ready[sigma], maps, strict=True):
                        enlarge(small, 1 << level_of(sigma), large, top)
                else:
                    reach = len(_weights(sigma)) + len(_weights(sigma / 2)) - 1
                    first = max(top - reach, 0)
                    found = filters([levels[0][first : bottom + reach]], sigma)
                    maps[:] = found[:, top - first : bottom - first]
        yield slice(top, bottom), out.reshape(-1, bottom - top, width)


def stride(scales: Sequence[float] = SCALES) -> int:
    """The pixels that one pixel of the coarsest level spans."""
    return 1 << level_of(max(scales))


def margin(scales: Sequence[float] = SCALES) -> int:
    """How far a pixel's features reach at most; a multiple of `stride`."""
    step = stride(scales)
    return step * (int(np.ceil(1.5 * _TRUNCATE * max(scales) / step)) + 4)


def level_of(sigma: float) -> int:
    """How often a plane is halved before it is filtered at `sigma`."""
    return max(int(np.log2(sigma / _FINEST)), 0)


def pyramid(plane: np.ndarray, scales: Sequence[float]) -> list[np.ndarray]:
    """`plane` as float32 and its halvings, as many as `scales` need."""
    levels = [np.ascontiguousarray(plane, np.float32)]
    for _ in range(level_of(max(scales))):
        levels.append(halve(levels[-1]))
    return levels


def filters(levels: Sequence[np.ndarray], sigma: float) -> np.ndarray:
    """The maps of `KINDS` at one scale, at the size of the pyramid's level `level_of(sigma)`."""
    level = level_of(sigma)
    out = np.empty((len(KINDS), *levels[level].shape), np.float32)
    local = np.float32(sigma / (1 << level))
    _blur(levels[level], _weights(_remaining(sigma, level)), out[0])
    _derivatives(_bordered(out[0]), local, out[1], out[2], out[3])
    inner = smooth(levels[level], _remaining(sigma / 2, level))
    _products(_bordered(inner), local, inner, out[4], out[5])
    yy, xy, xx = (smooth(product, float(local)) for product in (inner, out[4], out[5]))
    _roots(yy.ravel(), xy.ravel(), xx.ravel(), out[4].ravel(), out[5].ravel())
    return out


def blur(plane: np.ndarray, sigma: float) -> np.ndarray:
    """The (h, w) float32 Gaussian mean of `plane`, through the pyramid where `sigma` is large."""
    level = level_of(sigma)
    small = smooth(pyramid(plane, [sigma])[level], _remaining(sigma, level))
    return enlarge(small, 1 << level, np.empty(plane.shape, np.float32)) if level else small


def smooth(plane: np.ndarray, sigma: float) -> np.ndarray:
    """The exact Gaussian mean of an (h, w) plane, cut off at three `sigma`."""
    out = np.empty(plane.shape, np.float32)
    _blur(np.ascontiguousarray(plane, np.float32), _weights(sigma), out)
    return out


def _bordered(plane: np.ndarray) -> np.ndarray:
    """`np.pad(plane, 1, "edge")`, whose overhead would outweigh the filters of a band."""
    out = np.empty((plane.shape[0] + 2, plane.shape[1] + 2), np.float32)
    out[1:-1, 1:-1], out[0, 1:-1], out[-1, 1:-1] = plane, plane[0], plane[-1]
    out[:, 0], out[:, -1] = out[:, 1], out[:, -2]
    return out


def _remaining(sigma: float, level: int) -> float:
    """The blur, in a level's pixels, that makes `sigma` together with the blur of the halvings."""
    return float(np.sqrt(max(sigma**2 - (4**level - 1) / 4, 0))) / (1 << level)


@cache
def _weights(sigma: float) -> np.ndarray:
    """One half of a Gaussian kernel, from its centre outwards."""
    half = np.exp(-0.5 * (np.arange(int(_TRUNCATE * sigma + 0.5) + 1) / max(sigma, 1e-6)) ** 2)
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
def _blur(plane: np.ndarray, weights: np.ndarray, out: np.ndarray) -> None:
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


@njit(cache=True, nogil=True)
def _derivatives(
    padded: np.ndarray, sigma: np.float32, gradient: np.ndarray, high: np.ndarray, low: np.ndarray
) -> None:
    half, square = np.float32(0.5), sigma * sigma
    for y in range(gradient.shape[0]):
        above, row, below = padded[y], padded[y + 1], padded[y + 2]
        lengths, highs, lows = gradient[y], high[y], low[y]
        for x in range(len(lengths)):
            down, across = below[x + 1] - above[x + 1], row[x + 2] - row[x]
            lengths[x] = half * sigma * np.sqrt(down * down + across * across)
        for x in range(len(lengths)):
            yy = (above[x + 1] - row[x + 1]) + (below[x + 1] - row[x + 1])
            xx = (row[x] - row[x + 1]) + (row[x + 2] - row[x + 1])
            xy = half * ((below[x + 2] - below[x]) - (above[x + 2] - above[x]))
            root = np.sqrt((yy - xx) * (yy - xx) + xy * xy)
            highs[x], lows[x] = half * square * (yy + xx + root), half * square * (yy + xx - root)


@njit(cache=True, nogil=True)
def _products(padded: np.ndarray, sigma: np.float32, yy: np.ndarray, xy: np.ndarray, xx: np.ndarray) -> None:
    factor = np.float32(0.5) * sigma
    for y in range(yy.shape[0]):
        above, row, below = padded[y], padded[y + 1], padded[y + 2]
        first, mixed, second = yy[y], xy[y], xx[y]
        for x in range(len(first)):
            down, across = factor * (below[x + 1] - above[x + 1]), factor * (row[x + 2] - row[x])
            first[x], mixed[x], second[x] = down * down, down * across, across * across


@njit(cache=True, nogil=True)
def _roots(yy: np.ndarray, xy: np.ndarray, xx: np.ndarray, high: np.ndarray, low: np.ndarray) -> None:
    half = np.float32(0.5)
    for i in range(len(yy)):
        mean, difference = half * (yy[i] + xx[i]), half * (yy[i] - xx[i])
        root = np.sqrt(difference * difference + xy[i] * xy[i])
        high[i], low[i] = np.sqrt(mean + root), np.sqrt(max(mean - root, np.float32(0)))
