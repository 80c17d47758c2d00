"""Filling objects that are larger than the painted ones, whose inside the filters see as flat ground."""

import numpy as np
from scipy import ndimage

# As shares of the difference between the looks of the two classes:
_BEYOND = 0.2  # how far an object's inside lies beyond the mean of its class, which includes the edges
_ALIKE = 0.35  # how near an area must lie to that
_EVEN = 0.08  # how much it may vary

_APART = 2.0  # the looks of two painted classes differ by no more than this
_LINED = 0.4  # the share of an area's outline along which the model must have seen the object
_THICK = 2.0  # the least area for each pixel of outline; thinner areas are the slopes of edges


def fill_interiors(chances: np.ndarray, looks: np.ndarray) -> None:
    """Give an even area to the class that it looks like, if that class lines it.

    `chances` are (k, h, w), and the two classes swap theirs in such an area. `looks` are (r, h, w).
    """
    classes = chances.argmax(axis=0)
    sizes = np.bincount(classes.ravel())
    present = np.flatnonzero(sizes)
    means = np.column_stack([np.bincount(classes.ravel(), look.ravel()) for look in looks])
    means = (means / np.maximum(sizes, 1)[:, None]).astype(np.float32)
    scores = np.tensordot(means[present], looks, 1) - np.square(means[present]).sum(axis=1)[:, None, None] / 2
    nearest = present[scores.argmax(axis=0)]
    for kind in present:
        areas, count = ndimage.label((nearest == kind) & (classes != kind))
        y, x = np.nonzero(areas)
        area = areas[y, x] - 1
        on_outline, is_lined = np.zeros((2, len(y)), bool)
        for down, across in ((-1, 0), (1, 0), (0, -1), (0, 1)):
            beside = (y + down).clip(0, len(areas) - 1), (x + across).clip(0, areas.shape[1] - 1)
            on_outline |= areas[beside] == 0
            is_lined |= classes[beside] == kind
        size, outline, lined = (np.bincount(area, part, count) for part in (None, on_outline, is_lined))
        insides = means[kind] + _BEYOND * (means[kind] - means)
        differences = looks[:, y, x] - insides[classes[y, x]].T
        offset = sum(np.square(np.bincount(area, one, count) / size) for one in differences)
        variance = np.bincount(area, np.square(differences).sum(axis=0), count) / size - offset
        contrast = np.linalg.norm(means - means[kind], axis=1).clip(max=_APART)[classes[y, x]]
        squared_contrast = np.bincount(area, contrast**2, count) / size
        is_alike = (offset < _ALIKE**2 * squared_contrast) & (variance < _EVEN**2 * squared_contrast)
        filled = (is_alike & (lined >= _LINED * outline) & (size > _THICK * outline))[area]
        y, x = y[filled], x[filled]
        old = classes[y, x]
        chances[old, y, x], chances[kind, y, x] = chances[kind, y, x], chances[old, y, x]
