"""The columns of a photo's kernel matrices that learning needs: those of its painted regions."""

from regionmetric.files.marks.mark_files import MarkFiles
from regionmetric.files.marks.reading import read_marks
from regionmetric.models.segment.columns import Columns, learning_columns
from regionmetric.pipeline.engine.task import Task
from regionmetric.pipeline.segment.arguments import DescriptionUnits
from regionmetric.pipeline.segment.loading import load_graph
from regionmetric.pipeline.segment.records import Superpixels


def segment_kernels(
    task: Task, described: DescriptionUnits, marking: MarkFiles, kernels: list[str]
) -> Columns:
    assert described.features is not None
    shape = described.features.load(Superpixels, "shape").shape
    marks = read_marks(marking, shape, task.settings.segment.object, need_two=True)
    return learning_columns(load_graph(described), marks, kernels, task.settings)
