"""The RB2C estimator (Verma and Jawahar, ACM Multimedia 2016)."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import issparse
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from regionmetric.errors import InputError
from regionmetric.learn.bags import Bags
from regionmetric.learn.ranking import average_precision, rank_last, top_labels, usual_count
from regionmetric.learn.super_bags import SuperBags


class BagClassifier(ClassifierMixin, BaseEstimator, ABC):
    """What the estimators that rank labels for bags have in common."""

    @abstractmethod
    def decision_function(self, X: Sequence[ArrayLike]) -> np.ndarray:
        """(bags, labels); higher is more relevant."""

    def score(self, X: Sequence[ArrayLike], y: ArrayLike) -> float:
        """The average precision of the label ranking."""
        scores = self.decision_function(X)
        return average_precision(_label_matrix(y, len(scores)), scores)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array = False
        tags.input_tags.three_d_array = True
        tags.classifier_tags.multi_label = True
        tags.target_tags.multi_output = True
        tags.target_tags.single_output = False
        return tags

    def _training_data(
        self, X: Sequence[ArrayLike], y: ArrayLike, groups: ArrayLike | None
    ) -> tuple[Bags, np.ndarray, np.ndarray | None]:
        """The checked bags, (bags, labels) booleans, and the number of each bag's group."""
        bags = Bags.pack(X, narrow=False)
        labels = _label_matrix(y, len(bags))
        if not labels.any():
            raise InputError("No bag has a label.")
        if groups is not None:
            groups = np.unique(np.asarray(groups), return_inverse=True)[1]
            if groups.shape != (len(bags),):
                raise InputError(f"groups has shape {groups.shape}, but there are {len(bags)} bags.")
        self.n_features_in_ = bags.instances.shape[1]
        self.classes_ = np.arange(labels.shape[1])
        return bags, labels, groups

    def _new_bags(self, X: Sequence[ArrayLike]) -> Bags:
        check_is_fitted(self)
        bags = Bags.pack(X, narrow=False)
        if bags.instances.shape[1] != self.n_features_in_:
            raise InputError(
                f"The bags have {bags.instances.shape[1]} features, the training bags {self.n_features_in_}."
            )
        return bags


@dataclass(repr=False, eq=False)
class RB2C(BagClassifier):
    """Rank labels by the robust bag-to-class distance. Features are taken as given: scale them first.

    Parameters
    ----------
    k1 : nearest instances of a super-bag that an instance is compared with (equation 4).
    k2 : nearest instances of the bag that count (equation 5).
    metric : "none" is RB2C, whose `fit` only keeps the bags; "class" learns a weighted L1 metric for each
        label (M-RB2C); "correlated" ties the metrics of labels that occur together (CM-RB2C).
    c : weight of the mean ranking loss against the size of the metrics. None: chosen on inner folds.

    Attributes
    ----------
    weights_ : (labels, features), all ones for "none".
    c_, objective_ : the C that was used and the objective after each iteration; None for "none".
    n_labels_ : labels that `predict` gives a bag, the rounded mean of the training bags.
    """

    k1: int = 5
    k2: int = 8
    metric: Literal["none", "class", "correlated"] = "correlated"
    c: float | None = None

    def fit(self, X: Sequence[ArrayLike], y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Learn from a list of (n_i, d) arrays and a (bags, labels) matrix of 0 and 1.

        Bags of one of the optional `groups` are never compared with each other while metrics are learned.
        """
        self._check_parameters()
        bags, labels, groups = self._training_data(X, y, groups)
        # The search runs in float32, which a large offset would rob of its precision.
        self.centre_ = bags.instances.mean(axis=0, dtype=np.float64).astype(np.float32)
        centred = bags.with_instances(np.subtract(bags.instances, self.centre_, out=bags.instances))
        self.super_bags_ = SuperBags(centred, labels, int(min(self.k1, len(bags.instances))), int(self.k2))
        self.n_labels_ = usual_count(labels)
        self.weights_ = np.ones((labels.shape[1], self.n_features_in_))
        self.c_: float | None = None
        self.objective_: np.ndarray | None = None
        if self.metric != "none":
            learned = self.super_bags_.learn(self.metric == "correlated", self.c, groups)
            self.weights_, self.c_, self.objective_ = learned.weights, learned.c, learned.objective
        return self

    def decision_function(self, X: Sequence[ArrayLike]) -> np.ndarray:
        """(bags, labels): minus the distance. A label without training bags is last, with a finite score."""
        bags = self._new_bags(X)
        weights = None if self.c_ is None else self.weights_
        blocks = self.super_bags_.neighbours(bags.with_instances(bags.instances - self.centre_))
        distances = np.concatenate([self.super_bags_.distances(*block, weights) for block in blocks])
        return rank_last(-distances, np.isfinite(distances))

    def predict(self, X: Sequence[ArrayLike]) -> np.ndarray:
        """(bags, labels) of 0 and 1: each bag's `n_labels_` nearest labels."""
        return top_labels(self.decision_function(X), self.n_labels_).astype(np.int64)

    def _check_parameters(self) -> None:
        for name, value in ("k1", self.k1), ("k2", self.k2):
            if not isinstance(value, Integral) or value < 1:
                raise InputError(f"{name} must be a whole number of at least 1, not {value!r}.")
        if self.metric not in ("none", "class", "correlated"):
            raise InputError(f"metric must be 'none', 'class' or 'correlated', not {self.metric!r}.")
        if self.c is not None and not (isinstance(self.c, Real) and 0 < self.c < np.inf):
            raise InputError(f"c must be a positive number or None, not {self.c!r}.")


def _label_matrix(y: Any, bags: int) -> np.ndarray:
    matrix = np.asarray(y.toarray() if issparse(y) else y)
    if matrix.ndim != 2 or len(matrix) != bags or not np.isin(matrix, (0, 1)).all():
        raise InputError(
            f"y must be a matrix of 0 and 1 with a row for each of the {bags} bags and a column for each "
            f"label (see MultiLabelBinarizer); it has shape {matrix.shape} and begins {matrix.ravel()[:5]}."
        )
    return matrix.astype(bool)
