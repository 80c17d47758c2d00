"""A mask's touching objects, taken apart."""

from regionmetric.files.pictures.photos import open_picture
from regionmetric.files.pictures.sets import PictureFiles
from regionmetric.models.segment.segmentation import Segmentation
from regionmetric.pipeline.engine.task import Task, Unit


def segment_split(task: Task, photo: PictureFiles, fit: Unit[Segmentation]) -> Segmentation:
    return fit.load(Segmentation).split(open_picture(photo, task.settings.photos))
