"""Marks as labelled regions."""

import math
from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import dijkstra

from regionmetric.files.marks.seeds import Marks
from regionmetric.models.segment.rescaling import shrink_seeds


@dataclass(frozen=True)
class RegionMarks:
    """Marks on a photo's regions. Classes are numbered by their position in `ids`."""

    ids: np.ndarray
    """(k,) uint8: the user's class ids, ascending."""
    pixels: np.ndarray
    """(h, w) int16: the class painted on each pixel at the working size, or -1."""
    counts: np.ndarray
    """(n, k): how many pixels of each region are painted with each class."""
    sizes: np.ndarray
    """(n,): how many pixels each region has."""
    object: int | None
    """The object's class, where there is one."""
    banded: bool
    """Whether a trimap marks both sides, and leaves only a band between them."""
    in_box: np.ndarray | None = None
    """(n,): true for the regions that reach into the box, if there is one."""

    @property
    def boxed(self) -> bool:
        """Whether a box holds the object, of which its strokes then show only a part."""
        return self.in_box is not None

    @property
    def unpainted(self) -> np.ndarray:
        """(k,): true for a class without a painted pixel, such as the object of a box alone."""
        return self.counts.sum(axis=0) == 0

    @property
    def open(self) -> np.ndarray:
        """(n,): true for the regions of which at least half is unmarked."""
        return 2 * self.counts.sum(axis=1) <= self.sizes

    def seeded(self) -> np.ndarray:
        """(n, k): whether a region is an example of a class.

        A region goes to the class with most pixels in it, unless the stroke only grazes it. A class that wins
        no region shares the one in which it has most.
        """
        counts, classes = self.counts, np.arange(len(self.ids))
        usual = counts.sum(axis=0) / np.maximum((counts > 0).sum(axis=0), 1)
        seeded = (counts.argmax(axis=1)[:, None] == classes) & (counts > usual / 5)
        lost = classes[~seeded.any(axis=0) & ~self.unpainted]
        seeded[counts[:, lost].argmax(axis=0), lost] = True
        return seeded


def mark_regions(labels: np.ndarray, seeds: Marks) -> RegionMarks:
    """Lay `seeds` on the regions of `labels`, (h, w) at the working size."""
    ids = np.array(seeds.classes, np.uint8)
    position = np.full(256, -1, np.int16)
    position[ids] = np.arange(len(ids))
    pixels = position.take(shrink_seeds(seeds.labels, labels.shape))
    count, painted = int(labels.max()) + 1, pixels >= 0
    counts = np.bincount(labels[painted] * len(ids) + pixels[painted], minlength=count * len(ids))
    target = int(position[seeds.object_id]) if seeds.object_id in seeds.classes else None
    banded = seeds.kind == "trimap" and seeds.box is None
    in_box = None
    if seeds.box is not None and target is not None:
        x0, y0, x1, y1 = seeds.box * np.tile(np.divide(labels.shape, seeds.labels.shape)[::-1], 2)
        covered = labels[math.floor(y0) : math.ceil(y1), math.floor(x0) : math.ceil(x1)]
        in_box = np.bincount(covered.ravel(), minlength=count) > 0
    return RegionMarks(
        ids, pixels, counts.reshape(count, -1), np.bincount(labels.ravel()), target, banded, in_box
    )


def guess_unpainted(marks: RegionMarks, lengths: sparse.csr_array, features: np.ndarray) -> np.ndarray:
    """`marks.seeded()`, with guessed examples for the object in a box.

    They are the quarter of the unmarked regions that is most foreign to the other classes: far from them both
    along the (n, n) graph `lengths` and in the (n, d) `features`.
    """
    seeded = marks.seeded()
    wanted = marks.unpainted | (marks.boxed & (np.arange(len(marks.ids)) == marks.object))
    if wanted.any():
        known = seeded[:, ~wanted].any(axis=1)
        free = ~known if marks.in_box is None else ~known & marks.in_box
        if not free.any():
            share = marks.counts.sum(axis=1) / marks.sizes
            guessed = np.flatnonzero(share == share.min())
        else:
            inside, outside = features[free].astype(np.float64), features[known].astype(np.float64)
            unlike = (np.square(outside).sum(axis=1) - 2 * inside @ outside.T).min(axis=1)
            unlike += np.square(inside).sum(axis=1) + 1e-6
            foreign = unlike * dijkstra(lengths, indices=np.flatnonzero(known), min_only=True)[free]
            guessed = np.flatnonzero(free)[foreign >= np.quantile(foreign, 0.75)]
        seeded[np.ix_(guessed, wanted)] = True
    return seeded


def thin_out(
    examples: np.ndarray, limit: int, rank: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """At most `limit` regions for each class of `examples` (n, k), as (regions, classes).

    The lowest in `rank` (n,) come first; among equals the choice is spread evenly over the photo.
    """
    chosen = []
    for column in examples.T:
        members = np.flatnonzero(column)
        spread = np.arange(len(members)) * 0.6180339887 % 1
        order = np.lexsort((spread,) if rank is None else (spread, rank[members]))
        chosen.append(np.sort(members[order[:limit]]))
    return np.concatenate(chosen), np.repeat(np.arange(len(chosen)), [len(part) for part in chosen])


def steps_to_unmarked(marks: RegionMarks, neighbours: sparse.csr_array) -> np.ndarray:
    """(n,): how many regions lie between each one and the unmarked part of the photo."""
    if not marks.open.any():
        return np.zeros(len(marks.sizes))
    return dijkstra(neighbours, indices=np.flatnonzero(marks.open), min_only=True, unweighted=True)
