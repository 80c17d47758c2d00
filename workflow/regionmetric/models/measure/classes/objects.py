"""Described objects as a method sees them: scaled features, neighbours, and the clicks among them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.spatial import KDTree

from regionmetric.models.measure.records import Description

_APART = 1e12  # pixels between time points, so that no neighbour is taken from another


class Neighbours:
    """Finds the objects that are near each other at one time point."""

    def __init__(self, description: Description) -> None:
        points = description.centres
        if np.ptp(description.frames):
            points = np.column_stack([points, description.frames * _APART])
        self.tree = KDTree(points, balanced_tree=False)

    @property
    def order(self) -> np.ndarray:
        """All rows, so ordered that those in a stretch lie together and share their neighbours."""
        return self.tree.indices

    def of(self, rows: np.ndarray, count: int) -> np.ndarray:
        """(rows, count): the nearest other objects, nearest first. An object stands in for any it lacks."""
        distances, nearest = self.tree.query(self.tree.data[rows], count + 1, distance_upper_bound=_APART / 2)
        return np.where(np.isfinite(distances), nearest, rows[:, None])[:, 1:]


@dataclass(frozen=True)
class Objects:
    """The n >= 1 objects of one picture. Everything is given for some `rows`, which bounds the memory."""

    description: Description
    columns: np.ndarray
    """(d,) the positions of the model's features in the description."""
    centre: np.ndarray
    spread: np.ndarray
    """(d,) of the features in training."""

    def features(self, rows: np.ndarray) -> np.ndarray:
        """(rows, d) float32, in deviations from the mean of the training pictures."""
        values = self.description.values.take(rows, axis=0).take(self.columns, axis=1)
        return ((values - self.centre) / self.spread).astype(np.float32, copy=False)

    def with_neighbour_means(self, rows: np.ndarray, count: int) -> np.ndarray:
        """(rows, 2 d): the features, and their means over the `count` nearest objects."""
        needed, places = np.unique(self.neighbours.of(rows, count), return_inverse=True)
        graph = adjacency(places.reshape(len(rows), count), len(needed))
        return np.column_stack([self.features(rows), graph @ self.features(needed) / count])

    @cached_property
    def neighbours(self) -> Neighbours:
        return Neighbours(self.description)


@dataclass(frozen=True)
class Training:
    """The pictures that a method learns from."""

    pictures: list[Objects]
    clicked: list[np.ndarray]
    """The rows that have a class, for each picture."""
    y: np.ndarray
    """Their classes, picture after picture. Classes are numbered from 0, and each has a member."""
    sampled: list[np.ndarray]
    """Rows that are drawn at random, whether they have a class or not, for each picture."""

    def each_clicked(self) -> list[tuple[Objects, np.ndarray]]:
        """Each picture that has clicks, and their rows."""
        return [pair for pair in zip(self.pictures, self.clicked, strict=True) if len(pair[1])]

    def each_sampled(self) -> list[tuple[Objects, np.ndarray]]:
        """Each picture that has sampled objects, and their rows."""
        return [pair for pair in zip(self.pictures, self.sampled, strict=True) if len(pair[1])]


def adjacency(neighbours: np.ndarray, total: int) -> sparse.csr_array:
    """The (n, total) matrix with a 1 at each of the (n, count) `neighbours`."""
    starts = np.arange(len(neighbours) + 1) * neighbours.shape[1]
    ones = np.ones(neighbours.size, np.float32)
    return sparse.csr_array((ones, neighbours.ravel(), starts), (len(neighbours), total))
