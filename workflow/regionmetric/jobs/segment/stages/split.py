"""A mask's touching objects, taken apart."""

from regionmetric.engine.task import Task, Unit
from regionmetric.files.photos import open_picture
from regionmetric.files.sets import PictureFiles
from regionmetric.jobs.segment.counting import with_split_objects
from regionmetric.jobs.segment.records import Segmented


def segment_split(task: Task, photo: PictureFiles, fit: Unit[Segmented]) -> Segmented:
    return with_split_objects(fit.load(Segmented), open_picture(photo, task.settings.photos))
