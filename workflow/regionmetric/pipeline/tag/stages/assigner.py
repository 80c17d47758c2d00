"""Learn where tags are, from the labelled photos."""

import numpy as np

from regionmetric.errors import InputError
from regionmetric.models.tag.assignment import Assigner
from regionmetric.models.tag.records import PhotoRegions
from regionmetric.pipeline.engine.task import Task, Unit


def tag_assigner(
    task: Task, photos: list[tuple[Unit[PhotoRegions], list[int]]], label_count: int
) -> Assigner:
    """`photos` has the labels of each. Unreadable ones are passed over."""
    readable = [(unit, labels) for unit, labels in photos if not unit.failure]
    if not readable:
        raise InputError("there are no masks, since none of the labelled images could be read")
    mosaics = [unit.load(PhotoRegions, "mosaic").mosaic for unit, _ in readable]
    y = np.array([np.isin(np.arange(label_count), labels) for _, labels in readable])
    return Assigner.fit(mosaics, y, task.settings.seed)
