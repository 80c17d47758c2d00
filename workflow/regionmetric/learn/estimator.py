"""What the scikit-learn estimators NIME, LMCA and LMNN have in common."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from pydantic import ValidationError
from sklearn.base import BaseEstimator, ClassifierMixin, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from regionmetric.errors import InputError
from regionmetric.learn.kernel_metric import KernelMetric, fit_metric
from regionmetric.learn.kernels import Landmarks, bandwidths, kernels_between
from regionmetric.learn.linear_metric import LinearMetric
from regionmetric.learn.svm import LinearSVM
from regionmetric.learn.threads import one_blas_thread
from regionmetric.learn.training import sort_by_class
from regionmetric.settings.learn import KernelSettings, NimeSettings

# The estimators use scikit-learn's names for these settings.
_SETTING_OF = {
    "n_neighbors": "targets",
    "n_components": "components",
    "push": "lambda_",
    "solver": "solver",
    "max_iter": "iterations",
    "tol": "tolerance",
    "max_rounds": "rounds",
}
_ROWS_AT_ONCE = 4096
_TILE = 48


@dataclass(repr=False, eq=False)
class MetricEstimator(ClassNamePrefixFeaturesOutMixin, ClassifierMixin, TransformerMixin, BaseEstimator, ABC):
    """A learned map (`transform`) and the linear SVM in its space (`decision_function`, `predict`)."""

    n_neighbors: int = 3
    n_components: int | None = 10
    _: KW_ONLY
    push: float | None = None
    solver: str = "batch"
    max_iter: int = 200
    tol: float = 1e-3
    random_state: Any = 0

    @abstractmethod
    def transform(self, X: ArrayLike) -> NDArray[np.float64]:
        """The samples in the learned space, (n, components)."""

    def decision_function(self, X: ArrayLike) -> NDArray[np.float64]:
        """The SVM's margins: (n, classes), or (n,) in favour of `classes_[1]` where there are two."""
        return self._margins(self.transform(X))

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        """The class of each sample."""
        return self._winners(self.decision_function(X))

    def _margins(self, embedded: ArrayLike) -> NDArray[np.float64]:
        scores = self.metric_.svm.decision(np.asarray(embedded))
        return scores[:, 1] if len(self.classes_) == 2 else scores

    def _winners(self, margins: NDArray[np.float64]) -> NDArray[Any]:
        return self.classes_[(margins > 0).astype(int) if margins.ndim == 1 else margins.argmax(axis=1)]

    def _training_data(self, X: ArrayLike, y: ArrayLike) -> tuple[NDArray[np.float64], NDArray[Any]]:
        features, labels = validate_data(self, X, y, dtype=np.float64)
        check_classification_targets(labels)
        return features, labels

    def _new_data(self, X: ArrayLike) -> NDArray[np.float64]:
        check_is_fitted(self)
        return validate_data(self, X, dtype=np.float64, reset=False)

    def _settings(self) -> NimeSettings:
        given = {key: v for name, key in _SETTING_OF.items() if (v := getattr(self, name, None)) is not None}
        try:
            return NimeSettings.model_validate(given)
        except ValidationError as error:
            fault = error.errors()[0]
            name = next(name for name, key in _SETTING_OF.items() if key.startswith(str(fault["loc"][0])))
            raise InputError(f"{name}={fault['input']!r}: {fault['msg']}") from None

    def _seed(self) -> int:
        return int(check_random_state(self.random_state).randint(2**31 - 1))

    def _weigh_small_classes(self, embedded: NDArray[Any], labels: NDArray[Any]) -> None:
        """A class too small to fill a sample's neighbours would cost the SVM less to ignore than to find."""
        _, codes, counts = np.unique(labels, return_inverse=True, return_counts=True)
        if (small := counts <= self._settings().targets).any():
            rows = np.repeat(np.arange(len(codes)), np.where(small, counts.max() // counts, 1)[codes])
            self.metric_: Any = replace(self.metric_, svm=LinearSVM.fit(embedded[rows], codes[rows]))

    def _keep(self, metric: KernelMetric | LinearMetric) -> None:
        self.metric_ = metric
        self.classes_, self.push_, self.objective_ = metric.classes, metric.lambda_, metric.objective
        self.n_iter_ = len(metric.objective) - 1
        self._n_features_out = len(metric.svm.slopes)


@dataclass(repr=False, eq=False, kw_only=True)
class KernelEstimator(MetricEstimator):
    """A metric on kernels between the samples and landmarks, which are some or all of the labelled ones."""

    bandwidth: float = 1.0
    n_landmarks: int = 1000

    def _fit_kernels(
        self, samples: Landmarks, labels: NDArray[Any], known: NDArray[np.intp], kinds: Sequence[str]
    ) -> None:
        """Learn from the `known` samples. The bandwidth, which needs no labels, comes from all of them."""
        settings = self._settings()
        try:
            KernelSettings(bandwidth=self.bandwidth)
        except ValidationError as error:
            raise InputError(f"bandwidth={self.bandwidth!r}: {error.errors()[0]['msg']}") from None
        if not isinstance(self.n_landmarks, int | np.integer) or self.n_landmarks < 2:
            raise InputError(f"n_landmarks={self.n_landmarks!r}: Input should be a whole number, at least 2")
        own = samples.features[: len(samples)]
        key = np.einsum("ij,j->i", own[known], np.cos(np.arange(own.shape[1])))
        known = known[sort_by_class(labels[known], key)[1]]
        train = samples.subset(known)
        chosen = np.linspace(0, len(known) - 1, min(self.n_landmarks, len(known))).round().astype(int)
        _, firsts, codes = np.unique(labels[known], return_index=True, return_inverse=True)
        chosen = np.union1d(chosen, np.delete(firsts, codes[chosen]))
        self.kinds_, self.landmarks_ = tuple(kinds), train.subset(chosen)
        self.alpha1_, self.alpha2_ = bandwidths(own, self.bandwidth)
        columns = self._columns(train)
        self._keep(fit_metric(columns, columns[:, chosen], labels[known], settings, self._seed()))
        self._weigh_small_classes(self.metric_.transform(columns), labels[known])

    def _columns(self, samples: Landmarks) -> NDArray[np.float32]:
        return kernels_between(samples, self.landmarks_, self.alpha1_, self.alpha2_, self.kinds_)

    def _embed(self, samples: Landmarks) -> NDArray[np.float64]:
        # Whole tiles of rows and float64 sums: a sample's rounding should not depend on the rows beside it.
        rows = np.resize(np.arange(len(samples)), -(-len(samples) // _TILE) * _TILE)
        parts = []
        with one_blas_thread():
            for start in range(0, len(rows), _ROWS_AT_ONCE):
                columns = self._columns(samples.subset(rows[start : start + _ROWS_AT_ONCE]))
                parts.append(np.einsum("p,pij->ij", self.metric_.weights, columns) @ self.metric_.omega.T)
        return np.concatenate(parts)[: len(samples)]
