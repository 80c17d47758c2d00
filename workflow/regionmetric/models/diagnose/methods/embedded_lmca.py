"""LMCA after an embedding of the cells: here, kernel PCA."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

from sklearn.decomposition import KernelPCA

from regionmetric.learn.kernels import Landmarks
from regionmetric.models.diagnose.classifiers import EMBEDDING_SIZE, Floats, Indices, sample
from regionmetric.models.diagnose.methods.kernel_cells import KernelCells
from regionmetric.regions.cell_set import CellSet
from regionmetric.settings.run import Settings


class Sample(NamedTuple):
    x: Floats
    seed: int


@dataclass
class KernelPcaLMCA(KernelCells):
    training: Sample = field(init=False)
    """The embedding has no plain arrays to store, so it is fitted again on these cells."""

    @cached_property
    def embedding(self) -> Any:
        x = self.training.x.astype(float)
        gamma = 1 / (2 * x.shape[1])  # the mean squared distance between scaled cells
        return KernelPCA(min(EMBEDDING_SIZE, len(x)), kernel="rbf", gamma=gamma, eigen_solver="dense").fit(x)

    def prepare(self, cells: CellSet, rows: Indices, settings: Settings) -> None:
        chosen = rows[sample(len(rows), settings.diagnose.landmarks, settings.seed)]
        self.training = Sample(cells.features[chosen], settings.seed)
        super().prepare(cells, rows, settings)

    def take(self, cells: CellSet, rows: Indices) -> Landmarks:
        return Landmarks.take(self.embedding.transform(cells.features[rows]), None)
