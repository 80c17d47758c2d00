"""Marks and results between a picture's own size and the size at which a method sees it."""

from dataclasses import replace

import numpy as np

from regionmetric.files.marks.labels import values_in
from regionmetric.files.marks.seeds import Marks
from regionmetric.models.segment.result import Result
from regionmetric.picture.resize import resample
from regionmetric.picture.scale import classes_at, resized


def marks_at(marks: Marks, shape: tuple[int, ...]) -> Marks:
    """The strokes and the box on planes of the (h, w) `shape`."""
    old_shape = marks.labels.shape[-2:]
    if old_shape == shape:
        return marks
    largest = np.maximum(old_shape, shape).tolist()
    planes = [shrink_seeds(resample(plane, largest), shape) for plane in marks.planes]
    labels = np.reshape(planes, (*marks.labels.shape[:-2], *shape))
    if marks.box is None:
        return replace(marks, labels=labels)
    zooms = np.tile(np.divide(shape, old_shape)[::-1], 2)
    x0, y0, x1, y1 = np.rint(marks.box * zooms).astype(int).tolist()
    return replace(marks, labels=labels, painted=None, box=(x0, y0, max(x1, x0 + 1), max(y1, y0 + 1)))


def result_at(result: Result, shape: tuple[int, int]) -> Result:
    """The mask and the confidence on planes of `shape`."""
    if result.mask.shape[-2:] == shape:
        return result
    full = (*result.mask.shape[:-2], *shape)
    mask = result.mask.reshape(-1, *result.mask.shape[-2:])
    if result.confidence is None:
        return replace(result, mask=classes_at(mask, np.full_like(mask, 255), shape).reshape(full))
    confidence = result.confidence.reshape(mask.shape)
    return replace(
        result,
        mask=classes_at(mask, confidence, shape).reshape(full),
        confidence=resized(confidence, shape).reshape(full),
    )


def shrink_seeds(labels: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """(H, W) seed ids at the (h, w) of `shape`, with even the thinnest stroke kept."""
    if labels.shape == shape[:2]:
        return labels
    highest = labels
    for axis in (1, 0):
        starts = np.arange(shape[axis]) * labels.shape[axis] // shape[axis]
        highest = np.maximum.reduceat(highest, starts, axis=axis)
    nearest = resample(labels, shape)
    small = np.where(nearest > 0, nearest, highest)
    for lost in sorted(set(values_in(labels)) - set(values_in(small))):
        # A dot that shares its pixel with another class moves to the closest unmarked one.
        y, x = np.unravel_index((labels == lost).argmax(), labels.shape)
        rows, columns = np.indices(small.shape)
        away = np.hypot(rows - y * shape[0] // labels.shape[0], columns - x * shape[1] // labels.shape[1])
        alone = np.bincount(small.ravel())[small] == 1
        small.flat[(away + small.size * (alone & (small > 0)) + 2 * (small > 0)).argmin()] = lost
    return small
