"""The objects of a class mask.

An object that lies within one of another class is an object of its own, and leaves no hole in its parent.
A body whose pixels are of several classes is one object. Bodies that meet at a neck are separate objects if
their classes differ, or if the objects are split.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from regionmetric.regions.objects.parts import commonest, connected_parts


@dataclass(frozen=True)
class Objects:
    ids: np.ndarray
    """int32 in the mask's shape: 1, 2, 3 and so on. A pixel has the id of the innermost object on it."""
    parents: np.ndarray
    """For each id from 0, that of the object around it, or 0."""


def find_objects(
    mask: np.ndarray,
    split: bool = False,
    spacing: Sequence[float] = (1, 1, 1),
    pixels: np.ndarray | None = None,
) -> Objects:
    """The objects of (h, w) or (depth, h, w) classes, of which 0 is the background.

    `spacing` is a voxel's size along z, y and x, in any unit. With `split`, touching objects of one class
    are taken apart, and specks are left out. A volume's (depth, h, w, c) `pixels` help with that.
    """
    stack = mask.reshape(-1, *mask.shape[-2:])
    bodies, enclosed = stack, np.zeros(stack.shape, bool)
    if np.any((stack > 0) & (stack != stack.max())):
        from regionmetric.regions.objects.nesting import outermost_classes
        from regionmetric.regions.objects.split import one_class_for_each_body

        outermost = outermost_classes(stack)
        enclosed = outermost != stack
        bodies = one_class_for_each_body(outermost, spacing)
    if split:
        from regionmetric.regions.objects.split import split_objects

        ids = split_objects(bodies, spacing, pixels)
    else:
        ids = connected_parts(bodies)
    objects = Objects(ids, np.zeros(ids.max() + 1, np.int32))
    if enclosed.any():
        objects = _nested(objects, find_objects(stack * enclosed, split, spacing, pixels))
    return Objects(objects.ids.reshape(mask.shape), objects.parents)


def _nested(outer: Objects, inner: Objects) -> Objects:
    """The `inner` objects laid over the `outer` ones, each with the one that holds most of it as parent."""
    covered, count = inner.ids > 0, len(outer.parents) - 1
    holders = commonest(inner.ids[covered], outer.ids[covered], len(inner.parents))
    parents = np.append(outer.parents, np.where(inner.parents > 0, inner.parents + count, holders)[1:])
    ids = np.where(covered, inner.ids + count, outer.ids)
    # An outer piece may be covered wholly, and is then no object.
    present = np.bincount(ids.ravel(), minlength=len(parents)) > 0
    present[0] = True
    numbers = ((np.cumsum(present) - 1) * present).astype(np.int32)
    return Objects(numbers[ids], numbers[parents[present]])
