"""NIME as a scikit-learn estimator."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.metrics import accuracy_score

from regionmetric.errors import InputError
from regionmetric.learn.estimator import KernelEstimator
from regionmetric.learn.kernels import GRAPH_KINDS, Landmarks


@dataclass(repr=False, eq=False, kw_only=True)
class NIME(KernelEstimator):
    """Non-IID metric learning (Shi et al. 2017): samples are compared together with their neighbours.

    The neighbours come in one of two ways:

    - Pass `neighbours`, an (n, n) adjacency of the rows of `X`, to `fit` and to each later call. Rows whose
      label is `unlabelled` serve only as neighbours.
    - Give the whole `graph` here, and let `X` be one column of row numbers in it. Cross-validation and
      searches can then split `X` without cutting any sample off from its neighbours.

    With neither, each sample is its own neighbour.

    Parameters
    ----------
    n_neighbors : samples of its own class that each sample is pulled towards; not those of the graph.
    n_components : dimensions of the learned space; fewer if the kernel's rank is lower.
    kernel : "dp", "hd" or "mp", or "ck" for their learned combination.
    graph : None, or (features (N, d), adjacency (N, N)).
    unlabelled : the value of `y` that means no label, such as -1, "" or NaN; None if every row has one.
    bandwidth : the kernels' width, as a multiple of the median distance between the rows given to `fit`.
    n_landmarks : the most labelled samples that the others are compared with.
    push : lambda, the weight of pushing other classes away; None chooses it by inner cross-validation.
    solver : "batch" or "stochastic".
    max_iter, tol : the solver stops when an iteration gains less than `tol` of the starting objective.
    max_rounds : the most rounds of "ck", between which the kernel weights are annealed.
    random_state : seeds the inner folds, the annealing and the stochastic solver.

    Attributes
    ----------
    weights_ : the weight of each kernel, by name.
    alpha1_, alpha2_ : the kernels' parameters.
    classes_, push_, objective_, n_iter_ : the classes, the lambda used, and the course of the loss.
    """

    kernel: str = "ck"
    graph: tuple[ArrayLike, Any] | None = None
    unlabelled: Any = None
    max_rounds: int = 3

    def fit(self, X: ArrayLike, y: ArrayLike, neighbours: Any = None) -> Self:
        """Learn the map from `X` (n, features), or row numbers (n, 1) in `graph`, and the labels `y` (n,)."""
        if self.kernel not in ("ck", *GRAPH_KINDS):
            raise InputError(f"kernel={self.kernel!r}: Input should be 'ck', 'dp', 'hd' or 'mp'")
        given = np.array(y, object).ravel()
        if self.unlabelled is None and any(label is None for label in given) and np.ndim(y):
            raise InputError("y holds None; pass unlabelled=float('nan') if that means no label")
        labelled = self._labelled(given) if self.unlabelled is not None else np.ones(len(given), bool)
        if len(known := np.flatnonzero(labelled)) < len(given):
            if not len(known):
                raise InputError(f"every label is {self.unlabelled!r}, so there is nothing to learn from")
            # scikit-learn refuses NaN and mixed types, so the rows without a label borrow one for its checks.
            y = np.where(labelled, given, given[known[0]]).tolist()
        rows, labels = self._training_data(X, y)
        kinds = GRAPH_KINDS if self.kernel == "ck" else (self.kernel,)
        self._fit_kernels(self._samples(rows, neighbours), labels, known, kinds)
        self.weights_ = dict(zip(kinds, self.metric_.weights.tolist(), strict=True))
        self._needs_neighbours = neighbours is not None
        return self

    def fit_transform(self, X: ArrayLike, y: ArrayLike, neighbours: Any = None) -> NDArray[np.float64]:
        """`fit`, then `transform` of the same rows."""
        return self.fit(X, y, neighbours).transform(X, neighbours)

    def transform(self, X: ArrayLike, neighbours: Any = None) -> NDArray[np.float64]:
        """The samples in the learned space, (n, n_components). They may belong to another graph."""
        rows = self._new_data(X)
        if self._needs_neighbours and neighbours is None:
            raise InputError(
                "this NIME was fitted with neighbours and needs them here too: pass neighbours=adjacency, "
                "or, in a search or a pipeline, use NIME(graph=(features, adjacency)) with row numbers as X"
            )
        return self._embed(self._samples(rows, neighbours))

    def decision_function(self, X: ArrayLike, neighbours: Any = None) -> NDArray[np.float64]:
        """The SVM's margins: (n, classes), or (n,) in favour of `classes_[1]` where there are two."""
        return self._margins(self.transform(X, neighbours))

    def predict(self, X: ArrayLike, neighbours: Any = None) -> NDArray[Any]:
        """The class of each sample."""
        return self._winners(self.decision_function(X, neighbours))

    def score(self, X: ArrayLike, y: ArrayLike, sample_weight: Any = None, neighbours: Any = None) -> float:
        """The accuracy over the rows that have a label."""
        given = np.array(y, object).ravel()
        known = self._labelled(given)
        weights = None if sample_weight is None else np.asarray(sample_weight)[known]
        return accuracy_score(
            given[known].tolist(), self.predict(X, neighbours)[known], sample_weight=weights
        )

    def _labelled(self, given: NDArray[Any]) -> NDArray[np.bool_]:
        """numpy turns -1 or NaN among text labels into text, so that form counts too."""
        mark = self.unlabelled
        blank = {"nan", "<NA>", "None"} if mark != mark else {str(mark)}
        return np.array([str(label) not in blank and not (label == mark) for label in given], bool)  # noqa: SIM201

    def _samples(self, rows: NDArray[np.float64], neighbours: Any) -> Landmarks:
        if self.graph is None:
            return Landmarks.take(rows, neighbours)
        if neighbours is not None or rows.shape[1] != 1 or (rows % 1).any():
            raise InputError(
                "with `graph`, X is one column of row numbers in it, and no `neighbours` are passed"
            )
        features, adjacency = self.graph
        return Landmarks.take(features, adjacency, rows[:, 0])
