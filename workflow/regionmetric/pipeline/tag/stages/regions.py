"""A photo's bag of regions, its mosaic and its thumbnail."""

from regionmetric.files.pictures.photos import open_picture
from regionmetric.files.pictures.sets import PictureFiles
from regionmetric.models.tag.describe import describe
from regionmetric.models.tag.records import PhotoRegions
from regionmetric.picture.spec import InputSpec
from regionmetric.pipeline.engine.task import Task


def tag_regions(task: Task, photo: PictureFiles, spec: InputSpec) -> PhotoRegions:
    return describe(open_picture(photo, task.settings.photos), spec, task.settings)


def tag_deep(task: Task, photo: PictureFiles, spec: InputSpec) -> PhotoRegions:
    """The same with a network, whose rule asks for more memory and a GPU."""
    return tag_regions(task, photo, spec)
