"""What the kernel and the linear metric share: ordering the labels, the start, and the choice of lambda."""

import warnings
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from regionmetric.errors import InputError
from regionmetric.learn.solvers import minimise
from regionmetric.learn.svm import LinearSVM
from regionmetric.learn.triplets import Floats, Indices, Triplets
from regionmetric.limits import MAX_KERNEL_SAMPLES
from regionmetric.settings.learn import NimeSettings

DEFAULT_LAMBDA = 0.1
LAMBDAS = (DEFAULT_LAMBDA, 0.01, 1.0)  # a tie goes to the first
INNER_FOLDS = 3
FEWEST_FOR_FOLDS = 9  # samples that two classes must each have


def sort_by_class(y: ArrayLike, key: NDArray[np.floating]) -> tuple[NDArray[Any], Indices, Indices]:
    """(classes, order, sorted codes). Within a class `key` (n,) decides, so the given order does not."""
    labels = np.asarray(y)
    if labels.shape != key.shape:
        raise InputError(f"{len(key)} samples need {len(key)} labels, not labels of shape {labels.shape}")
    if len(labels) > MAX_KERNEL_SAMPLES:
        raise InputError(
            f"{len(labels):,} labelled samples are too many for one metric (at most {MAX_KERNEL_SAMPLES:,}); "
            "learn from a sample of them"
        )
    classes, codes = np.unique(labels, return_inverse=True)
    if len(classes) < 2:
        raise InputError(f"learning a metric needs two classes or more; got {len(classes)} class: {classes}")
    order = np.lexsort((key, codes))
    return classes, order, codes[order].astype(np.int64)


def principal_start(points: Floats, triplets: Triplets, dimensions: int) -> Floats:
    """The map onto the first `dimensions` of `points`, which are principal coordinates.

    It is scaled so that targets lie, on average, one margin apart: the result then has no unit.
    """
    anchors, ranks = np.nonzero(triplets.targets >= 0)
    leading = points[:, :dimensions]
    gaps = np.square(leading[anchors] - leading[triplets.targets[anchors, ranks]]).sum(axis=1)
    spread = float(leading.var(axis=0).sum()) or 1.0
    unit = max(float(gaps.mean()), 1e-2 * spread) if gaps.size else spread
    return np.eye(leading.shape[1], points.shape[1], dtype=np.float32) / np.float32(np.sqrt(unit))


def inner_folds(codes: Indices, groups: ArrayLike | None, seed: int) -> Indices | None:
    """A fold for each sample, stratified, with groups kept whole; None where the labels are too few."""
    if np.sort(np.bincount(codes))[-2] < FEWEST_FOR_FOLDS:
        return None
    random = np.random.default_rng(seed)
    units = np.arange(len(codes)) if groups is None else np.unique(np.asarray(groups), return_inverse=True)[1]
    count = int(units.max()) + 1
    # Dealing the units out in the order of their mean class spreads each class over the folds.
    order = np.lexsort((random.random(count), np.bincount(units, codes) / np.bincount(units)))
    folds = np.argsort(order)[units] % INNER_FOLDS
    usable = count >= INNER_FOLDS and all(np.ptp(codes[folds != fold]) for fold in range(INNER_FOLDS))
    return folds if usable else None


def choose_lambda(
    points: Floats,
    codes: Indices,
    dimensions: int,
    settings: NimeSettings,
    seed: int,
    groups: ArrayLike | None,
) -> float:
    """The given lambda, or the one of `LAMBDAS` with the fewest errors on held-out samples."""
    if settings.lambda_ is not None:
        return settings.lambda_
    folds = inner_folds(codes, groups, seed)
    if folds is None:
        return DEFAULT_LAMBDA
    errors = np.zeros(len(LAMBDAS))
    for fold in range(INNER_FOLDS):
        held = folds == fold
        train = points[~held]
        present, train_codes = np.unique(codes[~held], return_inverse=True)
        triplets = Triplets.nearest(train, train_codes, settings.targets)
        start = principal_start(train, triplets, dimensions)
        for at, push in enumerate(LAMBDAS):
            mapping = minimise(train, triplets, start, push, settings, seed).mapping
            scores = LinearSVM.fit(train @ mapping.T, train_codes).decision(points[held] @ mapping.T)
            errors[at] += np.count_nonzero(present[scores.argmax(axis=1)] != codes[held])
    return LAMBDAS[int(errors.argmin())]


def warn_unconverged(settings: NimeSettings) -> None:
    warnings.warn(
        f"metric learning did not converge in {settings.iterations} iterations; allow more, or a larger "
        "tolerance (settings nime.iterations and nime.tolerance; in an estimator max_iter and tol)",
        RuntimeWarning,
        stacklevel=3,
    )
