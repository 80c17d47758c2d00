"""mSRC (Shi et al. 2013): code a cell sparsely in each modality, and take the class with the least residual.

Simplified: the dictionaries are k-means centres, not chosen by genetic search; codes are non-negative, since
scaled features have a sign; and the modalities' residuals are added.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax
from sklearn.cluster import KMeans

_ATOMS = 48  # for each class and modality
_SPARSITY = 0.1
_STEPS = 60
_SHARPNESS = 3  # turns residuals into shares; it does not change a cell's class


def modalities(names: Sequence[str]) -> list[NDArray[np.intp]]:
    """The columns of shape (with crowding), colour and texture. All other features are one more modality."""
    family = {"shape": 0, "crowding": 0, "stain": 1, "texture": 2}
    kinds = np.array([family.get(name.partition(".")[0], 3) for name in names])
    return [np.flatnonzero(kinds == kind) for kind in np.unique(kinds)]


def sparse_code(x: NDArray[np.floating], atoms: NDArray[np.floating]) -> NDArray[np.floating]:
    """(n, atoms): a fixed number of FISTA steps on |x - c atoms|^2 / 2 + sparsity sum(c), with c >= 0."""
    step = 1 / max(float(np.linalg.norm(atoms, 2)) ** 2, 1e-6)
    code = ahead = np.zeros((len(x), len(atoms)), x.dtype)
    for count in range(_STEPS):
        previous, code = code, np.maximum(ahead + step * ((x - ahead @ atoms) @ atoms.T - _SPARSITY), 0)
        ahead = code + count / (count + 3) * (code - previous)
    return code


class MultimodalSRC:
    """Fitted on the scaled features `x`, and classes numbered from 0."""

    def __init__(self, x: NDArray[np.floating], y: NDArray[np.intp], names: Sequence[str], seed: int):
        self.modalities, self.seed = modalities(names), seed
        self.dictionaries = [
            [self._atoms(x[y == label][:, columns]) for label in np.unique(y)] for columns in self.modalities
        ]

    def predict_proba(self, x: NDArray[np.floating]) -> NDArray[np.floating]:
        residuals = np.zeros((len(x), len(self.dictionaries[0])))
        for columns, dictionary in zip(self.modalities, self.dictionaries, strict=True):
            cells = _unit(x[:, columns])
            ends = np.cumsum([len(atoms) for atoms in dictionary])[:-1]
            codes = np.split(sparse_code(cells, np.concatenate(dictionary)), ends, axis=1)
            for label, (code, atoms) in enumerate(zip(codes, dictionary, strict=True)):
                residuals[:, label] += np.linalg.norm(cells - code @ atoms, axis=1)
        return softmax(-_SHARPNESS * residuals, axis=1)

    def _atoms(self, x: NDArray[np.floating]) -> NDArray[np.floating]:
        cells = np.unique(_unit(x), axis=0)
        if len(cells) <= _ATOMS:
            return cells
        clusters = KMeans(_ATOMS, n_init=1, max_iter=20, random_state=self.seed).fit(cells)
        return _unit(clusters.cluster_centers_)


def _unit(x: NDArray[np.floating]) -> NDArray[np.floating]:
    return x / np.maximum(np.linalg.norm(x, axis=1, keepdims=True), 1e-6)
