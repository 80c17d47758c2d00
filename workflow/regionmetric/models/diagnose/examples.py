"""The cases that labelled images and slides give to learn from.

An image is one case. Where regions with classes are drawn, each class's cells in an image or tile are one.
A slide without those is a bag of tiles, of which only some may show its label.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from regionmetric.errors import InputError, warn
from regionmetric.learn.witnesses import find_witnesses
from regionmetric.models.diagnose.classifiers import Floats, Indices, sample
from regionmetric.models.diagnose.features import CellFeatures
from regionmetric.models.diagnose.fitting import Case
from regionmetric.models.diagnose.labels import POSITIVE, is_negative
from regionmetric.models.diagnose.slide_call import background_of
from regionmetric.text import listed, word_key

if TYPE_CHECKING:
    from regionmetric.files.marks.annotations import Annotations

_FEWEST_CELLS = 15  # of a tile, or of its part in a region
_MOST_TILES = 400  # of all slides together, for each label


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
    tiles: Sequence[Callable[[], CellFeatures | None]] | None = None
    """Each gives a tile's cells, or None if it is damaged. All tiles together are too many to hold."""


def training_cases(
    images: Sequence[LabelledImage], classes: Sequence[str], seed: int
) -> tuple[list[Case], Floats | None]:
    """The cases, and the model's `tile_prior`."""
    cases = [case for image in images if image.tiles is None for _, case in _cases(image, classes)]
    slides = [image for image in images if image.tiles is not None]
    tile_cases, prior = _slide_cases(slides, classes, seed)
    if images and not (cases or tile_cases) and all(image.regions for image in images):
        raise InputError("the regions of the training images hold no cells to learn from; see the warnings")
    return cases + tile_cases, prior


def _slide_cases(
    slides: Sequence[LabelledImage], classes: Sequence[str], seed: int
) -> tuple[list[Case], Floats | None]:
    """All tiles are summed up first, and the chosen ones are read again."""
    rows = []
    for bag, slide in enumerate(slides):
        for tile, case in _cases(slide, classes):
            values = case.cells.values.astype(np.float32)
            rows.append(
                (bag, tile, classes.index(case.label), np.r_[values.mean(axis=0), values.std(axis=0)])
            )
    if not rows:
        return [], None
    bags, tiles, y, pooled = map(np.array, zip(*rows, strict=True))
    region_labels = [_region_labels(slide.regions, classes) for slide in slides]
    sure = np.array([bool(labels) for labels in region_labels])[bags]
    groups = np.unique([slide.group or f"slide {slide.name}" for slide in slides], return_inverse=True)[1]
    shown, prior = telling_tiles(pooled, y, bags, groups[bags], sure, classes, seed)
    chosen = np.zeros(len(y), bool)
    for members in (np.flatnonzero(shown & (y == code)) for code in np.unique(y)):
        chosen[members[sample(len(members), _MOST_TILES, seed)]] = True
    cases = []
    for row in np.flatnonzero(chosen):
        slide = slides[bags[row]]
        candidates = _cases_of_tile(slide, tiles[row], region_labels[bags[row]], classes)
        cases += [case for case in candidates if case.label == classes[y[row]]]
    return cases, prior


def telling_tiles(
    pooled: Floats,
    y: Indices,
    bags: Indices,
    groups: Indices,
    sure: np.ndarray,
    classes: Sequence[str],
    seed: int,
) -> tuple[np.ndarray, Floats | None]:
    """Which tiles show their slide's class `y`; and, if some were in doubt, the log shares of the classes.

    A tile that does not show its slide's class counts as background there.
    """
    background = background_of(classes)
    shown = find_witnesses(pooled, y, bags, groups, sure | (y == background), seed)
    if background is None or (sure | (y == background)).all():
        return shown, None
    counts = np.bincount(np.where(shown, y, background), minlength=len(classes))
    return shown, np.log(np.maximum(counts, 1) / len(y))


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
    group = image.group or (f"slide {image.name}" if is_slide or region_labels else None)
    if not (cells := counted(image.tiles[tile]() if image.tiles else image.cells)):
        return
    copies = [copy for copy in map(counted, image.copies) if copy]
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
