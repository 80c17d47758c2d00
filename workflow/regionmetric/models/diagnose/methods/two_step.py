"""Lee et al. (2010): rate features by genetic search, then vote with LDAs on random subspaces.

Simplified: one genetic search, whose fitness is a held-out accuracy, replaces the paper's many runs.
"""

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax

_POPULATION, _GENERATIONS, _MEMBERS = 30, 12, 50
_MOST_FEATURES = 30
_RIDGE = 0.01


class _Moments:
    """Class means and the pooled covariance, from which an LDA on any subset of features follows."""

    def __init__(self, x: NDArray[np.floating], y: NDArray[np.intp], classes: int):
        members = np.eye(classes)[y]
        self.means = members.T @ x / np.maximum(members.sum(axis=0), 1)[:, None]
        within = x - self.means[y]
        self.covariance = within.T @ within / len(x) + _RIDGE * np.eye(x.shape[1])
        self.log_prior = np.log((members.sum(axis=0) + 1) / (len(x) + classes))

    def decision(self, x: NDArray[np.floating], subset: NDArray[np.intp]) -> NDArray[np.floating]:
        means = self.means[:, subset]
        weights = np.linalg.solve(self.covariance[np.ix_(subset, subset)], means.T)
        return x[:, subset] @ weights - (means * weights.T).sum(axis=1) / 2 + self.log_prior


class TwoStep:
    """Fitted on the scaled features `x`, and classes numbered from 0."""

    def __init__(self, x: NDArray[np.floating], y: NDArray[np.intp], names: list[str], seed: int):
        rng = np.random.default_rng(seed)
        classes, size = int(y.max()) + 1, min(_MOST_FEATURES, -(-x.shape[1] // 3))
        self.rating = _rate(x, y, classes, size, rng)
        chance = (self.rating + 0.01) / (self.rating + 0.01).sum()
        self.subsets = [rng.choice(x.shape[1], size, replace=False, p=chance) for _ in range(_MEMBERS)]
        self.moments = _Moments(x, y, classes)

    def predict_proba(self, x: NDArray[np.floating]) -> NDArray[np.floating]:
        return np.mean([softmax(self.moments.decision(x, subset), axis=1) for subset in self.subsets], axis=0)


def _rate(
    x: NDArray[np.floating], y: NDArray[np.intp], classes: int, size: int, rng: np.random.Generator
) -> NDArray[np.floating]:
    """(d): the share of the last generation's subsets that hold each feature."""
    held = rng.permutation(len(x)) < len(x) // 3 + 1
    moments, x_held, y_held = _Moments(x[~held], y[~held], classes), x[held], y[held]
    dimensions = x.shape[1]
    population = [rng.choice(dimensions, size, replace=False) for _ in range(_POPULATION)]
    for _ in range(_GENERATIONS):
        fitness = [(moments.decision(x_held, each).argmax(axis=1) == y_held).mean() for each in population]
        parents = [population[index] for index in np.argsort(fitness, kind="stable")[-_POPULATION // 2 :]]
        population = list(parents)
        for first, second in rng.integers(len(parents), size=(_POPULATION - len(parents), 2)):
            # A child draws from both parents' features and from one mutation.
            genes = np.unique([*parents[first], *parents[second], rng.integers(dimensions)])
            population.append(rng.choice(genes, size, replace=False))
    return np.bincount(np.concatenate(population), minlength=dimensions) / _POPULATION
