"""Training the kernel and the linear metric: ordering the labels, the start, lambda, and two solvers."""

import warnings
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np
from numba import njit
from numpy.typing import ArrayLike, NDArray

from regionmetric.errors import InputError
from regionmetric.learn.svm import LinearSVM
from regionmetric.learn.triplets import Floats, Indices, Triplets
from regionmetric.limits import MAX_KERNEL_SAMPLES
from regionmetric.settings.learn import NimeSettings

DEFAULT_LAMBDA = 0.1
LAMBDAS = (DEFAULT_LAMBDA, 0.01, 1.0)  # a tie goes to the first
INNER_FOLDS = 3
FEWEST_FOR_FOLDS = 9  # samples that two classes must each have
_MEMORY = 8  # curvature pairs that L-BFGS keeps
_HALVINGS = 30
_PATIENCE = 3  # iterations over which the gain is averaged
_DRAWS = 10  # triplets for each target pair in a stochastic pass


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


@dataclass(frozen=True)
class Solution:
    """The map (r, q), the objective at the start and after each iteration, and whether it levelled off."""

    mapping: Floats
    objective: list[float]
    converged: bool


def minimise(
    points: Floats, triplets: Triplets, start: Floats, push: float, settings: NimeSettings, seed: int
) -> Solution:
    """Minimise the loss of `mapping @ points.T` from `start` (r, q); `points` is (n, q), `push` is lambda."""
    objective = [triplets.loss(start @ points.T, push)[0]]
    if not triplets.pairs:
        return Solution(start, objective, True)
    if settings.solver == "batch":
        steps = _batch(points, triplets, start, push)
    else:
        steps = _stochastic(points, triplets, start, push, np.random.default_rng(seed))
    mapping = start
    for mapping, value in islice(steps, settings.iterations):
        objective.append(value)
        if len(objective) > _PATIENCE:
            gain = (objective[-1 - _PATIENCE] - value) / _PATIENCE
            if gain < settings.tolerance * objective[0]:
                return Solution(mapping, objective, True)
    return Solution(mapping, objective, len(objective) <= settings.iterations)


def _batch(points: Floats, triplets: Triplets, start: Floats, push: float) -> Iterator[tuple[Floats, float]]:
    """L-BFGS with a backtracking line search; it ends when no step lowers the loss."""

    def evaluate(flat: Floats) -> tuple[float, Floats]:
        value, gradient = triplets.loss(flat.reshape(start.shape) @ points.T, push)
        return value, (gradient @ points).ravel()

    position = start.ravel()
    value, gradient = evaluate(position)
    history: deque[tuple[Floats, Floats, float]] = deque(maxlen=_MEMORY)
    steepness = float(np.linalg.norm(gradient))
    scale = 0.25 * float(np.linalg.norm(position)) / max(steepness, 1e-12)
    while gradient.any():
        direction, shares = -gradient, []
        for moved, turned, curvature in reversed(history):
            shares.append(float(moved @ direction) / curvature)
            direction -= shares[-1] * turned
        direction *= scale
        for moved, turned, curvature in history:
            direction += (shares.pop() - float(turned @ direction) / curvature) * moved
        for _ in range(_HALVINGS):
            new_value, new_gradient = evaluate(position + direction)
            if new_value < value + 1e-4 * min(float(gradient @ direction), 0):
                break
            direction *= 0.5
        else:
            return
        turned = new_gradient - gradient
        curvature, change = float(direction @ turned), float(turned @ turned)
        if curvature > 1e-8 * change > 0:
            history.append((direction, turned, curvature))
            scale = curvature / change
        position, value, gradient = position + direction, new_value, new_gradient
        yield position.reshape(start.shape), value


def _stochastic(
    points: Floats, triplets: Triplets, start: Floats, push: float, random: np.random.Generator
) -> Iterator[tuple[Floats, float]]:
    """Equation 8 on one triplet at a time. A pass that raises the loss is undone and halves the step."""
    anchors, ranks = np.nonzero(triplets.targets >= 0)
    begin, end = triplets.spans[anchors].T
    others = len(points) - (end - begin)
    mapping, value = start, triplets.loss(start @ points.T, push)[0]
    step = 0.1 / (float(points.var(axis=0).sum()) * (1 + push * float(others.mean())) + 1e-30)
    while True:  # capped by the caller
        for _ in range(_HALVINGS // 5):
            pair = random.integers(len(anchors), size=_DRAWS * len(anchors))
            impostor = random.integers(others[pair])
            impostor += np.where(impostor >= begin[pair], (end - begin)[pair], 0)
            drawn = np.stack([anchors[pair], triplets.targets[anchors[pair], ranks[pair]], impostor], axis=1)
            trial = mapping.copy()
            _descend(trial, points, drawn, (push * others[pair]).astype(np.float32), np.float32(step))
            new_value = triplets.loss(trial @ points.T, push)[0] if np.abs(trial).max() < 1e12 else np.inf
            if new_value < value:
                break
            step /= 2
        else:
            return
        mapping, value, step = trial, new_value, step * 1.2
        yield mapping, value


@njit(cache=True, nogil=True, fastmath=True)
def _descend(mapping: Floats, points: Floats, drawn: Indices, pushes: Floats, step: np.float32) -> None:
    """A gradient step for each drawn (i, j, l), whose hinge stands for all the impostors of i by `pushes`."""
    dimensions, width = mapping.shape
    images = np.empty((2, dimensions), np.float32)
    for at in range(len(drawn)):
        own, target, impostor = points[drawn[at, 0]], points[drawn[at, 1]], points[drawn[at, 2]]
        excess = np.float32(1)
        for c in range(dimensions):
            near, far = np.float32(0), np.float32(0)
            for f in range(width):
                near += mapping[c, f] * (own[f] - target[f])
                far += mapping[c, f] * (own[f] - impostor[f])
            images[0, c], images[1, c] = near, far
            excess += near * near - far * far
        slope = pushes[at] * min(max(excess, np.float32(0)), np.float32(1))
        for c in range(dimensions):
            near = np.float32(2) * step * (np.float32(1) + slope) * images[0, c]
            far = np.float32(2) * step * slope * images[1, c]
            for f in range(width):
                mapping[c, f] += far * (own[f] - impostor[f]) - near * (own[f] - target[f])
