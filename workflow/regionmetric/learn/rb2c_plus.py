"""rb2c-plus: CM-RB2C's distance, joined by a kernel ridge regression on three views of a bag.

RB2C asks only how near a bag lies to each label. The regression also sees what the bag is not near, and so
learns which labels go together and which are confused. Its views are

- the profile: how much nearer each instance lies to each label than to the rest, pooled over the bag;
- the distribution: the mean of the instances in the feature space of a Gaussian kernel;
- the pools: the mean, minimum and maximum of each feature.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from regionmetric.learn.bags import Bags, Training
from regionmetric.learn.kernel_ridge import Gaussian, KernelRidge, whitening
from regionmetric.learn.ranking import evenly
from regionmetric.learn.tag_chances import Chances

VIEWS = {"profile": (0.5, True), "distribution": (0.5, False), "pools": (1.0, True)}
"""Each view's kernel: its sharpness, and whether the view's columns are standardised."""
DISTANCE_SHARE = 1 / 3
INSTANCE_LANDMARKS = 600
INSTANCE_SHARPNESS = 2.0
BLOCK = 4096


@dataclass(frozen=True)
class Distribution:
    """Embeds a bag as the mean of its instances' Nystrom features."""

    kernel: Gaussian
    whitening: np.ndarray

    @classmethod
    def fit(cls, instances: np.ndarray) -> Self:
        # Drawn at random, since even steps would meet the same place of every bag when bags are of one size.
        sample = instances[np.random.default_rng(0).permutation(len(instances))[:INSTANCE_LANDMARKS]]
        kernel = Gaussian.fit(sample, np.arange(len(sample)), INSTANCE_SHARPNESS, standardise=False)
        return cls(kernel, whitening(kernel(sample)).astype(np.float32))

    def __call__(self, bags: Bags) -> np.ndarray:
        parts = map(bags.take, bags.blocks(BLOCK))
        return np.concatenate([part.mean(self.kernel(part.instances)) @ self.whitening for part in parts])


@dataclass(frozen=True)
class Plus:
    """Its methods take a bag's `to_class`, (instances, labels) by equation 4, and its `distances`, (bags,
    labels) by equation 10. A training bag's must leave it out. Infinity marks an empty super-bag."""

    distribution: Distribution
    ridge: KernelRidge
    gain: float
    """Brings the distances to the spread of the regression's scores."""
    chances: Chances | None
    """Turns the scores into probabilities."""

    @classmethod
    def fit(cls, training: Training, to_class: np.ndarray, distances: np.ndarray) -> Self:
        distribution = Distribution.fit(training.bags.instances)
        views = _views(distribution, training.bags, to_class)
        ridge, rows, left_out = KernelRidge.fit_and_check(
            views, list(VIEWS.values()), training.y, training.groups
        )
        variance = float(training.y.var())
        explained = max(variance - ridge.error, variance / 20)
        spread = float(nearness(distances[evenly(len(distances), 20_000)]).std())
        plus = cls(distribution, ridge, np.sqrt(explained) / spread if spread > 0 else 0.0, None)
        return replace(plus, chances=Chances.fit(training, rows, plus._joined(left_out, distances[rows])))

    def scores(self, bags: Bags, to_class: np.ndarray, distances: np.ndarray) -> np.ndarray:
        """(bags, labels) probabilities; without `chances`, scores of roughly 0 to 1."""
        scores = self._joined(self.ridge.predict(_views(self.distribution, bags, to_class)), distances)
        return self.chances(bags, scores) if self.chances else scores

    def _joined(self, regressed: np.ndarray, distances: np.ndarray) -> np.ndarray:
        measured = self.ridge.intercept.mean() + self.gain * nearness(distances)
        return (1 - DISTANCE_SHARE) * regressed + DISTANCE_SHARE * measured


def nearness(distances: np.ndarray) -> np.ndarray:
    """How much nearer each label is than the row's mean. An empty super-bag counts as the row's farthest."""
    finite = np.isfinite(distances)
    filled = np.where(finite, distances, np.where(finite, distances, 0).max(axis=1, keepdims=True))
    return filled.mean(axis=1, keepdims=True) - filled


def _views(distribution: Distribution, bags: Bags, to_class: np.ndarray) -> list[np.ndarray]:
    near = nearness(to_class)
    return [np.hstack([bags.mean(near), bags.maximum(near)]), distribution(bags), bags.pools()]
