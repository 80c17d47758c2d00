"""A described photo: all that a method may use before it sees any seeds."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from regionmetric.models.segment.records import Embedding
from regionmetric.picture.resize import shrink, working_shape
from regionmetric.settings.run import Settings


@dataclass(frozen=True)
class Regions:
    """A photo's superpixels."""

    labels: np.ndarray
    """(h, w) int32 region numbers 0..n-1, at the working size."""
    features: np.ndarray
    """(n, 148) float32, not yet scaled."""


@dataclass(frozen=True)
class Scene:
    """A photo with its regions. Keep it to segment again: what the seeds do not change is computed once."""

    photo: np.ndarray
    """(H, W, 3) uint8, at full size."""
    regions: Regions
    neighbours: sparse.csr_array
    """(n, n) adjacency of the regions."""
    deep: Embedding | None = None
    """What a pretrained network saw in the photo."""
    cache: dict[Any, Any] = field(default_factory=dict, init=False, repr=False, compare=False)
    """For methods to keep what depends on the photo and the settings alone, under a key that names both."""

    @cached_property
    def small(self) -> np.ndarray:
        """The photo at the working size."""
        return shrink(self.photo, self.regions.labels.shape)

    @cached_property
    def lab(self) -> np.ndarray:
        """(3, h, w) float32 Lab planes of `small`."""
        from regionmetric.regions.colour import to_lab

        return to_lab(self.small)


def describe(photo: np.ndarray, settings: Settings) -> Regions:
    """Cut an (H, W, 3) uint8 photo into superpixels at the working size, and compute their features."""
    from regionmetric.regions.features import region_features
    from regionmetric.regions.superpixels import superpixels

    small = shrink(photo, working_shape(photo.shape, settings.segment.working_megapixels))
    labels = superpixels(small, settings.superpixels)
    return Regions(labels, region_features(small, labels))
