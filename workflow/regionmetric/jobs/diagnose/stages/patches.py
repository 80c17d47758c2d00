"""What DINOv2 sees in an image, at the scale where a patch is about one nucleus."""

import numpy as np

from regionmetric.engine.task import Task
from regionmetric.errors import warn
from regionmetric.files.photos import read_photo
from regionmetric.files.sets import PictureFiles
from regionmetric.jobs.diagnose.records import Patches
from regionmetric.regions.dinov2 import patch_features

_NUCLEUS = 12  # in the network's pixels, of which a patch has 14
_MOST_PATCHES = 250_000


def diagnose_deep(task: Task, image: PictureFiles) -> Patches:
    photo = read_photo(image, task.settings.photos)
    grid = patch_features(photo, task.settings.deep, _NUCLEUS / task.settings.cells.pixels, _MOST_PATCHES)
    if grid.patches[..., 0].size > 0.99 * _MOST_PATCHES:
        warn("the image was shrunk for DINOv2, so its features differ from smaller images'; cut it up")
    return Patches(grid.patches.astype(np.float16))
