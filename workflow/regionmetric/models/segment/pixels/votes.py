"""Regions and their neighbours vote beside the pixel, each as far as it is alike in a learned metric."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numba import njit

from regionmetric.learn.perceptron import softmax
from regionmetric.models.segment.pixels.options import PixelOptions
from regionmetric.picture.filters import blur

_MOST_DIMENSIONS = 3


def learn_metric(groups: Sequence[np.ndarray]) -> np.ndarray:
    """An (r, c) map under which the classes' (n, c) `groups` are round and have a total variance of 1.

    This is Fisher's discriminant analysis, with every class weighing the same. It keeps only the axes along
    which the classes differ.
    """
    within = np.mean([np.atleast_2d(np.cov(group.T, bias=True)) for group in groups], axis=0)
    between = np.atleast_2d(np.cov([group.mean(axis=0) for group in groups], rowvar=False, bias=True))
    values, vectors = np.linalg.eigh(within)
    rounding = vectors / np.sqrt(values + 0.01 * values[-1] + 1e-4 * between.trace() + 1e-12)
    spread, axes = np.linalg.eigh(rounding.T @ (within + between) @ rounding)
    dimensions = min(len(groups) - 1, _MOST_DIMENSIONS)
    spread, axes = spread[-dimensions:], axes[:, -dimensions:]
    return ((rounding @ axes).T / np.sqrt(max(spread.sum(), 1e-6))).astype(np.float32)


@dataclass(frozen=True)
class Evidence:
    """What the classifier makes of one window, by pixel and by region."""

    looks: np.ndarray
    """(r, h, w) in the learned metric."""
    chances: np.ndarray
    """(k, h, w)."""
    regions: np.ndarray
    """(h, w) int32: the cell of a grid from which each pixel's region grew."""
    means: np.ndarray
    """(rows, columns, 3 + r + k): each region's size, y, x, looks and chances."""

    @property
    def nbytes(self) -> int:
        return sum(array.nbytes for array in vars(self).values())

    @classmethod
    def gather(cls, looks: np.ndarray, chances: np.ndarray, options: PixelOptions) -> Self:
        """Cut the window into regions by SLIC on a fixed grid, which is the same in every window."""
        size = options.region_size
        rows, columns = (np.arange(length, dtype=np.int32) // size for length in looks.shape[1:])
        grid, regions = (
            (int(rows[-1]) + 1, int(columns[-1]) + 1),
            np.add.outer(rows * (columns[-1] + 1), columns),
        )
        for _ in range(options.region_rounds):
            _assign(
                looks, _means(looks, regions, *grid), size, np.float32(options.compactness / size**2), regions
            )
        return cls(looks, chances, regions, _means(np.concatenate([looks, chances]), regions, *grid))


def vote(own: Evidence, adjacent: Sequence[Evidence], twins: np.ndarray, options: PixelOptions) -> np.ndarray:
    """The (k, h, w) chances after the votes.

    `adjacent` is the same window in the planes next to this one, and `twins` are (p, 2) pairs of classes.
    """
    count, dimensions = len(own.chances), len(own.looks)
    reach = options.reach / options.region_size
    planes = np.stack([part.means for part in (own, *adjacent)])
    by_region = options.neighbour_vote * _neighbours(planes, dimensions, reach, options.likeness)
    chances = own.chances + by_region.reshape(-1, count).T.take(own.regions, axis=1)
    for other in adjacent:
        distances = np.square(own.looks - other.looks).sum(axis=0) / options.likeness
        chances += options.plane_vote * np.exp(-np.minimum(distances, 30)) * other.chances
    chances /= chances.sum(axis=0)
    if options.edge_vote:
        chances = _snapped(own.looks, chances, options)
    nearby = {key: blur(chances[key], options.reach) for key in np.unique(twins).tolist()}
    for one, other in twins.tolist():
        # The two share out what they have together, so thin parts do not lose against what surrounds them.
        total = chances[one] + chances[other]
        favoured = chances[one] * np.clip(nearby[one] / nearby[other], 1e-3, 1e3) ** options.twin_vote
        share = favoured / (favoured + chances[other])
        chances[one], chances[other] = total * share, np.maximum(total * (1 - share), 1e-12)
    return chances


def _snapped(looks: np.ndarray, chances: np.ndarray, options: PixelOptions) -> np.ndarray:
    """The chances times how well each pixel fits the looks that each class has around it.

    Strokes keep away from edges, so the classifier alone puts those a pixel or two to one side.
    """
    weights = [blur(chance, options.edge_reach) + 1e-6 for chance in chances]
    misfits = np.zeros_like(chances)
    for misfit, chance, weight in zip(misfits, chances, weights, strict=True):
        for look in looks:
            misfit += np.square(look - blur(chance * look, options.edge_reach) / weight)
    spread = blur((chances * misfits).sum(axis=0), options.edge_reach) + options.edge_floor
    misfits *= -options.edge_vote / (2 * spread)
    return softmax(misfits + np.log(chances), axis=0)


@njit(cache=True, nogil=True)
def _means(maps: np.ndarray, regions: np.ndarray, rows: int, columns: int) -> np.ndarray:
    """(rows, columns, 3 + d): each region's size, and its mean y, x and (d, h, w) `maps`."""
    sums = np.zeros((rows * columns, 3 + len(maps)))
    for y in range(regions.shape[0]):
        for x in range(regions.shape[1]):
            region = np.uint32(regions[y, x])
            sums[region, 0] += 1
            sums[region, 1] += y
            sums[region, 2] += x
            for k in range(len(maps)):
                sums[region, 3 + k] += maps[k, y, x]
    for total in sums:
        for k in range(1, len(total)):
            total[k] /= max(total[0], 1)
    return sums.reshape(rows, columns, -1)


@njit(cache=True, nogil=True)
def _assign(looks: np.ndarray, means: np.ndarray, size: int, weight: np.float32, regions: np.ndarray) -> None:
    """Give each pixel to the region, of nine, of least |looks|^2 + weight |position|^2 difference."""
    (height, width), (rows, columns, fields) = regions.shape, means.shape
    # One row of cells, repeated for each pixel, so that the loops along x vectorise.
    wide = np.empty((3, fields, width + 2 * size), np.float32)
    numbers = np.empty((3, width + 2 * size), np.int32)
    best, distance = np.empty(width, np.float32), np.empty(width, np.float32)
    for row in range(rows):
        for near in range(3):
            there = min(max(row + near - 1, 0), rows - 1)
            for x in range(width + 2 * size):
                column = min(max(x // size - 1, 0), columns - 1)
                numbers[near, x] = there * columns + column
                wide[near, 0, x] = 0 if means[there, column, 0] else np.inf
                wide[near, 1, x] = means[there, column, 1] - row * size
                wide[near, 2, x] = means[there, column, 2] - x
                for k in range(3, fields):
                    wide[near, k, x] = means[there, column, k]
        for y in range(row * size, min(row * size + size, height)):
            best[:], chosen = np.inf, regions[y]
            for near in range(3):
                for shift in range(0, 3 * size, size):
                    absent, ys, xs = wide[near, 0, shift:], wide[near, 1, shift:], wide[near, 2, shift:]
                    down, across = np.float32(y - row * size), np.float32(shift)
                    for x in range(width):
                        dy, dx = ys[x] - down, xs[x] + across
                        distance[x] = absent[x] + weight * (dy * dy + dx * dx)
                    for k in range(len(looks)):
                        own, centre = looks[k, y], wide[near, 3 + k, shift:]
                        for x in range(width):
                            distance[x] += (own[x] - centre[x]) * (own[x] - centre[x])
                    offered = numbers[near, shift:]
                    for x in range(width):
                        old, new, held, other = best[x], distance[x], chosen[x], offered[x]
                        chosen[x], best[x] = (other if new < old else held), (new if new < old else old)


@njit(cache=True, nogil=True)
def _neighbours(planes: np.ndarray, dimensions: int, reach: float, likeness: float) -> np.ndarray:
    """(rows, columns, k): for each region of the first of the `means` in `planes`, its neighbours' chances.

    A neighbour weighs size * exp(-cells^2 / (2 reach^2) - |looks|^2 / likeness), up to 2 `reach` away.
    """
    _, rows, columns, fields = planes.shape
    first, radius = 3 + dimensions, int(2 * reach)
    out = np.zeros((rows, columns, fields - first), np.float32)
    for row in range(rows):
        for column in range(columns):
            total = 1e-30
            for plane in range(len(planes)):
                for y in range(max(row - radius, 0), min(row + radius + 1, rows)):
                    for x in range(max(column - radius, 0), min(column + radius + 1, columns)):
                        cost = ((y - row) ** 2 + (x - column) ** 2) / (2 * reach * reach)
                        for k in range(3, first):
                            cost += (planes[plane, y, x, k] - planes[0, row, column, k]) ** 2 / likeness
                        weight = planes[plane, y, x, 0] * np.exp(np.float32(-min(cost, 30)))
                        total += weight
                        for k in range(first, fields):
                            out[row, column, k - first] += weight * planes[plane, y, x, k]
            for k in range(fields - first):
                out[row, column, k] /= total
    return out
