"""A slide's tiles, from a small level. The plan and the heat map use the same tissue."""

import math
from typing import Any

import numpy as np
from PIL import Image

from regionmetric.errors import InputError
from regionmetric.files.pictures.photos import Paths, open_picture
from regionmetric.files.records import to_record
from regionmetric.limits import MAX_SLIDE_TILES
from regionmetric.models.diagnose.spec import CellSpec
from regionmetric.picture.picture import Picture
from regionmetric.picture.resize import resample
from regionmetric.picture.slide import Cutting, Slide, SlideWindow
from regionmetric.picture.tissue import (
    cut_tiles,
    find_tissue,
    glass_gains,
    outer_glass,
    tissue_and_ink,
    whitened,
)
from regionmetric.settings.photos import PhotoSettings

_OVERVIEW = 14  # of the model's pixels in one of the overview: a little more than a nucleus


def tissue_of(slide: Slide, zoom: float) -> tuple[Cutting, np.ndarray]:
    """The overview and its tissue. `zoom` brings level 0 to the model's scale."""
    overview = slide.overview(_OVERVIEW / zoom)
    return overview, find_tissue(whitened(overview.photo, glass_gains(overview.photo)))


def find_tiles(picture: Picture, spec: CellSpec, zoom: float) -> list[SlideWindow]:
    """A tile's context is its area of `tissue` in the pixels of level 0, and the slide's `gains`.

    Training adds `copies` where a tile is also to be described as other labs might show it.
    """
    slide = Slide(spec.conform(picture))
    overview, tissue = tissue_of(slide, zoom)
    across, down = overview.steps.tolist()
    gains = glass_gains(overview.photo)
    sides = max(spec.tile[0] / zoom / down, 6), max(spec.tile[1] / zoom / across, 6)
    tiles = []
    for rows, columns in cut_tiles(tissue, sides):
        x, y = round(columns.start * across), round(rows.start * down)
        width = min(round(columns.stop * across), slide.full.shape[1]) - x
        height = min(round(rows.stop * down), slide.full.shape[0]) - y
        area = round(float(tissue[rows, columns].mean()) * width * height)
        tiles.append(SlideWindow((x, y, width, height), {"tissue": area, "gains": gains}))
        if len(tiles) > MAX_SLIDE_TILES:
            raise InputError(
                f"{picture.source}: its tissue makes more than {MAX_SLIDE_TILES:,} tiles. "
                "Check the pixel size"
            )
    return tiles


def scan_tiles(paths: Paths, settings: PhotoSettings, spec: CellSpec, zoom: float) -> list[Any]:
    """The tiles of the slide in these files, as JSON for a plan."""
    return to_record(find_tiles(open_picture(paths, settings), spec, zoom))


def measured_pixels(cutting: Cutting, gains: list[float], diameter: float) -> np.ndarray:
    """(h, w), false on ink, on what was not scanned, and on the glass outside the section.

    The edge of a section is no texture, as the edge of a training image was none.
    """
    image = Image.fromarray(whitened(cutting.photo, gains))
    coarse, fine = (np.asarray(image.reduce(math.ceil(diameter / parts))) for parts in (1, 4))
    ink = resample(tissue_and_ink(coarse)[1], cutting.photo.shape)
    measured = ~(ink | resample(outer_glass(fine), cutting.photo.shape))
    return measured if cutting.visible is None else measured & cutting.visible
