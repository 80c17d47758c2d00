"""What the stages of the diagnose job hand on."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from regionmetric.files.records import Record
from regionmetric.models.diagnose.tissue import Tissue


@dataclass(frozen=True)
class Patches:
    patches: np.ndarray
    """(rows, columns, d) float16."""


@dataclass(frozen=True)
class Shapes:
    """Cells without their features, in the pixels of level 0. The outlines are joined: many slow HDF5."""

    centres: np.ndarray
    labels: np.ndarray | None
    numbers: np.ndarray
    corners: np.ndarray
    corner_counts: np.ndarray
    columns: list[str]
    measurements: np.ndarray
    """(n, columns)."""

    @property
    def outlines(self) -> list[np.ndarray]:
        ends = np.cumsum(self.corner_counts).tolist()
        return [self.corners[start:stop] for start, stop in zip([0, *ends], ends, strict=False)]

    def take(self, kept: np.ndarray) -> "Shapes":
        """The cells where `kept` is true."""
        labels = None if self.labels is None else self.labels[kept]
        outlines = self.corners[np.repeat(kept, self.corner_counts)], self.corner_counts[kept]
        return Shapes(
            self.centres[kept], labels, self.numbers[kept], *outlines, self.columns, self.measurements[kept]
        )


@dataclass(frozen=True)
class Found:
    tissue: Tissue
    shapes: Shapes
    coarse: Tissue | None = None


class Tile(NamedTuple):
    """In the pixels of level 0."""

    x: int
    y: int
    width: int
    height: int
    tissue: float
    """The area that it has."""


@dataclass(frozen=True)
class Part:
    """Some tiles of a slide."""

    tiles: list[Tile]
    cells: list[Found | None]
    """With those of each tile's margin. None where the file is damaged."""
    pixel_size: float | None
    zoom: float
    """From level 0 to the model's scale."""
    diameter: float


@dataclass(frozen=True)
class Tiled:
    """What a model says of a slide's tiles."""

    scores: np.ndarray
    """(tiles, classes); NaN without cells."""
    warnings: list[str]
    counted: np.ndarray
    """For all cells of all tiles, whether they count."""
    shares: np.ndarray | None
    """Of those that do."""


class Call(NamedTuple):
    """What items.tsv says of an image beside its scores."""

    cells: int = 0
    warning: str = ""
    tiles: int | None = None
    tissue_mm2: float | None = None
    positive_mm2: float | None = None
    undecided: bool = False
    """Whether it is a slide whose call depends on tiles with a warning."""


class Driver(NamedTuple):
    trait: str
    effect: float
    """By how much an image's scores change, on average, when every cell is given the usual value."""
    highest: str
    """The label whose images have most of it; empty if it has no more and less."""


@dataclass(frozen=True)
class CellScores:
    counted: np.ndarray
    """(n): false outside the user's regions. The others are of the cells that count."""
    shares: np.ndarray | None
    oddness: np.ndarray


@dataclass(frozen=True)
class Called:
    """What a model says of some images."""

    scores: np.ndarray
    """(images, classes); NaN without cells, and for an undecided slide."""
    cell_classes: list[str]
    calls: list[Call]
    cell_scores: list[CellScores | None]
    cell_pairs: list[tuple[str, str, int]]
    """How many cells of each true class were given each class."""
    slides: dict[int, Tiled]
    """By place among the images."""
    learning: Record | None = None
    model: Record | None = None
    drivers: list[Driver] = field(default_factory=list)


@dataclass(frozen=True)
class View:
    """An image's cells as the chosen fit scored them."""

    point: int
    classes: list[str]
    scores: CellScores | None
    fit: str
    place: int
    """The key of that fit, and the image's place in it."""
    call: str
    """The image's predicted label."""


class Specimen(NamedTuple):
    """A cell or tile that the report may show."""

    kind: str
    """The class of which it is typical; empty for one that is like no training cell."""
    merit: float
    picture: bytes
    x: float
    y: float


@dataclass(frozen=True)
class Sketch:
    picture: bytes
    classes: list[str]
    """Those that its colours stand for."""
    specimens: list[Specimen]
    mask: bytes = b""
    """A slide's tissue."""


@dataclass(frozen=True)
class Drawn:
    sketches: dict[str, Sketch]
