"""Measuring the objects of a picture."""

import numpy as np
from numpy.typing import ArrayLike

from regionmetric.errors import InputError
from regionmetric.files.pictures.photos import PictureLike, as_picture
from regionmetric.picture.picture import Picture
from regionmetric.regions.objects.measure import measure_objects
from regionmetric.regions.objects.parts import connected_parts


def measure(image: PictureLike, objects: ArrayLike) -> dict[str, np.ndarray]:
    """The size, position, shape and intensities of each object, as columns by name.

    `objects` has an id for each object and 0 elsewhere: (h, w), or for a stack (planes, h, w) or
    (t, z, h, w). In a boolean mask, each connected part is an object. An array of the same shape as a stack
    of ids is a Z stack of one channel.
    """
    ids = np.asarray(objects)
    if ids.ndim == 3 and isinstance(image, np.ndarray) and image.shape == ids.shape:
        image = Picture.from_array(image, axes="ZYX")
    picture = as_picture(image)
    tables = []
    for time, frame in enumerate(_by_time(ids, picture)):
        labels = connected_parts(frame) if frame.dtype == bool else frame
        tables.append(measure_objects(labels > 0, labels, picture, time))
    return {name: np.concatenate([table[name] for table in tables]) for name in tables[0] if name != "class"}


def _by_time(ids: np.ndarray, picture: Picture) -> np.ndarray:
    """The checked ids as (times, depth, h, w)."""
    shape = (picture.times, picture.depth, *picture.shape)
    if ids.shape[-2:] != picture.shape or ids.size != np.prod(shape):
        wanted = (picture.planes, *picture.shape) if picture.planes > 1 else picture.shape
        raise InputError(f"{picture.source} has the shape {wanted}, but its objects have {ids.shape}.")
    if ids.dtype.kind == "f" and np.isfinite(ids).all() and (ids == np.rint(ids)).all():
        ids = ids.astype(np.int64)
    if ids.dtype.kind not in "biu" or ids.min() < 0:
        raise InputError("The ids of objects are whole numbers, with 0 for the background.")
    return ids.reshape(shape)
