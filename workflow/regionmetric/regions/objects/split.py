"""Separate the touching objects of a class mask at their necks, by a watershed of the distance to the edge.

A piece's radius is its greatest distance. Its bulk is its size over that of a disc or ball of this radius.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import ndimage

from regionmetric.regions.hills import Hills
from regionmetric.regions.objects.landscape import ROUND, ball_size, distance_to_edge, glow
from regionmetric.regions.objects.parts import commonest
from regionmetric.regions.objects.sizes import usual

# A neck is narrower than this share of the smaller side's radius, and narrows by this much and this steeply.
_NECK, _DIP, _SLOPE = 0.93, 0.5, 0.12
_BUD = 0.7  # of the usual radius: nothing thinner is cut off, or down to half of it at a narrow neck
_SEAM = 0.5  # the share of its height that a neck keeps when the glow is added
_WAIST = 0.99  # a pass that is lower than this share of its smaller side may part two whole objects
_WHOLE = 0.6  # of the usual size: more than half, so that an object of that size is never halved at a waist
_SPECK = 0.1  # of the usual size
_SPECK_RADIUS = 3.09  # pixels: the largest speck, which has 30 pixels in a plane
_GRAIN = 3.5  # a piece of more bulk is part of a fibre or a branch
_GRAINY = 0.75  # a clump with a smaller share of grains stays whole
_GRAINY_VOLUME = 0.5  # the same in a volume, where a pair that shows no neck is already too bulky for a grain
_CELL = 0.7  # of the usual size: two classes that each have so much of a piece are two cells
_MINOR = 1 / 3  # of an oblong piece: another class with less of it is only a patch


def split_objects(
    mask: np.ndarray, spacing: Sequence[float] = (1, 1, 1), pixels: np.ndarray | None = None
) -> np.ndarray:
    """int32 ids 1, 2, 3 and so on for (h, w) or (depth, h, w) classes, of which 0 is the background.

    Each class is split on its own, with sizes learned from this mask alone. Specks get no id.
    `spacing` is a voxel's size along z, y and x, in any unit. With a volume's (depth, h, w, c) `pixels`,
    objects are also parted where it is dim between them.
    """
    stack = mask.reshape(-1, *mask.shape[-2:])
    objects = np.zeros(stack.shape, np.int32)
    for key in np.unique(stack[stack > 0]):
        ids = _split(stack == key, spacing, pixels)
        np.add(ids, objects.max(), out=objects, where=ids > 0)
    return objects.reshape(mask.shape)


def one_class_for_each_body(mask: np.ndarray, spacing: Sequence[float] = (1, 1, 1)) -> np.ndarray:
    """The (depth, h, w) classes, with each body given its main class throughout.

    A body is a compact piece between necks, whatever its classes. Fibres, areas that the picture's edge
    outlines, and cells that are pressed together without a neck keep their classes.
    """
    inside = mask > 0
    parts = ndimage.label(inside, np.ones((3, 3, 3)))[0][inside]
    if np.array_equal(commonest(parts, mask[inside], parts.max() + 1)[parts], mask[inside]):
        return mask
    shape = _Shape.of(inside, spacing)
    groups, radii, sizes = shape.pieces(shape.necks())
    pieces = groups[shape.hills.labels] * inside
    main = commonest(pieces[inside], mask[inside], len(sizes))
    minor = np.bincount(pieces[inside & (mask != main[pieces])], minlength=len(sizes))
    # Smoothing takes about half a pixel off a radius.
    bulk = sizes / ball_size(radii + 0.5, shape.steps[0], len(mask))
    compact = bulk < np.where(minor < _MINOR * sizes, _GRAIN, ROUND)
    two_cells = minor >= _CELL * usual(sizes, radii)
    is_body = compact & ~two_cells & _are_outlined(pieces)
    return np.where(is_body[pieces], main[pieces], mask)


def _are_outlined(pieces: np.ndarray) -> np.ndarray:
    """Whether more of each piece's outline lies within the planes than along their edges."""
    count = pieces.max() + 1
    within, along = np.zeros((2, count), np.int64)
    for lines in (pieces, pieces.swapaxes(1, 2)):
        differ = lines[:, :-1] != lines[:, 1:]
        within += np.bincount(np.append(lines[:, :-1][differ], lines[:, 1:][differ]), minlength=count)
        along += np.bincount(lines[:, [0, -1]].ravel(), minlength=count)
    return within > along


@dataclass(frozen=True)
class _Shape:
    """The hills of a mask's distance to its edge, which may be weighted by the objects' glow."""

    hills: Hills
    areas: np.ndarray
    radii: np.ndarray
    """(hills,): the distance at each summit."""
    tops: np.ndarray
    """(passes,): the radius of the lower side."""
    widths: np.ndarray
    """(passes,): the height of the pass, as a share of that of the lower side."""
    steps: np.ndarray

    @classmethod
    def of(cls, inside: np.ndarray, spacing: Sequence[float], pixels: np.ndarray | None = None) -> Self:
        distance, steps = distance_to_edge(inside, spacing)
        plain = cls._climbed(distance, distance, steps)
        if pixels is None:
            return plain
        radius = plain.usual_radius()
        seams = np.flatnonzero(plain.seams())
        del plain  # Its labels are as large as the volume.
        height = glow(pixels, distance, radius, steps[0])
        height *= distance
        # The glow of a bright object would fill the neck between it and a dim one.
        height.reshape(-1)[seams] *= _SEAM
        return cls._climbed(height, distance, steps)

    @classmethod
    def _climbed(cls, height: np.ndarray, distance: np.ndarray, steps: np.ndarray) -> Self:
        hills = Hills.of(height, steps)
        widths = height.take(hills.passes) / height.take(hills.lower)
        return cls(
            hills, hills.areas(), distance.take(hills.summits), distance.take(hills.lower), widths, steps
        )

    def necks(self) -> np.ndarray:
        """Whether each pass between two hills is a neck."""
        hills, shape = self.hills, self.hills.labels.shape
        apart = np.subtract(np.unravel_index(hills.lower, shape), np.unravel_index(hills.passes, shape))
        run = np.linalg.norm(apart.T * self.steps, axis=1)
        return (self.widths < _NECK) & (self.tops * (1 - self.widths) > np.maximum(_DIP, _SLOPE * run))

    def pieces(self, cut: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each hill's piece once these passes are cut, and each piece's radius and size."""
        groups = self.hills.groups(~cut)
        radii = np.zeros(groups.max() + 1)
        np.maximum.at(radii, groups[1:], self.radii[1:])
        return groups, radii, np.bincount(groups, self.areas)

    def usual_radius(self) -> float:
        """The radius of the usual piece between necks."""
        _, radii, _ = self.pieces(self.necks())
        return usual(radii, radii)

    def cuts(self) -> np.ndarray:
        """Whether each pass is a neck with more than a bud on its lower side."""
        return self.necks() & (self.tops > _BUD * self.usual_radius() * np.maximum(self.widths, 0.5))

    def seams(self) -> np.ndarray:
        """(depth, h, w) bool: walls along the `cuts`, one voxel thick."""
        groups = self.hills.groups(~self.cuts())
        pieces = groups.astype(np.min_scalar_type(groups.max()))[self.hills.labels]
        seams = ndimage.maximum_filter(pieces, 3) > pieces
        return np.logical_and(seams, pieces, out=seams)

    def waists(self, cut: np.ndarray) -> np.ndarray:
        """Whether each pass dips between two pieces that are both nearly of the usual size under `cut`."""
        _, radii, sizes = self.pieces(cut)
        least = _WHOLE * usual(sizes, radii)
        dips = cut | (self.widths < _WAIST)
        groups, _, sizes = self.pieces(dips)
        return dips & (sizes[groups[self.hills.pairs]] > least).all(axis=1)


def _split(inside: np.ndarray, spacing: Sequence[float], pixels: np.ndarray | None) -> np.ndarray:
    shape = _Shape.of(inside, spacing, pixels)
    hills, areas = shape.hills, shape.areas
    cut = shape.cuts()
    is_volume = len(inside) > 1
    if is_volume:
        # The blur along z fills the necks of a volume, so its objects' size has a say too.
        cut |= shape.waists(cut)

    groups, radii, sizes = shape.pieces(cut)
    grains = (sizes < _GRAIN * ball_size(radii, shape.steps[0], len(inside)))[groups]
    clumps = hills.groups(np.ones_like(cut))
    least_share = _GRAINY_VOLUME if is_volume else _GRAINY
    grainy = np.bincount(clumps, areas * grains) > least_share * np.bincount(clumps, areas)
    cut &= grainy[clumps[hills.pairs[:, 0]]] & grains[hills.pairs].any(axis=1)

    groups, radii, sizes = shape.pieces(cut)
    largest_speck = ball_size(_SPECK_RADIUS, shape.steps[0], len(inside))
    ids = hills.numbered(groups, sizes >= min(_SPECK * usual(sizes, radii), largest_speck))
    ids *= inside
    return ids
