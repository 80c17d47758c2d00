"""Random forests on cells: Kovalev et al.'s (2006) after PCA, and the plain one of the smoothed control."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.decomposition import PCA
from sklearn.ensemble import RandomForestClassifier
from sklearn.pipeline import make_pipeline

_TREES = 60
_CELLS_A_TREE = 2000
_COMPONENTS = 40


def forest(x: NDArray[np.floating], y: NDArray[np.intp], names: list[str], seed: int) -> Any:
    return _trees(len(x), seed).fit(x, y)


def pca_forest(x: NDArray[np.floating], y: NDArray[np.intp], names: list[str], seed: int) -> Any:
    reduce = PCA(min(_COMPONENTS, *x.shape), svd_solver="covariance_eigh")
    return make_pipeline(reduce, _trees(len(x), seed)).fit(x, y)


def _trees(cells: int, seed: int) -> RandomForestClassifier:
    most = min(cells, _CELLS_A_TREE)
    return RandomForestClassifier(_TREES, min_samples_leaf=2, max_samples=most, random_state=seed)
