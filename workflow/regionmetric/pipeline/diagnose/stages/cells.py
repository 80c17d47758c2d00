"""Find or read an image's cells, and describe them."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from regionmetric.files.marks.cells import read_cells
from regionmetric.files.pictures.photos import open_single
from regionmetric.files.pictures.sets import PictureFiles
from regionmetric.models.diagnose.describe import Described, describe, with_patches
from regionmetric.models.diagnose.finding import detect, placed
from regionmetric.pipeline.diagnose.arguments import Reading
from regionmetric.pipeline.diagnose.records import Found, Patches
from regionmetric.pipeline.engine.task import Task, Unit


def diagnose_cells(
    task: Task,
    image: PictureFiles | None,
    cells: Path | None,
    columns: list[str] | None,
    deep: Unit[Patches] | None,
    reading: Reading,
) -> Found:
    settings, scale, size = task.settings.cells, reading.scale, reading.pixel_size
    picture = open_single(image, task.settings.photos) if image else None
    photo, scanned = (picture.rgb(), picture.visible()) if picture else (None, None)
    zoom, given = scale.zoom(size, settings.nucleus(size)) if picture else 1, None
    if cells:
        name = image.paths[0].name if image else None
        shape, full = (picture.shape, picture.levels[0]) if picture else (None, None)
        given = read_cells(cells, size or scale.usual_pixel_size, name, shape, full, scale.diameter / zoom)
    elif picture and reading.detector:
        given = detect(reading.detector, picture, size, zoom / scale.usual_zoom, scanned)

    def described(coarse: bool) -> Described:
        found = describe(
            photo, given, settings, columns, scale=scale, pixel_size=size, scanned=scanned, coarse=coarse
        )
        if photo is None or not deep:
            return found
        return replace(found, tissue=with_patches(found.tissue, deep.load(Patches).patches, photo.shape))

    steps = np.divide(picture.levels[0], picture.shape)[::-1] if picture else np.ones(2)
    coarse = described(True).tissue if reading.coarse and settings.measurements != "only" else None
    return placed(described(False), coarse, np.zeros(2), steps)
