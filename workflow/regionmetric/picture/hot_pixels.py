"""Removing hot and dead pixels."""

import numpy as np
from numba import njit


def despeckle(plane: np.ndarray, spike: float) -> None:
    """Level, in place, the pixels of a float32 plane that lie more than `spike` beyond their neighbours."""
    _despeckle(np.pad(plane, 1, "reflect"), np.float32(spike), plane)


@njit(cache=True, nogil=True)
def _despeckle(padded: np.ndarray, spike: np.float32, out: np.ndarray) -> None:
    """Set a pixel to its second highest or second lowest neighbour, if it lies more than `spike` beyond."""
    for y in range(out.shape[0]):
        above, row, below, result = padded[y], padded[y + 1], padded[y + 2], out[y]
        for x in range(len(result)):
            top, high = max(row[x], row[x + 2]), min(row[x], row[x + 2])
            state = _rank((top, high, top, high), above[x])
            state = _rank(_rank(state, above[x + 1]), above[x + 2])
            _, high, low, _ = _rank(_rank(_rank(state, below[x]), below[x + 1]), below[x + 2])
            value = row[x + 1]
            value = high if value > high + spike else value
            result[x] = low if value < low - spike else value


@njit(cache=True, nogil=True, inline="always")
def _rank(state: tuple[float, float, float, float], value: float) -> tuple[float, float, float, float]:
    """The highest, second highest, second lowest and lowest, after one more value."""
    top, high, low, bottom = state
    return max(top, value), max(high, min(top, value)), min(low, max(bottom, value)), min(bottom, value)
