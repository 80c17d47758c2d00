"""Fit one method on the training images of a split, and score its test images."""

from dataclasses import replace

from regionmetric.files.records import to_record
from regionmetric.models.diagnose.cells import DescribedCells
from regionmetric.models.diagnose.diagnoser import Diagnoser
from regionmetric.pipeline.diagnose.arguments import Image, Source
from regionmetric.pipeline.diagnose.records import Called
from regionmetric.pipeline.diagnose.sources import labelled_images
from regionmetric.pipeline.diagnose.stages.predict import apply
from regionmetric.pipeline.engine.task import Task


def diagnose_fit(
    task: Task, method: str, classes: list[str], train: list[Image], test: dict[str, Source], keep: bool
) -> Called:
    """With `keep`, the record holds the weights."""
    images = {name: source.cells for name, source in test.items() if source.cells and not source.failure}
    features = {name: unit.load(DescribedCells, "features").features for name, unit in images.items()}
    to_predict = {name: cells for name, cells in features.items() if len(cells)}
    model = Diagnoser(method, task.settings)
    model.fit_examples(labelled_images(train), classes, to_predict=to_predict, explain=keep)
    weights = to_record(model.fitted_weights) if keep else None
    return replace(apply(model, test.values()), learning=model.fitted_weights.learning(), weights=weights)
