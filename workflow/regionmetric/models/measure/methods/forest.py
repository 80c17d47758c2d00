"""A random forest on each object's features and the means of its neighbours', as in QuPath."""

from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np
from numba import njit

from regionmetric.errors import InputError
from regionmetric.models.measure.classes.objects import Objects, Training
from regionmetric.settings.run import Settings

_TREES = 100


@dataclass(frozen=True)
class Forest:
    """The nodes of all trees, tree after tree."""

    SHAPES: ClassVar[dict[str, str]] = {
        "thresholds": "nodes",
        "tested": "nodes",
        "children": "nodes 2 < nodes",
        "shares": "nodes classes",
        "roots": "_ < nodes",
    }

    neighbours: int
    roots: np.ndarray
    tested: np.ndarray
    thresholds: np.ndarray
    children: np.ndarray
    """Where to go if the tested feature is at most the threshold, and where otherwise. A leaf has zeros."""
    shares: np.ndarray

    @classmethod
    def fit(cls, training: Training, settings: Settings) -> Self:
        from sklearn.ensemble import RandomForestClassifier

        count = settings.cells.neighbours
        x = np.concatenate([each.with_neighbour_means(rows, count) for each, rows in training.each_clicked()])
        forest = RandomForestClassifier(_TREES, random_state=settings.seed).fit(x, training.y)
        trees = [estimator.tree_ for estimator in forest.estimators_]
        sizes = [tree.node_count for tree in trees]
        roots = np.cumsum([0, *sizes[:-1]])
        children = np.concatenate(
            [np.column_stack([tree.children_left, tree.children_right]) for tree in trees]
        )
        return cls(
            neighbours=count,
            roots=roots,
            tested=np.concatenate([tree.feature for tree in trees]).clip(0),
            thresholds=np.concatenate([tree.threshold for tree in trees]),
            children=np.where(children > 0, children + np.repeat(roots, sizes)[:, None], 0),
            shares=np.concatenate([tree.value[:, 0] for tree in trees]),
        )

    def chances(self, objects: Objects, rows: np.ndarray) -> np.ndarray:
        if not 0 <= self.tested.min() <= self.tested.max() < 2 * len(objects.columns):
            raise InputError("The classifier is damaged: its trees test features that it does not have.")
        nodes = self.roots, self.tested, self.thresholds, self.children, self.shares
        return _mean_of_leaves(objects.with_neighbour_means(rows, self.neighbours), *nodes)


@njit(cache=True, nogil=True)
def _mean_of_leaves(
    x: np.ndarray,
    roots: np.ndarray,
    tested: np.ndarray,
    thresholds: np.ndarray,
    children: np.ndarray,
    shares: np.ndarray,
) -> np.ndarray:
    """(n, classes). A child comes after its parent, so each descent ends."""
    total = np.zeros((len(x), shares.shape[1]))
    for row in range(len(x)):
        for root in roots:
            node = root
            while min(children[node, 0], children[node, 1]) > node:
                node = children[node, 1 if x[row, tested[node]] > thresholds[node] else 0]
            for label in range(shares.shape[1]):
                total[row, label] += shares[node, label]
    return total / len(roots)
