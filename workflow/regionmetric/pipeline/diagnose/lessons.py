"""The cases that labelled images and slides give to learn from.

An image is one case. Where regions with classes are drawn, each class's cells in an image or tile are one.
A slide without those is a bag of tiles, of which only some may show its label.
"""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from regionmetric.errors import warn
from regionmetric.learn.witnesses import find_witnesses
from regionmetric.models.diagnose.classifiers import Floats, Indices, sample
from regionmetric.models.diagnose.fitting import Case
from regionmetric.models.diagnose.labels import POSITIVE, is_negative
from regionmetric.pipeline.diagnose.arguments import Image
from regionmetric.pipeline.diagnose.sources import annotations_of, pieces
from regionmetric.text import listed, word_key

_FEWEST_CELLS = 15  # of a tile, or of its part in a region
_MOST_TILES = 400  # of all slides together, for each label


def training_cases(
    images: Sequence[Image], classes: Sequence[str], seed: int
) -> tuple[list[tuple[str, Case]], Floats | None]:
    """Each with the id of its image; and the model's `tile_prior`."""
    images = [image for image in images if not image.sources[0].failure]
    cases = [(one.id, case) for one in images if one.sources[0].cells for case in _cases(one, classes)]
    if not (slides := [one for one in images if one.sources[0].parts]):
        return cases, None
    # All tiles are too many to hold, so they are summed up first, and the chosen ones are read again.
    rows = [
        (number, classes.index(case.label), np.r_[features.mean(axis=0), features.std(axis=0)])
        for number, slide in enumerate(slides)
        for case in _cases(slide, classes)
        for features in [case.tissue.features.astype(np.float32)]
    ]
    if not rows:
        return cases, None
    bags, y, pooled = map(np.array, zip(*rows, strict=True))
    sure = np.array([bool(_region_labels(slide.sources[0].regions, classes)) for slide in slides])[bags]
    groups = np.unique([slide.group or f"slide {slide.id}" for slide in slides], return_inverse=True)[1]
    shown, prior = telling_tiles(pooled, y, bags, groups[bags], sure, classes, seed)
    chosen = np.zeros(len(y), bool)
    for members in (np.flatnonzero(shown & (y == code)) for code in np.unique(y)):
        chosen[members[sample(len(members), _MOST_TILES, seed)]] = True
    for number, slide in enumerate(slides):
        if (own := chosen[bags == number]).any():
            cases += [
                (slide.id, case) for case, kept in zip(_cases(slide, classes), own, strict=True) if kept
            ]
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
    from regionmetric.models.diagnose.slide_call import background_of

    background = background_of(classes)
    shown = find_witnesses(pooled, y, bags, groups, sure | (y == background), seed)
    if background is None or (sure | (y == background)).all():
        return shown, None
    counts = np.bincount(np.where(shown, y, background), minlength=len(classes))
    return shown, np.log(np.maximum(counts, 1) / len(y))


def _cases(image: Image, classes: Sequence[str]) -> Iterator[Case]:
    """It warns of an image whose regions give none."""
    source, empty = image.sources[0], True
    for case in _cases_within_regions(image, classes):
        empty = False
        yield case
    if empty and source.regions:
        reason = source.region_fault or f"no region holds {_FEWEST_CELLS} cells or more"
        warn(f"{source.regions.name}: nothing is learned from {image.id}, since {reason}")


def _cases_within_regions(image: Image, classes: Sequence[str]) -> Iterator[Case]:
    source = image.sources[0]
    labels = _region_labels(source.regions, classes)
    group = image.group or (f"slide {image.id}" if source.parts or labels else None)
    for piece in pieces(source, coarse=not labels):
        if not (tissue := piece.tissue and piece.tissue.take(piece.tissue.counted)):
            continue
        if labels and source.regions:
            found = np.array([*labels, ""])[annotations_of(source.regions).at(tissue.centres)]
            parts = ((label, tissue.take(found == label)) for label in classes)
            yield from (Case(part, label, group) for label, part in parts if len(part) >= _FEWEST_CELLS)
        elif not piece.tile or len(tissue) >= _FEWEST_CELLS:
            yield Case(
                tissue, str(image.label), group, piece.coarse and piece.coarse.take(piece.coarse.counted)
            )


def _region_labels(path: Path | None, classes: Sequence[str]) -> list[str]:
    """The label that each region's class stands for, or blank. Empty if none has one."""
    if path is None:
        return []
    names = annotations_of(path).names
    known = {}
    if len(classes) == 2:
        # QuPath's own classes are Tumor and Stroma. With diagnose.positive, the benign label may come last.
        benign, malignant = sorted(classes, key=lambda label: not is_negative(label))
        known = {word_key(name): benign for name in names if is_negative(name)}
        known |= {"stroma": benign} | dict.fromkeys(POSITIVE, malignant)
    known |= {word_key(label): label for label in classes}
    if unknown := sorted({name for name in names if word_key(name) not in known} - {"", "Ignore*"}):
        warn(
            f"{path.name}: the regions of class {listed(unknown)} teach no label; the labels are "
            f"{listed(classes)}"
        )
    labels = [known.get(word_key(name), "") for name in names]
    return labels if any(labels) else []
