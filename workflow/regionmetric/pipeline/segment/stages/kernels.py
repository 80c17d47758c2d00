"""The columns of a photo's kernel matrices that learning needs: those of its painted regions."""

from regionmetric.models.segment.columns import Columns, learning_columns
from regionmetric.models.segment.records import Superpixels
from regionmetric.pipeline.engine.task import Task
from regionmetric.pipeline.segment.arguments import Described, Marking
from regionmetric.pipeline.segment.loading import load_seeds, load_view


def segment_kernels(task: Task, described: Described, marking: Marking, kernels: list[str]) -> Columns:
    assert described.features is not None
    seeds = load_seeds(task, marking, described.features.load(Superpixels, "shape").shape)
    return learning_columns(load_view(described), seeds, kernels, task.settings)
