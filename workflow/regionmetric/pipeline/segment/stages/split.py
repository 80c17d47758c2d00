"""A mask's touching objects, taken apart."""

from regionmetric.files.pictures.photos import open_picture
from regionmetric.files.pictures.sets import PictureFiles
from regionmetric.models.segment.segmentation import Segmentation
from regionmetric.picture.frames import at_times
from regionmetric.pipeline.engine.task import Task
from regionmetric.pipeline.segment.arguments import Segmented


def segment_split(task: Task, photo: PictureFiles, span: Segmented) -> Segmentation:
    picture = open_picture(photo, task.settings.photos)
    return span.fit.load(Segmentation).split(at_times(picture, span.times and range(*span.times)))
