"""model.h5: the main method's model at the chosen sweep point, with all that `predict` needs."""

from typing import Any

from regionmetric.engine.task import Task, Unit
from regionmetric.files.legend import Legend
from regionmetric.jobs.segment.learning import model_bytes
from regionmetric.jobs.segment.records import Trained
from regionmetric.study.comparison import Comparison


def segment_save(
    task: Task,
    method: str,
    models: list[tuple[dict[str, Any], Unit[Trained]]],
    choice: Unit[Comparison] | None,
    legend: Legend,
) -> None:
    """`models` has the settings to keep and the model of each sweep point."""
    comparison = (choice and choice.get(Comparison)) or Comparison()
    settings, unit = models[comparison.choice(method).get("all", 0)]
    if trained := unit.get(Trained):
        task.publish("model.h5", model_bytes(trained, settings, legend))
