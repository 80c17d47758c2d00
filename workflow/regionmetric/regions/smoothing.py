"""A Gaussian blur whose loops run along rows, so that the processor's vector units do the work."""

import numpy as np
from numba import njit
from numpy.typing import NDArray


def gaussian_taps(sigma: float, truncate: float = 3) -> NDArray[np.float32]:
    """The weights of a Gaussian that ends at `truncate` deviations; they sum to 1."""
    radius = int(truncate * sigma + 0.5)
    taps = np.exp(-0.5 * (np.arange(-radius, radius + 1) / sigma) ** 2)
    return (taps / taps.sum()).astype(np.float32)


def gaussian(image: NDArray[np.floating], sigma: float) -> NDArray[np.float32]:
    """SciPy's `gaussian_filter(image, sigma, truncate=3)` of an (h, w) image, in single precision."""
    taps = gaussian_taps(sigma)
    rows, columns = (np.pad(np.arange(side), len(taps) // 2, "symmetric") for side in image.shape)
    blurred, line = np.zeros(image.shape, np.float32), np.empty(len(columns), np.float32)
    _blur(np.ascontiguousarray(image, np.float32), taps, rows, columns, line, blurred)
    return blurred


@njit(cache=True, nogil=True, fastmath={"contract"})
def _blur(
    image: np.ndarray,
    taps: np.ndarray,
    rows: np.ndarray,
    columns: np.ndarray,
    line: np.ndarray,
    blurred: np.ndarray,
) -> None:
    height, width = image.shape
    radius = len(taps) // 2
    middle = line[radius : radius + width]
    for y in range(height):
        for x in range(width):
            middle[x] = 0
        for tap in range(len(taps)):
            source, weight = image[rows[y + tap]], taps[tap]
            for x in range(width):
                middle[x] += weight * source[x]
        for x in range(radius):
            line[x] = middle[columns[x]]
            line[radius + width + x] = middle[columns[radius + width + x]]
        target = blurred[y]
        for tap in range(len(taps)):
            source, weight = line[tap : tap + width], taps[tap]
            for x in range(width):
                target[x] += weight * source[x]
