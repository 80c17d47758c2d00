"""Fit a method on labelled images: scale, classify cells, and learn the call on inner folds."""

import math
from collections.abc import Mapping, Sequence
from copy import copy
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from regionmetric.errors import InputError, warn
from regionmetric.learn.folds import make_folds
from regionmetric.learn.logistic import fit_logistic
from regionmetric.learn.threads import one_blas_thread
from regionmetric.limits import MAX_CLASSES
from regionmetric.models.diagnose.classifiers import CellClassifier, Classifiers, Floats, Indices, unfitted
from regionmetric.models.diagnose.doubts import Usual
from regionmetric.models.diagnose.familiarity import Familiarity, profile_of
from regionmetric.models.diagnose.features import MEASURED, CellFeatures
from regionmetric.models.diagnose.labels import is_negative
from regionmetric.models.diagnose.methods import METHODS
from regionmetric.models.diagnose.methods.pooled import copies_hide_labels
from regionmetric.models.diagnose.weights import Weights, pool
from regionmetric.regions.cell_set import CellSet
from regionmetric.settings.run import Settings
from regionmetric.text import listed, usual_spellings, word_key

_CALL_COST = 10.0  # the call has few inputs, so it needs little shrinking
_LEAST_SLOPE = 0.25  # log odds for each standard deviation of the images' mean scores


class Case(NamedTuple):
    """A training image with at least one cell."""

    cells: CellFeatures
    label: str
    group: str | None = None
    copies: Sequence[CellFeatures] = ()
    """Parts of the image as other labs might show them, each with at least one cell."""
    image: str = ""
    """The name of the image or slide that it comes from."""


def _shared_features(images: Mapping[str, CellFeatures]) -> list[str]:
    """The features that all these images, given by id, have. It warns of the others."""
    names = dict.fromkeys(name for image_cells in images.values() for name in image_cells.names)
    everywhere = set(names).intersection(*(image_cells.names for image_cells in images.values()))
    if dropped := [name.removeprefix(MEASURED) for name in names if name not in everywhere]:
        if not everywhere:
            raise InputError(
                f"no measurement is in every cell file; between them they have {listed(dropped)}"
            )
        lacking = sorted(
            name for name, image_cells in images.items() if len(set(image_cells.names)) < len(names)
        )
        warn(
            f"these measurements are not used, since the cells of {listed(lacking)} have no number "
            f"for some of them: {listed(dropped, 40)}"
        )
    return [name for name in names if name in everywhere]


def fit_weights(
    method: str,
    cases: Sequence[Case],
    classes: Sequence[str],
    settings: Settings,
    to_predict: Mapping[str, CellFeatures] | None = None,
    parts: Classifiers | None = None,
) -> Weights:
    """Fit `method`, or a variant of it given as `parts`, on the features that all images have.

    `classes` are all labels, of two the positive one last. One that no case has keeps its score column.
    `to_predict` are further images by name, whose cells may lack a measurement.
    """
    if not cases:
        raise InputError("no training image has cells; check cells.diameter and cells.contrast")
    parts = parts or unfitted(method)
    by_name = {case.image or f"case {number}": case.cells for number, case in enumerate(cases)}
    names = _shared_features(by_name | dict(to_predict or {}))
    patients = [f"group {case.group}" if case.group else f"image {i:09}" for i, case in enumerate(cases)]
    builds_on = METHODS[method].builds_on
    originals = [case.cells for case in cases]
    copies = [cells for case in cases for cells in case.copies]
    copy_of = np.repeat(np.arange(len(cases)), [len(case.copies) for case in cases])
    source = np.concatenate([np.arange(len(cases)), copy_of])
    seen, y = np.unique([classes.index(case.label) for case in cases], return_inverse=True)
    if unseen := [label for code, label in enumerate(classes) if code not in seen]:
        warn(f"no training image with cells has the label {listed(unseen)}, so it cannot be called")
    groups = np.unique(patients, return_inverse=True)[1]
    if "copies" not in builds_on:
        copies, copy_of, source = [], copy_of[:0], source[: len(cases)]
    images, y, groups = originals + copies, y[source], groups[source]
    neighbours = settings.cells.neighbours if "neighbours" in builds_on else 0
    model = Weights(method, list(classes), seen.tolist(), names, *_scaling(images, names), neighbours)
    cells = model.cell_set(images)
    with one_blas_thread():
        needs_the_stain = copies and len(seen) > 1 and copies_hide_labels(cells, y, groups, copy_of)
    if needs_the_stain:
        warn(
            "the labels seem to rest on what also differs between labs, such as the strength of the stain. "
            "The model learns that, and may not hold in another lab"
        )
        as_given = [case._replace(copies=()) for case in cases]
        return fit_weights(method, as_given, classes, settings, to_predict, parts)
    model.usual = Usual.of(originals, copies)
    with one_blas_thread():
        profiles = [profile_of(bag, image.centres) for bag, image in zip(cells.bags(), images, strict=True)]
        model.familiarity = Familiarity.of(np.array(profiles), names, groups, len(originals))
        if parts.cells:
            _fit_cells(model, parts.cells, cells, images, len(originals), y, groups, settings)
        if parts.images and len(seen) > 1 and model.rule != "any":
            parts.images.fit(cells, y, groups, copy_of)
            model.parts = model.parts._replace(images=parts.images)
    if model.rule != "any":
        model.least_lead = math.log(2)
    return model


def _scaling(images: Sequence[CellFeatures], names: Sequence[str]) -> tuple[Floats, Floats]:
    """Each feature's mean and deviation over the cells that have it. A constant feature is scaled to 0."""
    count = sum(np.isfinite(image_cells.select(names)).sum(axis=0) for image_cells in images)
    count = np.maximum(count, 1)
    centre = sum(np.nansum(image_cells.select(names), axis=0, dtype=float) for image_cells in images) / count
    squares = sum(np.nansum((image_cells.select(names) - centre) ** 2, axis=0) for image_cells in images)
    spread = np.sqrt(squares / count)
    return centre, np.where(spread > 1e-7 * np.abs(centre), spread, np.inf)


def _fit_cells(
    model: Weights,
    classifier: CellClassifier,
    cells: CellSet,
    images: Sequence[CellFeatures],
    originals: int,
    y: Indices,
    groups: Indices,
    settings: Settings,
) -> None:
    """The first `originals` of the images are as given, and the others their copies."""
    image_classes = [model.classes[code] for code in model.seen]
    cell_classes, cell_y = _given_classes(images, model.classes) or (image_classes, y[cells.image])
    if len(cell_classes) < 2:
        return
    if settings.diagnose.rule == "any":
        if model.classes[1] not in cell_classes:
            raise InputError(
                f"diagnose.rule 'any' needs cells of the class {model.classes[1]!r}; "
                f"they are {listed(cell_classes)}"
            )
        model.rule = "any"
    elif len(cell_classes) > 2 or cell_classes != image_classes:
        model.rule = "profile"
    # The call needs every image's cells, also those without a label; the classifier needs every class.
    is_copy = cells.image >= originals

    def draw(eligible: NDArray[np.bool_]) -> Indices:
        """As many from the copies as from the images."""
        count, seed = settings.diagnose.training_cells, settings.seed
        return np.concatenate([cells.draw(eligible & part, count, seed) for part in (~is_copy, is_copy)])

    drawn, taught = draw(np.ones(len(cell_y), bool)), draw(cell_y >= 0)
    rare = [np.flatnonzero(cell_y == code)[:10] for code in np.setdiff1d(cell_y[cell_y >= 0], cell_y[taught])]
    rows = np.unique(np.concatenate([drawn, taught, cells.starts[:-1], *rare]))
    classifier.prepare(cells, rows, settings)
    encoded, cell_y, image = classifier.encode(cells, rows), cell_y[rows], cells.image[rows]
    known = cell_y >= 0
    classifier.fit(encoded[known], cell_y[known], groups[image[known]], settings)
    model.parts, model.cell_classes = Classifiers(classifier), cell_classes
    if model.rule == "any" or len(image_classes) < 2:
        return

    count = settings.diagnose.inner_folds
    dealt = make_folds([[str(code)] for code in y], list(map(str, groups)), count, settings.seed)
    folds = np.array(dealt)[image]
    shares = np.zeros((len(rows), len(cell_classes)))
    for fold in np.unique(folds):
        held, train = folds == fold, known & (folds != fold)
        present, codes = np.unique(cell_y[train], return_inverse=True)
        if len(present) < 2:
            # Too few images to hold these out: their scores as training cells have to do.
            shares[held] = classifier.shares(encoded[held])
        else:
            inner = copy(classifier)
            inner.fit(encoded[train], codes, groups[image[train]], settings)
            shares[np.ix_(held, present)] = inner.shares(encoded[held])
    pooled = np.array(
        [pool(part, model.rule) for part in np.split(shares, np.flatnonzero(np.diff(image)) + 1)]
    )
    model.call = _threshold(pooled, y) if model.rule == "mean" else fit_logistic(pooled, y, _CALL_COST)


def _given_classes(
    images: Sequence[CellFeatures], image_classes: Sequence[str]
) -> tuple[list[str], Indices] | None:
    """The classes that the user gave the cells, and each cell's; -1 for none. None if there are not two."""
    words = [
        word
        for image_cells in images
        for word in ([""] * len(image_cells) if image_cells.labels is None else image_cells.labels)
    ]
    by_key = {word_key(label): label for label in image_classes}
    usual = {word: by_key.get(word_key(word), str(spelt)) for word, spelt in usual_spellings(words).items()}
    given = set(usual.values()) - {""}
    if len(given) == 1:
        warn(f"every labelled cell is {min(given)!r}, so the cells take their image's label instead")
    if len(given) < 2:
        return None
    if len(given) > MAX_CLASSES:
        raise InputError(
            f"the cells have {len(given):,} different labels, over the limit of {MAX_CLASSES}. "
            "If their `label` column holds ids, set cells.labels=false."
        )
    each = [image_cells.labels for image_cells in images if image_cells.labels is not None]
    if (
        len(given) > 2
        and all(map(str.isdecimal, given))
        and all(len(set(labels)) == len(labels) for labels in each)
    ):
        warn("no two cells of an image share a `label`, so those are taken as ids, not as classes")
        return None
    # The images' classes come last and in their order, which keeps the positive class last.
    classes = sorted(given - set(image_classes)) + [label for label in image_classes if label in given]
    if len(classes) == 2 and image_classes[-1] not in given:
        classes.sort(key=lambda label: not is_negative(label))
    codes = {word: classes.index(label) if label else -1 for word, label in usual.items()}
    return classes, np.array([codes[word] for word in words])


def _threshold(pooled: Floats, y: Indices) -> Floats:
    """Logistic weights for the mean positive share (images, 1), with a slope that is kept positive."""
    weights = fit_logistic(pooled, y, _CALL_COST)
    least = _LEAST_SLOPE / max(float(pooled.std()), 1e-3) / 2
    if weights[0, 1] >= least:
        return weights
    middle = (pooled[y == 0].mean() + pooled[y == 1].mean()) / 2
    return least * np.array([[-1, 1], [middle, -middle]])
