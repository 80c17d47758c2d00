"""A filter bank that describes every pixel at several scales. Coarse scales run on a decimated pyramid.

A window of a picture has the features of the whole if it starts at a multiple of `stride(scales)` and
reaches `margin(scales)` beyond the pixels that are kept. At the picture's own edge, pixels are mirrored.
"""

import math
from collections.abc import Iterator, Sequence

import numpy as np
from numba import njit

from regionmetric.picture.filters import (
    TRUNCATE,
    convolve,
    enlarge,
    gaussian_weights,
    level_of,
    pyramid,
    remaining_sigma,
    smooth,
)

SCALES = (0.8, 1.6, 3.2, 6.4, 12.8)
KINDS = ("smooth", "gradient", "hessian high", "hessian low", "structure high", "structure low")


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
                    reach = len(gaussian_weights(sigma)) + len(gaussian_weights(sigma / 2)) - 1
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
    return step * (int(np.ceil(1.5 * TRUNCATE * max(scales) / step)) + 4)


def filters(levels: Sequence[np.ndarray], sigma: float) -> np.ndarray:
    """The maps of `KINDS` at one scale, at the size of the pyramid's level `level_of(sigma)`."""
    level = level_of(sigma)
    out = np.empty((len(KINDS), *levels[level].shape), np.float32)
    local = np.float32(sigma / (1 << level))
    convolve(levels[level], gaussian_weights(remaining_sigma(sigma, level)), out[0])
    _derivatives(_bordered(out[0]), local, out[1], out[2], out[3])
    inner = smooth(levels[level], remaining_sigma(sigma / 2, level))
    _products(_bordered(inner), local, inner, out[4], out[5])
    yy, xy, xx = (smooth(product, float(local)) for product in (inner, out[4], out[5]))
    _roots(yy.ravel(), xy.ravel(), xx.ravel(), out[4].ravel(), out[5].ravel())
    return out


def _bordered(plane: np.ndarray) -> np.ndarray:
    """`np.pad(plane, 1, "edge")`, whose overhead would outweigh the filters of a band."""
    out = np.empty((plane.shape[0] + 2, plane.shape[1] + 2), np.float32)
    out[1:-1, 1:-1], out[0, 1:-1], out[-1, 1:-1] = plane, plane[0], plane[-1]
    out[:, 0], out[:, -1] = out[:, 1], out[:, -2]
    return out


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
