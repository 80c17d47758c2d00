"""A photo's bag of regions with hand-crafted features, and a small picture of it for explanations."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from regionmetric.engine.task import Task
from regionmetric.files.photos import read_photo
from regionmetric.jobs.tag.records import Bag
from regionmetric.jobs.tag.snapshots import snapshot
from regionmetric.regions.features import region_features
from regionmetric.regions.resize import shrink, working_shape
from regionmetric.regions.superpixels import superpixels
from regionmetric.settings.run import Settings

# Every photo is described at about one size, so that textures are comparable between cameras.
WORKING_MEGAPIXELS = 0.1


def tag_regions(task: Task, photo: Path) -> Bag:
    return bag_of(task, photo, handcrafted)


def bag_of(task: Task, photo: Path, features: Callable[[np.ndarray, np.ndarray], np.ndarray]) -> Bag:
    """`features` describes the regions of the photo at the working size."""
    small, regions = cut(read_photo(photo, task.settings.photos), task.settings)
    return Bag(features(small, regions), *snapshot(small, regions))


def cut(photo: np.ndarray, settings: Settings) -> tuple[np.ndarray, np.ndarray]:
    """The photo at the working size, and its (h, w) regions 0..n-1."""
    small = shrink(photo, working_shape(photo.shape, WORKING_MEGAPIXELS))
    return small, superpixels(small, settings.superpixels.model_copy(update={"count": settings.bags.regions}))


def handcrafted(small: np.ndarray, regions: np.ndarray) -> np.ndarray:
    """(n, 151) float32: each region's 148 features, then its row, column and area as shares of the photo."""
    flat = regions.ravel()
    sizes = np.bincount(flat)
    places = zip(np.indices(regions.shape), regions.shape, strict=True)
    centres = [np.bincount(flat, place.ravel()) / sizes / length for place, length in places]
    return np.column_stack([region_features(small, regions), *centres, sizes / flat.size]).astype(np.float32)
