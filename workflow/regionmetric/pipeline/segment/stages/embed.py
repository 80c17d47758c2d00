"""What a pretrained network sees in a picture."""

from regionmetric.files.pictures.photos import open_picture
from regionmetric.files.pictures.sets import PictureFiles
from regionmetric.models.segment.embedding import embed_planes
from regionmetric.models.segment.records import Seen
from regionmetric.pipeline.engine.task import Task


def segment_deep(task: Task, photo: PictureFiles) -> Seen:
    return Seen(embed_planes(open_picture(photo, task.settings.photos), task.settings))
