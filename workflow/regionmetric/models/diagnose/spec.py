"""What a model of diagnose sees. Planning imports this, so it needs no scientific library."""

import math
import random
from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import median_low
from typing import TYPE_CHECKING, Literal, Self

from regionmetric.errors import InputError, warn
from regionmetric.picture.spec import InputSpec
from regionmetric.settings.diagnose import DIAMETER, DIAMETER_UM, DIAMETERS, CellSettings
from regionmetric.settings.run import Settings

if TYPE_CHECKING:
    from regionmetric.picture.picture import Picture

_WIDEST = 13.5  # pixels; wider nuclei are shrunk to DIAMETER, since they take longer and show no more
_SAME = 0.03  # two scanners' pixels differ by this much at one magnification
_MOST_ZOOM = 4.2
_PRINTED = 20  # µm; a larger pixel is a printer's or a screen's, which an editor wrote into the file
_COPIED_TILES = 32  # of each training slide
_SMALLEST_TO_LEARN = 4e6  # pixels; a smaller pyramid among the training images is an exported tile
_TILE = (512, 512)
_TILE_SIDES = (128, 2048)


@dataclass(frozen=True)
class CellSpec(InputSpec):
    """The model's pixels are those of an image once it is resampled; `pixel_size` is the side of one."""

    diameter: float = DIAMETER
    """A typical nucleus, in the model's pixels."""
    usual_zoom: float = 1
    """How many of the model's pixels a training image's pixel spans, as does one of unknown size."""
    tile: tuple[int, int] = _TILE
    """The height and width of a slide's tiles, in the model's pixels."""
    resamples: bool = True
    """If false, images keep their pixels, and the settings give the diameter in those."""
    detector: Literal["contours", "blobs"] = "contours"
    """How nuclei are found without an object model."""
    stain_pixels: int = 25_000
    """How many pixels the strength of the stains is measured on."""
    largest_whole: float = 0
    """A slide of at most so many pixels is called as one image."""
    calls_unscored_cells: bool = True
    """Whether a method that scores no cells gives each cell its image's call."""

    @classmethod
    def of_training(
        cls,
        settings: CellSettings,
        pixel_sizes: Sequence[float | None],
        shapes: Sequence[Sequence[int] | None] = (),
        white: float | None = None,
    ) -> Self:
        """The scale is that of the middle training image, or coarser, and a tile has that image's shape.

        A slide has the shape None, as have cells without an image.
        """
        known = [size for size in pixel_sizes if size]
        usual = median_low(known) if known else None
        nucleus = _nucleus(settings, usual)
        zoom = DIAMETER / nucleus if nucleus > _WIDEST else 1
        pixel_size = usual and round(usual / zoom, 9)
        scaled_shapes = [
            [side * (size / pixel_size if size and pixel_size else zoom) for side in shape]
            for shape, size in zip(shapes, pixel_sizes, strict=False)
            if shape and all(shape)
        ]
        sides = [round(median_low(lengths)) for lengths in zip(*scaled_shapes, strict=True)] or list(_TILE)
        height, width = (min(max(side, _TILE_SIDES[0]), _TILE_SIDES[1]) for side in sides)
        diameter = round(max(nucleus * zoom, DIAMETERS[0]), 6)
        return cls(
            pixel_size=pixel_size, white=white, diameter=diameter, usual_zoom=zoom, tile=(height, width)
        )

    def for_settings(self, settings: Settings) -> Self:
        """With what the settings of a prediction say of its images."""
        spec = replace(self, white=settings.photos.white or self.white)
        return spec if self.resamples else replace(spec, diameter=settings.cells.pixels)

    def conform(self, picture: "Picture") -> "Picture":
        """The picture with the model's white at every level. `Canvas` resamples it, once it is cropped."""
        if not self.white:
            return picture
        open_level = picture.open_level
        return replace(
            picture,
            white=self.white,
            open_level=open_level and (lambda level: replace(open_level(level), white=self.white)),
        )

    @property
    def usual_pixel_size(self) -> float | None:
        """That of the training images."""
        return self.pixel_size and self.pixel_size * self.usual_zoom

    def zoom(self, settings: CellSettings, pixel_size: float | None) -> float:
        """The factor that brings an image with `pixel_size` to the model's scale."""
        if not self.resamples:
            return 1
        if pixel_size and self.pixel_size:
            zoom = pixel_size / self.pixel_size
        elif nucleus := settings.nucleus(pixel_size):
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


def _nucleus(settings: CellSettings, pixel_size: float | None) -> float:
    """A nucleus's diameter in training images of this pixel size."""
    if settings.diameter_um and not pixel_size:
        raise InputError("cells.diameter_um needs cells.pixel_size, in micrometres a pixel")
    nucleus = settings.nucleus(pixel_size) or (DIAMETER_UM / pixel_size if pixel_size else DIAMETER)
    if nucleus > DIAMETERS[1]:
        raise InputError(
            f"at {pixel_size:.3g} µm a pixel, nuclei are over {DIAMETERS[1]} pixels wide. "
            "Check the pixel size"
        )
    if nucleus < DIAMETERS[0]:
        warn(
            f"at {pixel_size:.3g} µm a pixel, nuclei are only {nucleus:.2g} pixels wide, and many will be "
            "missed. Check the pixel size, or use a finer level"
        )
    return nucleus


def pixel_size_of(settings: Settings, in_header: float | None, down: float = 1) -> float | None:
    """The µm that a pixel spans at the level that is read, which is `down` pixels of level 0.

    This is the only meaning of a pixel size in the rest of the job.
    """
    if settings.cells.pixel_size:
        return settings.cells.pixel_size
    if in_header and in_header < _PRINTED * down:
        return in_header
    return settings.photos.pixel_size and settings.photos.pixel_size * down


def is_tiled(is_slide: bool, shape: Sequence[int], spec: CellSpec | None) -> bool:
    """Whether a picture is called tile by tile. While a model is being trained, it has no `spec` yet."""
    return is_slide and math.prod(shape) > (spec.largest_whole if spec else _SMALLEST_TO_LEARN)


def with_cell_settings(settings: Settings, **keys: object) -> Settings:
    return settings.model_copy(update={"cells": settings.cells.model_copy(update=keys)})


def with_feature_source(settings: Settings, source: object, no_image: str, no_cells: str) -> Settings:
    """Settle where features come from, which must be the same for all images.

    `no_image` and `no_cells` name the items of `source` that lack one, or are empty.
    """
    measurements = settings.cells.measurements
    if measurements == "auto":
        measurements = "only" if no_image else "ignore"
    if no_image and (measurements != "only" or settings.features != "handcrafted"):
        raise InputError(f"{source}: features come from the images, but {no_image} have none")
    if no_cells and measurements != "ignore":
        cause = f", since {no_image} have no image" if no_image else " (cells.measurements)"
        raise InputError(
            f"{source}: features come from the cells' measurements{cause}, "
            f"but {no_cells} have no `cells` file"
        )
    return with_cell_settings(settings, measurements=measurements)


def tiles_to_copy(count: int) -> list[int]:
    """The places, among a training slide's `count` tiles, of those that get copies as from other labs."""
    return random.Random(0).sample(range(count), min(count, _COPIED_TILES))
