"""Strokes on a photo with a box correct what the box alone found, each in its own place."""

from dataclasses import replace

import numpy as np
from scipy import ndimage

from regionmetric.files.marks.boxes import fill_outside
from regionmetric.files.marks.seeds import Marks


def box_alone(seeds: Marks) -> Marks:
    """Marks of two classes, without their strokes."""
    assert seeds.box is not None
    (background,) = set(seeds.classes) - {seeds.object_id}
    return replace(seeds, labels=fill_outside(np.zeros_like(seeds.labels), seeds.box, background))


def as_one_object(seeds: Marks) -> Marks:
    """Marks with a box, in which the strokes of every class but the ground are the object's."""
    assert seeds.object_id is not None
    is_part = (seeds.labels != 0) & (seeds.labels != seeds.ground_id)
    return replace(seeds, labels=np.where(is_part, np.uint8(seeds.object_id), seeds.labels))


def corrected(found: np.ndarray, fresh: np.ndarray, strokes: np.ndarray) -> np.ndarray:
    """(h, w): where the classes `fresh` replace those `found` from the box alone.

    These are the connected areas of change that hold a stroke of their new class. `strokes` is -1 elsewhere.
    """
    taken = np.zeros(found.shape, bool)
    for label in (0, 1):
        parts, count = ndimage.label((fresh == label) & (found != label))
        asked = np.zeros(count + 1, bool)
        asked[parts[strokes == label]] = True
        asked[0] = False
        taken |= asked.take(parts)
    return taken
