"""The classes of one frame's regions, given those of the frame before."""

from regionmetric.models.segment.methods.plus.model import SmoothedModel
from regionmetric.models.segment.records import Trained, Verdict
from regionmetric.pipeline.engine.task import Task, Unit
from regionmetric.pipeline.segment.arguments import Described, Shot
from regionmetric.pipeline.segment.loading import load_frame, load_model, load_view


def segment_carry(
    task: Task, learner: str, shot: Shot, model: Unit[Trained], earlier: list[tuple[Described, Unit[Verdict]]]
) -> Verdict:
    """`earlier` are the frames before it, the nearest first; any of them may have failed."""
    frame, fitted = load_frame(task, shot), load_model(learner, model).model
    assert isinstance(fitted, SmoothedModel)
    before = ((load_view(described), unit.load(Verdict)) for described, unit in earlier if not unit.failure)
    return fitted.reason(frame, next(before, None))
