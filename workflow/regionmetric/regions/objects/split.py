"""Separate the touching objects of a class mask at their necks, by a watershed of the distance to the edge.

A piece's radius is its greatest distance. Its bulk is its size over that of a disc or ball of this radius.
"""

import numpy as np
from scipy import ndimage

from regionmetric.regions.hills import Hills

_BLUR = 1.0  # pixels
# A neck is narrower than this share of the smaller side's radius, and narrows by this much and this steeply.
_NECK, _DIP, _SLOPE = 0.93, 0.5, 0.12
_BUD = 0.7  # of the usual radius: nothing thinner is cut off, or down to half of it at a narrow neck
_SPECK, _LARGEST_SPECK = 0.1, 30  # of the usual size, and in pixels
_GRAIN = 3.5  # a piece of more bulk is part of a fibre or a branch
_GRAINY = 0.75  # a clump with a smaller share of grains stays whole
_ROUND, _FEW_HOLES = 2.2, 4  # a part of less bulk and no more holes is one object
_PINHOLE = 0.02  # of a part's size for each of its holes


def split_objects(mask: np.ndarray) -> np.ndarray:
    """int32 ids 1, 2, 3 and so on for (h, w) or (depth, h, w) classes, of which 0 is the background.

    Each class is split on its own, with sizes learned from this mask alone. Specks get no id.
    """
    stack = mask.reshape(-1, *mask.shape[-2:])
    objects = np.zeros(stack.shape, np.int32)
    for key in np.unique(stack[stack > 0]):
        ids = _split(stack == key)
        np.add(ids, objects.max(), out=objects, where=ids > 0)
    return objects.reshape(mask.shape)


def _split(inside: np.ndarray) -> np.ndarray:
    aspect = _aspect(inside)
    distance = _distance(inside, aspect)
    hills, height = Hills.of(distance, aspect), distance.ravel()
    areas = hills.areas()

    def pieces(cut: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        groups = hills.groups(~cut)
        radii = np.zeros(groups.max() + 1)
        np.maximum.at(radii, groups[1:], height[hills.summits[1:]])
        return groups, radii, np.bincount(groups, areas)

    top, neck = height[hills.lower], height[hills.passes]
    apart = np.subtract(
        np.unravel_index(hills.lower, inside.shape), np.unravel_index(hills.passes, inside.shape)
    )
    run = np.linalg.norm(apart.T * [aspect, 1, 1], axis=1)
    cut = (neck < _NECK * top) & (top - neck > np.maximum(_DIP, _SLOPE * run))
    _, radii, _ = pieces(cut)
    cut &= top > _BUD * _usual(radii, radii) * np.maximum(neck / top, 0.5)

    groups, radii, sizes = pieces(cut)
    grains = (sizes < _GRAIN * _ball(radii, aspect, len(inside)))[groups]
    clumps = hills.groups(np.ones_like(cut))
    grainy = np.bincount(clumps, areas * grains) > _GRAINY * np.bincount(clumps, areas)
    cut &= grainy[clumps[hills.pairs[:, 0]]] & grains[hills.pairs].any(axis=1)

    groups, radii, sizes = pieces(cut)
    ids = hills.numbered(groups, sizes >= min(_SPECK * _usual(sizes, radii), _LARGEST_SPECK))
    ids *= inside
    return ids


def _usual(values: np.ndarray, radii: np.ndarray) -> float:
    """The median over pieces, weighted by radius so that neither specks nor one giant decide it."""
    return float(np.quantile(values, 0.5, weights=radii, method="inverted_cdf"))


def _ball(radius: np.ndarray, aspect: float, depth: int) -> np.ndarray:
    """The voxels in a disc or ball of this radius; never fewer than the disc's."""
    return np.pi * radius**2 * np.clip(2 * radius / aspect, 1, depth)


def _aspect(inside: np.ndarray) -> float:
    """The length of a step in z, in pixels, at which the objects are as tall as they are wide.

    Round objects show their necks best, so this serves better than the true step.
    """
    z, y, x = (int(np.count_nonzero(np.diff(inside, axis=axis))) for axis in range(3))
    return max(2 * z / max(y + x, 1), 1.0)


def _distance(inside: np.ndarray, aspect: float) -> np.ndarray:
    """The smoothed float32 distance from the background, worked out for one connected part at a time."""
    distance = np.zeros(inside.shape, np.float32)
    parts, _ = ndimage.label(inside, np.ones((3, 3, 3)))
    # A single plane is filtered as such, which is quicker.
    axes = np.s_[1:] if len(inside) == 1 else np.s_[:]
    steps = np.array([aspect, 1, 1])[axes]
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
