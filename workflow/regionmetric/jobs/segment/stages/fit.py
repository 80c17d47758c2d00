"""One method on one picture: learn from its seeds, and predict every pixel."""

from regionmetric.engine.task import Task, Unit
from regionmetric.jobs.segment.arguments import Shot
from regionmetric.jobs.segment.columns import Columns
from regionmetric.jobs.segment.learning import collect, fit, predict, segmented
from regionmetric.jobs.segment.loading import load_frame
from regionmetric.jobs.segment.records import Segmented
from regionmetric.jobs.segment.segmenting import run_method


def segment_fit(task: Task, method: str, shot: Shot, kernels: Unit[Columns] | None) -> Segmented:
    """A picture without regions gets a model of its own."""
    frame, settings = load_frame(task, shot, need_two=True), task.settings
    if not frame.described:
        return predict(fit(method, [collect(method, frame, settings)], settings), frame)
    known = {"columns": kernels.load(Columns)} if kernels else {}
    return segmented(run_method(method, frame.scene, frame.seeds, settings, **known), frame.seeds)
