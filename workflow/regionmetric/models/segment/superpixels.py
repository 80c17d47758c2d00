"""A photo's superpixels and their features."""

from dataclasses import dataclass

import numpy as np

from regionmetric.picture.resize import shrink, working_shape
from regionmetric.settings.run import Settings


@dataclass(frozen=True)
class Regions:
    """A photo's superpixels."""

    labels: np.ndarray
    """(h, w) int32 region numbers 0..n-1, at the working size."""
    features: np.ndarray
    """(n, 148) float32, not yet scaled."""


def describe(photo: np.ndarray, settings: Settings) -> Regions:
    """Cut an (H, W, 3) uint8 photo into superpixels at the working size, and compute their features."""
    from regionmetric.regions.features import region_features
    from regionmetric.regions.superpixels import superpixels

    small = shrink(photo, working_shape(photo.shape, settings.segment.working_megapixels))
    labels = superpixels(small, settings.superpixels)
    return Regions(labels, region_features(small, labels))
