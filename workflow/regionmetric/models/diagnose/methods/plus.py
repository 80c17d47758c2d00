"""nime-plus: kernel ridge on cells and their neighbours, joined with the image's pooled features.

1. A cell is its features beside its neighbours' mean features, in partly whitened principal coordinates.
2. Ridge regression on Gaussian kernels against landmarks scores the classes. It is linear in the number of
   cells, so it learns from many, those of the images' copies among them.
3. The image's log odds are the mean of those from its cells' scores and from its pooled features.
"""

from dataclasses import dataclass, field
from typing import ClassVar

import numpy as np
from scipy.special import softmax

from regionmetric.learn.kernel_ridge import landmark_ridge
from regionmetric.learn.kernels import Landmarks, bandwidths, kernels_between
from regionmetric.models.diagnose.classifiers import Floats, Indices, sample
from regionmetric.models.diagnose.methods.pooled import PooledCells
from regionmetric.regions.cell_set import CellSet
from regionmetric.settings.run import Settings

_DIMENSIONS = 256
_WIDTH = 0.6  # of the kernel, in median distances, much of which the copies' stains make up
_RIDGE = 0.1
_SHARPNESS = 2  # near 1/2, the softmax of two regressed 0/1 targets then equals them


@dataclass
class PlusCells:
    """The first two fields switch steps off, for the ablation."""

    partner: ClassVar = PooledCells
    neighbours: bool = True
    whitened: bool = True
    centre: Floats = field(init=False)
    axes: Floats = field(init=False)
    projection: Floats = field(init=False)
    landmarks: Floats = field(init=False)
    alphas: tuple[float, float] = field(init=False)
    slopes: Floats = field(init=False)
    offsets: Floats = field(init=False)

    def prepare(self, cells: CellSet, rows: Indices, settings: Settings) -> None:
        x = self._beside_neighbours(cells, rows)
        self.centre = x.mean(axis=0)
        x -= self.centre
        variances, axes = np.linalg.eigh((x.T @ x).astype(float) / len(x))
        self.axes = axes[:, ::-1][:, :_DIMENSIONS].astype(np.float32)
        self.variances = np.maximum(variances[::-1][:_DIMENSIONS], 0)

    def encode(self, cells: CellSet, rows: Indices) -> Floats:
        return (self._beside_neighbours(cells, rows) - self.centre) @ self.axes

    def fit(self, encoded: Floats, y: Indices, groups: Indices, settings: Settings) -> None:
        # Features have unit variance, so this shrinks only the directions that many of them share.
        whitening = 1 / np.sqrt(self.variances * self.whitened + 1)
        spread = max(np.sqrt(self.variances @ whitening**2), 1e-12)
        self.projection = np.diag(whitening / spread).astype(np.float32)
        self.landmarks = encoded[sample(len(y), settings.diagnose.landmarks, settings.seed)]
        self.alphas = bandwidths(self.landmarks @ self.projection, _WIDTH * settings.kernels.bandwidth)
        self.slopes, self.offsets = landmark_ridge(
            self._kernel(encoded), self._kernel(self.landmarks), np.eye(y.max() + 1)[y], _RIDGE
        )

    def shares(self, encoded: Floats) -> Floats:
        return softmax(_SHARPNESS * (self._kernel(encoded) @ self.slopes + self.offsets), axis=1)

    def _beside_neighbours(self, cells: CellSet, rows: Indices) -> Floats:
        around = [cells.around(rows)] if self.neighbours else []
        return np.column_stack([cells.features[rows], *around]).astype(np.float32, copy=False)

    def _kernel(self, encoded: Floats) -> Floats:
        rows, columns = (Landmarks.take(x @ self.projection, None) for x in (encoded, self.landmarks))
        return kernels_between(rows, columns, *self.alphas, ["rbf"])[0]
