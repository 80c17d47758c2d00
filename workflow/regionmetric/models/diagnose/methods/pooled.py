"""The control that ignores single cells: logistic regression on each feature's mean and deviation."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from regionmetric.learn.folds import make_folds
from regionmetric.learn.logistic import fit_logistic, log_odds
from regionmetric.regions.cell_set import CellSet

_COST = 3.0
_STEADINESS = 4.0  # the weight of the mean squared difference between the log odds of a copy and its image
_FOLDS = 5
_MORE_ERRORS = 0.12  # of the images; copies that cost fewer are worth it


@dataclass
class PooledCells:
    weights: NDArray[np.floating] = field(init=False)

    def fit(
        self, cells: CellSet, y: NDArray[np.intp], groups: NDArray[np.intp], copy_of: NDArray[np.intp]
    ) -> None:
        images, copies = np.split(cells.pooled(), [len(y) - len(copy_of)])
        self.weights = _fit(images, y[: len(images)], copies - images[copy_of])

    def scores(self, cells: CellSet) -> NDArray[np.floating]:
        return log_odds(cells.pooled(), self.weights)


def _fit(images: np.ndarray, y: NDArray[np.intp], changes: np.ndarray) -> NDArray[np.floating]:
    """`changes` are from images to their copies. A copy may lack the lesion, so it teaches no label."""
    if not len(changes):
        return fit_logistic(images, y)
    return fit_logistic(images, y, _COST, changes * np.sqrt(_STEADINESS / len(changes)))


def copies_hide_labels(
    cells: CellSet, y: NDArray[np.intp], groups: NDArray[np.intp], copy_of: NDArray[np.intp]
) -> bool:
    """Whether the labels rest on what the copies alter, such as the darkness of the stain.

    That is so if the copies treble the errors on held-out patients, and add more than a few.
    """
    images, copies = np.split(cells.pooled(), [len(y) - len(copy_of)])
    y, groups = y[: len(images)], groups[: len(images)]
    folds = np.array(make_folds([[str(code)] for code in y], list(map(str, groups)), _FOLDS, seed=0))

    def errors(changes: np.ndarray, of_image: NDArray[np.intp]) -> int:
        count = 0
        for fold in np.unique(folds):
            held = folds == fold
            if set(y[~held]) == set(y):
                weights = _fit(images[~held], y[~held], changes[~held[of_image]])
                count += int(np.sum(log_odds(images[held], weights).argmax(axis=1) != y[held]))
        return count

    with_copies = errors(copies - images[copy_of], copy_of)
    if with_copies < (few := max(2, _MORE_ERRORS * len(y))):
        return False
    without = errors(copies[:0], copy_of[:0])
    return with_copies >= 3 * without and with_copies - without >= few
