"""Recognising the bags that a model of tag has learned from. The methods keep their scaled features."""

import numpy as np
from scipy.spatial import KDTree

from regionmetric.learn.bags import Bags

_ROUNDING = 1e-3  # of a scaled feature, between machines and between files that keep other digits
_SEARCHED = 8  # features by which candidates are found; a tree is slow with more


def copies_of(training: Bags, new: Bags) -> np.ndarray:
    """(new bags) whether each has the instances of a training bag, in any order."""
    known = [np.sort(bag, axis=0) for bag in training]
    queries = [np.sort(bag, axis=0) for bag in new]
    means = np.array([bag.mean(axis=0) for bag in known])
    features = np.argsort(-means.std(axis=0))[:_SEARCHED]
    tree = KDTree(means[:, features])

    def is_copy(bag: np.ndarray) -> bool:
        candidates = (known[n] for n in tree.query_ball_point(bag.mean(axis=0)[features], _ROUNDING, np.inf))
        return any(
            other.shape == bag.shape and np.abs(other - bag).max() <= _ROUNDING for other in candidates
        )

    return np.array([is_copy(bag) for bag in queries], bool)
