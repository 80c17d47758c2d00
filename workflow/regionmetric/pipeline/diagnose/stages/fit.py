"""Fit one method or adapt a model on the training images of a split, and score its test images."""

from dataclasses import replace
from pathlib import Path

from regionmetric.errors import InputError, warn
from regionmetric.files.migrate.model import read_model
from regionmetric.files.records import to_record
from regionmetric.models.diagnose.cells import DescribedCells
from regionmetric.models.diagnose.diagnoser import Diagnoser
from regionmetric.models.diagnose.features import CellFeatures
from regionmetric.pipeline.diagnose.arguments import Image, Source
from regionmetric.pipeline.diagnose.records import Called
from regionmetric.pipeline.diagnose.sources import labelled_images
from regionmetric.pipeline.diagnose.stages.predict import apply
from regionmetric.pipeline.engine.task import Task


def diagnose_fit(
    task: Task,
    method: str,
    classes: list[str],
    start: Path | None,
    train: list[Image],
    test: dict[str, Source],
    keep: bool,
) -> Called:
    """`start` is a saved model to adapt. With `keep`, the record holds the weights."""
    if start:
        model = _adapted(start, train, required=keep)
    else:
        model = Diagnoser(method, task.settings)
        model.fit_examples(labelled_images(train), classes, to_predict=_features_of(test), explain=keep)
    weights = to_record(model.fitted_weights) if keep else None
    return replace(apply(model, test.values()), learning=model.fitted_weights.learning(), weights=weights)


def _features_of(test: dict[str, Source]) -> dict[str, CellFeatures]:
    """Those of the images that have cells."""
    images = {name: source.cells for name, source in test.items() if source.cells and not source.failure}
    features = {name: unit.load(DescribedCells, "features").features for name, unit in images.items()}
    return {name: cells for name, cells in features.items() if len(cells)}


def _adapted(start: Path, train: list[Image], required: bool) -> Diagnoser:
    """Failed or empty images can leave a fold without a label. That must not cost the run its model."""
    model = Diagnoser.from_record(read_model(start), start)
    try:
        return model.adapt_examples(labelled_images(train))
    except InputError as error:
        if required:
            raise
        warn(f"this fold is called by the model as it was before adapting, since {error}")
        return model
