"""What a pretrained network sees in a photo."""

from pathlib import Path

from regionmetric.engine.task import Task
from regionmetric.files.photos import read_photo
from regionmetric.jobs.segment.embedding import embed
from regionmetric.jobs.segment.records import Embedding


def segment_deep(task: Task, photo: Path) -> Embedding:
    return embed(read_photo(photo, task.settings.photos), task.settings)
