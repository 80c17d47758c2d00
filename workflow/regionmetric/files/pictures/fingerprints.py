"""Fingerprints, by which a picture or a bag is recognised whatever its file is called."""

import hashlib
import math
from collections.abc import Iterable

import numpy as np

from regionmetric.files.pictures.photos import Paths, open_picture
from regionmetric.settings.photos import PhotoSettings

_MOST_VALUES = 12e6  # a larger picture takes too long to decode while a run is planned


def of_arrays(arrays: Iterable[np.ndarray]) -> str:
    """128 bits, in hexadecimal, of the shapes and values. The values cannot be recovered from them."""
    total = hashlib.sha256()
    for array in arrays:
        total.update(repr(array.shape).encode())
        total.update(np.ascontiguousarray(array).data)
    return total.hexdigest()[:32]


def of_pixels(paths: Paths, settings: PhotoSettings) -> str | None:
    """The fingerprint of a picture's decoded values, or None if the picture is large."""
    picture = open_picture(paths, settings)
    if picture.planes * math.prod(picture.shape) * len(picture.channels) > _MOST_VALUES:
        return None
    return of_arrays(map(picture.read, range(picture.planes)))
