"""Pooling pixels by object: the moments of their places, and the statistics of their values.

`owners` is (m,) int32, the number from 0 of the object that each of m pixels belongs to.
"""

import numpy as np
from numba import njit

STATISTICS = ("mean", "median", "deviation", "maximum", "total")

_BINS = 1 << 16


class Moments:
    """The area, box, centre and covariance of `count` objects, whose pixels may come in several parts."""

    def __init__(self, count: int, dimensions: int) -> None:
        self.area = np.zeros(count, np.int64)
        self.low = np.zeros((count, dimensions), np.int64)
        self.high = np.zeros((count, dimensions), np.int64)
        """The first place past the object, along each axis."""
        # Places are taken from each object's first pixel, so that the sums are exact wherever it lies.
        self._first = np.zeros((count, dimensions), np.int64)
        self._sums = np.zeros((count, dimensions))
        self._products = np.zeros((count, dimensions, dimensions))

    def add(self, owners: np.ndarray, places: np.ndarray) -> None:
        """Take in pixels at the (m, dimensions) `places`."""
        owners, places = (np.ascontiguousarray(array, np.int32) for array in (owners, places))
        _add_moments(owners, places, self.area, self.low, self.high, self._first, self._sums, self._products)

    def centre(self, origin: np.ndarray | int = 0) -> np.ndarray:
        """(count, dimensions), where the places count from `origin`."""
        return (self._first + origin) + self._sums / self.area[:, None]

    def covariance(self) -> np.ndarray:
        """(count, dimensions, dimensions)."""
        mean = self._sums / self.area[:, None]
        return self._products / self.area[:, None, None] - mean[:, :, None] * mean[:, None, :]


def totals(owners: np.ndarray, values: np.ndarray, count: int) -> np.ndarray:
    """The float64 sum of the (m,) `values` for each object."""
    return np.bincount(owners, values.astype(np.float64), count)


class GroupedValues:
    """The (m, c) values of all pixels, with those of each object side by side."""

    def __init__(self, area: np.ndarray, channels: int, dtype: np.dtype) -> None:
        self.starts = np.concatenate([[0], np.cumsum(area)]).astype(np.int64)
        # numba has no float16, and booleans have no mean.
        self.values = np.empty((self.starts[-1], channels), np.promote_types(dtype, _narrowest(dtype)))
        self._next = self.starts[:-1].copy()

    def add(self, labels: np.ndarray, pixels: np.ndarray) -> None:
        """Take in the (h, w, c) `pixels` under the (h, w) `labels`, in which object i has i + 1."""
        pixels = np.ascontiguousarray(pixels, self.values.dtype)
        _group(np.ascontiguousarray(labels), pixels, self._next, self.values)


def statistics(values: np.ndarray, starts: np.ndarray) -> dict[str, np.ndarray]:
    """The `STATISTICS` of each object, from one channel of `GroupedValues`.

    The deviation is that of the population. An object without pixels has the total 0, and NaN for the rest.
    """
    are_whole = values.dtype.kind != "f"
    table = dict(zip(STATISTICS, _statistics(np.ascontiguousarray(values), starts, are_whole), strict=True))
    if are_whole:
        table["total"] = table["total"].astype(np.int64)
    return table


def _narrowest(dtype: np.dtype) -> type:
    return np.float32 if dtype.kind == "f" else np.uint8


@njit(cache=True, nogil=True)
def listed_pixels(labels: np.ndarray, z: int, top: int, dimensions: int) -> tuple[np.ndarray, np.ndarray]:
    """The owners and the (z,) y, x of the pixels of objects, in rows of the plane `z` that begin at `top`."""
    count = 0
    for y in range(labels.shape[0]):
        for x in range(labels.shape[1]):
            count += labels[y, x] > 0
    owners = np.empty(count, np.int32)
    places = np.empty((count, dimensions), np.int32)
    pixel = 0
    for y in range(labels.shape[0]):
        for x in range(labels.shape[1]):
            if labels[y, x] > 0:
                owners[pixel] = labels[y, x] - 1
                places[pixel, 0] = z
                places[pixel, dimensions - 2] = top + y
                places[pixel, dimensions - 1] = x
                pixel += 1
    return owners, places


@njit(cache=True, nogil=True)
def _add_moments(
    owners: np.ndarray,
    places: np.ndarray,
    area: np.ndarray,
    low: np.ndarray,
    high: np.ndarray,
    first: np.ndarray,
    sums: np.ndarray,
    products: np.ndarray,
) -> None:
    dimensions = places.shape[1]
    for pixel in range(len(owners)):
        owner = owners[pixel]
        if area[owner] == 0:
            for i in range(dimensions):
                first[owner, i] = low[owner, i] = places[pixel, i]
        area[owner] += 1
        for i in range(dimensions):
            low[owner, i] = min(low[owner, i], places[pixel, i])
            high[owner, i] = max(high[owner, i], places[pixel, i] + 1)
            offset = places[pixel, i] - first[owner, i]
            sums[owner, i] += offset
            for j in range(dimensions):
                products[owner, i, j] += offset * (places[pixel, j] - first[owner, j])


@njit(cache=True, nogil=True)
def _group(labels: np.ndarray, pixels: np.ndarray, next_rows: np.ndarray, values: np.ndarray) -> None:
    for y in range(labels.shape[0]):
        for x in range(labels.shape[1]):
            if labels[y, x] > 0:
                row = next_rows[labels[y, x] - 1]
                next_rows[labels[y, x] - 1] = row + 1
                for channel in range(pixels.shape[2]):
                    values[row, channel] = pixels[y, x, channel]


@njit(cache=True, nogil=True)
def _statistics(values: np.ndarray, starts: np.ndarray, are_whole: bool) -> np.ndarray:
    table = np.full((5, len(starts) - 1), np.nan)
    histogram = np.zeros(_BINS, np.int64)
    for owner in range(len(starts) - 1):
        pixels = values[starts[owner] : starts[owner + 1]]
        table[4, owner] = 0
        if not len(pixels):
            continue
        total = 0.0
        minimum = maximum = pixels[0]
        for value in pixels:
            total += value
            minimum, maximum = min(minimum, value), max(maximum, value)
        mean = total / len(pixels)
        squares = 0.0
        for value in pixels:
            squares += (value - mean) ** 2
        if are_whole and np.float64(maximum) - minimum < min(_BINS, 8 * len(pixels)):
            table[1, owner] = minimum + _counted_median(
                pixels, minimum, histogram[: int(maximum - minimum) + 1]
            )
        else:
            table[1, owner] = _median(pixels.copy())
        table[0, owner] = mean
        table[2, owner] = np.sqrt(squares / len(pixels))
        table[3, owner] = maximum
        table[4, owner] = total
    return table


@njit(cache=True, nogil=True)
def _counted_median(values: np.ndarray, minimum: int, histogram: np.ndarray) -> float:
    """How far the median of whole numbers lies above their minimum. `histogram` has a bin for each."""
    histogram[:] = 0
    for value in values:
        histogram[np.uint64(value - minimum)] += 1
    lower = upper = seen = 0
    for count in histogram:
        seen += count
        lower += seen <= (len(values) - 1) // 2
        upper += seen <= len(values) // 2
    return (lower + upper) / 2


@njit(cache=True, nogil=True)
def _median(values: np.ndarray) -> float:
    """Quickselect, in place. It does not branch on the values, as noise would make that slow."""
    count = len(values)
    middle = count // 2
    low, high = 0, count
    state = 1
    while True:
        state = (state * 48271) % 2147483647
        pivot = values[low + state % (high - low)]
        less = low
        for i in range(low, high):
            value = values[i]
            values[i] = values[less]
            values[less] = value
            less += value < pivot
        if middle < less:
            high = less
            continue
        low = less
        for i in range(less, high):
            value = values[i]
            values[i] = values[low]
            values[low] = value
            low += value <= pivot
        if middle < low:
            break
    if count % 2:
        return np.float64(pivot)
    below = values[0]
    for i in range(middle):
        below = max(below, values[i])
    return (np.float64(below) + np.float64(pivot)) / 2
