"""Find and describe the cells of some tiles of a slide."""

import math
from dataclasses import replace

import numpy as np
from PIL import Image

from regionmetric.errors import InputError, machine_trouble, warn
from regionmetric.files.pictures.photos import open_picture
from regionmetric.files.pictures.sets import PictureFiles
from regionmetric.models.diagnose.describe import describe, with_patches
from regionmetric.models.diagnose.finding import detect, placed
from regionmetric.models.diagnose.tiling import find_tiles
from regionmetric.picture.picture import Picture
from regionmetric.picture.resize import resample
from regionmetric.picture.slide import Cutting, Slide
from regionmetric.picture.tissue import outer_glass, tissue_and_ink, whitened
from regionmetric.pipeline.diagnose.arguments import Reading
from regionmetric.pipeline.diagnose.records import Found, Part, Tile
from regionmetric.pipeline.engine.task import Task

_MARGIN = 4  # diameters around a tile, in which its cells have their neighbours
_SHARED = (
    0.2  # diameters beyond a tile, in which its neighbour may miss a cell that it sees a little further in
)


def diagnose_tiles(
    task: Task,
    image: PictureFiles,
    tiles: list[Tile] | None,
    sides: tuple[int, int],
    gains: list[float],
    reading: Reading,
) -> Part:
    """Without `tiles`, the plan could not read the slide, and this says why."""
    scale, size = reading.scale, reading.pixel_size
    zoom = scale.zoom(size, task.settings.cells.nucleus(size))
    if tiles is None:
        find_tiles(image, task.settings.photos, zoom, sides)
    slide, cells, diameter = (
        Slide(open_picture(image, task.settings.photos)),
        list[Found | None](),
        scale.diameter / zoom,
    )
    for tile in tiles or ():
        try:
            cutting = slide.cut(tile[:4], 1 / zoom, _MARGIN * diameter)
        except InputError as error:
            if machine_trouble(error):
                raise
            warn(
                f"the tile at x = {tile.x}, y = {tile.y} ({tile.width} x {tile.height} pixels) is "
                f"left out: {error}"
            )
            cells.append(None)
            continue
        found = _described(task, cutting, gains, reading, zoom * cutting.steps[0])
        beyond = np.abs(found.tissue.centres - [tile.x + tile.width / 2, tile.y + tile.height / 2])
        own = (beyond <= np.array([tile.width, tile.height]) / 2 + _SHARED * diameter).all(axis=1)
        tissue = replace(found.tissue, features=found.tissue.features.astype(np.float16), own=own)
        cells.append(replace(found, tissue=tissue))
    return Part(tiles or [], cells, size or scale.usual_pixel_size, zoom, diameter)


def _described(task: Task, cutting: Cutting, gains: list[float], reading: Reading, zoom: float) -> Found:
    photo, scale, given = cutting.photo, reading.scale, None
    size = reading.pixel_size and reading.pixel_size * cutting.steps[0]
    image, diameter = Image.fromarray(whitened(photo, gains)), scale.diameter / zoom
    coarse, fine = (np.asarray(image.reduce(math.ceil(diameter / parts))) for parts in (1, 4))
    # The edge of a section is no texture, as the edge of a training image was none.
    scanned = ~(resample(tissue_and_ink(coarse)[1], photo.shape) | resample(outer_glass(fine), photo.shape))
    scanned &= True if cutting.visible is None else cutting.visible
    if reading.detector:
        given = detect(reading.detector, Picture.of(photo), size, zoom / scale.usual_zoom, scanned)
    settings = task.settings.cells
    found = describe(photo, given, settings, scale=scale, pixel_size=size, scanned=scanned, zoom=zoom)
    if task.settings.features != "handcrafted":
        from regionmetric.pipeline.diagnose.stages.patches import patches_of

        patches = patches_of(photo, task.settings.deep, diameter)
        found = replace(found, tissue=with_patches(found.tissue, patches, photo.shape))
    return placed(found, None, cutting.origin, cutting.steps)
