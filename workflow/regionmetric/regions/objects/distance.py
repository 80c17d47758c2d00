"""The distance to the edge within each connected part of a plane, at a cost that no part's shape changes."""

import numpy as np
from numba import njit
from scipy import ndimage

_TRUNCATE = 4.0  # deviations of the Gaussian


def distances(parts: np.ndarray, steps: np.ndarray) -> np.ndarray:
    """The exact float32 distance from each pixel of (h, w) `parts` to the nearest 0, or infinity.

    `steps` are a pixel's height and width. Unlike scipy's transform, it holds only its result.
    """
    out = _rows_to_edge(parts)
    _along_rows(out, steps[0], steps[1])
    return out


def smooth_each_part(values: np.ndarray, parts: np.ndarray, sigmas: np.ndarray, out: np.ndarray) -> None:
    """Within each part, write to `out` the Gaussian mean of `values`, taken as 0 outside that part."""
    down, across = map(_half_kernel, sigmas)
    _smooth(values, parts, down, across, out)


def _half_kernel(sigma: float) -> np.ndarray:
    reach = int(_TRUNCATE * sigma + 0.5)
    impulse = 1.0 * (np.arange(-reach, reach + 1) == 0)
    return ndimage.gaussian_filter1d(impulse, sigma, mode="constant", truncate=_TRUNCATE)[reach:]


@njit(cache=True, nogil=True)
def _rows_to_edge(parts: np.ndarray) -> np.ndarray:
    """How many rows away the nearest 0 of each pixel's column is."""
    height, width = parts.shape
    out = np.empty((height, width), np.float32)
    for y in range(height):
        for x in range(width):
            above = out[y - 1, x] if y else np.inf
            out[y, x] = above + 1 if parts[y, x] else 0
    for y in range(height - 2, -1, -1):
        for x in range(width):
            out[y, x] = min(out[y, x], out[y + 1, x] + 1)
    return out


@njit(cache=True, nogil=True)
def _along_rows(plane: np.ndarray, row_step: float, column_step: float) -> None:
    """Turn `_rows_to_edge` into distances, by the lower envelope of one parabola for each column."""
    width = plane.shape[1]
    squares = np.empty(width)
    columns = np.empty(width, np.int64)
    starts = np.empty(width)
    for row in plane:
        count = 0
        for x in range(width):
            is_far_outside = row[x] == 0 and row[max(x - 1, 0)] == 0 and row[min(x + 1, width - 1)] == 0
            if is_far_outside or row[x] == np.inf:
                continue
            squares[x] = (row[x] * row_step) ** 2
            start = -np.inf
            while count:
                last = columns[count - 1]
                start = ((squares[x] - squares[last]) / (column_step**2 * (x - last)) + x + last) / 2
                if start > starts[count - 1]:
                    break
                count -= 1
            columns[count] = x
            starts[count] = start
            count += 1
        place = 0
        for x in range(width):
            if count and row[x]:
                while place + 1 < count and starts[place + 1] < x:
                    place += 1
                nearest = columns[place]
                row[x] = np.sqrt(squares[nearest] + ((x - nearest) * column_step) ** 2)


@njit(cache=True, nogil=True)
def _smooth(
    values: np.ndarray, parts: np.ndarray, down: np.ndarray, across: np.ndarray, out: np.ndarray
) -> None:
    """One run of a part's pixels in a row at a time. It rounds as `ndimage.gaussian_filter` does."""
    height, width = parts.shape
    reach = len(across) - 1
    line = np.empty(width + 2 * reach)
    for y in range(height):
        start = 0
        while start < width:
            part = parts[y, start]
            stop = start + 1
            while stop < width and parts[y, stop] == part:
                stop += 1
            if part:
                for place in range(start, stop + 2 * reach):
                    x = min(max(place - reach, 0), width - 1)
                    total = down[0] * values[y, x] if parts[y, x] == part else 0.0
                    for k in range(len(down) - 1, 0, -1):
                        pair = 0.0
                        for row in (max(y - k, 0), min(y + k, height - 1)):
                            if parts[row, x] == part:
                                pair += values[row, x]
                        total += pair * down[k]
                    line[place] = np.float32(total)
                for x in range(start, stop):
                    total = across[0] * line[x + reach]
                    for k in range(reach, 0, -1):
                        total += (line[x + reach - k] + line[x + reach + k]) * across[k]
                    out[y, x] = total
            start = stop
