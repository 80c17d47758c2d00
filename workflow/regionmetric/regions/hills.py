"""A watershed whose regions are cheap to join again: the hills of a landscape, and their passes."""

from dataclasses import dataclass
from itertools import product
from typing import Self

import numpy as np
from numba import njit
from numpy.typing import ArrayLike
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components


@dataclass(frozen=True)
class Hills:
    """Each voxel belongs to the summit that it reaches by steepest ascent. Hill 0 is the background.

    As the water falls, islands join at passes. Only those passes are kept, so they form a forest.
    """

    labels: np.ndarray
    """(depth, h, w) int32."""
    summits: np.ndarray
    """(hills,) the flat index of each hill's top."""
    pairs: np.ndarray
    """(passes, 2) the hills on either side."""
    passes: np.ndarray
    """(passes,) flat indices."""
    lower: np.ndarray
    """(passes,) the flat index of the top of the lower of the two islands that join."""

    @classmethod
    def of(cls, height: np.ndarray, spacing: ArrayLike = (1, 1, 1)) -> Self:
        """The hills where (depth, h, w) float32 `height` is above 0. `spacing` is a voxel's size."""
        reach = (-1, 0, 1) if len(height) > 1 else (0,)
        steps = np.array([step for step in product(reach, (-1, 0, 1), (-1, 0, 1)) if any(step)])
        labels, summits = _climb(height, steps, np.linalg.norm(steps * np.asarray(spacing), axis=1))
        found = _passes(height, labels, steps[: len(steps) // 2], len(summits))
        found = found[np.argsort(-height.ravel()[found[:, 2]], kind="stable")]
        lower = _flood(found, height.ravel()[summits])
        found = found[lower > 0]
        return cls(labels, summits, found[:, :2], found[:, 2], summits[lower[lower > 0]])

    def groups(self, joined: np.ndarray) -> np.ndarray:
        """(hills,) a group for each hill, once the passes that are `joined` are open. The background is 0."""
        one, other = self.pairs[joined].T
        graph = coo_array((np.ones(len(one), bool), (one, other)), (len(self.summits),) * 2)
        return connected_components(graph, directed=False)[1]

    def areas(self) -> np.ndarray:
        """(hills,) numbers of voxels; 0 for the background."""
        areas = np.zeros(len(self.summits), np.int64)
        for plane in self.labels:  # Counting copies the labels in 64 bits.
            areas += np.bincount(plane[plane > 0], minlength=len(areas))
        return areas

    def numbered(self, groups: np.ndarray, kept: np.ndarray) -> np.ndarray:
        """An int32 label image in which the `kept` groups have the ids 1, 2, 3 and so on."""
        kept = kept & (np.arange(len(kept)) > 0)
        return (np.cumsum(kept) * kept).astype(np.int32)[groups][self.labels]


@njit(cache=True, nogil=True)
def _climb(height: np.ndarray, steps: np.ndarray, lengths: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    depth, rows, columns = height.shape
    labels, summits = np.zeros(height.shape, np.int32), [0]
    for z, y, x in np.ndindex(height.shape):
        if height[z, y, x] > 0:
            best = 0.0
            for k in range(len(steps)):
                c, b, a = z + steps[k, 0], y + steps[k, 1], x + steps[k, 2]
                if 0 <= c < depth and 0 <= b < rows and 0 <= a < columns:
                    slope = (height[c, b, a] - height[z, y, x]) / lengths[k]
                    # Level ground drains towards the first voxel, so that a plateau has few summits.
                    if slope > best or (slope == 0 and labels[z, y, x] == 0 and 2 * k < len(steps)):
                        best, labels[z, y, x] = slope, -1 - k
            if labels[z, y, x] == 0:
                labels[z, y, x] = len(summits)
                summits.append((z * rows + y) * columns + x)
    flat = labels.reshape(-1)
    jumps = (steps[:, 0] * rows + steps[:, 1]) * columns + steps[:, 2]
    for start in range(len(flat)):
        end = here = start
        while flat[end] < 0:
            end += jumps[-1 - flat[end]]
        while here != end:
            jump, flat[here] = jumps[-1 - flat[here]], flat[end]
            here += jump
    return labels, np.array(summits)


@njit(cache=True, nogil=True)
def _passes(height: np.ndarray, labels: np.ndarray, steps: np.ndarray, count: int) -> np.ndarray:
    """(n, 3): two hills that touch, and the flat index of the highest crossing's lower voxel."""
    depth, rows, columns = height.shape
    flat, best = height.reshape(-1), {0: 0}
    best.clear()
    for z, y, x in np.ndindex(height.shape):
        one = labels[z, y, x]
        if one != 0:
            for k in range(len(steps)):
                c, b, a = z + steps[k, 0], y + steps[k, 1], x + steps[k, 2]
                if 0 <= c < depth and 0 <= b < rows and 0 <= a < columns:
                    other = labels[c, b, a]
                    if other != 0 and other != one:
                        here, there = (z * rows + y) * columns + x, (c * rows + b) * columns + a
                        place = here if flat[here] < flat[there] else there
                        key = np.int64(min(one, other)) * count + max(one, other)
                        if key not in best or flat[place] > flat[best[key]]:
                            best[key] = place
    found = np.empty((len(best), 3), np.int64)
    for row, (key, place) in enumerate(best.items()):
        found[row] = key // count, key % count, place
    return found


@njit(cache=True, nogil=True)
def _flood(passes: np.ndarray, tops: np.ndarray) -> np.ndarray:
    """For passes from the highest down: the highest hill of the lower island, or 0 if both are one."""
    parents, lower = np.arange(len(tops)), np.zeros(len(passes), np.int64)
    for i in range(len(passes)):
        one, other = _root(parents, passes[i, 0]), _root(parents, passes[i, 1])
        if one != other:
            one, other = (one, other) if tops[one] >= tops[other] else (other, one)
            parents[other], lower[i] = one, other
    return lower


@njit(cache=True, nogil=True)
def _root(parents: np.ndarray, node: int) -> int:
    while parents[node] != node:
        parents[node] = parents[parents[node]]
        node = parents[node]
    return node
