"""Citation-kNN on images as bags of cells. Simplified: a bag is at most 150 of its cells, evenly spread."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from regionmetric.learn.bags import Bags, Training
from regionmetric.learn.citation_knn import citing_radii, votes
from regionmetric.learn.ranking import evenly
from regionmetric.regions.cell_set import CellSet

_CELLS = 150


@dataclass(init=False)
class CitedCells:
    bags: Bags
    y: np.ndarray
    groups: np.ndarray
    radii: np.ndarray
    choice: int

    @property
    def training(self) -> Training:
        return Training(self.bags, self.y, self.groups)

    def fit(
        self, cells: CellSet, y: NDArray[np.intp], groups: NDArray[np.intp], copy_of: NDArray[np.intp]
    ) -> None:
        """The number of references is the one with the most right calls when each group is left out."""
        self.bags, self.y, self.groups = _bags(cells), np.eye(y.max() + 1, dtype=bool)[y], groups
        self.radii = citing_radii(self.training)
        left_out = votes(self.training, self.bags, self.radii, groups)
        self.choice = int((left_out.argmax(axis=2) == y).sum(axis=1).argmax())

    def scores(self, cells: CellSet) -> NDArray[np.floating]:
        return np.log(votes(self.training, _bags(cells), self.radii)[self.choice] + 0.01)


def _bags(cells: CellSet) -> Bags:
    return Bags.pack(bag[evenly(len(bag), _CELLS)] for bag in cells.bags())
