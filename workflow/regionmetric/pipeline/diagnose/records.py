"""What the stages of the diagnose job hand on."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from regionmetric.files.records import Record
from regionmetric.models.diagnose.cells import DescribedCells
from regionmetric.models.diagnose.diagnosis import Call, CellScores, SlideScale, TileScores
from regionmetric.models.diagnose.slide_call import JudgedTiles
from regionmetric.models.diagnose.weights import Driver
from regionmetric.picture.slide import SlideWindow


@dataclass(frozen=True)
class Patches:
    patches: np.ndarray
    """(rows, columns, d) float16."""


@dataclass(frozen=True)
class Part:
    """Some tiles of a slide."""

    windows: list[SlideWindow]
    cells: list[DescribedCells | None]
    """With those of each tile's margin. None where the file is damaged."""
    scale: SlideScale


@dataclass(frozen=True)
class ScoredParts:
    """What a model says of the tiles of some parts of a slide."""

    windows: list[SlideWindow]
    tiles: JudgedTiles
    scale: SlideScale
    sizes: list[int]
    """The number of cells in each part, with those of the margins."""


@dataclass(frozen=True)
class CalledSlide:
    tiles: TileScores
    cells: CellScores
    sizes: list[int]
    """The number of `cells` in each part, with those that do not count."""


@dataclass(frozen=True)
class CellRows:
    """The cells of some parts of a slide, as pieces of its files. All are empty if there is no cell."""

    header: bytes
    rows: bytes
    features: bytes


@dataclass(frozen=True)
class Called:
    """What a model says of some images."""

    calls: list[Call]
    cell_classes: list[str]
    cell_scores: list[CellScores | None]
    """None for a slide, and for an image that failed."""
    cell_pairs: list[tuple[str, str, int]]
    """How many cells of each true class were given each class."""
    slides: dict[int, CalledSlide]
    """By place among the images."""
    in_log_odds: bool
    """Whether the images' scores are."""
    learning: Record | None = None
    weights: Record | None = None
    drivers: list[Driver] = field(default_factory=list)


@dataclass(frozen=True)
class ScoredImage:
    """An image's cells as the chosen fit scored them."""

    point: int
    scores: CellScores | None
    """None for a slide, whose scores are too many to gather."""
    fit: str
    place: int
    """The key of that fit, and the image's place in it."""
    warning_kinds: list[str]
    shown: bool = False
    """Whether the report has its picture."""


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
    """Empty for an image that the report does not show."""
    classes: list[str]
    """Those that its colours stand for."""
    specimens: list[Specimen]
    mask: bytes = b""
    """A slide's tissue."""


@dataclass(frozen=True)
class Drawn:
    sketches: dict[str, Sketch]
