"""A model's mask of one picture."""

from dataclasses import replace
from pathlib import Path

from regionmetric.models.segment.background import with_object_checked
from regionmetric.models.segment.learning import predict
from regionmetric.models.segment.records import Segmented, Trained, Verdict
from regionmetric.pipeline.engine.task import Task, Unit
from regionmetric.pipeline.segment.arguments import Shot
from regionmetric.pipeline.segment.loading import load_frame, load_model


def segment_apply(
    task: Task,
    learner: str,
    shot: Shot,
    fitted: Unit[Trained] | None = None,
    model: Path | None = None,
    carried: Unit[Verdict] | None = None,
) -> Segmented:
    """The model was `fitted` in this run, or is the file `model`."""
    frame, source = load_frame(task, shot), fitted or model
    assert source is not None
    frame = replace(frame, carried=carried.get(Verdict) if carried else None)
    trained = load_model(learner, source)
    result = predict(trained, frame)
    is_doubtful = not trained.object_is_settled and trained.object == result.background
    return with_object_checked(result) if is_doubtful else result
