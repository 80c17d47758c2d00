"""Tags compete for the regions of their bags: expectation maximisation around a linear classifier."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from regionmetric.learn.bags import Bags
from regionmetric.learn.perceptron import Perceptron, softmax

_STEPS, _NOISE = 150, 0.7
_FLOOR = -12.0  # of a log-probability, so that one odd region cannot overrule its neighbours
_SPREADINGS, _OWN_SAY = 3, 0.15
_SCALINGS = 8


@dataclass(frozen=True)
class RegionEM:
    """The regions of some bags, and the tags among which each bag is divided."""

    bags: Bags
    y: np.ndarray
    """(bags, labels) booleans, with at least one in each row."""
    areas: np.ndarray
    """(regions,) shares of their bags."""
    walk: sparse.csr_array | None = None
    """(regions, regions), rows summing to 1: how far each region follows its neighbours."""
    sharpness: float = 2.0

    def even(self) -> np.ndarray:
        """(regions, labels) shares that favour no tag."""
        return (self.y / self.y.sum(axis=1, keepdims=True)).astype(np.float32)[self.bags.owners]

    def learn(self, features: np.ndarray, shares: np.ndarray, seed: int) -> Perceptron:
        """The M step. A rare tag's regions weigh more, by the square root of its rarity."""
        weights = self.areas * (shares @ (self.areas @ shares + 0.1) ** -0.5)
        return Perceptron.fit(features, shares, weights, hidden=(), steps=_STEPS, noise=_NOISE, seed=seed)

    def divide(self, logits: np.ndarray, least: float) -> np.ndarray:
        """The E step: (regions, labels) shares. Each of k tags is pushed to `least` / k of its area."""
        owners = self.bags.owners
        own = spread = np.log(np.maximum(softmax(logits, axis=1), np.float32(np.exp(_FLOOR))))
        for _ in range(0 if self.walk is None else _SPREADINGS):
            spread = _OWN_SAY * own + (1 - _OWN_SAY) * (self.walk @ spread)
        shares = softmax(np.where(self.y[owners], self.sharpness * spread, np.float32(-1e3)), axis=1)
        shares *= self.y[owners]
        due = (least / self.y.sum(axis=1, keepdims=True)).astype(np.float32)
        for _ in range(_SCALINGS):
            held = np.add.reduceat(shares * self.areas[:, None], self.bags.starts[:-1])
            shares *= np.maximum(due / np.maximum(held, 1e-9), 1)[owners]
            shares /= shares.sum(axis=1, keepdims=True)
        return shares
