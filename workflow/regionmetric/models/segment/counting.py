"""The objects of a segmented picture: which classes they are of, and which pixels each one has."""

from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from regionmetric.errors import warn
from regionmetric.models.segment.records import Segmented
from regionmetric.picture.picture import Picture

if TYPE_CHECKING:
    from regionmetric.regions.objects.find import Objects


def kept_pixels(found: Segmented) -> np.ndarray:
    """The pixels that are cut out, counted and measured.

    They are those of the classes that the legend keeps, or the object's, or all but those of the model's
    background or of the border's main class.
    """
    if keep := found.legend.keep:
        return np.logical_and.reduce([found.mask != key for key, kept in keep.items() if not kept])
    if found.object_id:
        return found.mask == found.object_id
    return found.mask != (found.background or _border(found.mask).argmax())


def kept_masks(found: Segmented, times: int) -> np.ndarray:
    """Each time point's (depth, h, w) classes, with 0 for those that are not kept."""
    return (found.mask * kept_pixels(found)).reshape(times, -1, *found.mask.shape[-2:])


def objects_by_time(segmented: Segmented, picture: Picture) -> Iterator[tuple[np.ndarray, "Objects"]]:
    """`kept_masks`, each with its objects. Their ids count from 1 in each time point."""
    from regionmetric.regions.objects.find import Objects, find_objects
    from regionmetric.regions.objects.measure import voxel_size

    for time, mask in enumerate(kept_masks(segmented, picture.times)):
        if segmented.objects is None:
            yield mask, find_objects(mask, spacing=voxel_size(picture))
        else:
            ids = segmented.objects.reshape(picture.times, *mask.shape)[time]
            parents = segmented.parents[time] if segmented.parents else np.zeros(ids.max() + 1, np.int32)
            yield mask, Objects(ids, parents)


def with_split_objects(found: Segmented, picture: Picture) -> Segmented:
    """The result for the picture, or for one of its planes, with its touching objects taken apart."""
    from regionmetric.regions.objects.find import find_objects
    from regionmetric.regions.objects.measure import voxel_size

    border = _border(found.mask)
    if found.object_id and border[found.object_id] > 0.9 * border.sum():
        warn(
            f"class {found.object_id} is counted as the objects, but it lies all around the picture. "
            "If it is the background, set segment.object to the other class."
        )
    masks = kept_masks(found, picture.times if found.mask.ndim == 3 else 1)
    frames = [find_objects(mask, split=True, spacing=voxel_size(picture)) for mask in masks]
    ids = np.stack([frame.ids for frame in frames]) if len(frames) > 1 else frames[0].ids
    return replace(found, objects=ids.reshape(found.mask.shape), parents=[frame.parents for frame in frames])


def _border(mask: np.ndarray) -> np.ndarray:
    """The number of pixels of each class along the border of the planes."""
    sides = [mask[..., [0, -1], :].ravel(), mask[..., [0, -1]].ravel()]
    return np.bincount(np.concatenate(sides), minlength=256)


def telling_plane(found: Segmented, times: int, depth: int) -> int:
    """The plane of a stack that is drawn: the one with most strokes or, without any, a middle one."""
    if times * depth > 1 and found.painted.any():
        return int(np.argmax([np.count_nonzero(plane) for plane in found.painted]))
    return times // 2 * depth + depth // 2
