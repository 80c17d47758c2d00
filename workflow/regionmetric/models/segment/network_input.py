"""A picture as a U-Net sees it, and the network's maps of a whole plane."""

from dataclasses import dataclass

import numpy as np

from regionmetric.learn.unet import UNet
from regionmetric.picture.exposure import Exposure
from regionmetric.picture.picture import Picture, Window
from regionmetric.picture.windows import tiles
from regionmetric.regions.crops import planes_around

_LIMITS = (-0.5, 2.0)  # black is 0 and white is 1
_SIDE, _MARGIN = 1024, 64  # multiples of the networks' coarsest step


@dataclass(frozen=True)
class NetworkInput:
    """One time point of a picture."""

    picture: Picture
    time: int
    exposure: Exposure
    reach: int
    """How many planes above and below are seen with each plane."""

    def plane(self, z: int, window: Window | None = None) -> np.ndarray:
        """(h, w, c) float32, from about 0 to 1."""
        pixels = self.picture.read(self.time * self.picture.depth + z, window)
        return np.ascontiguousarray(np.moveaxis(self.exposure.apply(pixels).clip(*_LIMITS), 0, 2))

    def read(self, z: int, window: Window | None = None) -> np.ndarray:
        """The `plane` with those around it, as further channels."""
        return np.dstack(
            [self.plane(near, window) for near in planes_around(z, self.picture.depth, self.reach)]
        )

    def maps(self, network: UNet, z: int, views: int, direction: int | None = None) -> np.ndarray:
        """(maps, h, w) uint8: 255 times what `UNet.apply` gives, window by window."""
        maps = np.empty((network.maps, *self.picture.shape), np.uint8)
        for tile in tiles(self.picture.shape, _SIDE, _MARGIN):
            chances = network.apply(self.read(z, tile.read), views, direction)[tile.inner]
            maps[:, *tile.kept] = np.moveaxis(255 * chances + 0.5, 2, 0)
        return maps
