"""Finding objects from a network's maps of their inside and their flows."""

import math
from dataclasses import dataclass, replace

import numpy as np

from regionmetric.learn.unet import UNet
from regionmetric.models.segment.network_input import NetworkInput
from regionmetric.picture.scale import ids_at, resized, zoomed
from regionmetric.regions.flows import follow_flows, true_flows

INSIDE, DOWN, ACROSS, LATER = range(4)
"""The maps: the chance to be in an object, and its flow down, across and towards later planes.

A flow of -1 to 1 is given as 0 to 1.
"""
GREATEST_ZOOM = 1.4  # at which one view costs as much as two
_LEAST_CHANCE = 0.45
_NEAR = 5  # pixels of the network, within which flows end in one object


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
    """See `scores_of`."""

    def find(self, seen: NetworkInput, shape: tuple[int, int]) -> tuple[np.ndarray, np.ndarray]:
        """The int32 ids and the uint8 chance to be inside one, on planes of `shape`.

        Where an object was too doubtful to keep, the chance is one half.
        """
        seen = replace(seen, picture=zoomed(seen.picture, self.zoom))
        zoom = math.sqrt(math.prod(seen.picture.shape) / math.prod(shape))
        depth = seen.picture.depth
        at_zoom = np.empty((self.network.maps, depth, *seen.picture.shape), np.uint8)
        for z, plane in enumerate(seen.maps(self.network, range(depth), self.views, DOWN)):
            at_zoom[:, z] = plane
        maps = at_zoom
        if seen.picture.shape != shape:
            maps = resized(at_zoom.reshape(-1, *seen.picture.shape), shape).reshape(-1, depth, *shape)
        ids = candidates(maps, _LEAST_CHANCE, zoom)
        is_kept = largest_sections(ids) * zoom**2 >= self.least_area
        ids *= is_kept[ids]
        scores = scores_of(ids_at(ids, seen.picture.shape), at_zoom, len(is_kept))
        is_kept &= scores > self.least_score
        ids = np.where(is_kept, np.cumsum(is_kept), 0).astype(np.int32)[ids]
        return ids, np.where(ids > 0, maps[INSIDE], np.minimum(maps[INSIDE], 127))


def candidates(maps: np.ndarray, least_chance: float, zoom: float = 1) -> np.ndarray:
    """The ids of the objects in (4, depth, h, w) uint8 maps. The network's were `zoom` times as wide."""
    inside = maps[INSIDE] > 255 * least_chance
    flows = np.zeros((*inside.shape, 3), np.float32)
    flows[inside] = _flow(maps[:, inside][[LATER, DOWN, ACROSS]].T) / np.array([1, zoom, zoom], np.float32)
    return follow_flows(inside, flows, math.ceil(_NEAR / zoom))


def chances_of(ids: np.ndarray, maps: np.ndarray) -> np.ndarray:
    """For each id from 0, the mean chance that its pixels are inside an object."""
    return _means(ids[ids > 0], maps[INSIDE][ids > 0] / 255, 1)


def scores_of(ids: np.ndarray, maps: np.ndarray, count: int = 1) -> np.ndarray:
    """For at least `count` ids from 0, the mean of that chance times how well the flows fit the outline.

    That is their dot product with the outline's own flows. It is low for a fragment, for two objects that
    were joined, and wherever the network is in doubt.
    """
    expected = np.concatenate([true_flows(plane)[plane > 0] for plane in ids])
    values = maps[:, ids > 0]
    fits = (expected.T * _flow(values[[DOWN, ACROSS]])).sum(axis=0)
    return _means(ids[ids > 0], fits * values[INSIDE] / 255, count)


def largest_sections(ids: np.ndarray) -> np.ndarray:
    """For each id of a (depth, h, w) label image, its largest area in one plane; 0 for the background."""
    count = ids.max() + 1
    return np.max([np.bincount(plane[plane > 0], minlength=count) for plane in ids], axis=0)


def _flow(values: np.ndarray) -> np.ndarray:
    return (values - np.float32(128)) / 127


def _means(owners: np.ndarray, values: np.ndarray, count: int) -> np.ndarray:
    return np.bincount(owners, values, count) / np.maximum(np.bincount(owners, minlength=count), 1)
