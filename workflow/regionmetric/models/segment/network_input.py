"""A picture as a U-Net sees it, and the network's maps of a whole plane."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from regionmetric.learn.threads import one_blas_thread
from regionmetric.learn.unet import UNet
from regionmetric.picture.exposure import Exposure
from regionmetric.picture.picture import Picture, Window
from regionmetric.picture.windows import tiles
from regionmetric.regions.crops import planes_around

_LIMITS = (-0.5, 2.0)  # black is 0 and white is 1
_SIDE, _MARGIN = 1024, 64  # multiples of the networks' coarsest step
_MOST_KEPT = 300e6  # bytes of windows that wait for the next plane; others are read again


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

    def maps(
        self, network: UNet, planes: Iterable[int], views: int, direction: int | None = None
    ) -> Iterator[np.ndarray]:
        """For each z of `planes`, (maps, h, w) uint8: 255 times what `UNet.apply` gives, window by window."""
        kept: dict[tuple[int, int], np.ndarray] = {}
        for z in planes:
            around = list(planes_around(z, self.picture.depth, self.reach))
            kept = {key: pixels for key, pixels in kept.items() if key[0] in around}
            maps = np.empty((network.maps, *self.picture.shape), np.uint8)
            for number, tile in enumerate(tiles(self.picture.shape, _SIDE, _MARGIN)):
                seen = {
                    near: kept.pop((near, number)) if (near, number) in kept else self.plane(near, tile.read)
                    for near in sorted(set(around))
                }
                with one_blas_thread():
                    chances = network.apply(np.dstack([seen[near] for near in around]), views, direction)
                maps[:, *tile.kept] = np.moveaxis(255 * chances[tile.inner] + 0.5, 2, 0)
                if sum(pixels.nbytes for pixels in kept.values()) < _MOST_KEPT:
                    kept |= {(near, number): seen[near] for near in seen if near > z - self.reach}
            yield maps
