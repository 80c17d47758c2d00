"""Find or read an image's cells, and describe them."""

from pathlib import Path

import numpy as np

from regionmetric.engine.task import Task, Unit
from regionmetric.files.cells import read_cells
from regionmetric.files.photos import read_photo
from regionmetric.files.sets import PictureFiles
from regionmetric.jobs.diagnose.describe import describe, with_patches
from regionmetric.jobs.diagnose.records import Found, Patches, Shapes


def diagnose_cells(
    task: Task,
    image: PictureFiles | None,
    cells: Path | None,
    columns: list[str] | None,
    deep: Unit[Patches] | None,
) -> Found:
    photo, given = read_photo(image, task.settings.photos) if image else None, None
    if cells:
        name, shape = image.paths[0].name if image else None, None if photo is None else photo.shape[:2]
        given = read_cells(cells, task.settings.cells.pixel_size, name, shape)
    found = describe(photo, given, task.settings.cells, columns)
    tissue = found.tissue
    if photo is not None and deep:
        tissue = with_patches(tissue, deep.load(Patches).patches, photo.shape)
    corners = np.concatenate([np.empty((0, 2)), *found.outlines], dtype=np.float32)
    counts = np.array([len(outline) for outline in found.outlines], np.int64)
    return Found(tissue, Shapes(tissue.centres, tissue.labels, found.numbers, corners, counts))
