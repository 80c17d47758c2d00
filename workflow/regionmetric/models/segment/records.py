"""What the stages of the segment job hand on."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from regionmetric.files.marks.legend import Legend
from regionmetric.models.segment.result import Result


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
class Level:
    """A (rows, columns, d) grid of features that covers a photo, as bytes with a range for each channel."""

    codes: np.ndarray
    low: np.ndarray
    step: np.ndarray


@dataclass(frozen=True)
class Embedding:
    """What the network `kind` sees in a photo. The last level describes the regions."""

    kind: str
    levels: list[Level]


@dataclass(frozen=True)
class Seen:
    planes: list[Embedding]


@dataclass(frozen=True, kw_only=True)
class Segmented(Result):
    """A result, with what scoring and drawing need of the seeds."""

    painted: np.ndarray
    classes: list[int]
    object_id: int | None
    legend: Legend
    background: int | None = None
    """The class that the model takes for no object."""
    parents: list[np.ndarray] | None = None
    """For each time point of split `objects`: the id of the object around each id, or 0."""


@dataclass(frozen=True)
class Painted:
    """What one photo gives a model: the record of its method's examples, if it has any."""

    examples: Any
    classes: list[int]
    object_id: int | None
    legend: Legend
    channels: tuple[str, ...]
    pixel_size: float | None


@dataclass(frozen=True)
class Trained:
    """The record of a method's model, and its classes. With `job` and `settings`, this is model.h5."""

    model: Any
    object: int | None
    colours: dict[int, tuple[int, int, int]]
    names: dict[int, str]
    learner: str | None = None
    """The line of `METHODS` that has the model's class. This and what follows are not in format 1."""
    channels: tuple[str, ...] | None = None
    pixel_size: float | None = None
    keep: dict[int, bool] = field(default_factory=dict)
    objects: Any = None
    """In model.h5, a model of outlines stands here, where diagnose finds it too."""
    object_is_settled: bool = False
    """Whether `object` was checked against the painted pictures. If not, each picture's mask checks it."""
    fingerprints: list[str] | None = None
    """Those of the painted pictures, by which `predict` keeps them out of its scores."""


@dataclass(frozen=True)
class Verdict:
    """What a model makes of a photo's regions. Classes are numbered by their position in `Model.ids`."""

    embedding: np.ndarray
    """(n, r) float32."""
    scores: np.ndarray
    """(n, k) float32; higher is likelier."""
    classes: np.ndarray
    """(n,)."""


@dataclass(frozen=True)
class Scored:
    scores: dict[str, float | None]
    region_classes: np.ndarray | None
    """The true class of each region, if there are regions."""
    truth: np.ndarray
    wrong: np.ndarray
    """Both are small, and of the plane that is drawn."""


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
    """The same for the report: a JPEG, and the regions of known class in a plane of the learned space."""

    picture: bytes
    plane: np.ndarray | None
    colours: np.ndarray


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
    warnings: tuple[str, ...] = ()
    """Why the main method's mask may be wrong."""
