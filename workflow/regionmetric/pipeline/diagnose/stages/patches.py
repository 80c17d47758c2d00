"""What DINOv2 sees in an image, at the scale where a patch is about one nucleus."""

import numpy as np

from regionmetric.errors import warn
from regionmetric.files.pictures.photos import read_photo
from regionmetric.files.pictures.sets import PictureFiles
from regionmetric.pipeline.diagnose.arguments import Reading
from regionmetric.pipeline.diagnose.records import Patches
from regionmetric.pipeline.engine.task import Task
from regionmetric.regions.dinov2 import patch_features
from regionmetric.settings.networks import DeepSettings

_NUCLEUS = 12  # in the network's pixels, of which a patch has 14
_MOST_PATCHES = 250_000


def diagnose_deep(task: Task, image: PictureFiles, reading: Reading) -> Patches:
    zoom = reading.scale.zoom(reading.pixel_size, task.settings.cells.nucleus(reading.pixel_size))
    photo = read_photo(image, task.settings.photos)
    return Patches(patches_of(photo, task.settings.deep, reading.scale.diameter / zoom))


def patches_of(photo: np.ndarray, settings: DeepSettings, diameter: float) -> np.ndarray:
    """`diameter` is a nucleus's in the photo's pixels."""
    grid = patch_features(photo, settings, _NUCLEUS / diameter, _MOST_PATCHES)
    if grid.patches[..., 0].size > 0.99 * _MOST_PATCHES:
        warn("the image was shrunk for DINOv2, so its features differ from smaller images'; cut it up")
    return grid.patches.astype(np.float16)
