"""Ranking a bag's labels, and choosing a setting by how well it ranks them."""

from collections.abc import Iterator

import numpy as np

INNER_FOLDS = 3


def ranks(scores: np.ndarray) -> np.ndarray:
    """(bags, labels): how many of the bag's labels score at least as high, so that a tie ranks last."""
    order = np.argsort(-scores, axis=1)
    ranked = np.take_along_axis(scores, order, axis=1)
    ends_tie = np.ones(scores.shape, bool)
    ends_tie[:, :-1] = ranked[:, 1:] != ranked[:, :-1]
    places = np.where(ends_tie, np.arange(1, scores.shape[1] + 1), scores.shape[1])
    result = np.empty(scores.shape, np.int64)
    np.put_along_axis(result, order, np.minimum.accumulate(places[:, ::-1], axis=1)[:, ::-1], axis=1)
    return result


def precisions(y: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """(bags,) the mean, over a bag's true labels, of the precision down to each; 0 without true labels."""
    among_true = ranks(np.where(y, scores, -np.inf))
    return (y * among_true / ranks(scores)).sum(axis=1) / np.maximum(y.sum(axis=1), 1)


def average_precision(y: np.ndarray, scores: np.ndarray) -> float:
    """The mean of `precisions` over the bags that have a label."""
    return float(precisions(y, scores).sum() / max(y.any(axis=1).sum(), 1))


def usual_count(y: np.ndarray) -> int:
    """The paper's mu: the rounded mean number of labels of a training bag, at least 1."""
    return max(1, int(y.sum(axis=1).mean() + 0.5))


def top_labels(scores: np.ndarray, count: int) -> np.ndarray:
    """(bags, labels) booleans: each bag's `count` best labels, the earlier column winning a tie."""
    chosen = np.zeros(scores.shape, bool)
    np.put_along_axis(chosen, np.argsort(-scores, axis=1, kind="stable")[:, :count], True, axis=1)
    return chosen


def given_labels(scores: np.ndarray, y: np.ndarray, threshold: float | None) -> np.ndarray:
    """(bags, labels) booleans: the labels that reach the threshold, and each bag's best.

    Without a threshold, they are as many as a training bag, a row of `y`, usually has.
    """
    if threshold is None:
        return top_labels(scores, usual_count(y))
    return (scores >= threshold) | top_labels(scores, 1)


def rank_last(scores: np.ndarray, known: np.ndarray) -> np.ndarray:
    """Give the labels that are not `known` a finite score below all others of the same bag."""
    lowest = np.where(known, scores, np.inf).min(axis=1, keepdims=True)
    lowest[np.isinf(lowest)] = 0
    return np.where(known, scores, lowest - np.maximum(1, np.abs(lowest)))


def label_correlations(y: np.ndarray) -> np.ndarray:
    """Equation 11, the Jaccard index of each pair of labels. The diagonal is 1, also without bags."""
    together = y.T.astype(np.float64) @ y
    counts = np.diag(together)
    correlations = together / np.maximum(counts[:, None] + counts - together, 1)
    np.fill_diagonal(correlations, 1)
    return correlations


def inner_folds(groups: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """(training, validation) positions that deal the groups out in turn; nothing for a single group."""
    _, first, group = np.unique(groups, return_index=True, return_inverse=True)
    fold = np.argsort(np.argsort(first))[group] % INNER_FOLDS
    for number in range(min(INNER_FOLDS, len(first)) if len(first) > 1 else 0):
        yield np.flatnonzero(fold != number), np.flatnonzero(fold == number)


def evenly(count: int, most: int) -> np.ndarray:
    """At most `most` evenly spread positions below `count`."""
    return np.arange(min(count, most)) * count // min(count, most)
