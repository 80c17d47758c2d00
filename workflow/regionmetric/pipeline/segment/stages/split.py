"""A mask's touching objects, taken apart."""

from regionmetric.files.pictures.photos import open_picture
from regionmetric.files.pictures.sets import PictureFiles
from regionmetric.models.segment.counting import with_split_objects
from regionmetric.models.segment.records import Segmented
from regionmetric.pipeline.engine.task import Task, Unit


def segment_split(task: Task, photo: PictureFiles, fit: Unit[Segmented]) -> Segmented:
    return with_split_objects(fit.load(Segmented), open_picture(photo, task.settings.photos))
