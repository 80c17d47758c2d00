"""Finding objects from a network's maps of their inside and their flows."""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from regionmetric.learn.unet import UNet
from regionmetric.models.segment.network_input import NetworkInput
from regionmetric.picture.scale import resized, zoomed
from regionmetric.regions.flows import follow_flows

INSIDE, DOWN, ACROSS, LATER = range(4)
"""The maps: the chance to be in an object, and its flow down, across and towards later planes.

A flow of -1 to 1 is given as 0 to 1.
"""
_NEAR = 5  # pixels of the network, within which flows end in one object


@dataclass(frozen=True)
class Candidates:
    """Objects, however doubtful. The arrays besides `ids` have a row for each id, and for 0."""

    ids: np.ndarray
    """(depth, h, w)."""
    sizes: np.ndarray
    """In voxels."""
    chances: np.ndarray
    """The mean chance to be inside."""
    scores: np.ndarray
    """The mean of that chance times the length of the flow in the plane, which shrinks with doubt."""

    @classmethod
    def find(cls, maps: np.ndarray, least_chance: float = 0.5, zoom: float = 1) -> Self:
        """From (4, depth, h, w) uint8 maps. `zoom` is the network's pixels for each of theirs."""
        inside = maps[INSIDE] > 255 * least_chance
        flows = np.zeros((*inside.shape, 3), np.float32)
        flows[inside] = _flow(maps[:, inside][[LATER, DOWN, ACROSS]].T) / np.array(
            [1, zoom, zoom], np.float32
        )
        return cls.of(follow_flows(inside, flows, math.ceil(_NEAR / zoom)), maps)

    @classmethod
    def of(cls, ids: np.ndarray, maps: np.ndarray) -> Self:
        inside = ids > 0
        owners, values = ids[inside], maps[:, inside]
        sizes = np.bincount(owners, minlength=1)

        def mean(of_voxels: np.ndarray) -> np.ndarray:
            return np.bincount(owners, of_voxels, 1) / np.maximum(sizes, 1)

        chances = values[INSIDE] / np.float32(255)
        lengths = np.hypot(_flow(values[DOWN]), _flow(values[ACROSS]))
        return cls(ids, sizes, mean(chances), mean(chances * lengths))


@dataclass(frozen=True)
class FlowFinder:
    network: UNet
    zoom: float
    """The factor by which pictures are enlarged for the network."""
    views: int
    """How many turned copies of a picture the network sees."""
    least_area: float
    """Of an object's largest section, in the network's pixels."""
    least_score: float
    """Of an object; see `Candidates.scores`."""

    def find(self, seen: NetworkInput, shape: tuple[int, int]) -> tuple[np.ndarray, np.ndarray]:
        """The int32 ids and the uint8 chance to be inside one, on planes of `shape`.

        Where an object was too doubtful to keep, the chance is one half.
        """
        seen = replace(seen, picture=zoomed(seen.picture, self.zoom))
        zoom = math.sqrt(math.prod(seen.picture.shape) / math.prod(shape))
        maps = np.empty((4, seen.picture.depth, *shape), np.uint8)
        for z in range(seen.picture.depth):
            maps[:, z] = resized(seen.maps(self.network, z, self.views, DOWN), shape)
        found = Candidates.find(maps, zoom=zoom)
        is_kept = (found.scores > self.least_score) & (
            largest_sections(found.ids) * zoom**2 >= self.least_area
        )
        ids = np.where(is_kept, np.cumsum(is_kept), 0).astype(np.int32)[found.ids]
        return ids, np.where(ids > 0, maps[INSIDE], np.minimum(maps[INSIDE], 127))


def largest_sections(ids: np.ndarray) -> np.ndarray:
    """For each id of a (depth, h, w) label image, its largest area in one plane; 0 for the background."""
    count = ids.max() + 1
    return np.max([np.bincount(plane[plane > 0], minlength=count) for plane in ids], axis=0)


def _flow(values: np.ndarray) -> np.ndarray:
    return (values - np.float32(128)) / 127
