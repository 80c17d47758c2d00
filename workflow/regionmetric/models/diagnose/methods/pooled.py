"""The control that ignores single cells: logistic regression on each feature's mean and deviation."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from regionmetric.learn.logistic import fit_logistic, log_odds
from regionmetric.regions.cell_set import CellSet

_COST = 3.0
_STEADINESS = 4.0  # the weight of the mean squared difference between the log odds of a copy and its image


@dataclass
class PooledCells:
    weights: NDArray[np.floating] = field(init=False)

    def fit(
        self, cells: CellSet, y: NDArray[np.intp], groups: NDArray[np.intp], copy_of: NDArray[np.intp]
    ) -> None:
        """A copy shows only a part of its image, which may lack the lesion. So it teaches no label."""
        images, copies = np.split(cells.pooled(), [len(y) - len(copy_of)])
        if len(copies):
            changes = (copies - images[copy_of]) * np.sqrt(_STEADINESS / len(copies))
            self.weights = fit_logistic(images, y[: len(images)], _COST, changes)
        else:
            self.weights = fit_logistic(images, y)

    def scores(self, cells: CellSet) -> NDArray[np.floating]:
        return log_odds(cells.pooled(), self.weights)
