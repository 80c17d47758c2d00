"""A small box shows a model one object among many, so what looks like it elsewhere teaches no ground."""

from dataclasses import replace

import numpy as np
from scipy import ndimage

from regionmetric.files.marks.boxes import within
from regionmetric.files.marks.seeds import Marks
from regionmetric.picture.picture import Picture

_LARGEST_BOX = 0.25  # of the picture: a larger box holds the picture's one subject
# A pixel's likeness is 0 at the usual colour of the ground, and 1 at that of the box's middle.
_ALIKE = (0.05, 0.25)  # the range of the threshold, which follows the ground's noise
_NOISE = 6  # median deviations
_OBJECT = 0.5
_RIM = 2  # pixels
_SMALLEST_CUT = 1 / 32  # of the picture: a smaller box holds too few superpixels for the cut-out


def without_look_alikes(marks: Marks, picture: Picture) -> Marks:
    """The marks, without the ground that a small box puts on all that looks like its object.

    Where the cut-out cannot serve, in a stack or a tiny box, the pixels in the box are marked by their looks.
    """
    if marks.box is None or marks.painted is None or marks.object_id is None:
        return marks
    inside = within(marks.box, picture.shape)
    if inside.mean() > _LARGEST_BOX:
        return marks
    x0, y0, x1, y1 = marks.box
    across, down = (x1 - x0) // 3, (y1 - y0) // 3
    middle = within((x0 + across, y0 + down, x1 - across, y1 - down), picture.shape)
    grounds, contrasts = [], []
    for plane in range(picture.planes):
        pixels = _smoothed(picture, plane)
        grounds.append(np.median(pixels[~inside], axis=0))
        contrasts.append(np.median(pixels[middle], axis=0) - grounds[-1])
    contrast = max(contrasts, key=lambda difference: float(difference @ difference))
    if not contrast.any():
        return marks
    labels = marks.planes.copy()
    for plane, painted in enumerate(marks.painted.reshape(labels.shape)):
        likeness = (_smoothed(picture, plane) - grounds[plane]) @ contrast / (contrast @ contrast)
        threshold = np.clip(_NOISE * np.median(np.abs(likeness[~inside])), *_ALIKE)
        labels[plane][ndimage.binary_dilation(likeness > threshold, iterations=_RIM) & (painted == 0)] = 0
        if picture.planes > 1 or inside.mean() < _SMALLEST_CUT:
            is_object = ndimage.binary_fill_holes(inside & (likeness > _OBJECT))
            by_looks = np.where(is_object, marks.object_id, marks.ground_id or 0)
            np.copyto(labels[plane], by_looks.astype(np.uint8), where=inside & (painted == 0))
    if not (labels == marks.ground_id).any():
        return marks
    return replace(marks, labels=labels.reshape(marks.labels.shape), painted=None)


def _smoothed(picture: Picture, plane: int) -> np.ndarray:
    """(h, w, c) float32."""
    return ndimage.gaussian_filter(np.nan_to_num(picture.read(plane).astype(np.float32)), (1, 1, 0))
