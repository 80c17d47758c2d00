"""Fit a method on labelled images: scale, classify cells, and learn the call on inner folds."""

from collections.abc import Mapping, Sequence
from copy import copy
from typing import NamedTuple

import numpy as np

from regionmetric.errors import InputError, warn
from regionmetric.learn.logistic import fit_logistic
from regionmetric.learn.threads import one_blas_thread
from regionmetric.limits import MAX_CLASSES
from regionmetric.models.diagnose.classifiers import CellClassifier, Classifiers, Floats, Indices, unfitted
from regionmetric.models.diagnose.doubts import Usual
from regionmetric.models.diagnose.labels import is_negative
from regionmetric.models.diagnose.methods import METHODS
from regionmetric.models.diagnose.model import Model, pool
from regionmetric.models.diagnose.tissue import MEASURED, Tissue
from regionmetric.pipeline.study.folds import make_folds
from regionmetric.regions.cell_set import CellSet
from regionmetric.settings.run import Settings
from regionmetric.text import listed, usual_spellings, word_key

_CALL_COST = 10.0  # the call has few inputs, so it needs little shrinking
_LEAST_SLOPE = 0.25  # log odds for each standard deviation of the images' mean scores


class Case(NamedTuple):
    """A training image with at least one cell."""

    tissue: Tissue
    label: str
    group: str | None = None
    coarse: Tissue | None = None
    """The same image with less detail. A model that learns from both holds at a lower magnification."""


def shared_features(tissues: Mapping[str, Tissue]) -> list[str]:
    """The features that all these images, given by id, have. It warns of the others."""
    names = dict.fromkeys(name for tissue in tissues.values() for name in tissue.names)
    everywhere = set(names).intersection(*(tissue.names for tissue in tissues.values()))
    if dropped := [name.removeprefix(MEASURED) for name in names if name not in everywhere]:
        if not everywhere:
            raise InputError(
                f"no measurement is in every cell file; between them they have {listed(dropped)}"
            )
        lacking = sorted(image for image, tissue in tissues.items() if len(set(tissue.names)) < len(names))
        warn(
            f"these measurements are not used, since the cells of {listed(lacking)} have no number "
            f"for some of them: {listed(dropped, 40)}"
        )
    return [name for name in names if name in everywhere]


def fit_model(
    method: str,
    cases: Sequence[Case],
    classes: Sequence[str],
    settings: Settings,
    names: Sequence[str] | None = None,
    parts: Classifiers | None = None,
) -> Model:
    """Fit `method`, or a variant of it given as `parts`, on the features `names` (default: all shared ones).

    `classes` are all labels, of two the positive one last. One that no case has keeps its score column.
    """
    if not cases:
        raise InputError("no training image has cells; check cells.diameter and cells.contrast")
    parts = parts or unfitted(method)
    patients = [f"group {case.group}" if case.group else f"image {i:09}" for i, case in enumerate(cases)]
    originals = len(cases)
    patients += [patient for patient, case in zip(patients, cases, strict=True) if case.coarse]
    cases = [*cases, *(Case(case.coarse, case.label) for case in cases if case.coarse)]
    tissues = [case.tissue for case in cases]
    names = list(names or shared_features({f"case {i}": one for i, one in enumerate(tissues)}))
    seen, y = np.unique([classes.index(case.label) for case in cases], return_inverse=True)
    if unseen := [label for code, label in enumerate(classes) if code not in seen]:
        warn(f"no training image with cells has the label {listed(unseen)}, so it cannot be called")
    neighbours = settings.cells.neighbours if "neighbours" in METHODS[method].builds_on else 0
    model = Model(method, list(classes), seen.tolist(), names, *_scaling(tissues, names), neighbours)
    cells = model.cell_set(tissues)
    model.usual = Usual.of(tissues, np.array([bag.mean(axis=0) for bag in cells.bags()]), originals)
    groups = np.unique(patients, return_inverse=True)[1]
    with one_blas_thread():
        if parts.cells:
            _fit_cells(model, parts.cells, cells, tissues, y, groups, settings)
        if parts.images and len(seen) > 1 and model.rule != "any":
            parts.images.fit(cells, y, groups)
            model.parts = model.parts._replace(images=parts.images)
    return model


def _scaling(tissues: Sequence[Tissue], names: Sequence[str]) -> tuple[Floats, Floats]:
    """Each feature's mean and deviation over the cells that have it. A constant feature is scaled to 0."""
    count = sum(np.isfinite(tissue.select(names)).sum(axis=0) for tissue in tissues)
    count = np.maximum(count, 1)
    centre = sum(np.nansum(tissue.select(names), axis=0, dtype=float) for tissue in tissues) / count
    squares = sum(np.nansum((tissue.select(names) - centre) ** 2, axis=0) for tissue in tissues)
    spread = np.sqrt(squares / count)
    return centre, np.where(spread > 1e-7 * np.abs(centre), spread, np.inf)


def _fit_cells(
    model: Model,
    classifier: CellClassifier,
    cells: CellSet,
    tissues: Sequence[Tissue],
    y: Indices,
    groups: Indices,
    settings: Settings,
) -> None:
    image_classes = [model.classes[code] for code in model.seen]
    cell_classes, cell_y = _given_classes(tissues, model.classes) or (image_classes, y[cells.image])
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
    drawn = cells.draw(np.ones(len(cell_y), bool), settings.diagnose.training_cells, settings.seed)
    taught = cells.draw(cell_y >= 0, settings.diagnose.training_cells, settings.seed)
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
    tissues: Sequence[Tissue], image_classes: Sequence[str]
) -> tuple[list[str], Indices] | None:
    """The classes that the user gave the cells, and each cell's; -1 for none. None if there are not two."""
    words = [word for t in tissues for word in ([""] * len(t) if t.labels is None else t.labels)]
    own = {word_key(label): label for label in image_classes}
    usual = {word: own.get(word_key(word), str(spelt)) for word, spelt in usual_spellings(words).items()}
    found = set(usual.values()) - {""}
    if len(found) == 1:
        warn(f"every labelled cell is {min(found)!r}, so the cells take their image's label instead")
    if len(found) < 2:
        return None
    if len(found) > MAX_CLASSES:
        raise InputError(
            f"the cells have {len(found):,} different labels, over the limit of {MAX_CLASSES}. "
            "If their `label` column holds ids, set cells.labels=false."
        )
    each = [tissue.labels for tissue in tissues if tissue.labels is not None]
    if len(found) > 2 and all(map(str.isdecimal, found)) and all(len(set(one)) == len(one) for one in each):
        warn("no two cells of an image share a `label`, so those are taken as ids, not as classes")
        return None
    # The images' classes come last and in their order, which keeps the positive class last.
    classes = sorted(found - set(image_classes)) + [label for label in image_classes if label in found]
    if len(classes) == 2 and image_classes[-1] not in found:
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
