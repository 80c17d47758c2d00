"""Fit a model on images and slides. Where it learns from slides' labels, held-out patients test it."""

import warnings
from collections.abc import Callable, Sequence

import numpy as np

from regionmetric.errors import InputWarning, warn
from regionmetric.learn.folds import make_folds
from regionmetric.models.diagnose.classifiers import Floats
from regionmetric.models.diagnose.examples import LabelledImage, TrainingSet
from regionmetric.models.diagnose.fitting import Case
from regionmetric.models.diagnose.slide_call import pooled_scores, tile_warnings
from regionmetric.models.diagnose.slide_threshold import choose_threshold, too_few_patients, without_ground
from regionmetric.models.diagnose.weights import SlideThreshold, Weights
from regionmetric.settings.run import Settings

Fit = Callable[[Sequence[Case]], Weights]


def train(
    images: Sequence[LabelledImage], classes: Sequence[str], settings: Settings, fit: Fit
) -> tuple[Weights, list[Case]]:
    """The weights that `fit` gives, made ready for slides, and the cases that they were learned from."""
    training = TrainingSet(images, classes, settings.seed)
    lesson = training.lesson()
    weights = fit(lesson.cases)
    if not lesson.guessed:
        return weights, lesson.cases
    if fault := too_few_patients(training.slide_labels, training.patients, classes):
        if lesson.guessed < len(lesson.cases) / 2 / len(classes) and training.shows_every_label:
            # Images and regions taught most of what it knows, so their threshold stands.
            return weights, lesson.cases
        weights.slide_threshold = without_ground(classes, fault)
    else:
        weights.slide_threshold = _held_out_threshold(training, settings, fit)
    if fault := weights.slide_threshold.fault:
        warn(
            f"the model will leave every slide undecided, since {fault}. It still draws heat maps. Check the "
            "labels, add patients, or draw regions"
        )
    return weights, lesson.cases


def _held_out_threshold(training: TrainingSet, settings: Settings, fit: Fit) -> SlideThreshold:
    """Each slide is scored by a model whose tiles were chosen and learned from without its patient."""
    slides, y, patients = training.slides, training.slide_labels, training.patients
    labels = [[slide.label] for slide in slides]
    count = settings.diagnose.inner_folds
    folds = np.array(make_folds(labels, [slide.patient for slide in slides], count, settings.seed))
    scores = np.full((len(slides), len(training.classes)), np.nan)
    for fold in np.unique(folds):
        held = np.flatnonzero(folds == fold)
        lesson = training.lesson(without={slides[place].patient for place in held})
        if len({case.label for case in lesson.cases}) < 2:
            continue
        with warnings.catch_warnings(action="ignore", category=InputWarning):
            weights = fit(lesson.cases)
        scores[held] = [_slide_scores(weights, slides[place]) for place in held]
    scored = ~np.isnan(scores[:, 0])
    return choose_threshold(scores[scored], y[scored], patients[scored], training.classes)


def _slide_scores(weights: Weights, slide: LabelledImage) -> Floats:
    """The leads that its tiles without a warning give the whole slide; NaN if it has none."""
    leads, boxes = [], []
    for tile in slide.tiles or ():
        if read := tile.read():
            call = weights.judge(read.cells)[0]
            if call.score is not None and not tile_warnings(call):
                leads.append(call.leads)
                boxes.append(tile.box)
    if not leads:
        return np.full(len(weights.classes), np.nan)
    return pooled_scores(np.array(leads), np.array(boxes), weights.classes)
