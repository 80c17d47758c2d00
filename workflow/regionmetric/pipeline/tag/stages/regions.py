"""A photo's bag of regions with hand-crafted features, its mosaic, and a small picture of it."""

from collections.abc import Callable

import numpy as np

from regionmetric.errors import InputError
from regionmetric.files.pictures.photos import open_picture
from regionmetric.files.pictures.sets import PictureFiles
from regionmetric.models.tag import describe
from regionmetric.models.tag.records import Bag, Mosaic
from regionmetric.pipeline.engine.task import Task
from regionmetric.pipeline.tag.snapshots import numbers_png, snapshot

Pool = Callable[[np.ndarray], np.ndarray]
"""Gives a network's features for the regions of an (h, w) division."""


def tag_regions(task: Task, photo: PictureFiles, values: str | None) -> Bag:
    return bag_of(task, photo, values, None)


def bag_of(
    task: Task, photo: PictureFiles, values: str | None, look: Callable[[np.ndarray], Pool] | None
) -> Bag:
    """`look` runs a network on the photo at the working size.

    `values` is the number type of the model's pictures, if their values describe regions too.
    """
    picture = describe.projected(open_picture(photo, task.settings.photos))
    if values and (picture.dtype.itemsize == 1) != (np.dtype(values).itemsize == 1):
        raise InputError(
            f"{picture.source}: its values are {picture.dtype}, and cannot be compared with the {values} of "
            "the training pictures. Give the picture as the instrument stored it"
        )
    small, regions = describe.cut(picture.rgb(), task.settings)
    pieces, pool = describe.cut_finely(small, task.settings), look and look(small)

    def with_values(features: np.ndarray, division: np.ndarray) -> np.ndarray:
        # As many as the other features, so that they weigh as much in a distance.
        own = [describe.channel_values(picture.read(), division, features.shape[1])] if values else []
        return np.hstack([features, *own])

    instances = with_values(pool(regions) if pool else describe.handcrafted(small, regions), regions)
    features = with_values(describe.handcrafted(small, pieces), pieces)
    deep = (pool(pieces) if pool else features[:, :0]).astype(np.float16)
    areas = (np.bincount(pieces.ravel()) / pieces.size).astype(np.float32)
    mosaic = Mosaic(features, deep, areas, *describe.bonds(small, pieces), numbers_png(pieces), picture.shape)
    return Bag(instances, *snapshot(small, regions), mosaic)
