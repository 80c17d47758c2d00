"""rb2c-plus as a scikit-learn estimator."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, Self

import numpy as np
from numpy.typing import ArrayLike

from regionmetric.learn.bags import Bags, Training, independent_groups
from regionmetric.learn.class_metrics import DEFAULT_C
from regionmetric.learn.rb2c import BagClassifier
from regionmetric.models.tag.choices import check_search_size
from regionmetric.models.tag.ranker import Ranker
from regionmetric.settings.load import check


@dataclass(repr=False, eq=False)
class RB2CPlus(BagClassifier):
    """Each label's probability, by the default method of the tag job. It scales the features itself.

    Parameters
    ----------
    k1, k2 : as in `RB2C`.
    c : weight of the mean ranking loss against the size of the metrics.
    scaling : "rank" gives each feature the normal scores of its ranks; "none" only centres it.

    Attributes
    ----------
    weights_ : (labels, features), the metric of each label on the scaled features.
    threshold_ : the probability from which `predict` gives a label.
    """

    k1: int = 5
    k2: int = 8
    c: float = DEFAULT_C
    scaling: Literal["rank", "z-score", "none"] = "rank"

    def fit(self, X: Sequence[ArrayLike], y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Learn from a list of (n_i, d) arrays and a (bags, labels) matrix of 0 and 1.

        Bags of one of the optional `groups` are never compared while the model is tuned. Bags without a
        label are not learned from.
        """
        settings = check({f"bags.{name}": value for name, value in self.get_params().items()}, "RB2CPlus")
        bags, labels, numbers = self._training_data(X, y, groups)
        check_search_size(len(bags.instances), labels.shape[1], settings.bags.k1, "X")
        labelled = np.flatnonzero(labels.any(axis=1))
        bags = _sorted_within(bags.take(labelled))
        given = [None] * len(labelled) if numbers is None else numbers[labelled].tolist()
        training = Training(bags, labels[labelled], independent_groups(bags, given))
        scaling = settings.bags.scaling.replace("auto", "rank")
        self.ranker_ = Ranker.fit("rb2c-plus", training, scaling, settings)
        self.weights_ = self.ranker_.learner.metrics.weights
        self.threshold_ = self.ranker_.learner.threshold
        return self

    def predict_proba(self, X: Sequence[ArrayLike]) -> np.ndarray:
        """(bags, labels): the probability of each label; 0 for one that no training bag has."""
        bags = _sorted_within(self._new_bags(X))
        return self.ranker_.rank(bags).scores

    def decision_function(self, X: Sequence[ArrayLike]) -> np.ndarray:
        """The same as `predict_proba`."""
        return self.predict_proba(X)

    def predict(self, X: Sequence[ArrayLike]) -> np.ndarray:
        """(bags, labels) of 0 and 1: the labels that reach `threshold_`, and each bag's likeliest."""
        bags = _sorted_within(self._new_bags(X))
        return self.ranker_.decide(self.ranker_.rank(bags)).astype(np.int64)


def _sorted_within(bags: Bags) -> Bags:
    """Each bag's instances by value, as the readers of bags give them, so that their order has no effect."""
    return Bags(bags.instances[np.lexsort([*bags.instances.T[::-1], bags.owners])], bags.starts)
