"""What the stages of the segment job hand on."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from regionmetric.files.marks.classes import Classes
from regionmetric.files.marks.legend import to_hex
from regionmetric.files.marks.masks import palette
from regionmetric.models.segment.records import Embedding
from regionmetric.models.warning import ResultWarning


@dataclass(frozen=True)
class Superpixels:
    """`Regions` with labels of the smallest type, and the photo's own height and width."""

    labels: np.ndarray
    features: np.ndarray
    shape: tuple[int, ...]


@dataclass(frozen=True)
class Adjacency:
    """A square CSR matrix."""

    data: np.ndarray
    indices: np.ndarray
    indptr: np.ndarray


@dataclass(frozen=True)
class Embeddings:
    planes: list[Embedding]


@dataclass(frozen=True)
class Scored:
    scores: dict[str, float | None]
    region_classes: np.ndarray | None
    """The true class of each region, if there are regions."""
    truth: np.ndarray
    wrong: np.ndarray
    """Both are small, and of the plane that is drawn."""
    objects: np.ndarray | None = None
    """The ids of the true objects in the same way, if the truth tells them apart."""
    target: int | None = None
    """The class that stands for all true objects, if the truth has only those and the rest."""


@dataclass(frozen=True)
class Simulated:
    rows: list[tuple[str, str, int, float | None]]
    """The photo, the method, the number of strokes, and IoU."""


@dataclass(frozen=True)
class Learned:
    """One method on one photo, as results.h5 holds it."""

    point: int
    scores: dict[str, float | None]
    confidence: float | None
    objective: np.ndarray | None
    weights: dict[str, float]
    chosen: dict[str, float]


@dataclass(frozen=True)
class Sketch:
    """One method on one photo in the report: a JPEG, and its regions in a plane of the learned space."""

    picture: bytes
    plane: np.ndarray | None
    colours: np.ndarray


@dataclass(frozen=True)
class ClassKey:
    """How the report's pictures and plots show a class."""

    name: str
    colour: str
    """`#rrggbb`."""


def key_of(classes: Classes) -> dict[int, ClassKey]:
    colours = palette(classes.colours)
    return {
        key: ClassKey(classes.names.get(key) or f"class {key}", to_hex(colours[key].tolist()))
        for key in classes.ids
    }


@dataclass
class Drawn:
    """Empty if the main method failed."""

    methods: dict[str, Learned] = field(default_factory=dict)
    sketches: dict[str, Sketch] = field(default_factory=dict)
    seeds: bytes = b""
    objects: dict[str, list[Any]] = field(default_factory=dict)
    """The picture's part of objects.tsv, by column."""
    times: int = 1
    time_step: float | None = None
    """In seconds."""
    truth: bytes = b""
    empty: bool = False
    """Whether the main method found nothing beyond the strokes."""
    extent: dict[str, float | None] = field(default_factory=dict)
    """A slide's further columns of items.tsv."""
    warnings: tuple[ResultWarning, ...] = ()
    """Why the main method's mask may be wrong."""
    key: dict[int, ClassKey] = field(default_factory=dict)
    """The main method's classes, by id."""
