"""Learn where tags are, from the labelled photos."""

import numpy as np

from regionmetric.models.tag.assignment import Assigner
from regionmetric.models.tag.records import Bag, Located
from regionmetric.pipeline.engine.task import Task, Unit


def tag_assigner(task: Task, photos: list[tuple[Unit[Bag], list[int]]], label_count: int) -> Located:
    """`photos` has the labels of each. Unreadable ones are passed over."""
    found = [(unit.load(Bag, "mosaic").mosaic, labels) for unit, labels in photos if not unit.failure]
    if not found:
        return Located(None)
    y = np.array([np.isin(np.arange(label_count), labels) for _, labels in found])
    return Located(Assigner.fit([mosaic for mosaic, _ in found], y, task.settings.seed))
