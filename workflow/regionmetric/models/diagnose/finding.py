"""From a picture's pixels to the record of its cells, for an image and for a slide's tile alike."""

from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from regionmetric.files.marks.cell_list import Cells
from regionmetric.models.diagnose.describe import Described
from regionmetric.models.diagnose.tissue import Tissue
from regionmetric.picture.channels import match_channels
from regionmetric.picture.picture import Picture
from regionmetric.pipeline.diagnose.records import Found, Shapes

if TYPE_CHECKING:
    from regionmetric.models.segment.objects.model import ObjectModel


def detect(
    detector: Path, picture: Picture, pixel_size: float | None, growth: float, scanned: np.ndarray | None
) -> Cells:
    """The objects that a model from segment finds. The pixels are `growth` times as wide as usual."""
    from regionmetric.files.marks.cells import cells_of

    model = _object_model(detector)
    if not (model.pixel_size and pixel_size):
        # Then the model is taken to have learned at the scale of the training images.
        model, pixel_size = replace(model, pixel_size=1.0), growth
    ids = model.predict(replace(match_channels(picture, model.channels), pixel_size=(pixel_size,) * 2))[0][0]
    return cells_of(detector, ids if scanned is None else ids * scanned)


@lru_cache(1)
def _object_model(path: Path) -> "ObjectModel":
    from regionmetric.models.segment.objects.model import read_object_model

    return read_object_model(path)


def placed(found: Described, coarse: Tissue | None, origin: np.ndarray, steps: np.ndarray) -> Found:
    """In the pixels of level 0, given where the described pixels begin and how large they are."""

    def moved(tissue: Tissue) -> Tissue:
        return replace(tissue, centres=origin + tissue.centres * steps)

    tissue, columns = moved(found.tissue), dict(found.measurements)
    for name in [name for name in columns if name in _IN_PIXELS]:
        columns[name] = columns[name] * steps[0] ** (1 + name.endswith("2"))
    corners = (origin + np.concatenate([np.empty((0, 2)), *found.outlines]) * steps).astype(np.float32)
    counts = np.array([len(outline) for outline in found.outlines], np.int64)
    values = np.array(list(columns.values()), np.float32).reshape(len(columns), len(tissue)).T
    shapes = Shapes(tissue.centres, tissue.labels, found.numbers, corners, counts, list(columns), values)
    return Found(tissue, shapes, moved(coarse) if coarse else None)


_IN_PIXELS = {"area_px2", "length_px", "width_px", "nearest_px", "spacing_px"}
