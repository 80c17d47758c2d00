"""Means of an image's stains and texture in Gaussian windows around cells.

The pixels are first summed in small blocks, with all quantities of a block side by side in memory. A window
is then a weighted sum of blocks, and is taken only where there is a cell.
"""

import numpy as np
from numba import njit
from numpy.typing import NDArray

from regionmetric.picture.filters import gaussian_weights
from regionmetric.regions.texture import PATTERN_BINS, uniform_bins

WINDOWS = {"near": 0.7, "far": 2.5}  # standard deviations, in diameters
STAINS = ("haematoxylin", "eosin")
STAIN_SUMS = ("between", "unstained", *(name + way for way in ("", "_square", "_between") for name in STAINS))
TEXTURE_SUMS = ("energy", "edges", "straight", "diagonal", *(f"pattern{n}" for n in range(PATTERN_BINS)))
_BINS = uniform_bins().argmax(axis=1).astype(np.uint8)
_UNSTAINED = np.float32(0.3)

Means = dict[str, dict[str, NDArray[np.float32]]]
"""By window and quantity, a value for each cell."""


class Windows:
    """Around the (n, 2) `pixels`, as (row, column). Only the pixels that are `counted` go into a mean."""

    def __init__(self, counted: NDArray[np.bool_], pixels: NDArray[np.intp], diameter: float, step: int):
        self.counted, self.step = np.ascontiguousarray(counted), step
        self.blocks = np.ascontiguousarray(pixels // step)
        halves = {place: gaussian_weights(width * diameter / step, 2.5) for place, width in WINDOWS.items()}
        self.taps = {place: np.concatenate([half[:0:-1], half]) for place, half in halves.items()}

    def stains(self, stains: NDArray[np.float32], nuclear: NDArray[np.bool_]) -> Means:
        """`STAIN_SUMS` of (2, h, w) stains; "between" is what lies outside the nuclei."""
        grid, lines = self._empty(len(STAIN_SUMS)), self._lines(len(STAIN_SUMS))
        _sum_stains(stains, nuclear, self.counted, self.step, lines, grid)
        return self._means(grid, STAIN_SUMS)

    def texture(self, finer: NDArray[np.float32], smooth: NDArray[np.float32], radius: int) -> Means:
        """`TEXTURE_SUMS`: the band between two blurs, the edges of `smooth`, and the patterns of `finer`.

        A pixel's pattern says how many of 8 pixels at `radius` are higher; it is 9 unless they form one arc.
        """
        angles = np.arange(8) * np.pi / 4
        ring = radius + np.rint(radius * np.column_stack([np.sin(angles), np.cos(angles)])).astype(np.intp)
        grid, lines = self._empty(len(TEXTURE_SUMS)), self._lines(4)
        _sum_edges(finer, np.pad(smooth, 1, "edge"), self.counted, self.step, lines, grid)
        codes = np.empty(finer.shape[1], np.uint8)
        _count_patterns(np.pad(finer, radius, "edge"), ring, _BINS, self.counted, self.step, codes, grid)
        return self._means(grid, TEXTURE_SUMS)

    def _empty(self, count: int) -> NDArray[np.float32]:
        """The blocks' sums. The first is the number of pixels."""
        height, width = (-(-side // self.step) for side in self.counted.shape)
        return np.zeros((height, width, 1 + count), np.float32)

    def _lines(self, count: int) -> NDArray[np.float32]:
        return np.zeros((1 + count, self.counted.shape[1]), np.float32)

    def _means(self, grid: NDArray[np.float32], names: tuple[str, ...]) -> Means:
        means = {}
        for place, taps in self.taps.items():
            sums = np.zeros((len(self.blocks), grid.shape[2]), np.float32)
            line = np.empty(len(taps) * grid.shape[2], np.float32)
            _weigh(grid.reshape(len(grid), -1), self.blocks, taps, line, sums)
            means[place] = dict(zip(names, sums.T[1:] / np.maximum(sums[:, 0], 1e-9), strict=True))
        return means


@njit(cache=True, nogil=True, fastmath=True)
def _flush(lines: np.ndarray, step: int, blocks: np.ndarray) -> None:
    """Move the sums down each column into one row of blocks."""
    width = lines.shape[1]
    for block in range(len(blocks)):
        for x in range(block * step, min((block + 1) * step, width)):
            for n in range(len(lines)):
                blocks[block, n] += lines[n, np.uint64(x)]
                lines[n, np.uint64(x)] = 0


@njit(cache=True, nogil=True, fastmath=True)
def _sum_stains(
    stains: np.ndarray,
    nuclear: np.ndarray,
    counted: np.ndarray,
    step: int,
    lines: np.ndarray,
    grid: np.ndarray,
) -> None:
    height, width = counted.shape
    for y in range(height):
        for x in range(width):
            weight = np.float32(counted[y, x])
            lines[0, x] += weight
            lines[1, x] += weight * np.float32(not nuclear[y, x])
            lines[2, x] += weight * np.float32(stains[0, y, x] + stains[1, y, x] < _UNSTAINED)
        for n in range(2):
            total, square, between = lines[3 + n], lines[5 + n], lines[7 + n]
            for x in range(width):
                amount = stains[n, y, x] * np.float32(counted[y, x])
                total[x] += amount
                square[x] += amount * amount
                between[x] += amount * np.float32(not nuclear[y, x])
        if (y + 1) % step == 0 or y + 1 == height:
            _flush(lines, step, grid[y // step])


@njit(cache=True, nogil=True, fastmath=True)
def _sum_edges(
    finer: np.ndarray, padded: np.ndarray, counted: np.ndarray, step: int, lines: np.ndarray, grid: np.ndarray
) -> None:
    height, width = counted.shape
    for y in range(height):
        above, here, below = padded[y], padded[y + 1], padded[y + 2]
        for x in range(width):
            weight = np.float32(counted[y, x])
            lines[0, x] += weight
            lines[1, x] += weight * abs(finer[y, x] - here[x + 1])
        for x in range(width):
            weight = np.float32(counted[y, x])
            down, across = weight * (below[x + 1] - above[x + 1]), weight * (here[x + 2] - here[x])
            lines[2, x] += across * across + down * down
            lines[3, x] += across * across - down * down
            lines[4, x] += (across + across) * down
        if (y + 1) % step == 0 or y + 1 == height:
            _flush(lines, step, grid[y // step])


@njit(cache=True, nogil=True)
def _count_patterns(
    padded: np.ndarray,
    ring: np.ndarray,
    bins: np.ndarray,
    counted: np.ndarray,
    step: int,
    codes: np.ndarray,
    grid: np.ndarray,
) -> None:
    height, width = counted.shape
    radius = ring[0, 0]
    for y in range(height):
        here = padded[y + radius, radius:]
        for n in range(8):
            there = padded[y + ring[n, 0], ring[n, 1] :]
            for x in range(width):
                codes[x] = codes[x] + codes[x] + np.uint8(there[x] > here[x])
        blocks = grid[y // step]
        for offset in range(step):
            for block in range((width - offset + step - 1) // step):
                at = np.uint64(block * step + offset)
                blocks[block, np.uint64(5 + bins[codes[at]])] += np.float32(counted[y, at])


@njit(cache=True, nogil=True, fastmath=True)
def _weigh(
    grid: np.ndarray, blocks: np.ndarray, taps: np.ndarray, line: np.ndarray, sums: np.ndarray
) -> None:
    """`grid` is (rows, columns * quantities)."""
    radius, count = len(taps) // 2, sums.shape[1]
    for cell in range(len(blocks)):
        row, column = blocks[cell, 0], blocks[cell, 1]
        left, right = max(column - radius, 0), min(column + radius + 1, grid.shape[1] // count)
        length = (right - left) * count
        for i in range(length):
            line[i] = 0
        for y in range(max(row - radius, 0), min(row + radius + 1, len(grid))):
            source, weight = grid[y, left * count :], taps[y - row + radius]
            for i in range(length):
                line[i] += weight * source[i]
        for x in range(left, right):
            source, weight = line[(x - left) * count :], taps[x - column + radius]
            for n in range(count):
                sums[cell, n] += weight * source[n]
