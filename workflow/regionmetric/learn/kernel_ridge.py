"""Ridge regression of a label matrix on a sum of Gaussian kernels, in bounded memory."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import linalg

from regionmetric.learn.ranking import evenly

RIDGES = (0.01, 0.03, 0.1, 0.3, 1.0, 3.0)
LANDMARKS = 2000
CHECKED_ROWS = 4000
BLOCK = 2000


def squared_distances(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """(len(a), len(b)) by one matrix product; the rows should be centred."""
    squares = a @ b.T
    squares *= -2
    squares += np.einsum("ij,ij->i", a, a)[:, None]
    squares += np.einsum("ij,ij->i", b, b)
    return np.maximum(squares, 0, out=squares)


@dataclass(frozen=True)
class Gaussian:
    """exp(-|x - landmark|^2) after centring and scaling x."""

    centre: np.ndarray
    factor: np.ndarray
    landmarks: np.ndarray

    @classmethod
    def fit(cls, rows: np.ndarray, chosen: np.ndarray, sharpness: float, standardise: bool) -> Self:
        """The kernel is exp(-sharpness) at the mean squared distance between `rows`."""
        centre, variance = rows.mean(axis=0, dtype=np.float64), rows.var(axis=0, dtype=np.float64)
        # A column that is all but constant holds rounding noise, which standardising would blow up.
        factor = (variance > 1e-9 * variance.max()).astype(np.float64)
        if standardise:
            factor /= np.sqrt(np.where(factor, variance, 1))
        factor *= np.sqrt(sharpness / (2 * (variance * factor**2).sum() or 1))
        centre, factor = centre.astype(np.float32), factor.astype(np.float32)
        return cls(centre, factor, (rows[chosen] - centre) * factor)

    def __call__(self, rows: np.ndarray) -> np.ndarray:
        squares = squared_distances((rows - self.centre) * self.factor, self.landmarks)
        # Beyond 30 the kernel is as good as zero, and smaller floats are slow.
        return np.exp(-np.minimum(squares, 30, out=squares), out=squares)


@dataclass(frozen=True)
class KernelRidge:
    """Scores near 1 for a label that is present and near 0 for one that is not. Each view has one kernel."""

    kernels: list[Gaussian]
    coefficients: np.ndarray
    """(landmarks, labels)"""
    intercept: np.ndarray
    ridge: float
    error: float
    """The mean squared error of rows that were left out, each with its group."""

    @classmethod
    def fit(
        cls,
        views: Sequence[np.ndarray],
        shapes: Sequence[tuple[float, bool]],
        y: np.ndarray,
        groups: np.ndarray,
    ) -> Self:
        """`fit_and_check`, for the model alone."""
        return cls.fit_and_check(views, shapes, y, groups)[0]

    @classmethod
    def fit_and_check(
        cls,
        views: Sequence[np.ndarray],
        shapes: Sequence[tuple[float, bool]],
        y: np.ndarray,
        groups: np.ndarray,
    ) -> tuple[Self, np.ndarray, np.ndarray]:
        """The model, some rows, and their scores when each is left out with its group.

        `views` are (n, d_v) float32, and `shapes` their kernels' `sharpness` and `standardise`.

        Exact up to LANDMARKS rows, and the Nystrom approximation beyond. The ridge is chosen by the
        closed form of leave-one-group-out.
        """
        chosen = evenly(len(y), LANDMARKS)
        kernels = [Gaussian.fit(view, chosen, *shape) for view, shape in zip(views, shapes, strict=True)]
        among = _columns(kernels, views, chosen).astype(np.float64)
        ridges = np.array(RIDGES) * max(np.diag(among).mean() - among.mean(), 1e-3)
        intercept = y.mean(axis=0)
        targets = y - intercept
        among[np.diag_indices_from(among)] += 1e-4 * len(kernels)
        # `basis` maps kernel columns to uncorrelated features, whose sums of squares are `power`.
        if len(chosen) == len(y):
            power, vectors = linalg.eigh(among, driver="evd")
            power = np.maximum(power, 1e-6)
            basis, features, checked = vectors / np.sqrt(power), vectors * np.sqrt(power), chosen
            moments = features.T @ targets
        else:
            blocks = (slice(start, start + BLOCK) for start in range(0, len(y), BLOCK))
            parts = ((_columns(kernels, views, at), targets[at]) for at in blocks)
            basis, power, moments = _spectrum(among, parts)
            every = -(-len(y) // CHECKED_ROWS)
            checked = np.flatnonzero(groups % every == groups[0] % every)[: 2 * CHECKED_ROWS]
            features = _columns(kernels, views, checked) @ basis
        truth = targets[checked], groups[checked]
        residuals = [_left_out_residuals(features, power + ridge, moments, *truth) for ridge in ridges]
        errors = [float((one**2).mean()) for one in residuals]
        best = int(np.argmin(errors))
        coefficients = basis @ (moments / (power + ridges[best])[:, None])
        return (
            cls(kernels, coefficients, intercept, RIDGES[best], errors[best]),
            checked,
            y[checked] - residuals[best],
        )

    def predict(self, views: Sequence[np.ndarray]) -> np.ndarray:
        """(n, labels)"""
        blocks = (slice(start, start + BLOCK) for start in range(0, len(views[0]), BLOCK))
        scores = [_columns(self.kernels, views, rows) @ self.coefficients for rows in blocks]
        return np.concatenate(scores) + self.intercept


def landmark_ridge(
    columns: np.ndarray, among: np.ndarray, targets: np.ndarray, ridge: float
) -> tuple[np.ndarray, np.ndarray]:
    """Slopes A (m, k) and offsets b that minimise |columns A + b - targets|^2 + ridge tr(A' among A).

    `columns` (n, m) and `among` (m, m) are kernels against m landmarks, of the samples and of themselves.
    """
    centre = columns.mean(axis=0, dtype=float)
    basis, power, moments = _spectrum(among, [(columns - centre, targets)])
    slopes = basis @ (moments / (power + ridge)[:, None])
    return slopes, targets.mean(axis=0) - centre @ slopes


def whitening(among: np.ndarray) -> np.ndarray:
    """(m, q): maps kernel columns to Nystrom features, given the kernel `among` the m landmarks."""
    values, vectors = np.linalg.eigh(among.astype(np.float64))
    return vectors[:, values > 1e-4] / np.sqrt(values[values > 1e-4])


def _spectrum(among: np.ndarray, blocks: Iterable[tuple[np.ndarray, np.ndarray]]) -> tuple[np.ndarray, ...]:
    """The basis of uncorrelated features, their sums of squares, and their products with the targets."""
    whiten, scatter, moments = whitening(among), np.zeros(1), np.zeros(1)
    for columns, targets in blocks:
        part = columns @ whiten.astype(columns.dtype)
        scatter, moments = scatter + part.T @ part, moments + part.T @ targets
    power, vectors = linalg.eigh(scatter, driver="evd")
    return whiten @ vectors, power, vectors.T @ moments


def _columns(kernels: list[Gaussian], views: Sequence[np.ndarray], rows: np.ndarray | slice) -> np.ndarray:
    total = kernels[0](views[0][rows])
    for kernel, view in zip(kernels[1:], views[1:], strict=True):
        total += kernel(view[rows])
    return total


def _left_out_residuals(
    features: np.ndarray, power: np.ndarray, moments: np.ndarray, targets: np.ndarray, groups: np.ndarray
) -> np.ndarray:
    """Leaving out the rows g turns their residuals r into (I - H[g, g])^-1 r, where H is the hat matrix."""
    shrunk = features / power
    residuals = targets - shrunk @ moments
    left_out = residuals / np.maximum(1 - np.einsum("ij,ij->i", shrunk, features), 1e-6)[:, None]
    names, counts = np.unique(groups, return_counts=True)
    for name in names[counts > 1]:
        rows = np.flatnonzero(groups == name)
        left_out[rows] = np.linalg.solve(np.eye(len(rows)) - shrunk[rows] @ features[rows].T, residuals[rows])
    return left_out
