"""What a pretrained network sees in a picture."""

from regionmetric.engine.task import Task
from regionmetric.files.photos import open_picture
from regionmetric.files.sets import PictureFiles
from regionmetric.jobs.segment.embedding import embed_planes
from regionmetric.jobs.segment.records import Seen


def segment_deep(task: Task, photo: PictureFiles) -> Seen:
    return Seen(embed_planes(open_picture(photo, task.settings.photos), task.settings))
