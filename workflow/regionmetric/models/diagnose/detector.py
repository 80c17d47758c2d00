"""Finding cells with an object model from the segment job. Its code is imported only if there is one."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from regionmetric.errors import InputError
from regionmetric.files.marks.cell_list import Cells
from regionmetric.files.marks.cells import cells_of
from regionmetric.files.migrate.model import read_model
from regionmetric.files.records import Record
from regionmetric.picture.channels import match_channels
from regionmetric.picture.picture import Picture

if TYPE_CHECKING:
    from regionmetric.models.segment.methods.object_model import ObjectModel


def read_detector(path: Path) -> "ObjectModel":
    """The object model in a model.h5 of segment, or the one that travels with a model of diagnose."""
    record = read_model(path)
    return detector_of(record.get("detector") or record, path)


def detector_of(record: Record, source: object) -> "ObjectModel":
    from regionmetric.models.segment.methods.object_model import ObjectModel

    if record.get("job") == "segment":
        model = ObjectModel.from_record(record, source)
        if isinstance(model, ObjectModel):
            return model
    raise InputError(
        f"{source}: this model was not learned from outlines. "
        "Train one with: regionmetric segment IMAGES --objects OUTLINES"
    )


def detect(
    model: "ObjectModel",
    picture: Picture,
    pixel_size: float | None,
    growth: float,
    scanned: np.ndarray | None,
) -> Cells:
    """The objects in a picture whose pixels are `growth` times as wide as those of the training images."""
    weights = model.weights
    if not (weights.pixel_size and pixel_size):
        # Then the model is taken to have learned at the scale of the training images.
        weights = replace(weights, pixel_size=1.0)
        pixel_size = growth
    picture = replace(match_channels(picture, weights.channels), pixel_size=(pixel_size, pixel_size))
    ids = weights.predict(picture)[0][0]
    return cells_of(Path(picture.source), ids if scanned is None else ids * scanned)
