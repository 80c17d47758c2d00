"""One model across pictures: the examples of each marked one, and the fit on all of them."""

from regionmetric.errors import InputError
from regionmetric.models.segment.background import model_with_object_checked
from regionmetric.models.segment.learning import collect, fit
from regionmetric.models.segment.records import Painted, Trained
from regionmetric.pipeline.engine.task import Task, Unit
from regionmetric.pipeline.segment.arguments import Shot
from regionmetric.pipeline.segment.loading import load_frame

_CLASSES = ("classes", "object_id", "legend", "channels", "pixel_size")


def segment_examples(task: Task, learner: str, shot: Shot, pixel_size: float | None) -> Painted:
    return collect(learner, load_frame(task, shot), task.settings, pixel_size)


def segment_model(task: Task, learner: str, painted: list[Unit[Painted]], shots: list[Shot]) -> Trained:
    """`painted` has the examples of each of the `shots`."""
    if not (usable := [unit for unit in painted if not unit.failure]):
        raise InputError("there is nothing to learn from, since every marked picture failed")
    examples = (unit.load(Painted, "examples").examples for unit in usable)
    trained = fit(learner, [unit.load(Painted, *_CLASSES) for unit in usable], task.settings, examples)
    frames = (load_frame(task, shot) for shot, unit in zip(shots, painted, strict=True) if not unit.failure)
    return model_with_object_checked(trained, frames, task.settings)
