"""What is scanned of a photo, at a model's scale."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from regionmetric.errors import InputError
from regionmetric.limits import MAX_PIXELS
from regionmetric.picture.resize import resample
from regionmetric.picture.scanned import bounds, shrunk

_EDGE = 3  # pixels beside an unscanned part, which resampling and compression mix with it


@dataclass(frozen=True)
class Canvas:
    photo: NDArray[np.uint8]
    """White where it is not scanned."""
    counted: NDArray[np.bool_] | None
    """The pixels to measure; None is all."""
    window: tuple[slice, slice]
    """The part of the original that it shows."""

    @classmethod
    def of(cls, photo: NDArray[np.uint8], scanned: NDArray[np.bool_] | None, zoom: float) -> Self:
        window = np.s_[0 : photo.shape[0], 0 : photo.shape[1]] if scanned is None else bounds(scanned)
        photo, scanned = photo[window], None if scanned is None or scanned[window].all() else scanned[window]
        height, width = (max(1, round(side * zoom)) for side in photo.shape[:2])
        if height * width > MAX_PIXELS:
            raise InputError(
                f"at the model's scale it has {width} x {height} pixels, which is over the limit of "
                f"{MAX_PIXELS // 10**6} megapixels. Check the pixel size, or cut it up"
            )
        if scanned is not None:
            photo = photo.copy()
            photo[~scanned] = 255
            scanned = shrunk(resample(scanned, (height, width)), _EDGE)
        return cls(_resized(photo, (height, width)), scanned, window)

    @property
    def zoom(self) -> NDArray[np.float64]:
        """Along x and y."""
        return np.divide(self.photo.shape[1::-1], [part.stop - part.start for part in self.window[::-1]])

    def inwards(self, points: NDArray[np.floating]) -> NDArray[np.float64]:
        """The original's (..., 2) x and y, on the canvas."""
        return (points - [part.start for part in self.window[::-1]]) * self.zoom

    def outwards(self, points: NDArray[np.floating]) -> NDArray[np.float64]:
        return points / self.zoom + [part.start for part in self.window[::-1]]

    def labels(self, original: NDArray[np.int32]) -> NDArray[np.int32]:
        return resample(original[self.window], self.photo.shape)

    def coarse(self) -> Self:
        """As a scan at half the magnification would look here."""
        shape = self.photo.shape[:2]
        return replace(self, photo=_resized(_resized(self.photo, [-(-side // 2) for side in shape]), shape))


def _resized(photo: NDArray[np.uint8], shape: Sequence[int]) -> NDArray[np.uint8]:
    if photo.shape[:2] == tuple(shape):
        return np.require(photo, np.uint8, ["C", "W"])
    return np.array(Image.fromarray(photo).resize((shape[1], shape[0]), Image.Resampling.LANCZOS))
