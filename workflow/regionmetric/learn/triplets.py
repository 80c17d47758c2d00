"""The large-margin loss of NIME, LMCA and LMNN (Shi et al. 2017, the objective before equation 7).

    E = sum over targets (i, j) of [ d(i, j) + lambda sum over impostors l of h(1 + d(i, j) - d(i, l)) ]

d is the squared distance in the learned space and h the smooth hinge: 0, then z^2 / 2 up to 1, then z - 1/2.
E is divided by the number of target pairs, which moves no minimum.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numba import njit
from numpy.typing import NDArray

Floats = NDArray[np.float32]
Indices = NDArray[np.int64]

# A loop that is not inlined is optimised twice, and the two copies add in different orders. The process that
# compiles them would call one copy, and every process that loads them from the cache the other.
_loop = njit(cache=True, nogil=True, fastmath=True, error_model="numpy", forceinline=True)


@dataclass(frozen=True)
class Triplets:
    """The triplets of n samples that are sorted by class.

    `targets` (n, k) are each sample's nearest of its own class, padded with -1. Its class is the rows
    `spans[i, 0]:spans[i, 1]`, and every other row is an impostor.
    """

    targets: Indices
    spans: Indices

    @classmethod
    def nearest(cls, points: Floats, codes: Indices, count: int) -> Self:
        """Up to `count` targets each, by distance between `points` (n, q); `codes` must be sorted."""
        spans = np.column_stack([np.searchsorted(codes, codes), np.searchsorted(codes, codes, "right")])
        targets = np.full((len(points), count), -1, np.int64)
        for begin, end in spans[spans[:, 0] == np.arange(len(codes))]:
            members = points[begin:end] - points[begin:end].mean(axis=0)
            norms = np.einsum("ij,ij->i", members, members)
            for start in range(0, end - begin, 1024):
                distances = norms - 2 * (members[start : start + 1024] @ members.T)
                rows = np.arange(len(distances))
                distances[rows, start + rows] = np.inf
                for rank in range(min(count, end - begin - 1)):
                    best = distances.argmin(axis=1)
                    targets[begin + start + rows, rank] = begin + best
                    distances[rows, best] = np.inf
        return cls(targets, spans)

    @property
    def pairs(self) -> int:
        return int(np.count_nonzero(self.targets >= 0))

    def loss(self, embedded: Floats, push: float) -> tuple[float, Floats]:
        """E and its gradient at `embedded` (r, n), a sample a column; `push` is lambda."""
        gradient = np.zeros_like(embedded)
        work = np.empty((2, embedded.shape[1]), np.float32)
        total = _loss(embedded, self.targets, self.spans, np.float32(push), gradient, work)
        pairs = max(self.pairs, 1)
        return total / pairs, gradient * np.float32(2 / pairs)

    def loss_of_distances(self, anchors: Indices, distances: Floats, push: float) -> float:
        """E over the triplets of `anchors` alone, from their (anchors, n) squared distances."""
        return _loss_of_distances(distances, self.targets[anchors], self.spans[anchors], np.float32(push))


@_loop
def _hinges(reach: np.float32, distances: Floats, slopes: Floats) -> tuple[np.float32, np.float32]:
    """The sums of h and of h' at reach - distances; each h' is also added to `slopes`."""
    total, slope_total = np.float32(0), np.float32(0)
    for at in range(len(distances)):
        excess = reach - distances[at]
        slope = min(max(excess, np.float32(0)), np.float32(1))
        total += slope * (excess - np.float32(0.5) * slope)
        slope_total += slope
        slopes[at] += slope
    return total, slope_total


@_loop
def _add_distances(z: Floats, i: int, left: np.uint64, distances: Floats) -> None:
    """Add the squared distances from sample i to those from `left` on, five dimensions in a pass."""
    whole = len(z) - len(z) % 5
    for c in range(0, whole, 5):
        own = z[c, i], z[c + 1, i], z[c + 2, i], z[c + 3, i], z[c + 4, i]
        for at in range(len(distances)):
            total = distances[at]
            for k in range(5):
                step = z[c + k, left + np.uint64(at)] - own[k]
                total += step * step
            distances[at] = total
    for c in range(whole, len(z)):
        last = z[c, i]
        for at in range(len(distances)):
            step = z[c, left + np.uint64(at)] - last
            distances[at] += step * step


@_loop
def _repel(z: Floats, i: int, left: np.uint64, slopes: Floats, push: np.float32, half: Floats) -> None:
    """Push sample i and those from `left` on apart, each by its hinges' slope."""
    for c in range(len(z)):
        own, recoil = z[c, i], np.float32(0)
        for at in range(len(slopes)):
            force = push * slopes[at] * (z[c, left + np.uint64(at)] - own)
            half[c, left + np.uint64(at)] -= force
            recoil += force
        half[c, i] += recoil


@_loop
def _loss(z: Floats, targets: Indices, spans: Indices, push: np.float32, half: Floats, work: Floats) -> float:
    """The unscaled E; half of its gradient is added to `half`."""
    dimensions, count = z.shape
    total = 0.0
    for i in range(count):
        for side in range(2):
            begin, end = (0, spans[i, 0]) if side == 0 else (spans[i, 1], count)
            left, width = np.uint64(begin), end - begin
            distances, slopes = work[0, :width], work[1, :width]
            for at in range(width):
                distances[at] = slopes[at] = 0
            _add_distances(z, i, left, distances)
            active = False
            for j in targets[i]:
                if j < 0:
                    break
                near = np.float32(0)
                for c in range(dimensions):
                    near += (z[c, i] - z[c, j]) * (z[c, i] - z[c, j])
                hinge, slope = _hinges(near + np.float32(1), distances, slopes)
                pull = np.float32(side == 0)
                total += pull * near + push * hinge
                active |= slope > 0
                for c in range(dimensions):
                    force = (pull + push * slope) * (z[c, i] - z[c, j])
                    half[c, i] += force
                    half[c, j] -= force
            if active:
                _repel(z, i, left, slopes, push, half)
    return total


@_loop
def _loss_of_distances(distances: Floats, targets: Indices, spans: Indices, push: np.float32) -> float:
    total, pairs = 0.0, 0
    for i in range(len(distances)):
        for j in targets[i]:
            if j >= 0:
                near, hinge = distances[i, j], np.float32(0)
                begin, end = spans[i, 0], spans[i, 1]
                for at in range(distances.shape[1]):
                    excess = near + np.float32(1) - distances[i, at]
                    slope = min(max(excess, np.float32(0)), np.float32(1))
                    impostor = np.float32((at < begin) | (at >= end))
                    hinge += impostor * slope * (excess - np.float32(0.5) * slope)
                total += near + push * hinge
                pairs += 1
    return total / max(pairs, 1)
