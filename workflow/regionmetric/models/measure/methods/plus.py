"""Kernel ridge regression on each object and the neighbours that resemble it, refined by self-training."""

from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np
from numba import njit
from scipy import linalg
from scipy.special import softmax

from regionmetric.models.measure.classes.objects import Objects, Training, adjacency
from regionmetric.settings.run import Settings

_NEIGHBOURS = 24
_COMPONENTS = 24  # principal components in which neighbours are compared
_POWER_STEPS = 2
_SELECTIVITY = 3  # a neighbour at the usual squared distance weighs exp(-3) of an identical one
_LEAST_VARIANCE = 0.1  # added to that within classes, which a few clicks underestimate
_CLICK_NOISE = 0.3
_GUESS_NOISE = 2.0
_GUESS_SHARPNESS = 10
_SHARPNESS = 5  # from the regression's values to log odds


@dataclass(frozen=True)
class Regression:
    """A Gaussian kernel regression of the classes, in a metric with one scale for each feature."""

    scales: np.ndarray
    landmarks: np.ndarray
    """(m, features), scaled."""
    weights: np.ndarray
    """(m, classes)."""

    @classmethod
    def fit(cls, x: np.ndarray, shares: np.ndarray, noise: np.ndarray, scales: np.ndarray) -> Self:
        """`shares` (m, classes) are the landmarks' classes, and `noise` (m,) how little each is trusted."""
        landmarks = x * scales
        system = _kernel(landmarks, landmarks) + np.diag(noise)
        weights = linalg.cho_solve(linalg.cho_factor(system), shares - 1 / shares.shape[1])
        return cls(scales, landmarks, weights.astype(np.float32))

    def values(self, x: np.ndarray) -> np.ndarray:
        """(n, classes). A feature beyond the landmarks' range counts as its end, where the kernel reaches."""
        scaled = x * self.scales
        scaled.clip(self.landmarks.min(axis=0), self.landmarks.max(axis=0), out=scaled)
        return _kernel(scaled, self.landmarks) @ self.weights


@dataclass(frozen=True)
class Plus:
    """Fitted twice: to the clicks, and then also to its own guesses for the sampled objects."""

    SHAPES: ClassVar[dict[str, str]] = {
        "components": "features _",
        "regression/scales": "2*features",
        "regression/landmarks": "landmarks 2*features",
        "regression/weights": "landmarks classes",
    }

    components: np.ndarray
    """Scaled so that neighbours are usually about 1 apart."""
    regression: Regression

    @classmethod
    def fit(cls, training: Training, settings: Settings) -> Self:
        components = _components(training, settings.seed)
        x = np.concatenate([_in_context(*picture, components) for picture in training.each_clicked()])
        others = np.concatenate([_in_context(*picture, components) for picture in training.each_sampled()])
        shares = np.eye(training.y.max() + 1, dtype=np.float32)[training.y]
        # Each class weighs the same, however often it was clicked.
        counts = shares.sum(axis=0)
        noise = _CLICK_NOISE * counts[training.y] / counts.mean()
        both = np.concatenate([x, others])
        variances = both.var(axis=0)
        relevance = _relevance(x, shares)
        is_own = np.arange(x.shape[1]) < x.shape[1] // 2
        relevance[~is_own] *= _need_of_context(x * _scales(relevance * is_own, variances), shares, noise)
        scales = _scales(relevance, variances)

        guesses = softmax(_GUESS_SHARPNESS * Regression.fit(x, shares, noise, scales).values(others), axis=1)
        noise = np.append(noise, np.full(len(others), _GUESS_NOISE))
        return cls(components, Regression.fit(both, np.concatenate([shares, guesses]), noise, scales))

    def chances(self, objects: Objects, rows: np.ndarray) -> np.ndarray:
        values = self.regression.values(_in_context(objects, rows, self.components))
        return softmax(_SHARPNESS * values.astype(float), axis=1)


def _components(training: Training, seed: int) -> np.ndarray:
    """(d, r): the leading principal subspace of the sampled objects, by subspace iteration."""
    x = np.concatenate([objects.features(rows) for objects, rows in training.each_sampled()])
    basis = np.random.default_rng(seed).standard_normal((x.shape[1], _COMPONENTS), np.float32)
    for _ in range(_POWER_STEPS):
        basis = np.linalg.qr(x.T @ (x @ basis))[0]
    gaps = [
        (objects.features(rows) - objects.features(objects.neighbours.of(rows, _NEIGHBOURS // 2)[:, -1]))
        for objects, rows in training.each_sampled()
    ]
    usual = np.median(np.square(np.concatenate(gaps) @ basis).sum(axis=1))
    return basis / np.sqrt(usual or np.float32(1))


def _in_context(objects: Objects, rows: np.ndarray, components: np.ndarray) -> np.ndarray:
    """(rows, 2 d): the features, and their mean over the neighbours, of which the similar ones weigh most."""
    nearest = np.column_stack([rows, objects.neighbours.of(rows, _NEIGHBOURS)])
    needed, places = np.unique(nearest, return_inverse=True)
    places = places.reshape(nearest.shape)
    features = objects.features(needed)
    graph = adjacency(places[:, 1:], len(needed))
    graph.data = softmax(-_SELECTIVITY * _distances_to_first(features @ components, places), axis=1).ravel()
    return np.column_stack([features[places[:, 0]], graph @ features])


@njit(cache=True, nogil=True, fastmath=True)
def _distances_to_first(points: np.ndarray, places: np.ndarray) -> np.ndarray:
    """(n, k) squared distances from the first of each row's 1 + k `places` among the `points` to the rest."""
    distances = np.empty((len(places), places.shape[1] - 1), np.float32)
    for row in range(len(places)):
        for rank in range(1, places.shape[1]):
            total = np.float32(0)
            for axis in range(points.shape[1]):
                total += (points[places[row, 0], axis] - points[places[row, rank], axis]) ** 2
            distances[row, rank - 1] = total
    return distances


def _relevance(x: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """Fisher's ratio of each feature: its variance between the classes over that within them."""
    members = (shares / shares.sum(axis=0)).T
    means = members @ x
    within = (members @ np.square(x) - np.square(means)).mean(axis=0)
    return means.var(axis=0) / (within.clip(0) + _LEAST_VARIANCE)


def _scales(relevance: np.ndarray, variances: np.ndarray) -> np.ndarray:
    """Factors for the features, after which their variances sum to 1."""
    return np.sqrt(relevance / (relevance @ variances or 1)).astype(np.float32)


def _need_of_context(x: np.ndarray, shares: np.ndarray, noise: np.ndarray) -> float:
    """0 if the objects' own features `x` predict each click from the others, and 1 if they explain half."""
    inverse = np.linalg.inv(_kernel(x, x) + np.diag(noise))
    targets = shares - 1 / shares.shape[1]
    left_out_errors = inverse @ targets / np.diag(inverse)[:, None]
    return min(1.0, 2 * float(np.square(left_out_errors).sum() / np.square(targets).sum()))


def _kernel(x: np.ndarray, landmarks: np.ndarray) -> np.ndarray:
    """exp(-|x - landmark|² / 2), as (n, m)."""
    exponents = x @ landmarks.T
    exponents -= np.einsum("ij,ij->i", x, x)[:, None] / 2
    exponents -= np.einsum("ij,ij->i", landmarks, landmarks) / 2
    return np.exp(np.minimum(exponents, 0, out=exponents), out=exponents)
