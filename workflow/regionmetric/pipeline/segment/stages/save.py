"""model.h5: the main method's model at the chosen sweep point, with all that `predict` needs."""

from typing import Any

from regionmetric.files.marks.legend import Legend
from regionmetric.models.segment.learning import model_bytes
from regionmetric.models.segment.records import Trained
from regionmetric.pipeline.engine.task import Task, Unit
from regionmetric.pipeline.study.comparison import Comparison


def segment_save(
    task: Task,
    method: str,
    models: list[tuple[dict[str, Any], Unit[Trained]]],
    choice: Unit[Comparison] | None,
    legend: Legend,
    fingerprints: list[list[str]],
) -> None:
    """For each sweep point, `models` has the settings and the model, and `fingerprints` its pictures'."""
    comparison = (choice and choice.get(Comparison)) or Comparison()
    point = comparison.choice(method).get("all", 0)
    settings, unit = models[point]
    if trained := unit.get(Trained):
        task.publish("model.h5", model_bytes(trained, settings, legend, fingerprints[point]))
