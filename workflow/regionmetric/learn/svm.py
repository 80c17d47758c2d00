"""A linear support vector machine for the few dimensions of a learned space."""

import warnings
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

_NEWTON_STEPS = 100
_HALVINGS = 40


@dataclass(frozen=True)
class LinearSVM:
    """One class against the rest: `slopes` (r, classes) and `offsets` (classes,)."""

    slopes: NDArray[np.float64]
    offsets: NDArray[np.float64]

    @classmethod
    def fit(cls, points: NDArray[np.floating], codes: NDArray[np.integer], cost: float = 1.0) -> Self:
        """Minimise |w|^2 / 2 + cost * sum of max(0, 1 - y w.x)^2 for each of the codes 0, 1, ...

        x is a row of `points` (n, r), centred, scaled to a mean squared length of 1, with a 1 appended.
        """
        centre = points.mean(axis=0, dtype=np.float64)
        spread = float(np.sqrt(points.var(axis=0, dtype=np.float64).sum())) or 1.0
        design = np.column_stack([(points - centre) / spread, np.ones(len(points))])
        classes = int(codes.max()) + 1
        planes = [
            _newton(design, np.where(codes == code, 1.0, -1.0), cost) for code in range(classes == 2, classes)
        ]
        weights = np.column_stack([-planes[0], planes[0]] if classes == 2 else planes)
        slopes = weights[:-1] / spread
        return cls(slopes, weights[-1] - centre @ slopes)

    def decision(self, points: NDArray[np.floating]) -> NDArray[np.float64]:
        """(n, classes) signed margins; with two classes each column is minus the other."""
        return points @ self.slopes + self.offsets


def _newton(design: NDArray[np.float64], signs: NDArray[np.float64], cost: float) -> NDArray[np.float64]:
    """The loss is quadratic while the same samples violate the margin, so Newton's method ends exactly."""

    def loss(plane: NDArray[np.float64]) -> float:
        return float(plane @ plane / 2 + cost * np.square(np.maximum(1 - signs * (design @ plane), 0)).sum())

    ridge = np.eye(design.shape[1]) / (2 * cost)
    plane = np.zeros(design.shape[1])
    value = loss(plane)
    for _ in range(_NEWTON_STEPS):
        inside = signs * (design @ plane) < 1
        violators = design[inside]
        step = np.linalg.solve(violators.T @ violators + ridge, signs[inside] @ violators) - plane
        if np.array_equal(signs * (design @ (plane + step)) < 1, inside):
            return plane + step
        for _ in range(_HALVINGS):
            if (new_value := loss(plane + step)) < value:
                break
            step /= 2
        else:
            return plane
        plane, value = plane + step, new_value
    warnings.warn(f"the SVM did not converge in {_NEWTON_STEPS} steps", RuntimeWarning, stacklevel=2)
    return plane
