"""Scores of multi-label rankings, as Schapire and Singer (2000) and Zhou and Zhang (2006) define them.

`y` and `predicted` are (bags, labels) booleans, and a higher one of `scores` is more relevant. Labels with
equal scores all take the worst of their ranks, as in scikit-learn. Bags without a label are not scored.
"""

import numpy as np

from regionmetric.learn.ranking import precisions, ranks
from regionmetric.pipeline.study.intervals import Estimate, average, mean_of

PRIMARY = "average_precision"
MEASURES = (PRIMARY, "micro_f1", "macro_f1", "hamming_loss", "one_error", "coverage", "ranking_loss")


def tagging_scores(y: np.ndarray, scores: np.ndarray, predicted: np.ndarray) -> dict[str, float | None]:
    """The measures, and the number of `unscored` bags."""
    scored = y.any(axis=1)
    unscored: dict[str, float | None] = {"unscored": int((~scored).sum())}
    if not scored.any():
        return dict.fromkeys(MEASURES) | unscored
    found = tagging_estimates(y[scored], scores[scored], predicted[scored], np.arange(scored.sum()))
    return {**{name: estimate.value for name, estimate in found.items()}, **unscored}


def tagging_estimates(
    y: np.ndarray, scores: np.ndarray, predicted: np.ndarray, groups: np.ndarray
) -> dict[str, Estimate]:
    """The measures of bags that all have a label. Coverage counts from 0."""
    rank, true = ranks(scores), y.sum(axis=1)
    false_above = (y * (rank - ranks(np.where(y, scores, -np.inf)))).sum(axis=1)
    hits, claims = 2.0 * (y & predicted), y.astype(float) + predicted

    def f1(hits: np.ndarray, claims: np.ndarray) -> Estimate:
        return mean_of(hits / np.maximum(claims, 1), groups, weights=claims)

    by_label = [f1(hits[:, label], claims[:, label]) for label in np.flatnonzero(claims.any(axis=0))]
    return {
        PRIMARY: mean_of(precisions(y, scores), groups),
        "micro_f1": f1(hits.sum(axis=1), claims.sum(axis=1)),
        "macro_f1": average(by_label, len(by_label) ** 2 / sum(1 / one.size for one in by_label)),
        "hamming_loss": mean_of((predicted != y).mean(axis=1), groups),
        "one_error": mean_of(~y[np.arange(len(y)), scores.argmax(axis=1)], groups),
        "coverage": mean_of((y * rank).max(axis=1) - 1, groups, most=y.shape[1] - 1),
        "ranking_loss": mean_of(false_above / np.maximum(true * (y.shape[1] - true), 1), groups),
    }


def label_scores(y: np.ndarray, predicted: np.ndarray) -> list[tuple[int, int, float | None, float | None]]:
    """For each label: the scored bags that have it, those that were given it, its precision and recall."""
    predicted = predicted & y.any(axis=1, keepdims=True)
    counts = zip(*(part.sum(axis=0).tolist() for part in (y, predicted, y & predicted)), strict=True)
    return [(true, n, hits / n if n else None, hits / true if true else None) for true, n, hits in counts]


def mask_ious(overlaps: np.ndarray) -> list[float | None]:
    """Each tag's IoU from `Drawn.overlaps`; None for one that the truth lacks."""
    return [both / (given + true - both) if true else None for both, given, true in overlaps.T.tolist()]
