"""What a model says of an image or a slide."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from regionmetric.models.diagnose.cells import CellShapes
from regionmetric.models.diagnose.labels import NO_CELLS, UNDECIDED
from regionmetric.models.warning import ResultWarning
from regionmetric.picture.picture import Picture

if TYPE_CHECKING:
    from matplotlib.axes import Axes

NOT_READ = ResultWarning("damaged", "not read")
"""What stands for a damaged tile."""
CLOSE_CALL = ResultWarning("close call", "less than twice as likely as another label")


@dataclass(frozen=True)
class Call:
    """What is said of an image, a tile or a slide as a whole."""

    label: str
    """One of the model's, or `no cells`, or `undecided`."""
    scores: dict[str, float]
    """Each label's lead over the best other one; all are NaN if no label is called."""
    warnings: tuple[ResultWarning, ...] = ()
    cell_count: int = 0
    tile_count: int | None = None
    tissue_mm2: float | None = None
    positive_mm2: float | None = None
    withheld_scores: list[float] | None = None
    """What the scores of an undecided image or tile would have been."""

    @classmethod
    def of(cls, classes: Sequence[str], leads: np.ndarray | None = None, **fields: Any) -> Self:
        """The call of the class that leads. Without `leads`, there are no cells."""
        if leads is None:
            return cls(NO_CELLS, dict.fromkeys(classes, math.nan), **fields)
        return cls(classes[int(leads.argmax())], dict(zip(classes, leads.tolist(), strict=True)), **fields)

    def withheld(self) -> Self:
        """Undecided, for the reasons that its warnings give."""
        blank = dict.fromkeys(self.scores, math.nan)
        return replace(self, label=UNDECIDED, scores=blank, withheld_scores=self.leads.tolist())

    @property
    def leads(self) -> np.ndarray:
        """The scores, also if they are withheld."""
        return np.array(self.withheld_scores or list(self.scores.values()))

    @property
    def undecided(self) -> bool:
        """Whether it has cells, but there is no ground for a call."""
        return self.score is None and self.label == UNDECIDED

    @property
    def score(self) -> float | None:
        """That of the positive label or, among more than two, of the one that is called."""
        leads = np.array(list(self.scores.values()))
        score = float(leads[1] if len(leads) == 2 else leads.max())
        return None if math.isnan(score) else score


@dataclass(frozen=True)
class CellScores:
    classes: list[str]
    counted: np.ndarray
    """(n): false for a cell that is only a neighbour. The other arrays are of the cells that count."""
    shares: np.ndarray | None = None
    """(counted, classes), if the method scores cells. NaN in a slide's undecided tiles."""
    outlier_scores: np.ndarray | None = None
    """Each cell's distance from the mean training cell, in deviations. A slide keeps none."""
    unscored_label: str = ""
    """What the cells are called if they have no shares."""

    @property
    def undecided(self) -> bool:
        return self.shares is None and self.unscored_label == UNDECIDED


@dataclass(frozen=True)
class SlideScale:
    zoom: float
    """The factor that brings level 0 to the model's scale."""
    pixel_size: float | None
    """The µm that a pixel of level 0 is taken to span."""
    diameter: float
    """A nucleus's, in the pixels of level 0."""


@dataclass(frozen=True)
class TileScores:
    boxes: np.ndarray
    """(n, 4): x, y, width and height in the pixels of level 0."""
    leads: np.ndarray
    """(n, labels); NaN for a tile without cells."""
    warnings: list[tuple[ResultWarning, ...]]
    scale: SlideScale
    undecided: np.ndarray
    """(n): true where there is no ground for a call. The leads of such a tile are those that are withheld."""

    @property
    def called(self) -> np.ndarray:
        """(n): true for a tile that has a label."""
        return ~np.isnan(self.leads[:, 0]) & ~self.undecided

    def columns(self, classes: Sequence[str]) -> dict[str, Any]:
        """The table of tiles. One that could not be read has a blank call."""
        scores = self.leads[:, 1] if len(classes) == 2 else self.leads.max(axis=1)
        scores = np.where(self.undecided, np.nan, scores)
        predicted = []
        for leads, warnings, undecided in zip(self.leads, self.warnings, self.undecided, strict=True):
            if NOT_READ in warnings:
                predicted.append("")
            elif undecided:
                predicted.append(UNDECIDED)
            else:
                predicted.append(NO_CELLS if np.isnan(leads[0]) else classes[leads.argmax()])
        table = dict(zip(("x", "y", "width", "height"), self.boxes.T, strict=True))
        warned = [as_text(warnings) for warnings in self.warnings]
        return table | {"predicted": predicted, "score": scores.round(5), "warning": warned}


@dataclass(frozen=True)
class Diagnosis:
    """The call of an image or a slide, with those of its cells and tiles."""

    call: Call
    cell_scores: CellScores = field(repr=False)
    tile_scores: TileScores | None = field(default=None, repr=False)
    shapes: CellShapes | None = field(default=None, repr=False)
    """Those of the cells that count."""
    picture: Picture | None = field(default=None, repr=False)

    @property
    def label(self) -> str:
        """One of the model's labels, or `no cells`, or `undecided`."""
        return self.call.label

    @property
    def scores(self) -> dict[str, float]:
        """Each label's lead over the best other one; all are NaN if no label is called."""
        return self.call.scores

    @property
    def warnings(self) -> tuple[ResultWarning, ...]:
        """The ways in which the picture is unlike the training images. Do not trust a call that has any."""
        return self.call.warnings

    @property
    def cells(self) -> dict[str, Any]:
        """Columns by name, as `pandas.DataFrame` takes them, and as `cells/<id>.tsv` has them."""
        assert self.shapes is not None
        return cell_columns(self.shapes, self.cell_scores)

    @property
    def tiles(self) -> dict[str, Any] | None:
        """For a slide, the columns of `tiles/<id>.tsv` by name. For an image, None."""
        return None if self.tile_scores is None else self.tile_scores.columns(list(self.scores))

    def with_cells_withheld(self) -> Self:
        """If an image gives no ground for a call, it gives none for its cells' classes either."""
        if self.tile_scores or not self.call.undecided:
            return self
        return replace(self, cell_scores=replace(self.cell_scores, shares=None, unscored_label=UNDECIDED))

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the scored cells on their image, or a slide's heat map, in the pixels of level 0."""
        from regionmetric.models.diagnose.plot import plot_diagnosis

        return plot_diagnosis(self, ax)


def as_text(warnings: Iterable[ResultWarning]) -> str:
    """The warnings for one cell of a table."""
    return "; ".join(map(str, warnings))


def cell_columns(cells: CellShapes, scores: CellScores) -> dict[str, Any]:
    """The table of cells, in the order of their numbers."""
    order = np.argsort(cells.numbers)
    centres = cells.centres[order].round(3)
    table: dict[str, Any] = {"cell": cells.numbers[order], "x": centres[:, 0], "y": centres[:, 1]}
    table["label"] = [""] * len(order) if cells.labels is None else cells.labels[order].tolist()
    classes = scores.classes
    if scores.shares is None:
        table["predicted"] = [scores.unscored_label] * len(order)
        table["score"] = np.full(len(order), np.nan)
        shares = np.full((len(order), len(classes)), np.nan)
    else:
        shares = scores.shares[order].astype(float).round(5)
        best = np.array(classes)[shares.argmax(axis=1)]
        table["predicted"] = np.where(np.isnan(shares).any(axis=1), UNDECIDED, best).tolist()
        table["score"] = shares[:, 1] if len(classes) == 2 else shares.max(axis=1)
    if len(classes) > 2:
        table |= {f"score_{label}": shares[:, code] for code, label in enumerate(classes)}
    return table | dict(zip(cells.columns, _significant(cells.measurements[order]).T, strict=True))


def _significant(values: np.ndarray) -> np.ndarray:
    """Rounded to five digits, so that they print briefly."""
    values = values.astype(float)
    with np.errstate(all="ignore"):
        digits = np.nan_to_num(4 - np.floor(np.log10(np.abs(values))), nan=0, posinf=0, neginf=0)
        powers = 10.0 ** digits.clip(0, 22)
        return np.rint(values * powers) / powers
