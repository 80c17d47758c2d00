"""A model's mask of one picture."""

from dataclasses import replace
from pathlib import Path

from regionmetric.engine.task import Task, Unit
from regionmetric.jobs.segment.arguments import Shot
from regionmetric.jobs.segment.learning import predict
from regionmetric.jobs.segment.loading import load_frame, load_model
from regionmetric.jobs.segment.records import Segmented, Trained, Verdict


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
    return predict(load_model(learner, source), frame)
