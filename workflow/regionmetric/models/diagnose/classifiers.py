"""What a method is made of: a classifier of cells, a classifier of whole images, or both."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple, Protocol, runtime_checkable

import numpy as np
from numpy.typing import NDArray

from regionmetric.models.diagnose.methods import METHODS
from regionmetric.regions.cell_set import CellSet
from regionmetric.settings.run import Settings

Indices = NDArray[np.intp]
Floats = NDArray[np.floating]

EMBEDDING_SIZE = 30
"""The most dimensions in which a method embeds the cells before it learns a metric."""


@runtime_checkable
class CellClassifier(Protocol):
    """Classes are numbered from 0, and each has a member. A field `metric` is shown in the report."""

    def prepare(self, cells: CellSet, rows: Indices, settings: Settings) -> None:
        """Learn from the training cells `rows` what needs no labels. The inner folds share it."""

    def encode(self, cells: CellSet, rows: Indices) -> Floats:
        """The cells as `fit` and `shares` take them, along the first axis."""

    def fit(self, encoded: Floats, y: Indices, groups: Indices, settings: Settings) -> None:
        """Learn the classes. It assigns attributes and changes none in place, so a shallow copy can refit."""

    def shares(self, encoded: Floats) -> Floats:
        """(n, classes), each row summing to 1."""


class ImageClassifier(Protocol):
    """Classes are numbered from 0, and each has a member."""

    def fit(self, cells: CellSet, y: Indices, groups: Indices, copy_of: Indices) -> None:
        """The last images are copies, and `copy_of` has the image that each is a copy of."""

    def scores(self, cells: CellSet) -> Floats:
        """(images, classes) logarithms of odds, up to a constant in each row."""


class Classifiers(NamedTuple):
    cells: CellClassifier | None = None
    images: ImageClassifier | None = None


@dataclass
class Refitted:
    """A method that is a function. It has no arrays to store, so it keeps its training cells."""

    method: str
    names: list[str] = field(init=False)
    x: Floats = field(init=False)
    y: Indices = field(init=False)
    seed: int = field(init=False)

    def prepare(self, cells: CellSet, rows: Indices, settings: Settings) -> None:
        self.names = list(cells.names)

    def encode(self, cells: CellSet, rows: Indices) -> Floats:
        around = [cells.around(rows)] if "neighbours" in METHODS[self.method].builds_on else []
        return np.column_stack([cells.features[rows], *around])

    def fit(self, encoded: Floats, y: Indices, groups: Indices, settings: Settings) -> None:
        self.x, self.y, self.seed = encoded, y, settings.seed
        vars(self).pop("estimator", None)

    @cached_property
    def estimator(self) -> Any:
        return METHODS[self.method].load_function()(self.x, self.y, self.names, self.seed)

    def shares(self, encoded: Floats) -> Floats:
        return self.estimator.predict_proba(encoded)


def unfitted(method: str) -> Classifiers:
    """A classifier of cells may name one of images as its `partner`; their log odds are then averaged."""
    line = METHODS[method]
    made = line.load_model()(**line.options) if line.model else Refitted(method)
    if not isinstance(made, CellClassifier):
        return Classifiers(images=made)
    return Classifiers(made, made.partner() if hasattr(made, "partner") else None)


def sample(count: int, most: int, seed: int) -> Indices:
    """At most `most` of the numbers below `count`, ascending."""
    return np.sort(np.random.default_rng(seed).permutation(count)[:most])


def sample_classes(y: Indices, most: int, seed: int) -> Indices:
    """About `most` positions in `y`, with a few of even the rarest class."""
    order = np.random.default_rng(seed).permutation(len(y))
    rare = [order[y[order] == label][:10] for label in np.unique(y)]
    return np.unique(np.concatenate([order[:most], *rare]))
