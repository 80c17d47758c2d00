"""Scores of image calls and cell classes. Classes are indices; of two classes, 1 is the positive one."""

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax

from regionmetric.pipeline.study.intervals import Estimate, auc_of, average, mean_of, size_of

_SURE = 1e30


def roc_curve(
    positive: NDArray[np.bool_], scores: NDArray[np.floating]
) -> tuple[NDArray[np.floating], NDArray[np.floating]]:
    """False and true positive rates from (0, 0) to (1, 1), a point for each distinct score.

    The rates of a class that has no member are NaN.
    """
    _, rank = np.unique(-scores, return_inverse=True)
    false, true = (np.cumsum([0, *np.bincount(rank, side)]) for side in (~positive, positive))
    return _ratio(false, false[-1]), _ratio(true, true[-1])


def ranking(truth: NDArray[np.integer], scores: NDArray[np.floating]) -> NDArray[np.floating]:
    """The scores (n, classes), with an image that has no call (NaN) at the wrong end of every class."""
    worst = np.where(truth[:, None] == np.arange(scores.shape[1]), -_SURE, _SURE)
    return np.where(np.isnan(scores), worst, scores)


def confidence_of(leads: NDArray[np.floating]) -> float:
    """The probability of the label that is called, from each label's lead in log odds."""
    # The leader's lead is how far it is ahead, and every other's how far it is behind the leader.
    return float(softmax(np.minimum(leads, 0)).max())


def image_scores(truth: NDArray[np.integer], scores: NDArray[np.floating]) -> dict[str, float]:
    return {name: one.value for name, one in image_estimates(truth, scores, np.arange(len(truth))).items()}


def image_estimates(
    truth: NDArray[np.integer], scores: NDArray[np.floating], groups: NDArray[np.integer]
) -> dict[str, Estimate]:
    """Accuracy, sensitivity, specificity, F1 and AUC of `scores` (n, classes); the highest is the call.

    With more than two classes, all but accuracy are means over the classes present, each against the rest.
    An image whose scores are NaN has no call, and is wrong for every class. An undefined value is NaN.
    """
    no_call = np.isnan(scores).any(axis=1)
    scores = ranking(truth, scores)
    called = scores.argmax(axis=1)
    codes = np.unique(truth) if scores.shape[1] > 2 and len(truth) else [1]
    each = [
        _against_rest(
            truth == code, np.where(no_call, truth != code, called == code), scores[:, code], groups
        )
        for code in codes
    ]
    found = each[0]
    if len(each) > 1:
        # An image of the rarest class weighs most in a mean over classes, and twice in that of their AUCs.
        rarest = len(each) * min(one["sensitivity"].size for one in each)
        size = min(rarest, size_of(groups, np.ones(len(groups))))
        sizes = dict.fromkeys(found, size) | {"auc": min(size, rarest / 2)}
        found = {name: average([one[name] for one in each], sizes[name]) for name in found}
    return {"accuracy": mean_of(called == truth, groups)} | found


def _against_rest(true: NDArray, called: NDArray, scores: NDArray, groups: NDArray) -> dict[str, Estimate]:
    right = true == called
    return {
        "sensitivity": mean_of(right, groups, true),
        "specificity": mean_of(right, groups, ~true),
        "f1": mean_of(right, groups, true.astype(int) + called),
        "auc": auc_of(true, scores, groups),
    }


def confusion(truth: NDArray[np.integer], called: NDArray[np.integer], classes: int) -> NDArray:
    """(classes, classes) counts; rows are the truth."""
    return np.bincount(truth * classes + called, minlength=classes * classes).reshape(classes, classes)


def cell_scores(table: NDArray) -> dict[str, float]:
    """Accuracy, and F1 averaged over the classes present, from the cells' confusion table."""
    hits, actual = np.diag(table), table.sum(axis=1)
    f1 = _ratio(2 * hits, actual + table.sum(axis=0))[actual > 0]
    accuracy = _ratio(hits.sum(), table.sum())
    return {"cell_accuracy": float(accuracy), "cell_f1": float(_ratio(f1.sum(), len(f1)))}


def _ratio(part: NDArray | float, whole: NDArray | float) -> NDArray[np.floating]:
    with np.errstate(invalid="ignore"):
        return np.true_divide(part, whole)
