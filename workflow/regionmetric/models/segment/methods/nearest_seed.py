"""The control that never looks at the photo."""

import numpy as np
from scipy import ndimage

from regionmetric.files.marks.labels import values_in
from regionmetric.files.marks.seeds import Marks
from regionmetric.models.segment.rescaling import shrink_seeds
from regionmetric.models.segment.result import Result
from regionmetric.models.segment.scene import Scene
from regionmetric.settings.run import Settings


def nearest_seed(seeds: np.ndarray) -> np.ndarray:
    """Give every 0 of the (h, w) label image the class of the nearest marked pixel."""
    nearest = ndimage.distance_transform_edt(seeds == 0, return_distances=False, return_indices=True)
    return seeds[tuple(nearest)]


def segment(scene: Scene, seeds: Marks, settings: Settings) -> Result:
    """With a box alone, the object fills the box."""
    if seeds.object_id is not None and seeds.object_id not in values_in(seeds.labels):
        return Result(np.where(seeds.labels > 0, seeds.labels, np.uint8(seeds.object_id)))
    return Result(nearest_seed(shrink_seeds(seeds.labels, scene.regions.labels.shape)))
