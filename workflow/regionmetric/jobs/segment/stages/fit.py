"""One method on one picture: learn from its seeds, and predict every pixel."""

from regionmetric.engine.task import Task, Unit
from regionmetric.jobs.segment.arguments import Shot
from regionmetric.jobs.segment.background import (
    model_with_object_checked,
    object_is_given,
    with_object_checked,
)
from regionmetric.jobs.segment.columns import Columns
from regionmetric.jobs.segment.learning import collect, fit, predict, segmented
from regionmetric.jobs.segment.loading import load_frame
from regionmetric.jobs.segment.records import Segmented
from regionmetric.jobs.segment.segmenting import run_method


def segment_fit(task: Task, method: str, shot: Shot, kernels: Unit[Columns] | None) -> Segmented:
    """A picture without regions gets a model of its own."""
    frame, settings = load_frame(task, shot, need_two=True), task.settings
    if not frame.described:
        trained = fit(method, [collect(method, frame, settings)], settings)
        return predict(model_with_object_checked(trained, [frame], settings), frame)
    known = {"columns": kernels.load(Columns)} if kernels else {}
    result = segmented(run_method(method, frame.scene, frame.seeds, settings, **known), frame.seeds)
    return result if object_is_given(frame.seeds, settings) else with_object_checked(result)
