"""A fitted method: from one image's described cells to its scores and theirs."""

from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

import numpy as np

from regionmetric.files.records import Record, from_record, to_record
from regionmetric.learn.logistic import log_odds
from regionmetric.learn.threads import one_blas_thread
from regionmetric.models.diagnose.classifiers import Classifiers, Floats, unfitted
from regionmetric.models.diagnose.diagnosis import CLOSE_CALL, Call, CellScores
from regionmetric.models.diagnose.doubts import Doubt, Usual
from regionmetric.models.diagnose.familiarity import Familiarity, profile_of
from regionmetric.models.diagnose.features import MEASURED, CellFeatures
from regionmetric.models.diagnose.measurements import trait_of
from regionmetric.models.warning import ResultWarning
from regionmetric.regions.cell_set import CellSet

_BLOCK = 8192  # cells scored at once
_FARTHEST = 6  # standard deviations; one wild measurement must not decide an image
_UNSEEN = 10  # how far, in log odds, a class that had no training image lies under the others


class Driver(NamedTuple):
    """A measurement on which the calls depend."""

    trait: str
    effect: float
    """By how much an image's scores change, on average, when every cell is given the usual value."""
    highest: str
    """The label whose images have most of it; empty if it has no more and less."""


@dataclass(frozen=True)
class SlideThreshold:
    """What held-out patients showed of a model that learned from slides' labels."""

    offsets: Floats
    """(classes): what is added to a tile's log odds, so that a slide's call falls at 0."""
    least_lead: float
    """A slide whose call leads by less is undecided."""
    fault: str = ""
    """Why no threshold could be chosen, if none could. Every slide is then undecided."""


@dataclass
class Weights:
    method: str
    classes: list[str]
    """The images' labels; of two, the positive one is last."""
    seen: list[int]
    """The classes that had a training image."""
    names: list[str]
    centre: Floats
    spread: Floats
    neighbours: int
    parts: Classifiers = field(default_factory=Classifiers)
    """Only those that were fitted."""
    cell_classes: list[str] = field(default_factory=list)
    rule: Literal["mean", "profile", "any"] = "mean"
    """How the cells' scores are pooled: see `pool`; "any" takes the most positive cell."""
    call: Floats | None = None
    """Weights from the pooled scores to the log odds of the `seen` classes."""
    correction: Floats | None = None
    """Weights from the pooled features to what is added to those log odds, once the model is adapted."""
    usual: Usual = field(init=False)
    familiarity: Familiarity | None = None
    least_lead: float = 0
    """A call that leads by less is warned of."""
    slide_threshold: SlideThreshold | None = None
    own_cells: bool = False
    """Whether all training cells came in the user's files."""
    drivers: list[Driver] = field(default_factory=list)

    @property
    def columns(self) -> list[str]:
        """The measurements that the model takes from the user's cell files."""
        return [name.removeprefix(MEASURED) for name in self.names if name.startswith(MEASURED)]

    def scaled(self, image: CellFeatures) -> Floats:
        """The features scaled as in training; a missing value becomes the mean."""
        return self._scale(image.select(self.names))

    def _scale(self, features: Floats) -> Floats:
        scaled = np.clip((features - self.centre) / self.spread, -_FARTHEST, _FARTHEST).astype(np.float32)
        scaled[np.isnan(scaled)] = 0
        return scaled

    def cell_set(self, images: list[CellFeatures]) -> CellSet:
        """The cells with their features scaled."""
        features = [image.select(self.names) for image in images]
        cells = CellSet.join(features, [image.centres for image in images], self.names, self.neighbours)
        for bag in cells.bags():
            bag[:] = self._scale(bag)
        return cells

    def predict(self, image: CellFeatures) -> tuple[Floats, Floats | None]:
        """The image's scores (classes), and the shares (n, cell classes) of the cells that count, if any.

        A class's score is its lead over the best other class, so the call is the one above 0.
        """
        with one_blas_thread():
            odds, shares = self.odds(image)
        if self.rule == "any":
            assert shares is not None
            lead = leads(shares)[:, self.cell_classes.index(self.classes[1])].max()
            return np.array([-lead, lead], float), shares
        scores = np.full(len(self.classes), odds.min() - _UNSEEN)
        scores[self.seen] = odds
        return leads(scores[None])[0], shares

    def odds(self, image: CellFeatures) -> tuple[Floats, Floats | None]:
        """The log odds of the `seen` classes, and the cells' shares."""
        cells = self.cell_set([image])
        counted = np.flatnonzero(image.counted)
        shares = None
        votes = []
        if classifier := self.parts.cells:
            blocks = np.split(counted, range(_BLOCK, len(counted), _BLOCK))
            scored = [classifier.shares(classifier.encode(cells, rows)) for rows in blocks]
            shares = np.concatenate(scored).astype(np.float32)
            if self.call is not None:
                votes.append(log_odds(pool(shares, self.rule), self.call))
        inner = cells if len(counted) == len(image) else self.cell_set([image.take(image.counted)])
        if self.parts.images:
            votes.append(self.parts.images.scores(inner)[0])
        odds = np.mean(votes, axis=0) if votes else np.zeros(len(self.seen))
        if self.correction is not None:
            odds = odds + log_odds(inner.pooled(), self.correction)[0]
        return odds, shares

    def tile_scores(self, scores: Floats) -> Floats:
        """The scores (n, classes) of images, as those of a slide's tiles."""
        if self.slide_threshold is None:
            return scores
        # The leader's score is how far it is ahead, and every other's how far behind the leader.
        return leads(np.minimum(scores, 0) + self.slide_threshold.offsets)

    def judge(self, image: CellFeatures) -> tuple[Call, CellScores]:
        """All that the model says of an image and of its cells."""
        if not image.counted.any():
            return Call.of(self.classes), CellScores(self.cell_classes, image.counted)
        scores, shares = self.predict(image)
        cells = image.take(image.counted)
        scaled = self.scaled(cells)
        doubts = self.usual.doubts(cells)
        if familiarity := self.familiarity:
            profile = profile_of(scaled, cells.centres, familiarity.by_area)
            (distance,) = familiarity.distances(profile[None])
            scores = scores * familiarity.trust(distance)
            unknown = distance > familiarity.unknown and not any(doubt.grave for doubt in doubts)
            if unknown or (distance > familiarity.unfamiliar and not doubts):
                doubts.append(_unfamiliar(self.names[familiarity.strangest(profile)], unknown))
        grave = any(doubt.grave for doubt in doubts)
        if scores.max() < self.least_lead and not grave:
            doubts.append(Doubt(CLOSE_CALL))
        warnings = tuple(doubt.warning for doubt in doubts)
        call = Call.of(self.classes, scores, warnings=warnings, cell_count=len(cells))
        if grave:
            call = call.withheld()
        return call, CellScores(self.cell_classes, image.counted, shares, np.sqrt((scaled**2).mean(axis=1)))

    def learning(self) -> Record | None:
        """The learned metric's objective per iteration, lambda and kernel weights."""
        metric = to_record(getattr(self.parts.cells, "metric", None))
        return metric and {key: metric[key] for key in ("objective", "lambda", "weights") if key in metric}


def _unfamiliar(feature: str, grave: bool) -> Doubt:
    how = "very unlike those" if grave else "unlike those"
    detail = f"{how} of the training images, most of all in {trait_of(feature)[0]}"
    return Doubt(ResultWarning("unfamiliar cells", detail), grave)


def load_weights(record: Record) -> Weights:
    """The types of its classifiers follow from its method."""
    weights = from_record(Weights, record)
    stored: Any = zip(unfitted(weights.method), weights.parts, strict=True)
    weights.parts = Classifiers(*(state and from_record(type(blank), state) for blank, state in stored))
    return weights


def pool(shares: Floats, rule: str) -> Floats:
    """An image's summary of its cells' shares (n, classes).

    "mean" is the mean share of the second of two classes. "profile" is every class's mean and 95th
    percentile, which shows a class that few cells have.
    """
    if rule == "mean":
        return shares[:, 1:].mean(axis=0, dtype=float)
    return np.concatenate([shares.mean(axis=0, dtype=float), np.percentile(shares, 95, axis=0)])


def leads(scores: Floats) -> Floats:
    """(n, k >= 2): each score less the highest other one in its row."""
    ranked = np.sort(scores, axis=1)
    return scores - np.where(scores == ranked[:, -1:], ranked[:, -2:-1], ranked[:, -1:])
