"""What the model sees of a pixel."""

from collections.abc import Callable

import numpy as np
from numba import njit

from regionmetric.picture.picture import COLOURS
from regionmetric.regions.pixel_features import KINDS

Deep = Callable[[int], np.ndarray]
"""Gives a network's (rows, columns, d) grid of features that covers a plane."""

INPUTS = len(KINDS) + 2
"""For each channel and scale."""
BAND = 64
"""The rows that are filtered at a time."""
GROUP = 16
"""The channels that are filtered at a time."""
_FULLY_SAMPLED = 64  # channels
_OPPONENTS = np.array([[1, 1, 1], [1, 0, -1], [-0.5, 1, -0.5]], np.float32)


def affordable(count: int, channels: int) -> int:
    """How many of `count` examples to take, so that their memory stops growing with the channels."""
    return min(count, count * _FULLY_SAMPLED // channels)


def mixed(planes: np.ndarray, channels: tuple[str, ...]) -> np.ndarray:
    """(c, ...) values, with red, green and blue turned into brightness and two differences of colour."""
    return np.einsum("ij,j...->i...", _OPPONENTS, planes) if channels == COLOURS else planes


@njit(cache=True, nogil=True)
def network_inputs(maps: np.ndarray, factors: np.ndarray, start: int, stop: int) -> np.ndarray:
    """The (m * INPUTS, stop - start) inputs for some pixels of (m, len(KINDS), n) filter responses.

    Each pair of eigenvalues is joined by its difference, which tells lines from spots. An input x is scaled
    by its one of the (m, INPUTS) `factors`, and then compressed to x / sqrt(1 + |x|).
    """
    kinds, one = maps.shape[1], np.float32(1)
    out = np.empty((factors.size, stop - start), np.float32)
    for scale in range(len(maps)):
        for kind in range(kinds + 2):
            first = kind if kind < kinds else 2 * (kind - kinds + 1)
            high, low = maps[scale, first, start:stop], maps[scale, min(first + 1, kinds - 1), start:stop]
            row, factor, sign = (
                out[scale * (kinds + 2) + kind],
                factors[scale, kind],
                np.float32(kind >= kinds),
            )
            for i in range(len(row)):
                value = factor * (high[i] - sign * low[i])
                row[i] = value * np.reciprocal(np.sqrt(one + abs(value)))
    return out
