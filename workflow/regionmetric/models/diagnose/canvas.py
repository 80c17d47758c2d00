"""What is scanned of a photo, at a model's scale."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from regionmetric.errors import InputError
from regionmetric.limits import MAX_PIXELS
from regionmetric.picture.picture import Window
from regionmetric.picture.resize import resample
from regionmetric.picture.scanned import bounds, shrunk

_EDGE = 3  # pixels beside an unscanned part, which resampling and compression mix with it


@dataclass(frozen=True)
class Canvas:
    photo: NDArray[np.uint8]
    """White where it is not scanned."""
    counted: NDArray[np.bool_] | None
    """The pixels to measure; None is all."""
    window: Window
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
        return cls(resized(photo, (height, width)), scanned, window)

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

    def cut(self, part: Window) -> Self:
        """A `part` of the canvas, moved to the nearest borders between the original's pixels."""
        corners = np.array([(part[1].start, part[0].start), (part[1].stop, part[0].stop)])
        (left, top), (right, bottom) = np.rint(self.outwards(corners)).astype(int).tolist()
        counted = None if self.counted is None else self.counted[part]
        return type(self)(self.photo[part], counted, np.s_[top:bottom, left:right])

    def showing(self, photo: NDArray[np.uint8]) -> Self:
        """With another photo of the same tissue, of any size."""
        if self.counted is None:
            return replace(self, photo=photo)
        counted = resample(self.counted, photo.shape)
        return replace(self, photo=np.where(counted[..., None], photo, np.uint8(255)), counted=counted)


def resized(photo: NDArray[np.uint8], shape: Sequence[int]) -> NDArray[np.uint8]:
    if photo.shape[:2] == tuple(shape):
        return np.require(photo, np.uint8, ["C", "W"])
    return np.array(Image.fromarray(photo).resize((shape[1], shape[0]), Image.Resampling.LANCZOS))
