"""LMNN (Weinberger and Saul): NIME's loss on a linear map of independent samples."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from regionmetric.errors import InputError
from regionmetric.learn import training
from regionmetric.learn.landmarks import checked_features
from regionmetric.learn.svm import LinearSVM
from regionmetric.learn.threads import one_blas_thread
from regionmetric.learn.triplets import Triplets
from regionmetric.settings.learn import NimeSettings


@dataclass(frozen=True)
class LinearMetric:
    """A learned map `components` (r, d), and the classifier in that space."""

    components: NDArray[np.float64]
    classes: NDArray[Any]
    svm: LinearSVM
    lambda_: float
    objective: NDArray[np.float64]

    def transform(self, features: ArrayLike) -> NDArray[np.float64]:
        """(n, d) -> (n, r)."""
        array = checked_features(features)
        if array.shape[1] != self.components.shape[1]:
            raise InputError(
                f"the metric was learned on {self.components.shape[1]} features, not {array.shape[1]}"
            )
        with one_blas_thread():
            return array @ self.components.T

    def decision(self, features: ArrayLike) -> NDArray[np.float64]:
        """(n, classes) margins of the SVM; the largest in a row is its class."""
        return self.svm.decision(self.transform(features))


def fit_linear(
    features: ArrayLike,
    y: ArrayLike,
    settings: NimeSettings,
    seed: int = 0,
    groups: ArrayLike | None = None,
    dimensions: int | None = None,
) -> LinearMetric:
    """Learn a map of `features` (n, d) to `dimensions` (default: d) from a PCA start, and a linear SVM."""
    array = checked_features(features).astype(np.float64)
    width = array.shape[1]
    classes, order, codes = training.sort_by_class(y, np.einsum("ij,j->i", array, np.cos(np.arange(width))))
    array = array[order]
    groups = None if groups is None else np.asarray(groups)[order]
    dimensions = min(dimensions or width, width)
    with one_blas_thread():
        centred = array - array[0]  # makes a constant feature exactly 0, which subtracting its mean may not
        centred -= centred.mean(axis=0)
        spread = float(np.sqrt(centred.var(axis=0).sum())) or 1.0
        basis = np.linalg.svd(centred, full_matrices=False)[2].T / spread
        points = (centred @ basis).astype(np.float32)
        push = training.choose_lambda(points, codes, dimensions, settings, seed, groups)
        triplets = Triplets.nearest(points, codes, settings.targets)
        start = training.principal_start(points, triplets, dimensions)
        solution = training.minimise(points, triplets, start, push, settings, seed)
        components = np.zeros((dimensions, width))  # n samples span at most n dimensions
        components[: len(start)] = solution.mapping @ basis.T
        svm = LinearSVM.fit(array @ components.T, codes)
    if not solution.converged:
        training.warn_unconverged(settings)
    return LinearMetric(components, classes, svm, push, np.array(solution.objective))
