"""A photo's bag of regions with hand-crafted features, and a small picture of it for explanations."""

from collections.abc import Callable

import numpy as np

from regionmetric.engine.task import Task
from regionmetric.files.photos import open_picture
from regionmetric.files.sets import PictureFiles
from regionmetric.jobs.tag import describe
from regionmetric.jobs.tag.records import Bag
from regionmetric.jobs.tag.snapshots import snapshot


def tag_regions(task: Task, photo: PictureFiles, values: bool) -> Bag:
    return bag_of(task, photo, values, describe.handcrafted)


def bag_of(
    task: Task, photo: PictureFiles, values: bool, features: Callable[[np.ndarray, np.ndarray], np.ndarray]
) -> Bag:
    """`features` describes the regions of the photo at the working size; with `values`, those do too."""
    picture = describe.projected(open_picture(photo, task.settings.photos))
    small, regions = describe.cut(picture.rgb(), task.settings)
    instances = features(small, regions)
    if values:
        # As many as the other features, so that they weigh as much in a distance.
        instances = np.hstack(
            [instances, describe.channel_values(picture.read(), regions, instances.shape[1])]
        )
    return Bag(instances, *snapshot(small, regions))
