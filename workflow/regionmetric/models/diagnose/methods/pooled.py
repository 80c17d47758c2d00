"""The control that ignores single cells: logistic regression on each feature's mean and deviation."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from regionmetric.learn.logistic import fit_logistic, log_odds
from regionmetric.regions.cell_set import CellSet


@dataclass
class PooledCells:
    weights: NDArray[np.floating] = field(init=False)

    def fit(self, cells: CellSet, y: NDArray[np.intp], groups: NDArray[np.intp]) -> None:
        self.weights = fit_logistic(cells.pooled(), y)

    def scores(self, cells: CellSet) -> NDArray[np.floating]:
        return log_odds(cells.pooled(), self.weights)
