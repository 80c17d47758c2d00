"""The columns of a photo's kernel matrices that learning needs: those of its painted regions."""

from regionmetric.engine.task import Task
from regionmetric.jobs.segment.arguments import Described, Marking
from regionmetric.jobs.segment.columns import Columns, learning_columns
from regionmetric.jobs.segment.loading import load_seeds, load_view
from regionmetric.jobs.segment.records import Superpixels


def segment_kernels(task: Task, described: Described, marking: Marking, kernels: list[str]) -> Columns:
    assert described.features is not None
    seeds = load_seeds(task, marking, described.features.load(Superpixels, "shape").shape)
    return learning_columns(load_view(described), seeds, kernels, task.settings)
