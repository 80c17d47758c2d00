"""Separate the touching objects of a class mask at their necks, by a watershed of the distance to the edge.

A piece's radius is its greatest distance. Its bulk is its size over that of a disc or ball of this radius.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import ndimage

from regionmetric.regions.hills import Hills
from regionmetric.regions.objects.parts import commonest
from regionmetric.regions.objects.sizes import usual

_BLUR = 1.0  # pixels
# A neck is narrower than this share of the smaller side's radius, and narrows by this much and this steeply.
_NECK, _DIP, _SLOPE = 0.93, 0.5, 0.12
_BUD = 0.7  # of the usual radius: nothing thinner is cut off, or down to half of it at a narrow neck
_SPECK, _LARGEST_SPECK = 0.1, 30  # of the usual size, and in pixels
_GRAIN = 3.5  # a piece of more bulk is part of a fibre or a branch
_GRAINY = 0.75  # a clump with a smaller share of grains stays whole
_ROUND, _FEW_HOLES = 2.2, 4  # a part of less bulk and no more holes is one object
_PINHOLE = 0.02  # of a part's size for each of its holes
_CELL = 0.7  # of the usual size: two classes that each have so much of a piece are two cells
_MINOR = 1 / 3  # of an oblong piece: another class with less of it is only a patch


def split_objects(mask: np.ndarray, spacing: Sequence[float] = (1, 1, 1)) -> np.ndarray:
    """int32 ids 1, 2, 3 and so on for (h, w) or (depth, h, w) classes, of which 0 is the background.

    Each class is split on its own, with sizes learned from this mask alone. Specks get no id.
    `spacing` is a voxel's size along z, y and x, in any unit.
    """
    stack = mask.reshape(-1, *mask.shape[-2:])
    objects = np.zeros(stack.shape, np.int32)
    for key in np.unique(stack[stack > 0]):
        ids = _split(stack == key, spacing)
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
    bulk = sizes / _ball(radii + 0.5, shape.steps[0], len(mask))
    compact = bulk < np.where(minor < _MINOR * sizes, _GRAIN, _ROUND)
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
    """The hills of a mask's distance to its edge."""

    hills: Hills
    distance: np.ndarray
    areas: np.ndarray
    steps: np.ndarray

    @classmethod
    def of(cls, inside: np.ndarray, spacing: Sequence[float]) -> Self:
        steps = _steps(inside, spacing)
        distance = _distance(inside, steps)
        hills = Hills.of(distance, steps)
        return cls(hills, distance, hills.areas(), steps)

    def necks(self) -> np.ndarray:
        """Whether each pass between two hills is a neck."""
        hills, shape = self.hills, self.distance.shape
        top, neck = self.distance.ravel()[[hills.lower, hills.passes]]
        apart = np.subtract(np.unravel_index(hills.lower, shape), np.unravel_index(hills.passes, shape))
        run = np.linalg.norm(apart.T * self.steps, axis=1)
        return (neck < _NECK * top) & (top - neck > np.maximum(_DIP, _SLOPE * run))

    def pieces(self, cut: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each hill's piece once these passes are cut, and each piece's radius and size."""
        groups = self.hills.groups(~cut)
        radii = np.zeros(groups.max() + 1)
        np.maximum.at(radii, groups[1:], self.distance.ravel()[self.hills.summits[1:]])
        return groups, radii, np.bincount(groups, self.areas)


def _split(inside: np.ndarray, spacing: Sequence[float]) -> np.ndarray:
    shape = _Shape.of(inside, spacing)
    hills, areas, cut = shape.hills, shape.areas, shape.necks()
    top, neck = shape.distance.ravel()[[hills.lower, hills.passes]]
    _, radii, _ = shape.pieces(cut)
    cut &= top > _BUD * usual(radii, radii) * np.maximum(neck / top, 0.5)

    groups, radii, sizes = shape.pieces(cut)
    grains = (sizes < _GRAIN * _ball(radii, shape.steps[0], len(inside)))[groups]
    clumps = hills.groups(np.ones_like(cut))
    grainy = np.bincount(clumps, areas * grains) > _GRAINY * np.bincount(clumps, areas)
    cut &= grainy[clumps[hills.pairs[:, 0]]] & grains[hills.pairs].any(axis=1)

    groups, radii, sizes = shape.pieces(cut)
    ids = hills.numbered(groups, sizes >= min(_SPECK * usual(sizes, radii), _LARGEST_SPECK))
    ids *= inside
    return ids


def _ball(radius: np.ndarray, aspect: float, depth: int) -> np.ndarray:
    """The voxels in a disc or ball of this radius; never fewer than the disc's."""
    return np.pi * radius**2 * np.clip(2 * radius / aspect, 1, depth)


def _steps(inside: np.ndarray, spacing: Sequence[float]) -> np.ndarray:
    """The lengths of a step in z, y and x, in a unit in which a pixel has the area 1.

    The step in z is the one at which the objects are as tall as they are wide. Round objects show their
    necks best, so this serves better than the true step. It is below 1 only as far as the true step is.
    """
    true_z, down, across = np.divide(spacing, np.sqrt(spacing[1] * spacing[2]))
    z, y, x = (int(np.count_nonzero(np.diff(inside, axis=axis))) for axis in range(3))
    return np.array([max(2 * z / max(y * across + x * down, 1), min(true_z, 1)), down, across])


def _distance(inside: np.ndarray, steps: np.ndarray) -> np.ndarray:
    """The smoothed float32 distance from the background, worked out for one connected part at a time."""
    distance = np.zeros(inside.shape, np.float32)
    parts, _ = ndimage.label(inside, np.ones((3, 3, 3)))
    # A single plane is filtered as such, which is quicker.
    axes = np.s_[1:] if len(inside) == 1 else np.s_[:]
    steps = steps[axes]
    for number, box in enumerate(ndimage.find_objects(parts), 1):
        box = tuple(slice(max(side.start - 1, 0), side.stop + 1) for side in box)
        around = parts[box].reshape(parts[box].shape[axes])
        solid = _without_holes(around == number, around > 0, steps)
        if solid.all():
            distance[box] = 1
        else:
            smooth = ndimage.gaussian_filter(_edt(solid, steps), _BLUR / steps, mode="nearest")
            np.copyto(distance[box], smooth, where=solid)
    return distance


def _edt(solid: np.ndarray, steps: np.ndarray) -> np.ndarray:
    return ndimage.distance_transform_edt(solid, steps).astype(np.float32)


def _without_holes(part: np.ndarray, taken: np.ndarray, steps: np.ndarray) -> np.ndarray:
    """Fill pinholes, and the few holes of one round object; not gaps in a crowd, nor holes with objects."""
    gaps, count = ndimage.label(~part)
    holes = np.bincount(gaps[taken], minlength=count + 1) == 0
    for axis in range(part.ndim):
        holes[gaps.take([0, -1], axis)] = False
    if not holes.any():
        return part
    if holes.sum() <= _FEW_HOLES:
        solid = part | holes[gaps]
        depth = len(part) if part.ndim == 3 else 1
        if solid.sum() < _ROUND * _ball(_edt(solid, steps).max(), steps[0], depth):
            return solid
    return part | (holes & (np.bincount(gaps.ravel()) < _PINHOLE * part.sum() / holes.sum()))[gaps]
