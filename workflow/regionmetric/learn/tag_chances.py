"""From a ranking to each tag's probability, and to the decision whether a bag has it."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import expit

from regionmetric.learn.bags import Bags, Training
from regionmetric.learn.competition import RegionEM
from regionmetric.learn.logistic import likeliest_weights
from regionmetric.learn.perceptron import Perceptron, softmax
from regionmetric.learn.ranking import evenly, given_labels, inner_folds

_ROUNDS = 5
_MOST_VALUES = 4_000_000  # regions x labels that a witness learns from
_MOST_PAIRS = 400_000  # bags x labels that the calibration learns from
# What a set that is too small to tell falls back on: a score of 0.5 is an even chance.
_PRIOR, _PULL = np.array([-4.0, 8, 0, 0, 0, 0, 0]), 0.02
_THRESHOLDS = np.arange(0.2, 0.7, 0.02)


@dataclass(frozen=True)
class Chances:
    """A logistic regression, shared by all tags, on six `_clues`."""

    frequencies: np.ndarray
    """(labels,) shares of the training bags."""
    witnesses: list[Perceptron]
    """Classifiers of single regions, one from each inner fold."""
    weights: np.ndarray
    threshold: float
    """The probability from which a tag is given; it had the best micro F1 on the left-out bags."""

    @classmethod
    def fit(cls, training: Training, rows: np.ndarray, scores: np.ndarray) -> Self:
        """`scores` (rows, labels) are those of the training bags `rows`, each left out with its group."""
        witnesses, seen, labels = [], np.zeros(training.y.shape), training.y.shape[1]
        for train, test in inner_folds(training.groups):
            witnesses.append(_witness(training.take(train)))
            seen[test] = _best_regions(witnesses[-1:], training.bags.take(test), labels)
        some, frequencies = evenly(len(rows), _MOST_PAIRS // labels), training.y.mean(axis=0)
        known = frequencies > 0
        clues = _clues(scores[some], seen[rows[some]], frequencies)[:, known]
        y = training.y[rows[some]][:, known]
        weights = _PRIOR
        if witnesses:
            weights = likeliest_weights(clues.reshape(y.size, -1), y.ravel(), _PRIOR[:, None], _PULL)[:, 0]
        chances = expit(clues @ weights)
        given = [given_labels(chances, y, threshold) for threshold in _THRESHOLDS]
        f1 = np.array([(one & y).sum() / (one.sum() + y.sum()) for one in given])
        return cls(frequencies, witnesses, weights, float(np.median(_THRESHOLDS[f1 == f1.max()])))

    def __call__(self, bags: Bags, scores: np.ndarray) -> np.ndarray:
        """(bags, labels) probabilities; 0 for a tag that no training bag has."""
        clues = _clues(scores, _best_regions(self.witnesses, bags, scores.shape[1]), self.frequencies)
        return expit(clues @ self.weights) * (self.frequencies > 0)


def _clues(scores: np.ndarray, seen: np.ndarray, frequencies: np.ndarray) -> np.ndarray:
    """(bags, labels, 7): 1, the score, the bag's two best, rarity alone and by the score, the best region."""
    ordered, rarity = np.sort(scores, axis=1), np.log(frequencies + 0.005)
    columns = (1.0, scores, ordered[:, -1:], ordered[:, -2:-1], rarity, rarity * scores, seen)
    return np.stack(np.broadcast_arrays(*columns), axis=2)


def _witness(training: Training) -> Perceptron:
    size = len(training.bags.instances) * training.y.shape[1] / len(training)
    training = training.take(evenly(len(training), max(int(_MOST_VALUES / size), 20)))
    bags = training.bags
    em = RegionEM(bags, training.y, (1 / bags.sizes).astype(np.float32)[bags.owners])
    network = em.learn(bags.instances, em.even(), 0)
    for number in range(1, _ROUNDS):
        shares = em.divide(network.logits(bags.instances), 1 if number == 1 else 0.6)
        network = em.learn(bags.instances, shares, number)
    return network


def _best_regions(witnesses: list[Perceptron], bags: Bags, labels: int) -> np.ndarray:
    """(bags, labels): the probability of each tag's likeliest region."""
    each = [bags.maximum(softmax(one.logits(bags.instances), axis=1)) for one in witnesses]
    return np.mean(each, axis=0) if each else np.zeros((len(bags), labels))
