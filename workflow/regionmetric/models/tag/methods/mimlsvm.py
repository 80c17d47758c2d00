"""MIMLSVM (Zhou and Zhang, NIPS 2006): an RBF SVM a label, on a bag's Hausdorff distances to k medoids.

k is a fifth of the bags. Beyond MEDOID_BAGS and SVM_BAGS, the medoids and the SVMs come from a sample.
"""

import warnings
from collections.abc import Sequence
from itertools import product

import numpy as np
from sklearn.svm import SVC

from regionmetric.learn.bags import Bags, Training
from regionmetric.learn.hausdorff import hausdorff
from regionmetric.learn.kernel_ridge import Gaussian
from regionmetric.learn.ranking import evenly
from regionmetric.models.tag.methods.tuning import choose
from regionmetric.models.tag.records import Ranking

SETTINGS = tuple(product((0.5, 2.0), (1.0, 10.0)))  # the kernel's sharpness, and C
MEDOID_BAGS = 3000
SVM_BAGS = 6000
MAX_ROUNDS = 100
BLOCK = 2000


def rank(training: Training, queries: Bags, seed: int = 0) -> Ranking:
    best = choose(SETTINGS, training, lambda part, held: _scores(part, held, SETTINGS, seed))
    return Ranking(_scores(training, queries, [best], seed)[0], {"sharpness": best[0], "c": best[1]})


def medoids(distances: np.ndarray, count: int, seed: int) -> np.ndarray:
    """Positions of `count` medoids: each moves to the middle of the bags nearest to it, until none does."""
    chosen = np.random.default_rng(seed).choice(len(distances), count, replace=False)
    for _ in range(MAX_ROUNDS):
        cluster = distances[:, chosen].argmin(axis=1)
        cluster[chosen] = np.arange(count)
        members = [np.flatnonzero(cluster == number) for number in range(count)]
        moved = np.array([rows[distances[np.ix_(rows, rows)].sum(axis=1).argmin()] for rows in members])
        if (moved == chosen).all():
            return chosen
        chosen = moved
    warnings.warn(f"MIMLSVM's medoids did not settle in {MAX_ROUNDS} rounds.", stacklevel=2)
    return chosen


def _scores(
    training: Training, queries: Bags, settings: Sequence[tuple[float, float]], seed: int
) -> list[np.ndarray]:
    training = training.take(evenly(len(training), SVM_BAGS))
    sample = training.bags.take(evenly(len(training), MEDOID_BAGS))
    centres = sample.take(medoids(hausdorff(sample, sample), max(1, len(sample) // 5), seed))
    known, new = hausdorff(training.bags, centres), hausdorff(queries, centres)
    found = []
    for sharpness, c in settings:
        kernel = Gaussian.fit(known, np.arange(len(known)), sharpness, standardise=False)
        among = kernel(known).astype(np.float64)
        weights, intercepts = np.zeros(training.y.shape), np.where(training.y[0], 1.0, -1.0)
        for label in np.flatnonzero(training.y.any(axis=0) & ~training.y.all(axis=0)):
            svm = SVC(C=c, kernel="precomputed").fit(among, training.y[:, label])
            weights[svm.support_, label], intercepts[label] = svm.dual_coef_[0], svm.intercept_[0]
        blocks = [kernel(new[start : start + BLOCK]) @ weights for start in range(0, len(new), BLOCK)]
        found.append(np.concatenate(blocks) + intercepts)
    return found
