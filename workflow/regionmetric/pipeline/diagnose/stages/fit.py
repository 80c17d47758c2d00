"""Fit one method on the training images of a split, and score its test images."""

from dataclasses import replace

from regionmetric.errors import InputError
from regionmetric.files.records import to_record
from regionmetric.models.diagnose.drivers import find_drivers
from regionmetric.models.diagnose.fitting import fit_model, shared_features
from regionmetric.pipeline.diagnose.arguments import Image, Source
from regionmetric.pipeline.diagnose.lessons import training_cases
from regionmetric.pipeline.diagnose.records import Called
from regionmetric.pipeline.diagnose.sources import pieces
from regionmetric.pipeline.diagnose.stages.predict import apply
from regionmetric.pipeline.engine.task import Task


def diagnose_fit(
    task: Task, method: str, classes: list[str], train: list[Image], test: dict[str, Source], keep: bool
) -> Called:
    """With `keep`, the record holds the model and what drives it."""
    named, prior = training_cases(train, classes, task.settings.seed)
    if not named and all(image.sources[0].regions for image in train):
        raise InputError("the regions of the training images hold no cells to learn from; see the warnings")
    new = {name: next(pieces(one)).tissue for name, one in test.items() if one.cells and not one.failure}
    tissues = {name: case.tissue for name, case in named} | {name: one for name, one in new.items() if one}
    cases = [case for _, case in named]
    model = fit_model(method, cases, classes, task.settings, shared_features(tissues))
    model.tile_prior = prior
    called = replace(apply(model, test.values()), learning=model.learning())
    return replace(called, model=to_record(model), drivers=find_drivers(model, cases)) if keep else called
