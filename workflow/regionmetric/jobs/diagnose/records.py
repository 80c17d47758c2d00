"""What the stages of the diagnose job hand on."""

from dataclasses import dataclass

import numpy as np

from regionmetric.files.records import Record
from regionmetric.jobs.diagnose.tissue import Tissue


@dataclass(frozen=True)
class Patches:
    patches: np.ndarray
    """(rows, columns, d) float16."""


@dataclass(frozen=True)
class Shapes:
    """An image's cells without their features. The outlines are joined, since HDF5 is slow with many."""

    centres: np.ndarray
    labels: np.ndarray | None
    numbers: np.ndarray
    corners: np.ndarray
    corner_counts: np.ndarray


@dataclass(frozen=True)
class Found:
    tissue: Tissue
    shapes: Shapes


@dataclass(frozen=True)
class Called:
    """What a model says of some images."""

    scores: np.ndarray
    """(images, classes); NaN without cells."""
    cell_classes: list[str]
    cell_counts: list[int]
    cell_scores: list[np.ndarray | None]
    cell_pairs: list[tuple[str, str, int]]
    """How many cells of each true class were given each class."""
    learning: Record | None = None
    model: Record | None = None


@dataclass(frozen=True)
class View:
    """An image's cells as the chosen fit scored them."""

    point: int
    classes: list[str]
    scores: np.ndarray | None


@dataclass(frozen=True)
class Drawn:
    thumbnails: dict[str, tuple[bytes, list[str]]]
    """Each image's JPEG, and the classes that its colours stand for."""
