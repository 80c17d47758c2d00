"""Putting the features of instances on one scale, fitted on training instances alone."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from regionmetric.learn.bags import Bags
from regionmetric.learn.ranking import evenly

QUANTILES = 256
MOST_INSTANCES = 200_000
# No training instance of a usual set lies this many deviations out, and squares of it stay finite.
FARTHEST = 1e6


@dataclass(frozen=True)
class Scaling:
    """`(x - centre) * factor`, or with `knots` a piecewise linear map. A constant feature becomes 0."""

    centre: np.ndarray
    factor: np.ndarray
    knots: np.ndarray | None = None
    """(2, features, quantiles): each feature's quantiles, and the normal scores that they map to."""

    @classmethod
    def fit(cls, instances: np.ndarray, kind: str) -> Self:
        """`kind` is "z-score", "none" (centred only), or "rank": normal scores of the ranks."""
        sample = instances[evenly(len(instances), MOST_INSTANCES)]
        centre = sample.mean(axis=0, dtype=np.float64)
        if kind == "none":
            return cls(centre, np.ones_like(centre))
        spread = sample.std(axis=0, dtype=np.float64)
        varies = (np.ptp(sample, axis=0) > 0) & (spread > 0)
        factor = np.divide(1, spread, out=np.zeros_like(spread), where=varies)
        return cls(centre, factor, _normal_scores(sample) if kind == "rank" else None)

    def apply(self, instances: np.ndarray) -> np.ndarray:
        """(n, d) float32."""
        scaled = np.empty(instances.shape, np.float32)
        for k, column in enumerate(instances.T):
            if self.knots is None:
                reach = FARTHEST if self.factor[k] != 1 else np.inf
                scaled[:, k] = np.clip((column - self.centre[k]) * self.factor[k], -reach, reach)
            else:
                scaled[:, k] = np.interp(column, *self.knots[:, k])
        return scaled

    def apply_to(self, bags: Bags) -> Bags:
        """The same bags with scaled features."""
        return bags.with_instances(self.apply(bags.instances))


def _normal_scores(sample: np.ndarray) -> np.ndarray:
    from scipy.special import ndtri

    places = np.linspace(0, len(sample) - 1, QUANTILES).round().astype(int)
    knots = np.empty((2, sample.shape[1], QUANTILES))
    for k, column in enumerate(sample.T):
        ordered = np.sort(column)
        values = ordered[places]
        # Equal values share the middle of their ranks.
        rank = (np.searchsorted(ordered, values, "left") + np.searchsorted(ordered, values, "right") + 1) / 2
        share = np.clip(rank / (len(sample) + 1), 1 / QUANTILES / 2, 1 - 1 / QUANTILES / 2)
        knots[:, k] = values, ndtri(share)
    return knots
