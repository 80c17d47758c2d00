"""What the tagging rivals share: choosing a setting on inner folds, and pooled features."""

from collections.abc import Callable, Sequence
from typing import TypeVar

import numpy as np

from regionmetric.learn.bags import Bags, Training
from regionmetric.learn.ranking import evenly, inner_folds, precisions

TUNING_BAGS = 1500
Value = TypeVar("Value")


def choose(
    values: Sequence[Value], training: Training, score: Callable[[Training, Bags], Sequence[np.ndarray]]
) -> Value:
    """The value with the best average precision on inner folds; `score` gives the scores of each value."""
    sample = training.take(evenly(len(training), TUNING_BAGS))
    totals = np.zeros(len(values))
    for train, test in inner_folds(sample.groups):
        found = score(sample.take(train), sample.bags.take(test))
        totals += [precisions(sample.y[test], scores).sum() for scores in found]
    return values[int(totals.argmax())]


def standardised_pools(training: Bags, queries: Bags) -> tuple[np.ndarray, np.ndarray]:
    """The pooled features of both, as z-scores of the training bags: one vector an image."""
    known, new = training.pools(), queries.pools()
    centre, spread = known.mean(axis=0), known.std(axis=0)
    spread[spread <= 1e-5 * spread.max()] = np.inf
    return (known - centre) / spread, (new - centre) / spread
