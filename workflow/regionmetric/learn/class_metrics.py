"""One weighted L1 metric a label, learned from ranking constraints: RB2C's OP1 and OP2.

    min over V >= 0:  trace(V R^-1 V') / 2 + C mean of hinge(1 + v_l.d_l - v_k.d_k)

The mean is over every bag, true label l and false label k.

Departures from the paper: the loss is a mean, so that C does not depend on the number of bags; the hinge's
corner is rounded over a tenth of the margin, so that L-BFGS-B can replace projected gradient descent; and
R gets a ridge, being singular when two labels always coincide.
"""

import warnings
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numba import njit
from scipy.optimize import Bounds, minimize

from regionmetric.learn.ranking import evenly, inner_folds, precisions
from regionmetric.learn.threads import one_blas_thread

C_GRID = (3e2, 1e3, 3e3, 1e4, 3e4, 1e5)
DEFAULT_C = 3e3
CORNER = 0.1
RIDGE = 1e-2
MAX_ITERATIONS = 2000
TUNING_BAGS = 3000


@dataclass(frozen=True)
class ClassMetrics:
    weights: np.ndarray
    """(labels, features), not negative: the paper's W or V, transposed."""
    c: float
    objective: np.ndarray
    """After each iteration."""


class Constraints(NamedTuple):
    vectors: np.ndarray
    signs: np.ndarray
    """(bags, labels): 1 true, -1 false, 0 unusable."""
    precision: np.ndarray | None


def learn_metrics(
    vectors: np.ndarray,
    usable: np.ndarray,
    y: np.ndarray,
    correlations: np.ndarray | None,
    c: float | None = None,
    groups: np.ndarray | None = None,
) -> ClassMetrics:
    """Solve OP2, or OP1 without `correlations`, on the (bags, labels, features) vectors of equation 9.

    `usable` (bags, labels) is false where a super-bag is empty once the bag is left out; such pairs make no
    constraint. Without `c`, it is chosen by average precision on inner folds that respect `groups`.
    """
    # An order that comes from the content makes the folds and the sums independent of the caller's order.
    order = np.argsort(vectors.sum(axis=(1, 2), dtype=np.float64), kind="stable")
    signs = np.where(usable, np.where(y, 1, -1), 0).astype(np.int8)
    with one_blas_thread():
        precision = None
        if correlations is not None:
            precision = np.linalg.inv(correlations.T @ correlations + RIDGE * np.eye(len(correlations)))
        if c is None:
            sample = order[evenly(len(order), TUNING_BAGS)]
            among = sample if groups is None else groups[sample]
            c = _choose_c(Constraints(vectors[sample], signs[sample], precision), among)
        return _solve(Constraints(vectors, signs, precision), order, c)


def _choose_c(problem: Constraints, groups: np.ndarray) -> float:
    """Climb the grid, each fold starting from its last solution, until the precision falls."""
    (vectors, signs, _), folds = problem, list(inner_folds(groups))
    starts: list[np.ndarray | None] = [None] * len(folds)
    best, best_total = DEFAULT_C, 0.0
    for c in C_GRID:
        total = 0.0
        for number, (train, test) in enumerate(folds):
            # The weight of one constraint stays what it will be in the final fit.
            share = c * len(train) / len(vectors)
            weights = _solve(problem, train, share, starts[number], tolerance=1e-4).weights
            starts[number] = weights
            scores = np.where(signs[test], -weighted_distances(vectors[test], weights), -np.inf)
            total += precisions(signs[test] > 0, scores).sum()
        if total > best_total:
            best, best_total = c, total
        elif c > DEFAULT_C:
            break
    return best


def objective(
    weights: np.ndarray, problem: Constraints, bags: np.ndarray, c: float
) -> tuple[float, np.ndarray]:
    """The objective over the positions `bags`, and its gradient."""
    loss, gradient = _mean_hinge(problem.vectors, problem.signs, bags, weights)
    pull = weights if problem.precision is None else problem.precision @ weights
    return float((weights * pull).sum()) / 2 + c * loss, pull + c * gradient


def _solve(
    problem: Constraints, bags: np.ndarray, c: float, start: np.ndarray | None = None, tolerance: float = 1e-6
) -> ClassMetrics:
    (vectors, signs, _), shape = problem, problem.vectors.shape[1:]
    if not ((signs[bags] > 0).any(axis=1) & (signs[bags] < 0).any(axis=1)).any():
        return ClassMetrics(np.ones(shape), c, np.empty(0))  # nothing to learn from: the plain distance
    start = np.ones(shape) if start is None else start
    # Solving in units of each feature's typical difference keeps unscaled features well conditioned.
    typical = vectors[bags[evenly(len(bags), 256)]].mean(axis=(0, 1), dtype=np.float64)
    unit = 1 / np.maximum(typical, 0.1)
    history: list[float] = []

    def evaluate(flat: np.ndarray) -> tuple[float, np.ndarray]:
        value, gradient = objective(flat.reshape(shape) * unit, problem, bags, c)
        return value, (gradient * unit).ravel()

    result = minimize(
        evaluate,
        (start / unit).ravel(),
        jac=True,
        method="L-BFGS-B",
        bounds=Bounds(0, np.inf),
        callback=lambda intermediate_result: history.append(intermediate_result.fun),
        options={"maxiter": MAX_ITERATIONS, "ftol": tolerance},
    )
    if result.status == 1:
        warnings.warn(f"RB2C's metrics did not converge in {MAX_ITERATIONS} iterations.", stacklevel=2)
    return ClassMetrics(result.x.reshape(shape) * unit, c, np.array(history))


@njit(cache=True, nogil=True, fastmath={"reassoc", "contract"})
def weighted_distances(vectors: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Equations 7 and 10, both with the mean: (bags, labels)."""
    distances = np.empty(vectors.shape[:2])
    for bag in range(len(vectors)):
        for label in range(len(weights)):
            total = 0.0
            for k in range(weights.shape[1]):
                total += weights[label, k] * vectors[bag, label, k]
            distances[bag, label] = total
    return distances


@njit(cache=True, nogil=True, fastmath={"reassoc", "contract", "nnan", "nsz"})
def _mean_hinge(
    vectors: np.ndarray, signs: np.ndarray, bags: np.ndarray, weights: np.ndarray
) -> tuple[float, np.ndarray]:
    """The mean rounded hinge of equation 8 and its gradient, reading each bag's vectors from memory once."""
    labels, width = weights.shape
    gradient = np.zeros((labels, width))
    distances, slopes = np.empty(labels), np.empty(labels)
    loss, constraints = 0.0, 0
    for bag in bags:
        for label in range(labels):
            total = 0.0
            for k in range(width):
                total += weights[label, k] * vectors[bag, label, k]
            distances[label], slopes[label] = total, 0
        for true in range(labels):
            if signs[bag, true] > 0:
                own, pushed = distances[true], 0.0
                for false in range(labels):
                    counts = signs[bag, false] < 0
                    excess = max(1 + own - distances[false], 0.0) * counts
                    slope = min(excess * (1 / CORNER), 1.0)
                    loss += slope * (excess - slope * (CORNER / 2))
                    slopes[false] -= slope
                    pushed += slope
                    constraints += counts
                slopes[true] = pushed
        for label in range(labels):
            slope = slopes[label]
            if slope != 0:
                for k in range(width):
                    gradient[label, k] += slope * vectors[bag, label, k]
    scale = 1 / max(constraints, 1)
    return loss * scale, gradient * scale
