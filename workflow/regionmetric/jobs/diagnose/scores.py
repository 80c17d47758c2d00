"""Scores of image calls and cell classes. Classes are indices; of two classes, 1 is the positive one."""

import numpy as np
from numpy.typing import NDArray

RESAMPLES = 1000


def roc_curve(
    positive: NDArray[np.bool_], scores: NDArray[np.floating], weights: NDArray | None = None
) -> tuple[NDArray[np.floating], NDArray[np.floating]]:
    """False and true positive rates from (0, 0) to (1, 1), a point for each distinct score.

    The rates of a class that has no member are NaN.
    """
    weights = np.ones(len(scores)) if weights is None else weights
    _, rank = np.unique(-scores, return_inverse=True)
    false, true = (np.cumsum([0, *np.bincount(rank, weights * side)]) for side in (~positive, positive))
    return _ratio(false, false[-1]), _ratio(true, true[-1])


def image_scores(
    truth: NDArray[np.integer], scores: NDArray[np.floating], weights: NDArray | None = None
) -> dict[str, float]:
    """Accuracy, sensitivity, specificity, F1 and AUC of `scores` (n, classes); the highest is the call.

    With more than two classes, all but accuracy are means over the classes present, each against the rest.
    An undefined value is NaN.
    """
    weights = np.ones(len(truth)) if weights is None else weights
    classes = scores.shape[1]
    table = confusion(truth, scores.argmax(axis=1), classes, weights)
    hits, actual, called, total = np.diag(table), table.sum(axis=1), table.sum(axis=0), table.sum()
    scored = [1] if classes == 2 else list(np.flatnonzero(actual))
    curves = [roc_curve(truth == label, scores[:, label], weights) for label in scored]
    each = {
        "sensitivity": _ratio(hits, actual)[scored],
        "specificity": _ratio(total - actual - called + hits, total - actual)[scored],
        "f1": _ratio(2 * hits, actual + called)[scored],
        "auc": np.array([np.trapezoid(true, false) if total else np.nan for false, true in curves]),
    }
    means = {name: float(_ratio(values.sum(), len(values))) for name, values in each.items()}
    return {"accuracy": float(_ratio(hits.sum(), total))} | means


def intervals(
    truth: NDArray[np.integer], scores: NDArray[np.floating], groups: NDArray[np.integer], seed: int
) -> dict[str, float]:
    """95% percentile bootstrap intervals, as `<score>_low` and `<score>_high`.

    Whole groups (numbered from 0) are resampled, since one patient's images are not independent.
    """
    count = int(groups.max(initial=0)) + 1
    rng = np.random.default_rng(seed)
    draws = [
        image_scores(truth, scores, np.bincount(rng.integers(count, size=count), minlength=count)[groups])
        for _ in range(RESAMPLES)
    ]
    bounds: dict[str, float] = {}
    for name in draws[0]:
        defined = [draw[name] for draw in draws if not np.isnan(draw[name])]
        low, high = np.percentile(defined, [2.5, 97.5]) if defined and count > 1 else (np.nan, np.nan)
        bounds |= {f"{name}_low": float(low), f"{name}_high": float(high)}
    return bounds


def confusion(
    truth: NDArray[np.integer], called: NDArray[np.integer], classes: int, weights: NDArray | None = None
) -> NDArray:
    """(classes, classes) counts; rows are the truth."""
    return np.bincount(truth * classes + called, weights, classes * classes).reshape(classes, classes)


def cell_scores(table: NDArray) -> dict[str, float]:
    """Accuracy, and F1 averaged over the classes present, from the cells' confusion table."""
    hits, actual = np.diag(table), table.sum(axis=1)
    f1 = _ratio(2 * hits, actual + table.sum(axis=0))[actual > 0]
    accuracy = _ratio(hits.sum(), table.sum())
    return {"cell_accuracy": float(accuracy), "cell_f1": float(_ratio(f1.sum(), len(f1)))}


def _ratio(part: NDArray | float, whole: NDArray | float) -> NDArray[np.floating]:
    with np.errstate(invalid="ignore"):
        return np.true_divide(part, whole)
