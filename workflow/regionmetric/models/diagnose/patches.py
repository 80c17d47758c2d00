"""What DINOv2 sees in a photo, at the scale where a patch is about one nucleus."""

import numpy as np

from regionmetric.errors import warn
from regionmetric.models.diagnose.features import PRETRAINED, CellFeatures
from regionmetric.regions.dinov2 import PatchGrid, patch_features
from regionmetric.settings.networks import DeepSettings

_NUCLEUS = 12  # in the network's pixels, of which a patch has 14
_MOST_PATCHES = 250_000


def patches_of(photo: np.ndarray, settings: DeepSettings, diameter: float) -> np.ndarray:
    """(rows, columns, d) float16. `diameter` is a nucleus's in the photo's pixels."""
    grid = patch_features(photo, settings, _NUCLEUS / diameter, _MOST_PATCHES)
    if grid.patches[..., 0].size > 0.99 * _MOST_PATCHES:
        warn("the image was shrunk for DINOv2, so its features differ from smaller images'; cut it up")
    return grid.patches.astype(np.float16)


def with_patches(cells: CellFeatures, patches: np.ndarray, shape: tuple[int, ...]) -> CellFeatures:
    """The cells with the features of the patches at their centres, in a photo of `shape`."""
    grid = PatchGrid(patches.astype(np.float32), np.empty(0))
    names = [f"{PRETRAINED}{i}" for i in range(patches.shape[2])]
    return cells.extended(names, grid.at(cells.centres - 0.5, shape))
