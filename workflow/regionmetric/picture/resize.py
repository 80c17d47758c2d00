"""Photos and label images at other sizes."""

import numpy as np
from PIL import Image


def working_shape(shape: tuple[int, ...], megapixels: float) -> tuple[int, int]:
    """The (h, w) at which a photo of `shape` is described: its own, if that is within `megapixels`."""
    factor = min(1.0, (megapixels * 1e6 / (shape[0] * shape[1])) ** 0.5)
    return max(1, round(shape[0] * factor)), max(1, round(shape[1] * factor))


def shrink(photo: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """Average an (H, W, 3) uint8 photo down to (h, w)."""
    if photo.shape[:2] == shape[:2]:
        return photo
    return np.array(Image.fromarray(photo).resize((shape[1], shape[0]), Image.Resampling.BOX))


def resample(image: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """`image` at the (h, w) of `shape`, by the nearest pixel: for labels, which cannot be averaged."""
    if image.shape[:2] == shape[:2]:
        return image
    rows, columns = ((2 * np.arange(shape[i]) + 1) * image.shape[i] // (2 * shape[i]) for i in (0, 1))
    return image[:, columns][rows]
