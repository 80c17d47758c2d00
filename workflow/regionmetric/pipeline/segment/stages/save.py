"""model.h5: the main method's model at the chosen sweep point, with all that `predict` needs."""

from typing import Any

from regionmetric.files import store
from regionmetric.files.marks.legend import Legend
from regionmetric.models.segment.segmenter import Fitted, make_segmenter
from regionmetric.pipeline.engine.task import Task, Unit
from regionmetric.pipeline.study.comparison import Comparison


def segment_save(
    task: Task,
    method: str,
    learner: str,
    models: list[tuple[dict[str, Any], Unit[Fitted]]],
    choice: Unit[Comparison] | None,
    legend: Legend,
    fingerprints: list[list[str]],
) -> None:
    """For each sweep point, `models` has the settings and the model, and `fingerprints` its pictures'."""
    comparison = (choice and choice.get(Comparison)) or Comparison()
    point = comparison.choice(method).get("all", 0)
    settings, unit = models[point]
    if fitted := unit.get(Fitted):
        model = make_segmenter(learner, settings).restore(fitted)
        model.classes = model.classes.named(legend)
        model.fingerprints = sorted(fingerprints[point])
        record = model.to_record()
        # In a sequence, the method that the user named is not the learner.
        record["settings"]["methods"] = [method]
        task.publish("model.h5", store.to_bytes(record, "model"))
