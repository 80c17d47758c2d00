"""The objects of a segmented picture: which classes they are of, and which pixels each one has."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from regionmetric.errors import warn
from regionmetric.jobs.segment.records import Segmented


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


def objects_by_time(found: Segmented, times: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """`kept_masks`, each with the ids of its objects. Unless they were split, these are connected parts."""
    from regionmetric.regions.objects.measure import connected_parts

    for time, mask in enumerate(kept_masks(found, times)):
        own = found.objects
        yield mask, connected_parts(mask) if own is None else own.reshape(times, *mask.shape)[time]


def with_split_objects(found: Segmented, times: int = 1) -> Segmented:
    """`found` with its touching objects taken apart."""
    from regionmetric.regions.objects.split import split_objects

    border = _border(found.mask)
    if found.object_id and border[found.object_id] > 0.9 * border.sum():
        warn(
            f"class {found.object_id} is counted as the objects, but it lies all around the picture. "
            "If it is the background, set segment.object to the other class."
        )
    parts = [split_objects(mask) for mask in kept_masks(found, times)]
    return replace(found, objects=(np.stack(parts) if parts[1:] else parts[0]).reshape(found.mask.shape))


def _border(mask: np.ndarray) -> np.ndarray:
    """The number of pixels of each class along the border of the planes."""
    sides = [mask[..., [0, -1], :].ravel(), mask[..., [0, -1]].ravel()]
    return np.bincount(np.concatenate(sides), minlength=256)


def telling_plane(found: Segmented, times: int, depth: int) -> int:
    """The plane of a stack that is drawn: the one with most strokes or, without any, a middle one."""
    if times * depth > 1 and found.painted.any():
        return int(np.argmax([np.count_nonzero(plane) for plane in found.painted]))
    return times // 2 * depth + depth // 2
