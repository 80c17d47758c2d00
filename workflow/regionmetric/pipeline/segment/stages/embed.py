"""What a pretrained network sees in a picture."""

from regionmetric.files.pictures.photos import open_picture
from regionmetric.files.pictures.sets import PictureFiles
from regionmetric.models.segment.embedding import embed_planes
from regionmetric.picture.spec import InputSpec
from regionmetric.pipeline.engine.task import Task
from regionmetric.pipeline.segment.records import Embeddings


def segment_deep(task: Task, photo: PictureFiles, spec: InputSpec) -> Embeddings:
    return Embeddings(embed_planes(spec.conform(open_picture(photo, task.settings.photos)), task.settings))
