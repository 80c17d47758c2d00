"""Fingerprints, by which a picture or a bag is recognised whatever its file is called."""

import hashlib
import math
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from regionmetric.files.digests import file_digest, fingerprint_of_files
from regionmetric.files.pictures.decode import linked_files
from regionmetric.files.pictures.listing import picture_files
from regionmetric.files.pictures.photos import Paths, open_picture
from regionmetric.files.pictures.scenes import scene_named, scenes_in
from regionmetric.picture.picture import Picture
from regionmetric.settings.photos import PhotoSettings
from regionmetric.settings.run import Settings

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
    return _of_pixels(open_picture(paths, settings))


def of_picture(picture: Picture, settings: Settings) -> str | None:
    """The fingerprint that a run gives the same picture. A large one has none unless it lies in a file."""
    if by_pixels := _of_pixels(picture):
        return by_pixels
    if not (path := Path(picture.source)).exists():
        return None
    files = picture_files(path, settings.photos, linked_files)
    if picture.scene:
        files = scene_named(scenes_in(files, settings.photos), picture.scene)
    return fingerprint_of_files(files, file_digest, settings)


def _of_pixels(picture: Picture) -> str | None:
    if picture.planes * math.prod(picture.shape) * len(picture.channels) > _MOST_VALUES:
        return None
    return of_arrays(map(picture.read, range(picture.planes)))
