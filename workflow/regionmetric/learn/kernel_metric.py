"""NIME and LMCA on kernel columns (Shi et al. 2017, Algorithm 1): arrays in, a fitted metric out."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from regionmetric.errors import InputError
from regionmetric.learn import training
from regionmetric.learn.svm import LinearSVM
from regionmetric.learn.threads import one_blas_thread
from regionmetric.learn.triplets import Floats, Triplets
from regionmetric.settings.learn import NimeSettings

Weights = NDArray[np.float64]

_TRIALS = 80  # of annealing
_MOST_DISTANCES = 250_000  # in a trial; beyond this, evenly spaced anchors stand for all
_WEAKEST = 1e-3  # eigenvalue kept, as a share of the largest
_SETTLED = 0.01  # change of a kernel weight below which the rounds end


@dataclass(frozen=True)
class KernelMetric:
    """A learned map from kernel columns to r dimensions, and the classifier in that space."""

    omega: Floats
    """(r, m), over the landmarks."""
    weights: Weights
    """(p,), on the simplex."""
    classes: NDArray[Any]
    svm: LinearSVM
    lambda_: float
    objective: NDArray[np.float64]
    """The loss at the start of each round and after each of its iterations."""

    def transform(self, columns: Floats) -> Floats:
        """(p, n, m) kernels against the landmarks -> (n, r)."""
        if columns.ndim != 3 or columns.shape[::2] != (len(self.weights), self.omega.shape[1]):
            raise InputError(
                f"kernel columns must have shape ({len(self.weights)}, samples, {self.omega.shape[1]}), "
                f"not {columns.shape}"
            )
        with one_blas_thread():
            return _mix(self.weights, columns @ self.omega.T)

    def decision(self, columns: Floats) -> NDArray[np.float64]:
        """(n, classes) margins of the SVM; the largest in a row is its class."""
        return self.svm.decision(self.transform(columns))


def fit_metric(
    train_columns: Floats,
    landmark_columns: Floats,
    y: ArrayLike,
    settings: NimeSettings,
    seed: int = 0,
    groups: ArrayLike | None = None,
) -> KernelMetric:
    """Learn Omega, the weights of the p kernels, and a linear SVM.

    `train_columns` (p, n, m) are the kernels between n labelled samples and m landmarks, `landmark_columns`
    (p, m, m) those among the landmarks. In the paper the landmarks are the labelled samples, and the two
    arrays are one. Samples of one of `groups` (n,) stay together in the inner folds, which choose lambda at
    equal kernel weights.
    """
    kinds, _, width = train_columns.shape
    if landmark_columns.shape != (kinds, width, width):
        raise InputError(f"landmark columns must be {(kinds, width, width)}, not {landmark_columns.shape}")
    classes, order, codes = training.sort_by_class(y, train_columns.sum(axis=(0, 2), dtype=np.float64))
    columns = np.take(train_columns, order, axis=1).astype(np.float32, copy=False)
    groups = None if groups is None else np.asarray(groups)[order]
    weights = np.full(kinds, 1 / kinds)
    random = np.random.default_rng(seed)
    objective: list[float] = []
    with one_blas_thread():
        basis, points = _kernel_pca(weights, columns, landmark_columns)
        push = training.choose_lambda(points, codes, settings.components, settings, seed, groups)
        triplets = Triplets.nearest(points, codes, settings.targets)
        start = training.principal_start(points, triplets, settings.components)
        for remaining in reversed(range(settings.rounds if kinds > 1 else 1)):
            solution = training.minimise(points, triplets, start, push, settings, seed)
            objective += solution.objective
            omega = solution.mapping @ basis.T
            if not remaining:
                break
            annealed = anneal(weight_loss(columns @ omega.T, triplets, push), weights, random)
            if np.abs(annealed - weights).max() < _SETTLED:
                break
            weights = annealed
            basis, points = _kernel_pca(weights, columns, landmark_columns)
            triplets = Triplets.nearest(points, codes, settings.targets)
            start = (omega @ basis) / np.maximum(np.square(basis).sum(axis=0), 1e-30)
        svm = LinearSVM.fit(_mix(weights, columns @ omega.T), codes)
    if not solution.converged:
        training.warn_unconverged(settings)
    return KernelMetric(omega, weights, classes, svm, push, np.array(objective))


def _mix(weights: Weights, arrays: Floats) -> Floats:
    return np.tensordot(weights.astype(np.float32), arrays, 1)


def _kernel_pca(weights: Weights, columns: Floats, landmark_columns: Floats) -> tuple[Floats, Floats]:
    """The basis (m, q) from kernel columns to principal coordinates, and the samples' coordinates (n, q).

    A gradient step in these coordinates is the step of equation 8. Only clearly positive eigenvalues are
    kept, since HD and MP also have negative ones.
    """
    kernel = _mix(weights, landmark_columns).astype(np.float64)
    kernel -= kernel.mean(axis=0)
    kernel -= kernel.mean(axis=1, keepdims=True)
    values, vectors = np.linalg.eigh(kernel)
    kept = np.flatnonzero(values > max(_WEAKEST * values[-1], 1e-5))[::-1]
    basis = vectors[:, kept] / np.sqrt(values[kept]) if kept.size else np.zeros((len(kernel), 1))
    points = _mix(weights, columns) @ basis.astype(np.float32)
    points -= points.mean(axis=0)
    signs = np.where(np.einsum("ij,ij->j", points, np.abs(points)) < 0, np.float32(-1), np.float32(1))
    return basis.astype(np.float32) * signs, points * signs


def weight_loss(parts: Floats, triplets: Triplets, push: float) -> Callable[[Weights], float]:
    """The loss as a function of the weights, where `parts` (p, n, r) is Omega applied to each kernel.

    Every squared distance is w'Qw with a p x p matrix Q, so a trial needs no kernel.
    """
    kinds, count, _ = parts.shape
    anchors = np.arange(0, count, -(-count * count // _MOST_DISTANCES))
    centred = parts - parts.mean(axis=1, keepdims=True)
    first, second = np.triu_indices(kinds)
    forms = np.empty((len(first), len(anchors), count), np.float32)
    for form, a, b in zip(forms, centred[first], centred[second], strict=True):
        own = np.einsum("ij,ij->i", a, b)
        form[:] = own[anchors, None] + own - a[anchors] @ b.T - b[anchors] @ a.T

    def loss(weights: Weights) -> float:
        products = (weights[first] * weights[second] * np.where(first == second, 1, 2)).astype(np.float32)
        return triplets.loss_of_distances(anchors, np.tensordot(products, forms, 1), push)

    return loss


def anneal(loss: Callable[[Weights], float], start: Weights, random: np.random.Generator) -> Weights:
    """The best kernel weights that simulated annealing meets on the simplex (equation 10).

    A move hands weight from one kernel to another; moves shrink as it cools.
    """
    best = current = start
    lowest = value = first = loss(start)
    for heat in np.geomspace(1, 0.01, _TRIALS):
        giver, taker = random.permutation(len(start))[:2]
        amount = np.clip(0.3 * np.sqrt(heat) * random.normal(), -current[taker], current[giver])
        trial = current.copy()
        trial[giver] -= amount
        trial[taker] += amount
        new_value = loss(trial)
        if new_value - value < 0.05 * first * heat**2 * random.exponential():
            current, value = trial, new_value
        if value < lowest:
            best, lowest = current, value
    return best
