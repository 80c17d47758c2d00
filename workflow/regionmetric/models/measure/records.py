"""What the steps of the measure job hand to each other."""

from dataclasses import dataclass, field

import numpy as np

from regionmetric.models.warning import ResultWarning

Columns = dict[str, np.ndarray]
"""A table: arrays of one length, by name."""


@dataclass(frozen=True)
class Description:
    """What a classifier sees of the n objects of one picture."""

    names: list[str]
    values: np.ndarray
    """(n, names) float32, all finite."""
    centres: np.ndarray
    """(n, 3) x, y and z, in pixel widths."""
    frames: np.ndarray
    """(n,) time points. Only objects of the same one are neighbours."""


@dataclass(frozen=True)
class Measurements:
    """The n objects that are kept of one picture, of all its time points."""

    objects: Columns
    """Their rows of `objects.tsv`, without the picture's id and the sheet's columns.

    `object` may be text, and `region` is.
    """
    children: Columns | None = None
    left_out: dict[str, int] = field(default_factory=dict)
    """The number of objects that were left out, by reason."""
    warnings: tuple[ResultWarning, ...] = ()
    labels: np.ndarray | None = None
    """(times, depth, h, w) int32: the object in row i has i + 1. A whole slide has none."""
    description: Description | None = None
    """Only if the objects are to be classified from clicks."""
    counted_ids: tuple[str, ...] = ()
    """Of `objects` and `children`, those whose ids were not given, but count from 1."""

    def __len__(self) -> int:
        return len(self.objects["x"])


@dataclass(frozen=True)
class Clicks:
    """The points that a user has given a class, in one picture."""

    points: np.ndarray
    """(k, 4) x, y, z and time, in the pixels of `objects.tsv`."""
    labels: list[str]


@dataclass(frozen=True)
class Examples:
    """What a classifier learns from in one picture: all objects, of which a few or none have a class."""

    description: Description
    labels: list[str]
    """For each object; empty if it was not clicked."""
