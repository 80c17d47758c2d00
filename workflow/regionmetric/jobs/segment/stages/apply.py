"""A model's mask of one photo."""

from dataclasses import replace
from pathlib import Path

from regionmetric.engine.task import Task, Unit
from regionmetric.files.legend import Legend
from regionmetric.jobs.segment.arguments import Shot
from regionmetric.jobs.segment.loading import load_frame, load_model, segmented
from regionmetric.jobs.segment.records import Segmented, Trained
from regionmetric.jobs.segment.segmenting import keep_painted
from regionmetric.jobs.segment.views import Verdict


def segment_apply(
    task: Task,
    method: str,
    shot: Shot,
    fitted: Unit[Trained] | None = None,
    model: Path | None = None,
    carried: Unit[Verdict] | None = None,
) -> Segmented:
    """The model was `fitted` in this run, or is the file `model`."""
    frame, source = load_frame(task, shot), fitted or model
    assert source is not None
    learned, trained = load_model(method, source)
    result = learned.predict(replace(frame, carried=carried.get(Verdict) if carried else None))
    found = segmented(keep_painted(result, frame.scene, frame.seeds), frame.seeds)
    legend = Legend(trained.names, trained.colours)
    return replace(found, classes=learned.ids.tolist(), object_id=trained.object, legend=legend)
