"""Learning the classes of objects from a few of them, with any of the methods."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np

from regionmetric.errors import InputError
from regionmetric.files.records import from_record, to_record
from regionmetric.files.shapes import check_shapes, within
from regionmetric.learn.threads import one_blas_thread
from regionmetric.models.measure.classes.objects import Objects, Training
from regionmetric.models.measure.methods import METHODS
from regionmetric.models.measure.records import Description, Examples
from regionmetric.models.method import check_method
from regionmetric.settings.run import Settings
from regionmetric.text import counting_order, listed, usual_spellings

SHAPES = {"classes": "classes", "names": "features", "centre": "features", "spread": "features"}

_BLOCK = 4096  # objects that are classified at once
_MOST_CLICKS = 2000  # the kernel methods keep a matrix of all pairs
_SAMPLED = 300  # objects that stand for those without a click
_CONSTANT = 1e-5  # a feature's deviation, as a share of its size, below which it is rounding


@dataclass(frozen=True)
class CellClassifier:
    """Its answer for a picture depends on that picture alone."""

    SHAPES: ClassVar[dict[str, str]] = SHAPES

    method: str
    classes: list[str]
    names: list[str]
    """The features that it reads."""
    centre: np.ndarray
    spread: np.ndarray
    """The mean and the deviation of each, over all training pictures together."""
    fitted: dict[str, Any]
    """The record of the method's model."""

    @classmethod
    def fit(cls, examples: Sequence[Examples], method: str, settings: Settings) -> Self:
        """Learn from the objects that have a label. The others show how the features vary."""
        check_method("measure", METHODS, method, "methods")
        examples = [picture for picture in examples if picture.labels]
        clicked, labels = clicked_rows(examples)
        classes = sorted(set(labels), key=counting_order)
        if len(classes) < 2:
            given = f"all are of the class {classes[0]!r}" if classes else "no object has been clicked"
            raise InputError(f"Clicks on objects of two classes or more are needed, but {given}.")
        y = np.array([classes.index(label) for label in labels])
        clicked, y = _thinned(clicked, y, settings.seed)
        descriptions = [picture.description for picture in examples]
        names = _shared_names(descriptions)
        sampled = _sample([len(picture.labels) for picture in examples], settings.seed)
        values = np.concatenate(
            [
                description.values[np.union1d(*rows)][:, _positions(description, names)]
                for description, *rows in zip(descriptions, sampled, clicked, strict=True)
            ]
        )
        centre = values.mean(axis=0, dtype=np.float64).astype(np.float32)
        spread = values.std(axis=0, dtype=np.float64).astype(np.float32)
        varies = spread > _CONSTANT * np.abs(centre)
        if not varies.any():
            raise InputError("All objects have the same measurements, so their classes cannot be learned.")
        names = [name for name, kept in zip(names, varies, strict=True) if kept]
        centre, spread = centre[varies], spread[varies]
        pictures = [Objects(each, _positions(each, names), centre, spread) for each in descriptions]
        with one_blas_thread():
            model = METHODS[method].load_model().fit(Training(pictures, clicked, y, sampled), settings)
        return cls(method, classes, names, centre, spread, to_record(model))

    def chances(self, description: Description, rows: np.ndarray | None = None) -> np.ndarray:
        """(n, classes) for all objects, or for some `rows`. Each row sums to 1."""
        chances = np.empty((len(description.values), len(self.classes)))
        if not len(chances):
            return chances
        objects = Objects(description, _positions(description, self.names), self.centre, self.spread)
        wanted = objects.neighbours.order if rows is None else rows
        with one_blas_thread():
            for start in range(0, len(wanted), _BLOCK):
                block = wanted[start : start + _BLOCK]
                chances[block] = self._model.chances(objects, block)
        return chances if rows is None else chances[rows]

    def validate(self) -> None:
        """Check a stored classifier, since compiled loops trust its indices."""
        check_method("measure", METHODS, self.method, "The classifier")
        check_shapes("The classifier", to_record(self), SHAPES | within("fitted", self._model.SHAPES))
        if not (self.spread > 0).all():
            raise ValueError("a feature has no spread")

    @cached_property
    def _model(self) -> Any:
        return from_record(METHODS[self.method].load_model(), self.fitted)


def clicked_rows(examples: Sequence[Examples]) -> tuple[list[np.ndarray], list[str]]:
    """The rows that have a label in each picture, and all those labels in their usual spelling."""
    rows = [[row for row, label in enumerate(picture.labels) if label] for picture in examples]
    labels = [picture.labels[row] for picture, some in zip(examples, rows, strict=True) for row in some]
    usual = usual_spellings(labels)
    return [np.array(some, np.intp) for some in rows], [usual[label] for label in labels]


def _thinned(clicked: list[np.ndarray], y: np.ndarray, seed: int) -> tuple[list[np.ndarray], np.ndarray]:
    """At most `_MOST_CLICKS` of the clicks, or one of each class. The commonest classes lose theirs first."""
    turns = np.empty(len(y), int)
    random = np.random.default_rng(seed)
    for label, count in enumerate(np.bincount(y)):
        turns[y == label] = random.permutation(count)
    kept = turns == 0
    kept[np.argsort(turns, kind="stable")[:_MOST_CLICKS]] = True
    by_picture = np.split(kept, np.cumsum([len(rows) for rows in clicked[:-1]], dtype=int))
    return [rows[wanted] for rows, wanted in zip(clicked, by_picture, strict=True)], y[kept]


def _shared_names(descriptions: Sequence[Description]) -> list[str]:
    """The features of all pictures. Sizes are in micrometres if all are calibrated, and else in pixels."""
    shared = set.intersection(*(set(description.names) for description in descriptions))
    calibrated = (match[1] for name in shared if (match := re.fullmatch(r"(.*)_um[23]?", name)))
    shared -= {name.replace("volume", "area") for name in calibrated}
    every = {name for description in descriptions for name in description.names}
    if unshared := sorted(name for name in every - shared if name.startswith("mean_")):
        raise InputError(f"The images must have the same channels, but only some have {listed(unshared)}.")
    return [name for name in descriptions[0].names if name in shared]


def _positions(description: Description, names: Sequence[str]) -> np.ndarray:
    position = {name: index for index, name in enumerate(description.names)}
    if missing := [name for name in names if name not in position]:
        raise InputError(
            f"The classifier needs measurements that these objects lack: {listed(missing)}. "
            "Give the channels, the pixel size and the kinds of objects that it was trained with."
        )
    return np.array([position[name] for name in names], np.intp)


def _sample(counts: Sequence[int], seed: int) -> list[np.ndarray]:
    """Random rows of each picture, in proportion to its number of objects."""
    starts = np.cumsum([0, *counts])
    drawn = np.sort(np.random.default_rng(seed).choice(starts[-1], min(starts[-1], _SAMPLED), replace=False))
    parts = np.split(drawn, np.searchsorted(drawn, starts[1:-1]))
    return [rows - start for rows, start in zip(parts, starts, strict=False)]
