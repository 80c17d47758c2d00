"""A photo's superpixels and their 148 features."""

from pathlib import Path

import numpy as np

from regionmetric.engine.task import Task
from regionmetric.files.photos import read_photo
from regionmetric.jobs.segment.records import Superpixels
from regionmetric.jobs.segment.scene import describe


def features(task: Task, photo: Path) -> Superpixels:
    pixels = read_photo(photo, task.settings.photos)
    found = describe(pixels, task.settings)
    labels = found.labels.astype(np.min_scalar_type(len(found.features)))
    return Superpixels(labels, found.features, pixels.shape[:2])
