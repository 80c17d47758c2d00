"""A photo's bag of regions, described by DINOv2."""

import numpy as np

from regionmetric.files.pictures.sets import PictureFiles
from regionmetric.models.tag.describe import DEEP_PATCHES
from regionmetric.models.tag.records import Bag
from regionmetric.pipeline.engine.task import Task
from regionmetric.pipeline.tag.stages.regions import Pool, bag_of
from regionmetric.regions.dinov2 import patch_features


def tag_deep(task: Task, photo: PictureFiles, values: str | None) -> Bag:
    def look(small: np.ndarray) -> Pool:
        grid = patch_features(small, task.settings.deep, scale=np.inf, max_patches=DEEP_PATCHES)
        return lambda regions: grid.pool(regions).astype(np.float32)

    return bag_of(task, photo, values, look)
