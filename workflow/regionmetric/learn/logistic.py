"""Logistic regression as one array of weights."""

import numpy as np
from numpy.typing import NDArray


def fit_logistic(x: NDArray[np.floating], y: NDArray[np.intp], cost: float = 1.0) -> NDArray[np.float64]:
    """(d + 1, classes) weights, the last row being offsets. Columns are scaled; classes weigh alike."""
    from sklearn.linear_model import LogisticRegression

    centre, spread = x.mean(axis=0), x.std(axis=0)
    spread = np.where(spread > 1e-5, spread, np.inf)
    fitted = LogisticRegression(C=cost, class_weight="balanced", max_iter=2000).fit((x - centre) / spread, y)
    slopes = fitted.coef_.T / spread[:, None]
    weights = np.vstack([slopes, fitted.intercept_ - centre @ slopes])
    return np.column_stack([-weights, weights]) / 2 if weights.shape[1] == 1 else weights


def log_odds(x: NDArray[np.floating], weights: NDArray[np.floating]) -> NDArray[np.floating]:
    """(n, classes), up to a constant in each row."""
    return x @ weights[:-1] + weights[-1]
