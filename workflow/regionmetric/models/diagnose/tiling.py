"""A slide's tiles, from a small level. The plan and the heat map use the same tissue."""

import numpy as np

from regionmetric.errors import InputError
from regionmetric.files.pictures.photos import Paths, open_picture
from regionmetric.limits import MAX_SLIDE_TILES
from regionmetric.picture.slide import Cutting, Slide
from regionmetric.picture.tissue import cut_tiles, find_tissue, glass_gains, whitened
from regionmetric.settings.photos import PhotoSettings

_OVERVIEW = 14  # of the model's pixels in one of the overview: a little more than a nucleus


def tissue_of(slide: Slide, zoom: float) -> tuple[Cutting, np.ndarray]:
    """The overview and its tissue. `zoom` brings level 0 to the model's scale."""
    overview = slide.overview(_OVERVIEW / zoom)
    return overview, find_tissue(whitened(overview.photo, glass_gains(overview.photo)))


def find_tiles(
    paths: Paths, settings: PhotoSettings, zoom: float, sides: tuple[int, int]
) -> tuple[list[list[float]], list[float]]:
    """The fields of each `Tile`, and the `glass_gains`. `sides` are a tile's at the model's scale."""
    slide = Slide(open_picture(paths, settings))
    overview, tissue = tissue_of(slide, zoom)
    (across, down), (height, width), tiles = overview.steps.tolist(), slide.full.shape, []
    for rows, columns in cut_tiles(
        tissue, (max(sides[0] / zoom / down, 6), max(sides[1] / zoom / across, 6))
    ):
        x, y = round(columns.start * across), round(rows.start * down)
        sizes = min(round(columns.stop * across), width) - x, min(round(rows.stop * down), height) - y
        tiles.append([x, y, *sizes, round(float(tissue[rows, columns].mean()) * sizes[0] * sizes[1])])
        if len(tiles) > MAX_SLIDE_TILES:
            raise InputError(
                f"{slide.full.source}: its tissue makes more than {MAX_SLIDE_TILES:,} tiles. Check "
                "the pixel size"
            )
    return tiles, glass_gains(overview.photo)
