"""The scale at which a model sees its images, and how an image is brought to it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import median_low
from typing import Self

from regionmetric.errors import InputError, warn
from regionmetric.settings.diagnose import DIAMETER, DIAMETER_UM, DIAMETERS, CellSettings

_WIDEST = 13.5  # pixels; wider nuclei are shrunk to DIAMETER, since they take longer and show no more
_SAME = 0.03  # two scanners' pixels differ by this much at one magnification
_MOST_ZOOM = 4.2


@dataclass(frozen=True)
class Scale:
    """The model's pixels are those of an image once it is resampled."""

    diameter: float = DIAMETER
    """A typical nucleus, in the model's pixels."""
    pixel_size: float | None = None
    """The side of one of them in µm, if the training images' was known."""
    usual_zoom: float = 1
    """How many of them a training image's pixel spans. An image of unknown scale is taken to be like that."""
    format_1: bool = False
    """A model of format 1 resamples nothing, and has that release's detector and stain handling."""

    @classmethod
    def of_training(cls, settings: CellSettings, pixel_sizes: Sequence[float | None]) -> Self:
        """That of the middle training image, or coarser."""
        known = [size for size in pixel_sizes if size]
        usual = median_low(known) if known else None
        if settings.diameter_um and not usual:
            raise InputError("cells.diameter_um needs cells.pixel_size, in micrometres a pixel")
        nucleus = settings.nucleus(usual) or (DIAMETER_UM / usual if usual else DIAMETER)
        if nucleus > DIAMETERS[1]:
            raise InputError(
                f"at {usual:.3g} µm a pixel, nuclei are over {DIAMETERS[1]} pixels wide. Check the pixel size"
            )
        if nucleus < DIAMETERS[0]:
            warn(
                f"at {usual:.3g} µm a pixel, nuclei are only {nucleus:.2g} pixels wide, and many will be "
                "missed. Check the pixel size, or use a finer level"
            )
        zoom = DIAMETER / nucleus if nucleus > _WIDEST else 1
        return cls(round(max(nucleus * zoom, DIAMETERS[0]), 6), usual and round(usual / zoom, 9), zoom)

    @classmethod
    def of_format_1(cls, settings: CellSettings) -> Self:
        return cls(settings.pixels, format_1=True)

    @property
    def usual_pixel_size(self) -> float | None:
        """Of the training images."""
        return self.pixel_size and self.pixel_size * self.usual_zoom

    def zoom(self, pixel_size: float | None, nucleus: float | None = None) -> float:
        """The factor that resamples an image, given its µm a pixel or its nuclei's diameter in pixels."""
        if self.format_1:
            return 1
        if pixel_size and self.pixel_size:
            zoom = pixel_size / self.pixel_size
        elif nucleus:
            zoom = self.diameter / nucleus
        elif pixel_size:
            # The model's pixels are known only roughly, but objectives differ by factors of 2.
            guess = pixel_size * self.diameter / DIAMETER_UM
            zoom = self.usual_zoom * 2.0 ** round(math.log2(guess / self.usual_zoom))
        else:
            zoom = self.usual_zoom
        if zoom > _MOST_ZOOM:
            raise InputError(
                f"its pixels are {zoom:.2g} times as wide as the model's, so its nuclei cannot be seen. "
                "Check the pixel size, or use a finer scan or level"
            )
        return 1 if abs(zoom - 1) < _SAME else zoom
