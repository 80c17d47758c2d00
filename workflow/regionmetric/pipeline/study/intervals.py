"""95% intervals that hold at the edges and in small samples, with whole groups as the independent units.

A resampled interval cannot know of a failure that the sample lacks, so it collapses when every call is right.
Here the groups are reweighted as in the Bayesian bootstrap, together with one invented group: the worst
possible for the lower bound, and the best possible for the upper. The result's mean and variance are known in
closed form, and the bound is a quantile of the Beta distribution that has them. For right and wrong calls of
independent items that is exactly Clopper and Pearson's interval.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import betaincinv

_TAIL = 0.025


@dataclass(frozen=True)
class Estimate:
    """A score of some items, with what its interval needs. `groups` always number them from 0."""

    value: float
    """NaN if it is undefined."""
    pulls: np.ndarray
    """(groups,) how far each group moves the value, to first order; they sum to 0."""
    size: float
    """The number of equal groups that would tell as much."""
    span: tuple[float, float] = (0.0, 1.0)
    """The least and the greatest possible value."""
    each: np.ndarray | None = None
    """(items,) their own values, if the score is the plain mean of those that are not NaN."""


def mean_of(
    values: np.ndarray, groups: np.ndarray, weights: np.ndarray | None = None, most: float = 1.0
) -> Estimate:
    """The mean of `values` from 0 to `most`; NaN ones are left out."""
    values = np.asarray(values, float)
    known = ~np.isnan(values)
    shares = known * (1.0 if weights is None else np.asarray(weights, float))
    if not shares.any():
        return Estimate(np.nan, np.bincount(groups, shares), 0.0)
    filled = np.where(known, values, 0)
    value = float(np.average(filled, weights=shares))
    pulls = np.bincount(groups, shares * (filled - value)) / shares.sum()
    return Estimate(value, pulls, size_of(groups, shares), (0.0, most), values if weights is None else None)


def auc_of(positive: np.ndarray, scores: np.ndarray, groups: np.ndarray) -> Estimate:
    """The area under the ROC curve, from the share of the other class that each item ranks rightly."""
    if positive.all() or not positive.any():
        return mean_of(np.full(len(scores), np.nan), groups)
    sides = []
    for own, turned in ((positive, scores), (~positive, -scores)):
        others = np.sort(turned[~own])
        below = np.searchsorted(others, turned, "left") + np.searchsorted(others, turned, "right")
        sides.append(mean_of(below / (2 * len(others)), groups, own))
    return Estimate(sides[0].value, sides[0].pulls + sides[1].pulls, min(side.size for side in sides))


def average(parts: Sequence[Estimate], size: float) -> Estimate:
    """The mean of several scores of the same items, such as one for each class."""
    pulls = np.mean([part.pulls for part in parts], axis=0)
    return Estimate(float(np.mean([part.value for part in parts])), pulls, size)


def difference(first: Estimate, second: Estimate) -> Estimate:
    """One score less another of the same items, so that what is hard for both cancels."""
    width = first.span[1] - first.span[0]
    each = None if first.each is None or second.each is None else first.each - second.each
    if each is not None and np.isnan(each).any() and len(each) == len(first.pulls):
        # Items that only one of them has a score for are left out of both.
        both = mean_of(each, np.arange(len(each)))
        return Estimate(both.value, both.pulls, both.size, (-width, width), each)
    size = min(first.size, second.size)
    return Estimate(first.value - second.value, first.pulls - second.pulls, size, (-width, width), each)


def size_of(groups: np.ndarray, weights: np.ndarray) -> float:
    """Kish's effective number of groups: fewer than there are if they differ in weight."""
    totals = np.bincount(groups, weights)
    return float(totals.sum() ** 2 / np.square(totals).sum())


def interval(estimate: Estimate) -> tuple[float, float] | tuple[None, None]:
    """None for an undefined score, and for a single group, which says nothing of others."""
    if np.isnan(estimate.value) or len(estimate.pulls) < 2:
        return None, None
    (least, most), value, pulls, size = estimate.span, estimate.value, estimate.pulls, estimate.size
    low = least + _lower(value - least, pulls, size, most - least)
    return low, most - _lower(most - value, -pulls, size, most - least)


def _lower(value: float, pulls: np.ndarray, size: float, most: float) -> float:
    """The lower bound of a score from 0 to `most`. The invented group's weight is Beta(1, size)."""
    if value < 1e-12:
        return 0.0
    variance = float(np.square(pulls).sum()) * size / (size + 1)
    # No reweighting gets beyond the best group, so the Beta distribution ends there.
    top = min(most, value + max(pulls.max() * size, variance / value))
    first = value / top * size / (size + 1)
    second = min(value**2 + variance, value * top) / top**2 * size / (size + 2)
    count = (first - second) / (second - first**2)
    return float(top * betaincinv(first * count, (1 - first) * count, _TAIL))
