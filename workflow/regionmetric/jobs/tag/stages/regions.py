"""A photo's bag of regions with hand-crafted features, and a small picture of it for explanations."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from regionmetric.engine.task import Task
from regionmetric.files.photos import read_photo
from regionmetric.jobs.tag import describe
from regionmetric.jobs.tag.records import Bag
from regionmetric.jobs.tag.snapshots import snapshot


def tag_regions(task: Task, photo: Path) -> Bag:
    return bag_of(task, photo, describe.handcrafted)


def bag_of(task: Task, photo: Path, features: Callable[[np.ndarray, np.ndarray], np.ndarray]) -> Bag:
    """`features` describes the regions of the photo at the working size."""
    small, regions = describe.cut(read_photo(photo, task.settings.photos), task.settings)
    return Bag(features(small, regions), *snapshot(small, regions))
