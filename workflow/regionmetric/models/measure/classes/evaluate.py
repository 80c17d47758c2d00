"""How well the clicks predict each other, and which measurements tell their classes apart."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from regionmetric.learn.folds import make_folds
from regionmetric.models.diagnose.measurements import trait_of
from regionmetric.models.measure.classes.classifier import CellClassifier, clicked_rows
from regionmetric.models.measure.classes.describe import joined, taken
from regionmetric.models.measure.classes.objects import Neighbours
from regionmetric.models.measure.records import Description, Examples
from regionmetric.settings.run import Settings

_FOLDS = 5
_FEWEST_GROUPS = 3
_MOST_CLICKS = 300  # whose features are shuffled
_AROUND = 50  # the most neighbours that a method looks at
_WORDS = (
    (r"area|area_um2|volume_um3|perimeter(_um)?|m(aj|in)or_axis(_um)?|shape\.(area|length|width)", "size"),
    (r"eccentricity|shape\.(elongation|ridge_.*)", "elongation"),
    # Any colour photo is unmixed as H&E, so those stains' names would mislead.
    (r"stain\.(.*_nucleus|centre_.*)", "colour in the object"),
    (r"stain\..*", "colour around the object"),
    (r"(ring_)?children.*", "children"),
    (r"ring_(area|volume).*", "size of the ring"),
    (r"ring_[a-z]+_(.*)", r"\1 around the object"),
    (r"ratio_(.*)", r"\1 in the object against its ring"),
    (r"(deviation|fine_grain|coarse_grain)_(.*)", r"unevenness of \2"),
    (r"(mean|median|maximum|total)_(.*)", r"\2 in the object"),
)


@dataclass(frozen=True)
class Validation:
    """The clicked objects, each predicted by a classifier that did not see its label."""

    true: list[str]
    predicted: list[str]
    pictures: np.ndarray
    """The position of each one's picture among the examples."""
    by_image: bool
    """Whether the folds left out whole images or groups. Otherwise they left out clicks, which flatters."""


def cross_validate(
    examples: Sequence[Examples], groups: Sequence[str], method: str, settings: Settings
) -> Validation:
    """`groups` has a name for each picture; an empty one is a group of its own.

    Whole groups are left out if three or more have clicks, and each fold leaves every class to learn from.
    A fold that leaves one class only is not scored.
    """
    clicked, labels = clicked_rows(examples)
    pictures = np.repeat(np.arange(len(examples)), [len(rows) for rows in clicked])
    units = [f"group {group}" if group else f"picture {number}" for number, group in enumerate(groups)]
    owners = [units[picture] for picture in pictures]
    true = np.array(labels, object)
    tags = [[label] for label in labels]
    count = settings.folds or _FOLDS
    folds = np.array(make_folds(tags, owners, count, settings.seed))
    by_image = len(set(owners)) >= _FEWEST_GROUPS and all(
        set(true[folds != f]) == set(true) for f in set(folds)
    )
    if not by_image:
        folds = np.array(make_folds(tags, [None] * len(tags), count, settings.seed))
    predicted = np.full(len(true), "", object)
    for fold in np.unique(folds):
        held = folds == fold
        if len(set(true[~held])) < 2:
            continue
        held_units = {units[picture] for picture in pictures[held]} if by_image else set()
        training = [
            _with_labels(picture, clicked[number], np.where(held, "", true)[pictures == number])
            for number, picture in enumerate(examples)
            if units[number] not in held_units
        ]
        classifier = CellClassifier.fit(training, method, settings)
        for number in np.unique(pictures[held]):
            here = pictures == number
            winners = classifier.chances(examples[number].description, clicked[number][held[here]]).argmax(1)
            predicted[held & here] = np.array(classifier.classes, object)[winners]
    scored = predicted != ""
    return Validation(true[scored].tolist(), predicted[scored].tolist(), pictures[scored], by_image)


def importances(examples: Sequence[Examples], method: str, settings: Settings) -> list[tuple[str, float]]:
    """What the classifier relies on, in plain words, most first. The shares sum to 1.

    A share is how far the clicks' chances move when the features of one kind are shuffled among objects.
    """
    classifier = CellClassifier.fit(examples, method, settings)
    objects, rows = _around_clicks(examples, classifier.names)
    before = classifier.chances(objects, rows)
    shuffled_rows = np.random.default_rng(settings.seed).permutation(len(objects.values))
    kinds = np.array([plain_words(name) for name in objects.names])
    moves: Counter[str] = Counter()
    for kind in dict.fromkeys(kinds.tolist()):
        values = np.where(kinds == kind, objects.values[shuffled_rows], objects.values)
        moves[kind] = np.abs(classifier.chances(replace(objects, values=values), rows) - before).mean()
    return [(kind, float(move / moves.total())) for kind, move in moves.most_common() if move > 0]


def plain_words(feature: str) -> str:
    """What a feature is about. Features that say much the same thing share their words."""
    for pattern, words in _WORDS:
        if match := re.fullmatch(pattern, feature):
            return match.expand(words)
    return trait_of(feature)[0]


def _with_labels(picture: Examples, rows: np.ndarray, labels: np.ndarray) -> Examples:
    every = np.full(len(picture.labels), "", object)
    every[rows] = labels
    return Examples(picture.description, every.tolist())


def _around_clicks(examples: Sequence[Examples], names: list[str]) -> tuple[Description, np.ndarray]:
    """The named features of the objects around some clicks, and which of them are the clicked ones.

    Each picture gets time points of its own, so that no neighbours cross pictures.
    """
    clicked, labels = clicked_rows(examples)
    step = math.ceil(len(labels) / _MOST_CLICKS)
    parts, is_clicked = [], []
    for number, (picture, rows) in enumerate(zip(examples, clicked, strict=True)):
        if len(rows):
            kept = np.union1d(rows[::step], Neighbours(picture.description).of(rows[::step], _AROUND))
            part = taken(picture.description, kept)
            values = part.values[:, [part.names.index(name) for name in names]]
            parts.append(Description(names, values, part.centres, part.frames * len(examples) + number))
            is_clicked.append(np.isin(kept, rows[::step]))
    return joined(parts), np.flatnonzero(np.concatenate(is_clicked))
