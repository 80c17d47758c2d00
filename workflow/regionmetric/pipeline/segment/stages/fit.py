"""One method on one picture: learn from its seeds, and predict every pixel."""

from regionmetric.models.segment.background import (
    model_with_object_checked,
    object_is_given,
    with_object_checked,
)
from regionmetric.models.segment.columns import Columns
from regionmetric.models.segment.learning import collect, fit, predict, segmented
from regionmetric.models.segment.records import Segmented
from regionmetric.models.segment.segmenting import run_method
from regionmetric.pipeline.engine.task import Task, Unit
from regionmetric.pipeline.segment.arguments import Shot
from regionmetric.pipeline.segment.loading import load_frame


def segment_fit(task: Task, method: str, shot: Shot, kernels: Unit[Columns] | None) -> Segmented:
    """A picture without regions gets a model of its own."""
    frame, settings = load_frame(task, shot, need_two=True), task.settings
    if not frame.described:
        trained = fit(method, [collect(method, frame, settings)], settings)
        return predict(model_with_object_checked(trained, [frame], settings), frame)
    known = {"columns": kernels.load(Columns)} if kernels else {}
    result = segmented(run_method(method, frame.scene, frame.seeds, settings, **known), frame.seeds)
    return result if object_is_given(frame.seeds, settings) else with_object_checked(result)
