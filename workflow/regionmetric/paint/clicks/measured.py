"""One image's measured objects, kept small enough that a whole folder's fit in memory."""

from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Self

import numpy as np

from regionmetric.models.measure.classes.clicks import clicked_objects
from regionmetric.models.measure.records import Measurements
from regionmetric.paint.messages import runs_of


@dataclass(frozen=True, eq=False)
class Measured:
    """Measurements whose label image is held as runs."""

    bare: Measurements
    """Without `labels`."""
    shape: tuple[int, ...]
    """(times, depth, h, w)."""
    runs: list[np.ndarray]
    """For each plane: an object's number or 0, a length, a number, a length and so on."""

    @classmethod
    def of(cls, measurements: Measurements) -> Self:
        labels = measurements.labels
        assert labels is not None, "only a whole slide has no labels"
        runs = [np.array(runs_of(plane), np.int32) for frame in labels for plane in frame]
        return cls(replace(measurements, labels=None), labels.shape, runs)

    @property
    def whole(self) -> Measurements:
        """The measurements with their `labels`."""
        return _with_labels(self)

    def rows_in(self, plane: int) -> np.ndarray:
        """The rows of the objects that reach into a plane."""
        return np.setdiff1d(self.runs[plane][::2], [0]) - 1

    def clicked_rows(self, points: np.ndarray) -> np.ndarray:
        """The row of the object that each point means, or -1."""
        return clicked_objects(self.whole, points)


@lru_cache(1)
def _with_labels(measured: Measured) -> Measurements:
    runs = np.concatenate(measured.runs)
    return replace(measured.bare, labels=np.repeat(runs[::2], runs[1::2]).reshape(measured.shape))
