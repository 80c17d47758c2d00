"""How far the cells of an image lie from those of a model's training images."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from regionmetric.models.diagnose.classifiers import Floats, Indices, sample
from regionmetric.models.diagnose.features import PRETRAINED
from regionmetric.regions.cell_graph import nearest

_SPREAD = 0.1  # the least deviation between images in any direction, in units of that between cells
_AXES = 64
_MOST_PROFILES = 2000
_LEAST_USUAL = 0.6  # about the distance of real training images; generated ones may all be alike
_NEIGHBOURS = 5
_WIDEST = 95  # the percentile of the cells' areas; a speck on the glass does not own the glass
_FOLDS = 5
_TAIL = 98  # the percentile of the training images up to which they are not faulty themselves
# Multiples of the usual distance, and the margins beyond the training images' tail.
_UNFAMILIAR, _UNKNOWN = 1.8, 2.3
_MARGINS = 1.1, 1.4


@dataclass(frozen=True)
class Familiarity:
    """An image's profile is the mean of its cells' scaled features. Distances are Mahalanobis's."""

    centres: list[Floats]
    """The mean profile of each lab that the model has learned from."""
    spread: Floats
    """(features); infinite for one that does not count."""
    axes: Floats
    """(k, features): the directions in which profiles vary most."""
    expected: Floats
    """(k): the share of a squared difference along each axis that does not count."""
    by_area: bool
    """Whether a cell weighs as much as the area around it. Fat has few cells, but may fill an image."""
    usual: float
    """The distance of a typical image of a new patient. Scores shrink beyond it."""
    unfamiliar: float
    """Beyond this distance, an image is warned of."""
    unknown: float
    """Beyond this distance, it is not called."""

    @classmethod
    def of(cls, profiles: Floats, names: Sequence[str], groups: Indices, originals: int) -> Self:
        """The first `originals` of the (images, features) profiles are of images, and the rest of copies."""
        # The copies have their image's pretrained features, so nothing says how those vary between labs.
        spread = np.array([np.inf if name.startswith(PRETRAINED) else _SPREAD for name in names])
        distances = np.zeros(len(profiles))
        folds = groups % _FOLDS
        for fold in np.unique(folds):
            held = folds == fold
            others = profiles if held.all() else profiles[~held]
            distances[held] = cls._around(others, spread).distances(profiles[held])
        usual = max(float(np.median(distances)), _LEAST_USUAL)
        tail = float(np.percentile(distances[:originals], _TAIL))
        return replace(
            cls._around(profiles, spread),
            usual=usual,
            unfamiliar=max(_UNFAMILIAR * usual, _MARGINS[0] * tail),
            unknown=max(_UNKNOWN * usual, _MARGINS[1] * tail),
        )

    @classmethod
    def _around(cls, profiles: Floats, spread: Floats) -> Self:
        """Without limits."""
        centre = profiles.mean(axis=0)
        apart = (profiles[sample(len(profiles), _MOST_PROFILES, 0)] - centre) / spread
        _, lengths, axes = np.linalg.svd(apart / np.sqrt(len(apart)), full_matrices=False)
        variances = np.square(lengths[:_AXES])
        return cls([centre], spread, axes[:_AXES], variances / (variances + 1), True, np.inf, np.inf, np.inf)

    def with_lab(self, profiles: Floats) -> Self:
        """It knows another lab too, whose images are taken to vary as those of the first."""
        return replace(self, centres=[*self.centres, profiles.mean(axis=0)])

    def distances(self, profiles: Floats) -> Floats:
        """(n): from the nearest lab, as the root of the mean square over the features that count."""
        apart = (profiles[:, None] - np.array(self.centres)) / self.spread
        squares = np.square(apart).sum(axis=2) - np.square(apart @ self.axes.T) @ self.expected
        return np.sqrt(np.maximum(squares.min(axis=1), 0) / max(np.isfinite(self.spread).sum(), 1))

    def strangest(self, profile: Floats) -> int:
        """The feature that adds most to the distance from the first lab."""
        apart = (profile - self.centres[0]) / self.spread
        return int(np.argmax(apart * (apart - (self.axes @ apart * self.expected) @ self.axes)))

    def trust(self, distance: float) -> float:
        """The factor for an image's log odds: the usual variance of its features over their present one."""
        return (self.usual / distance) ** 2 if distance > self.usual else 1


def profile_of(scaled: Floats, centres: NDArray[np.floating], by_area: bool = True) -> Floats:
    """The mean of the (n, features) `scaled` features of the cells at (n, 2) `centres`."""
    if not by_area or len(centres) < 2:
        return scaled.mean(axis=0)
    gaps = np.linalg.norm(centres[nearest(centres, _NEIGHBOURS)] - centres[:, None], axis=2)
    areas = np.square(gaps.mean(axis=1)) + 1e-9
    return np.average(scaled, axis=0, weights=np.minimum(areas, np.percentile(areas, _WIDEST)))
