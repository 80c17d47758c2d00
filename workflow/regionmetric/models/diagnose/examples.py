"""The cases that labelled images and slides give to learn from.

An image is one case. Where regions with classes are drawn, each class's cells in an image or tile are one.
A slide without those is a bag of tiles, of which only some may show its label.
"""

from collections.abc import Callable, Container, Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from regionmetric.errors import InputError, warn
from regionmetric.learn.witnesses import find_witnesses
from regionmetric.models.diagnose.classifiers import Floats, Indices, sample
from regionmetric.models.diagnose.features import CellFeatures
from regionmetric.models.diagnose.fitting import Case
from regionmetric.models.diagnose.labels import POSITIVE, is_negative
from regionmetric.models.diagnose.slide_call import background_of
from regionmetric.picture.slide import Box
from regionmetric.text import listed, word_key

if TYPE_CHECKING:
    from regionmetric.files.marks.annotations import Annotations

_FEWEST_CELLS = 15  # of a tile, or of its part in a region
_MOST_TILES = 400  # of all slides together, for each label


class TileCells(NamedTuple):
    cells: CellFeatures
    copies: Sequence[CellFeatures] = ()


class Tile(NamedTuple):
    box: Box
    read: Callable[[], TileCells | None]
    """It gives None if the tile is damaged. All tiles together are too many to hold."""


@dataclass(frozen=True)
class LabelledImage:
    """An image with its `cells`, or a slide with its `tiles`."""

    name: str
    label: str
    group: str | None = None
    regions: "Annotations | None" = None
    region_fault: str = ""
    """What keeps the regions from applying to the image, if anything does."""
    cells: CellFeatures | None = None
    copies: Sequence[CellFeatures] = ()
    tiles: Sequence[Tile] | None = None

    @property
    def patient(self) -> str:
        """A slide without a group is a patient of its own."""
        return self.group or f"slide {self.name}"


class Lesson(NamedTuple):
    """What a model learns from."""

    cases: list[Case]
    guessed: int = 0
    """How many of the cases are tiles that were only guessed to show their slide's label."""


class TrainingSet:
    """It reads every tile once to sum it up, and once more when a lesson first needs it."""

    def __init__(self, images: Sequence[LabelledImage], classes: Sequence[str], seed: int) -> None:
        self.classes, self._seed = classes, seed
        self.slides = [image for image in images if image.tiles is not None]
        self.slide_labels = np.array([classes.index(slide.label) for slide in self.slides], int)
        self.patients = np.unique([slide.patient for slide in self.slides], return_inverse=True)[1]
        self._cases = [case for image in images if image.tiles is None for _, case in _cases(image, classes)]
        places, pooled = [], []
        for bag, slide in enumerate(self.slides):
            for tile, case in _cases(slide, classes):
                values = case.cells.values.astype(np.float32)
                places.append((bag, tile, classes.index(case.label)))
                pooled.append(np.r_[values.mean(axis=0), values.std(axis=0)])
        if images and not (self._cases or places) and all(image.regions for image in images):
            raise InputError(
                "the regions of the training images hold no cells to learn from; see the warnings"
            )
        self._bags, self._tiles, self._y = np.array(places, int).reshape(-1, 3).T
        self._pooled = np.array(pooled)
        self._region_labels = [_region_labels(slide.regions, classes) for slide in self.slides]
        self._drawn = np.array([bool(labels) for labels in self._region_labels], bool)[self._bags]
        self._sure = self._drawn | (self._y == background_of(classes))
        self._read: dict[int, Case] = {}

    @property
    def shows_every_label(self) -> bool:
        """Whether each label has a case that is not guessed."""
        shown = {case.label for case in self._cases} | {self.classes[code] for code in self._y[self._sure]}
        return len(shown) == len(self.classes)

    def lesson(self, without: Container[str] = ()) -> Lesson:
        """The cases of all patients, or of all `without` some."""
        cases = [case for case in self._cases if case.group not in without]
        kept = np.array([slide.patient not in without for slide in self.slides], bool)
        rows = np.flatnonzero(kept[self._bags])
        if not len(rows):
            return Lesson(cases)
        y, bags = self._y[rows], self._bags[rows]
        shown = telling_tiles(
            self._pooled[rows], y, bags, self.patients[bags], self._drawn[rows], self.classes, self._seed
        )
        by_label = [rows[shown & (y == code)] for code in np.unique(y)]
        chosen = np.sort(np.concatenate([r[sample(len(r), _MOST_TILES, self._seed)] for r in by_label]))
        cases += [self._case(row) for row in chosen.tolist()]
        return Lesson(cases, int((~self._sure[chosen]).sum()))

    def _case(self, row: int) -> Case:
        if row not in self._read:
            bag, label = self._bags[row], self.classes[self._y[row]]
            cases = _cases_of_tile(self.slides[bag], self._tiles[row], self._region_labels[bag], self.classes)
            self._read[row] = next(case for case in cases if case.label == label)
        return self._read[row]


def telling_tiles(
    pooled: Floats,
    y: Indices,
    bags: Indices,
    groups: Indices,
    sure: np.ndarray,
    classes: Sequence[str],
    seed: int,
) -> np.ndarray:
    """Which tiles show their slide's class `y`. All those of a slide of the background do."""
    return find_witnesses(pooled, y, bags, groups, sure | (y == background_of(classes)), seed)


def _cases(image: LabelledImage, classes: Sequence[str]) -> Iterator[tuple[int, Case]]:
    """Each case with the number of its tile. It warns of an image whose regions give none."""
    labels = _region_labels(image.regions, classes)
    empty = True
    for tile in range(1 if image.tiles is None else len(image.tiles)):
        for case in _cases_of_tile(image, tile, labels, classes):
            empty = False
            yield tile, case
    if empty and image.regions:
        reason = image.region_fault or f"no region holds {_FEWEST_CELLS} cells or more"
        warn(f"{image.regions.path.name}: nothing is learned from {image.name}, since {reason}")


def _cases_of_tile(
    image: LabelledImage, tile: int, region_labels: list[str], classes: Sequence[str]
) -> Iterator[Case]:
    """An image that is no slide is its own only tile."""

    def counted(cells: CellFeatures | None) -> CellFeatures | None:
        return cells and cells.take(cells.within(image.regions).counted)

    is_slide = image.tiles is not None
    group = image.patient if is_slide or region_labels else image.group
    source = image.tiles[tile].read() if image.tiles else image
    if source is None or not (cells := counted(source.cells)):
        return
    copies = [copy for copy in map(counted, source.copies) if copy]
    if region_labels and (regions := image.regions):
        for label in classes:
            members = [code for code, name in enumerate(region_labels) if name == label]
            part, *parts = (one.take(np.isin(regions.at(one.centres), members)) for one in (cells, *copies))
            if len(part) >= _FEWEST_CELLS:
                yield Case(part, label, group, _with_enough_cells(parts, part), image.name)
    elif not is_slide or len(cells) >= _FEWEST_CELLS:
        yield Case(cells, image.label, group, _with_enough_cells(copies, cells), image.name)


def _with_enough_cells(copies: Sequence[CellFeatures], original: CellFeatures) -> list[CellFeatures]:
    """A copy that has lost its nuclei shows no tissue to learn from."""
    return [copy for copy in copies if len(copy) >= min(_FEWEST_CELLS, len(original) / 2)]


def _region_labels(regions: "Annotations | None", classes: Sequence[str]) -> list[str]:
    """The label that each region's class stands for, or blank. Empty if none has one."""
    if regions is None:
        return []
    names = regions.names
    known = {}
    if len(classes) == 2:
        # QuPath's own classes are Tumor and Stroma. With diagnose.positive, the benign label may come last.
        benign, malignant = sorted(classes, key=lambda label: not is_negative(label))
        known = {word_key(name): benign for name in names if is_negative(name)}
        known |= {"stroma": benign} | dict.fromkeys(POSITIVE, malignant)
    known |= {word_key(label): label for label in classes}
    if unknown := sorted({name for name in names if word_key(name) not in known} - {"", "Ignore*"}):
        warn(
            f"{regions.path.name}: the regions of class {listed(unknown)} teach no label; the labels are "
            f"{listed(classes)}"
        )
    labels = [known.get(word_key(name), "") for name in names]
    return labels if any(labels) else []
