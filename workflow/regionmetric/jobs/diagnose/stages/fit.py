"""Fit one method on the training images of a split, and score its test images."""

from dataclasses import replace

from regionmetric.engine.task import Task, Unit
from regionmetric.files.records import to_record
from regionmetric.jobs.diagnose.arguments import Image
from regionmetric.jobs.diagnose.fitting import Case, fit_model, shared_features
from regionmetric.jobs.diagnose.records import Called, Found
from regionmetric.jobs.diagnose.stages.predict import apply, load_tissue


def diagnose_fit(
    task: Task, method: str, classes: list[str], train: list[Image], test: dict[str, Unit[Found]], keep: bool
) -> Called:
    """With `keep`, the record holds the model."""
    known = {image.id: load_tissue(image.cells[0]) for image in train}
    new = {name: load_tissue(unit) for name, unit in test.items()}
    cases = [Case(tissue, str(image.label), image.group) for image in train if (tissue := known[image.id])]
    names = shared_features({name: tissue for name, tissue in (known | new).items() if tissue})
    model = fit_model(method, cases, classes, task.settings, names)
    called = apply(model, new.values())
    return replace(called, learning=model.learning(), model=to_record(model) if keep else None)
