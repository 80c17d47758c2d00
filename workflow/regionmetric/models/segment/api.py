"""Segmenting a photo without the workflow."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from regionmetric.errors import InputError
from regionmetric.files.marks.reading import checked_ids
from regionmetric.files.marks.seeds import Strokes, make_seeds
from regionmetric.files.pictures.photos import PictureLike, as_picture
from regionmetric.limits import MAX_CLASSES
from regionmetric.models.segment.cut_out import make_scene, run_method
from regionmetric.models.segment.methods import DEFAULT
from regionmetric.picture.picture import Picture
from regionmetric.settings.run import Settings


def segment(photo: PictureLike, seeds: ArrayLike | None, box: Sequence[int] | None = None) -> np.ndarray:
    """Segment a photo with the default method and settings.

    `photo` has up to three channels of any number type, or is 8-bit RGBA. `seeds` is (h, w), with 0 where
    unmarked and class ids 1..255 on the strokes. `box` is (x0, y0, x1, y1) around the object, x1 and y1 just
    outside; with it, `seeds` may be None or empty, and the object is then 1 and the background 2.

    Returns (h, w) uint8 class ids. Painted pixels keep their class.
    """
    picture = _as_photo(photo)
    if seeds is None:
        seeds = np.zeros(picture.shape, np.uint8)
    labels = checked_ids(seeds, picture, "seeds", MAX_CLASSES).astype(np.uint8, copy=False)
    marked = make_seeds(Strokes(labels), "seeds", box=box)
    settings = Settings.model_validate({})
    return run_method(DEFAULT, make_scene(picture.rgb(), settings), marked, settings).mask


def _as_photo(photo: PictureLike) -> Picture:
    """The picture that the command sees if the same photo is in a file."""
    if isinstance(photo, np.ndarray) and photo.ndim == 3 and photo.shape[2] == 4 and photo.dtype == np.uint8:
        photo = photo[..., :3]
    picture = as_picture(photo)
    if picture.planes > 1 or len(picture.shown.channels) > 3:
        raise InputError(
            f"segment takes one plane of up to three channels, but the photo has {picture.planes} of "
            f"{len(picture.channels)}; PixelModel takes any"
        )
    picture.check_size()
    return picture
