"""Finding cells with an object model from the segment job. Its code is imported only if there is one."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from regionmetric.files import store
from regionmetric.files.marks.cell_list import Cells
from regionmetric.files.marks.cells import cells_of
from regionmetric.files.records import Record, from_record
from regionmetric.picture.channels import match_channels
from regionmetric.picture.picture import Picture

if TYPE_CHECKING:
    from regionmetric.models.segment.objects.model import ObjectModel


def read_detector(path: Path) -> "ObjectModel":
    """The object model in a model.h5 of segment, or the one that travels with a model of diagnose."""
    from regionmetric.models.segment.objects.model import read_object_model

    record = store.read(path, "model", ["detector"]).get("detector")
    return detector_of(record, path) if record else read_object_model(path)


def detector_of(record: Record, source: object) -> "ObjectModel":
    from regionmetric.models.segment.objects.model import ObjectModel
    from regionmetric.models.segment.objects.stored import check_object_model

    with store.complete(source, "object model"):
        model = from_record(ObjectModel, record)
    check_object_model(Path(str(source)), record)
    return model


def detect(
    model: "ObjectModel",
    picture: Picture,
    pixel_size: float | None,
    growth: float,
    scanned: np.ndarray | None,
) -> Cells:
    """The objects in a picture whose pixels are `growth` times as wide as those of the training images."""
    if not (model.pixel_size and pixel_size):
        # Then the model is taken to have learned at the scale of the training images.
        model, pixel_size = replace(model, pixel_size=1.0), growth
    ids = model.predict(replace(match_channels(picture, model.channels), pixel_size=(pixel_size,) * 2))[0][0]
    return cells_of(Path(picture.source), ids if scanned is None else ids * scanned)
