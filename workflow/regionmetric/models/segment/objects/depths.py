"""How the object models of format 2 find objects: as the hills of a map of their depth.

A pixel's depth is its distance from its object's edge, as a share of that object's greatest. No model is
trained in this way any more, because long and packed cells have no hill of their own.
"""

import math
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from regionmetric.learn.perceptron import Perceptron
from regionmetric.learn.unet import UNet
from regionmetric.models.segment.network_input import NetworkInput
from regionmetric.picture.filters import enlarge, smooth
from regionmetric.picture.scale import resized
from regionmetric.picture.windows import tiles
from regionmetric.regions.hills import Hills
from regionmetric.regions.interiors import fill_interiors
from regionmetric.regions.pixel_features import KINDS, pixel_features

_DEPTHS = np.array([0, 0.5, 1], np.float32)  # of the perceptrons' classes, after the background


@dataclass(frozen=True)
class Thresholds:
    """What turns the maps into objects."""

    least_area: int
    inside: float
    """Pixels with a lower chance are background."""
    dip: float
    """Two summits of depth are two objects if the pass between them lies this far below both."""
    summit: float
    """An object whose depth stays below this is too doubtful to keep."""


@dataclass(frozen=True)
class DepthFinder:
    """The maps come from a network, or from perceptrons in a row (auto-context; Tu and Bai 2010)."""

    diameter: float
    """The usual object's, in pixels."""
    shrink: int
    side: int
    margin: int
    """Both of the windows, after shrinking."""
    thresholds: Thresholds
    stages: tuple[Perceptron, ...]
    scales: tuple[float, ...]
    network: UNet | None
    views: int

    def find(self, seen: NetworkInput, shape: tuple[int, int]) -> tuple[np.ndarray, np.ndarray]:
        """The int32 ids and the uint8 chance to be inside one, on planes of `shape`."""
        inside, depth = self._maps(seen)
        thresholds = self.thresholds
        least_area = int(thresholds.least_area * math.prod(shape) / math.prod(seen.picture.shape))
        if shape != seen.picture.shape:
            inside, depth = resized(inside, shape), resized(depth, shape)
        height = depth + np.float32(1e-6)
        height *= inside > 255 * thresholds.inside
        hills = Hills.of(height)
        height = height.ravel()
        groups = hills.groups(height[hills.lower] - height[hills.passes] < thresholds.dip)
        is_tall = np.bincount(groups, height[hills.summits] > thresholds.summit) > 0
        return hills.numbered(groups, is_tall & (np.bincount(groups, hills.areas()) >= least_area)), inside

    def _maps(self, seen: NetworkInput) -> tuple[np.ndarray, np.ndarray]:
        shape = (seen.picture.depth, *seen.picture.shape)
        inside, depth = np.empty(shape, np.uint8), np.empty(shape, np.float32)
        for tile in tiles(shape[1:], self.side * self.shrink, self.margin * self.shrink):
            for z in range(len(inside)):
                image = _shrunk(seen.read(z, tile.read), self.shrink)
                maps = self.network.apply(image, self.views) if self.network else self._cascade(image)
                chances = np.stack([1 - maps[..., 0], maps[..., 0]])
                middle = np.split(np.moveaxis(image, 2, 0).copy(), 2 * seen.reach + 1)[seen.reach]
                fill_interiors(chances, np.stack([smooth(channel, 1) for channel in middle]))
                if (filled := chances[1] != maps[..., 0]).any():
                    # One summit over the filled area and its lining keeps the object in one piece.
                    distance = ndimage.distance_transform_edt(~filled) * self.shrink / self.diameter
                    maps[..., 0] = chances[1]
                    maps[..., 1] = np.maximum(maps[..., 1], (chances[1] > 0.5) * (3 - distance))
                full = np.empty((2, *(part.stop - part.start for part in tile.read)), np.float32)
                for number, out in enumerate(full):
                    enlarge(np.ascontiguousarray(maps[..., number]), self.shrink, out)
                inside[z][tile.kept] = np.rint(255 * full[0][tile.inner])
                depth[z][tile.kept] = full[1][tile.inner]
        return inside, depth

    def _cascade(self, image: np.ndarray) -> np.ndarray:
        """(h, w, 2). Each stage sees the filters of the image, and of the last stage's maps."""
        first, *later = self.stages
        per_channel = len(KINDS) * len(self.scales)
        of_image = per_channel * image.shape[2]
        features = np.empty((of_image + 2 * per_channel, *image.shape[:2]), np.float32)

        def describe(planes: np.ndarray, out: np.ndarray) -> None:
            for channel, part in enumerate(np.split(out, planes.shape[2])):
                part[:] = pixel_features(planes[..., channel, None], self.scales)

        describe(image, features[:of_image])
        maps = _guess(first, features[:of_image])
        for stage in later:
            describe(maps, features[of_image:])
            maps = _guess(stage, features)
        return maps


def _guess(stage: Perceptron, features: np.ndarray) -> np.ndarray:
    shares = stage.probabilities(features.reshape(len(features), -1).T)
    return np.stack([1 - shares[:, 0], shares[:, 1:] @ _DEPTHS], axis=1).reshape(*features.shape[1:], 2)


def _shrunk(plane: np.ndarray, factor: int) -> np.ndarray:
    if factor == 1:
        return plane
    padding = [(0, -size % factor) for size in plane.shape[:2]]
    padded = np.pad(plane, [*padding, (0, 0)], "edge")
    return padded.reshape(len(padded) // factor, factor, -1, factor, plane.shape[2]).mean(axis=(1, 3))
