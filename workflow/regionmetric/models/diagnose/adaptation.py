"""Adapt fitted weights to another lab, from a few of its labelled images and none of the first lab's."""

from collections.abc import Sequence
from copy import copy

import numpy as np

from regionmetric.errors import InputError
from regionmetric.learn.logistic import likeliest_weights
from regionmetric.learn.threads import one_blas_thread
from regionmetric.models.diagnose.doubts import Usual
from regionmetric.models.diagnose.examples import LabelledImage, TrainingSet
from regionmetric.models.diagnose.familiarity import profile_of
from regionmetric.models.diagnose.weights import Weights
from regionmetric.text import listed

# How far a lab is expected to move the log odds, as standard deviations.
_OFFSET = 1.0
_SLOPE = 0.4  # for each deviation between cells, of one pooled feature


def adapt_weights(model: Weights, examples: Sequence[LabelledImage]) -> Weights:
    """The model with a correction of its log odds that is linear in an image's pooled features."""
    if model.rule == "any":
        raise InputError("a model with diagnose.rule 'any' has no threshold to adapt; train with 'pooled'")
    labels = [model.classes[code] for code in model.seen]
    if unknown := sorted({image.label for image in examples} - set(labels)):
        raise InputError(f"the model knows the labels {listed(labels)}, and cannot learn {listed(unknown)}")
    if slides := [image.name for image in examples if image.tiles is not None and not image.regions]:
        raise InputError(
            f"a slide's label does not say which tiles show it, so draw regions in {listed(slides)}, "
            "or adapt with images"
        )
    cases = TrainingSet(examples, model.classes, seed=0).lesson().cases
    given = {case.label for case in cases}
    if missing := [label for label in labels if label not in given]:
        raise InputError(f"adapting needs images of every label, but none with cells is {listed(missing)}")

    originals = [case.cells for case in cases]
    copies = [cells for case in cases for cells in case.copies]
    images = originals + copies
    y = np.array([labels.index(case.label) for case in cases])
    counts = np.array([len(case.copies) for case in cases])
    # The labels weigh alike, and all copies of an image together weigh as much as the image.
    weights = len(y) / len(labels) / np.bincount(y)[y]
    weights = np.concatenate([weights, np.repeat(weights / np.maximum(counts, 1), counts)])
    y = np.concatenate([y, np.repeat(y, counts)])
    with one_blas_thread():
        odds = np.array([model.odds(cells)[0] for cells in images])
        pooled = model.cell_set(images).pooled()
        centre = np.average(pooled, axis=0, weights=weights)
        # The labels weigh alike, so a model that leans to one of them on average is off by about that much.
        offset = max(_OFFSET, np.ptp(np.average(odds, axis=0, weights=weights)))
        x = np.column_stack([(pooled - centre) * _SLOPE, np.full(len(y), offset)])
        fitted = likeliest_weights(x, y, np.zeros((x.shape[1], len(labels))), 1, weights, odds)
    slopes = fitted[:-1] * _SLOPE
    correction = np.vstack([slopes, fitted[-1] * offset - centre @ slopes])

    adapted = copy(model)
    adapted.correction = correction if model.correction is None else model.correction + correction
    adapted.usual = model.usual.joined(Usual.of(originals, []))
    if familiarity := model.familiarity:
        profiles = [profile_of(model.scaled(one), one.centres, familiarity.by_area) for one in originals]
        adapted.familiarity = familiarity.with_lab(np.array(profiles))
    return adapted
