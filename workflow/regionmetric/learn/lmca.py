"""LMCA as a scikit-learn estimator."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from regionmetric.learn.estimator import KernelEstimator
from regionmetric.learn.landmarks import Landmarks


class LMCA(KernelEstimator):
    """Kernel large-margin component analysis (Torresani and Lee): NIME without neighbours.

    It learns a low-rank map of the Gaussian kernel between independent samples. The parameters and the
    attributes are those of `NIME` that do not concern the graph.
    """

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Learn the map from `X` (n, features) and the labels `y` (n,)."""
        features, labels = self._training_data(X, y)
        self._fit_kernels(Landmarks.take(features, None), labels, np.arange(len(labels)), ["rbf"])
        return self

    def transform(self, X: ArrayLike) -> NDArray[np.float64]:
        """The samples in the learned space, (n, n_components)."""
        return self._embed(Landmarks.take(self._new_data(X), None))
