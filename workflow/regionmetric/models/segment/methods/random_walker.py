"""The random walker (Grady 2006), by scikit-image."""

import numpy as np
from skimage import segmentation

from regionmetric.models.segment.methods.pixel_grid import on_pixels

BETA = 4000.0


def random_walker(photo: np.ndarray, seeds: np.ndarray, seed: int = 0) -> np.ndarray:
    """Each pixel takes the class whose seeds a walk from it most likely reaches first."""
    colours = photo / 255
    if not np.ptp(photo):
        colours[..., 0] += 1  # scikit-image divides by the deviation of all values
    labels = segmentation.random_walker(colours, seeds + 1, beta=BETA, mode="bf", prob_tol=1, channel_axis=-1)
    return labels.reshape(seeds.shape) - 1


segment = on_pixels(random_walker)
