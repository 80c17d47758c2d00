"""LMNN as a scikit-learn estimator."""

from dataclasses import KW_ONLY, dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from regionmetric.errors import InputError
from regionmetric.learn.estimator import MetricEstimator
from regionmetric.learn.linear_metric import fit_linear


@dataclass(repr=False, eq=False)
class LMNN(MetricEstimator):
    """Large-margin nearest neighbour: a linear map of independent samples, from a PCA start.

    Unlike Weinberger and Saul's, the hinge is smooth and the solver is L-BFGS.

    Parameters
    ----------
    n_neighbors : samples of its own class that each sample is pulled towards.
    n_components : dimensions of the learned space; None keeps them all.
    push : lambda, the weight of pushing other classes away; None chooses it by inner cross-validation.
    solver : "batch" or "stochastic".
    max_iter, tol : the solver stops when an iteration gains less than `tol` of the starting objective.
    random_state : seeds the inner folds and the stochastic solver.

    Attributes
    ----------
    components_ : (n_components, features); `transform(X)` is `X @ components_.T`.
    classes_, push_, objective_, n_iter_ : the classes, the lambda used, and the course of the loss.
    """

    n_components: int | None = None
    _: KW_ONLY
    push: float | None = 1.0
    tol: float = 3e-4

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Learn the map from `X` (n, features) and the labels `y` (n,)."""
        features, labels = self._training_data(X, y)
        settings = self._settings()
        dimensions = None if self.n_components is None else settings.components
        if dimensions and dimensions > features.shape[1]:
            raise InputError(f"n_components={dimensions} is more than the {features.shape[1]} features")
        self._keep(fit_linear(features, labels, settings, self._seed(), dimensions=dimensions))
        self._weigh_small_classes(self.metric_.transform(features), labels)
        self.components_ = self.metric_.components
        return self

    def transform(self, X: ArrayLike) -> NDArray[np.float64]:
        """The samples in the learned space, (n, n_components)."""
        features = self._new_data(X)
        return self.metric_.transform(features)
