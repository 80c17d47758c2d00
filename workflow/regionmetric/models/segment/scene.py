"""A described photo: all that a method may use before it sees any seeds."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Self

import numpy as np

from regionmetric.models.segment.region_graph import RegionGraph
from regionmetric.picture.resize import shrink


@dataclass(frozen=True, kw_only=True)
class Scene(RegionGraph):
    """A photo with its regions. Keep it to segment again: what the seeds do not change is computed once."""

    photo: np.ndarray
    """(H, W, 3) uint8, at full size."""
    cache: dict[Any, Any] = field(default_factory=dict, init=False, repr=False, compare=False)
    """For methods to keep what depends on the photo and the settings alone, under a key that names both."""

    @classmethod
    def of(cls, photo: np.ndarray, graph: RegionGraph) -> Self:
        return cls(graph.regions, graph.neighbours, graph.deep, photo=photo)

    @cached_property
    def small(self) -> np.ndarray:
        """The photo at the working size."""
        return shrink(self.photo, self.regions.labels.shape)

    @cached_property
    def lab(self) -> np.ndarray:
        """(3, h, w) float32 Lab planes of `small`."""
        from regionmetric.regions.colour import to_lab

        return to_lab(self.small)
