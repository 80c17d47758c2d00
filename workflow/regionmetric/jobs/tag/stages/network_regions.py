"""A photo's bag of regions, described by DINOv2."""

from pathlib import Path

import numpy as np

from regionmetric.engine.task import Task
from regionmetric.jobs.tag.records import Bag
from regionmetric.jobs.tag.stages.regions import bag_of
from regionmetric.regions.dinov2 import patch_features

DEEP_PATCHES = 256


def tag_deep(task: Task, photo: Path) -> Bag:
    def features(small: np.ndarray, regions: np.ndarray) -> np.ndarray:
        grid = patch_features(small, task.settings.deep, scale=np.inf, max_patches=DEEP_PATCHES)
        return grid.pool(regions).astype(np.float32)

    return bag_of(task, photo, features)
