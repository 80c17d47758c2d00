"""Segmenting a photo without the workflow."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from regionmetric.errors import InputError
from regionmetric.files.marks.seeds import Strokes, make_seeds
from regionmetric.limits import MAX_CLASSES, MAX_PIXELS
from regionmetric.models.segment.methods import DEFAULT
from regionmetric.models.segment.scene import Scene, describe
from regionmetric.models.segment.segmenting import check_sizes, run_method
from regionmetric.regions.graphs import adjacent
from regionmetric.settings.run import Settings


def segment(photo: ArrayLike, seeds: ArrayLike | None, box: Sequence[int] | None = None) -> np.ndarray:
    """Segment a photo with the default method and settings.

    `photo` is (h, w, 3) uint8 RGB; grey and RGBA are taken as their RGB form. `seeds` is (h, w), with 0 where
    unmarked and class ids 1..255 on the strokes. `box` is (x0, y0, x1, y1) around the object, x1 and y1 just
    outside; with it, `seeds` may be None or empty, and the object is then 1 and the background 2.

    Returns (h, w) uint8 class ids. Painted pixels keep their class.
    """
    pixels = _checked_photo(np.asarray(photo))
    labels = np.zeros(pixels.shape[:2], np.uint8) if seeds is None else _checked_seeds(np.asarray(seeds))
    check_sizes(pixels, labels)
    marked = make_seeds(Strokes(labels), "seeds", box=box)
    settings = Settings.model_validate({})
    return run_method(DEFAULT, make_scene(pixels, settings), marked, settings).mask


def make_scene(photo: np.ndarray, settings: Settings) -> Scene:
    """Describe a photo from scratch, also with the network that `settings.features` names."""
    regions, deep = describe(photo, settings), None
    if settings.features != "handcrafted":
        from regionmetric.models.segment.embedding import embed

        deep = embed(photo, settings)
    return Scene(photo, regions, adjacent(regions.labels), deep)


def _checked_photo(photo: np.ndarray) -> np.ndarray:
    if photo.ndim == 2:
        photo = photo[..., None]
    if photo.dtype != np.uint8 or photo.ndim != 3 or photo.shape[2] > 4 or not photo.size:
        raise InputError(
            f"photo must be an (h, w, 3) uint8 array, not {photo.shape} {photo.dtype}; "
            "skimage.util.img_as_ubyte converts other types"
        )
    if photo.shape[0] * photo.shape[1] > MAX_PIXELS:
        raise InputError(
            f"photo is {photo.shape[1]} x {photo.shape[0]}, over the limit of {MAX_PIXELS:,} pixels"
        )
    return photo[..., :3] if photo.shape[2] >= 3 else photo[..., [0, 0, 0]]


def _checked_seeds(seeds: np.ndarray) -> np.ndarray:
    if seeds.ndim != 2 or seeds.dtype.kind not in "biuf":
        raise InputError(f"seeds must be an (h, w) array of class ids, not {seeds.shape} {seeds.dtype}")
    if (
        seeds.dtype != np.uint8
        and not ((seeds >= 0) & (seeds <= MAX_CLASSES) & (seeds == seeds.round())).all()
    ):
        raise InputError(
            f"seeds must be whole numbers from 0 (unmarked) to {MAX_CLASSES}, "
            f"but run from {seeds.min()} to {seeds.max()}"
        )
    return seeds.astype(np.uint8, copy=False)
