"""Logistic regression as one array of weights."""

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import diags_array
from scipy.special import expit, log_softmax

_MOST_STEPS = 5000
_FEW_WEIGHTS = 20


def fit_logistic(
    x: NDArray[np.floating], y: NDArray[np.intp], cost: float = 1.0, nuisance: np.ndarray | None = None
) -> NDArray[np.float64]:
    """(d + 1, classes) weights, the last row being offsets. Columns are scaled; classes weigh alike.

    `nuisance` is (m, d) changes of x that should not matter. Half the sum of the squares of what they do to
    the log odds is added to the loss.
    """
    centre, spread = x.mean(axis=0), x.std(axis=0)
    spread = np.where(spread > 1e-5, spread, np.inf)
    scaling = diags_array(1 / spread)
    if nuisance is not None:
        # In these coordinates both penalties together are a plain sum of squared weights.
        changes = nuisance / spread
        variances, axes = np.linalg.eigh(cost * changes.T @ changes)
        scaling = scaling @ (axes / np.sqrt(1 + np.maximum(variances, 0)))
    scaled = np.column_stack([(x - centre) @ scaling, np.ones(len(x))])
    _, labels, counts = np.unique(y, return_inverse=True, return_counts=True)
    prior = np.zeros((scaled.shape[1], 1 if len(counts) == 2 else len(counts)))
    pull = np.full_like(prior, 1 / cost)
    pull[-1] = 0  # The offsets are free.
    fitted = likeliest_weights(scaled, labels, prior, pull, len(y) / len(counts) / counts[labels])
    slopes = scaling @ fitted[:-1]
    weights = np.vstack([slopes, fitted[-1] - centre @ slopes])
    return np.column_stack([-weights, weights]) / 2 if len(counts) == 2 else weights


def likeliest_weights(
    x: np.ndarray,
    y: np.ndarray,
    prior: np.ndarray,
    pull: np.ndarray | float,
    row_weights: np.ndarray | float = 1.0,
    offsets: np.ndarray | float = 0.0,
) -> np.ndarray:
    """The w that minimises sum(row_weights * -log p(y | x w + offsets)) + sum(pull * (w - prior)²) / 2.

    `x` is (n, d), and `y` (n,) numbers the classes from 0. `prior` and the result are (d, classes), or, for
    two classes, (d, 1): the log odds of the second.
    """
    from scipy.optimize import minimize

    two_classes = prior.shape[1] == 1
    targets = y[:, None] == (1 if two_classes else np.arange(prior.shape[1]))
    row_weights = np.reshape(row_weights, (-1, 1))

    def loss(flat: np.ndarray) -> tuple[float, np.ndarray]:
        weights = flat.reshape(prior.shape)
        logits = x @ weights + offsets
        if two_classes:
            losses = np.logaddexp(0, logits) - logits * targets
            chances = expit(logits)
        else:
            log_chances = log_softmax(logits, axis=1)
            losses = -log_chances * targets
            chances = np.exp(log_chances)
        away = weights - prior
        value = (row_weights * losses).sum() + (pull * away**2).sum() / 2
        return value, (x.T @ (row_weights * (chances - targets)) + pull * away).ravel()

    # BFGS takes the fewest steps, but keeps a matrix of all pairs of weights.
    method = "BFGS" if prior.size <= _FEW_WEIGHTS else "L-BFGS-B"
    options = {"maxiter": _MOST_STEPS, "gtol": 1e-3}
    return minimize(loss, prior.ravel(), jac=True, method=method, options=options).x.reshape(prior.shape)


def log_odds(x: NDArray[np.floating], weights: NDArray[np.floating]) -> NDArray[np.floating]:
    """(n, classes), up to a constant in each row."""
    return x @ weights[:-1] + weights[-1]
