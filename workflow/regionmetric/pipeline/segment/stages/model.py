"""One model across pictures: the examples of each one, and the fit on all of them."""

from regionmetric.errors import InputError
from regionmetric.files.marks.seeds import Marks
from regionmetric.learn.progress import Checkpoint, TimedProgress
from regionmetric.models.segment.segmenter import Collected, Features, Fitted, Segmenter, make_segmenter
from regionmetric.picture.spec import InputSpec
from regionmetric.pipeline.engine.task import Task, Unit
from regionmetric.pipeline.segment.arguments import PictureInputs
from regionmetric.pipeline.segment.loading import load_features, load_marked


def segment_examples(task: Task, learner: str, spec: InputSpec, inputs: PictureInputs) -> Collected:
    model = make_segmenter(learner, task.settings)
    model.spec = spec
    return model.collect(*_described(task, model, inputs))


def segment_model(
    task: Task,
    learner: str,
    spec: InputSpec,
    painted: list[tuple[PictureInputs, Unit[Collected]]],
    unmarked: list[Unit[Collected]],
) -> Fitted:
    if not (usable := [(inputs, unit) for inputs, unit in painted if not unit.failure]):
        raise InputError("there is nothing to learn from, since every marked picture failed")
    model = make_segmenter(learner, task.settings)
    model.spec = spec
    checkpoint = Checkpoint(task.checkpoint, task.work.scratch) if task.checkpoint else None
    model.progress = TimedProgress(checkpoint, task.report_progress)
    units = [unit for _, unit in usable] + [unit for unit in unmarked if not unit.failure]
    model.fit_examples(unit.load(Collected) for unit in units)
    model.settle_object(_described(task, model, inputs) for inputs, _ in usable)
    return model.fitted


def _described(task: Task, model: Segmenter, inputs: PictureInputs) -> tuple[Features, Marks]:
    picture, marks = load_marked(task, inputs)
    return load_features(model, picture, inputs), marks
