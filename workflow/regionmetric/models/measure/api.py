"""Measuring the objects of a picture."""

from os import PathLike
from typing import Any

import numpy as np

from regionmetric.files.pictures.photos import PictureLike
from regionmetric.models.measure.measurer import Measurer
from regionmetric.models.measure.sources import ObjectsLike


def measure(
    image: PictureLike,
    objects: ObjectsLike,
    *,
    children: ObjectsLike = None,
    whole_cells: ObjectsLike = None,
    regions: str | PathLike[str] | None = None,
    **keys: Any,
) -> dict[str, np.ndarray]:
    """The size, position, shape and intensities of each object, as columns by name.

    `objects` has an id for each object and 0 elsewhere: (h, w), or for a stack (planes, h, w) or
    (t, z, h, w). In a boolean mask, each connected part is an object. An array of the same shape as a stack
    of ids is a Z stack of one channel. It may also be a file: a label image, GeoJSON or a table of centres.
    `keys` are the settings of the section `measure`, such as `ring`.
    """
    return Measurer(**keys).predict(image, objects, children, whole_cells, regions).objects
