"""One learned metric for many photos, fitted on the strokes of a few."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from regionmetric.errors import InputError
from regionmetric.learn.kernel_metric import KernelMetric, fit_metric
from regionmetric.learn.kernels import Landmarks, bandwidths, kernels_between
from regionmetric.models.segment.columns import training_regions
from regionmetric.models.segment.frame import Frame
from regionmetric.models.segment.marks import mark_regions
from regionmetric.models.segment.records import Verdict
from regionmetric.models.segment.result import Result, confidence_of
from regionmetric.models.segment.views import neighbourhoods, scaling
from regionmetric.settings.run import Settings

_MOST_PER_CLASS = 1000
_MOST_EXAMPLES = 4000
_MOST_LANDMARKS = 300


@dataclass(frozen=True)
class Examples:
    """Painted regions, from one photo or several."""

    regions: Landmarks
    """With their neighbours; the features are not scaled."""
    ids: np.ndarray
    """(m,) uint8 class ids."""
    ranks: np.ndarray
    """(m,): each one's turn among those of its photo and class. Low ranks are spread over the strokes."""

    @classmethod
    def pool(cls, parts: Iterable[Self]) -> Self | None:
        """A bounded share of all `parts`, in which the classes take turns, and within a class the photos."""
        pooled: Self | None = None
        for part in parts:
            if pooled is not None:
                regions = Landmarks.join([pooled.regions, part.regions])
                part = cls(regions, np.append(pooled.ids, part.ids), np.append(pooled.ranks, part.ranks))
            turns = _turns(part.ids, part.ranks)
            kept = np.argsort(turns, kind="stable")[: min(_MOST_EXAMPLES, (turns < _MOST_PER_CLASS).sum())]
            pooled = cls(part.regions.subset(kept), part.ids[kept], part.ranks[kept])
        return pooled


@dataclass(frozen=True)
class RegionModel:
    """NIME on the regions of any photo. It ignores position, so it finds a class wherever it lies."""

    centre: np.ndarray
    factor: np.ndarray
    """(d,) each: features are scaled as (features - centre) * factor."""
    kernels: tuple[str, ...]
    alphas: tuple[float, float]
    landmarks: Landmarks
    """Scaled."""
    metric: KernelMetric

    @staticmethod
    def collect(frame: Frame, settings: Settings) -> Examples:
        view, marks = frame.view, mark_regions(frame.view.regions.labels, frame.seeds)
        chosen, classes = training_regions(marks, view.scaled, view.neighbours, _MOST_PER_CLASS)
        ranks = _turns(classes, np.arange(len(chosen)) * 0.6180339887 % 1)
        return Examples(neighbourhoods(view, frame.adjacent).subset(chosen), marks.ids[classes], ranks)

    @classmethod
    def fit(cls, parts: Iterable[Examples], settings: Settings, kernels: Sequence[str] = ("dp",)) -> Self:
        examples = Examples.pool(parts)
        assert examples is not None
        centre, factor = scaling(examples.regions.features)
        train = replace(examples.regions, features=(examples.regions.features - centre) * factor)
        landmarks = train.subset(np.arange(min(len(train), _MOST_LANDMARKS)))
        alphas = bandwidths(train.features, settings.kernels.bandwidth)
        columns = kernels_between(train, landmarks, *alphas, kernels)
        metric = fit_metric(columns, columns[:, : len(landmarks)], examples.ids, settings.nime, settings.seed)
        return cls(centre, factor, tuple(kernels), alphas, landmarks, metric)

    @property
    def ids(self) -> np.ndarray:
        """(k,) uint8 class ids, ascending."""
        return self.metric.classes.astype(np.uint8)

    @property
    def background(self) -> None:
        return None

    def predict(self, frame: Frame) -> Result:
        verdict, labels = self.classify(frame), frame.scene.regions.labels
        result = Result(self.ids[verdict.classes][labels], confidence_of(verdict.scores)[labels])
        return self.explained(result, verdict)

    def explained(self, result: Result, verdict: Verdict) -> Result:
        """`result` with what was learned."""
        weights = dict(zip(self.kernels, self.metric.weights.tolist(), strict=True))
        learned = self.metric.objective, weights, {"nime.lambda": float(self.metric.lambda_)}
        return Result(result.mask, result.confidence, verdict.embedding, *learned)

    def classify(self, frame: Frame) -> Verdict:
        """The paper's rule: each region by the SVM alone. The adjacent frames enter through the kernel."""
        regions = neighbourhoods(frame.view, frame.adjacent)
        if regions.features.shape[1] != len(self.centre):
            raise InputError(
                f"the model was fitted on {len(self.centre)} features a region, but this photo has "
                f"{regions.features.shape[1]}; use the network that the model was trained with"
            )
        regions = replace(regions, features=(regions.features - self.centre) * self.factor)
        columns = kernels_between(regions, self.landmarks, *self.alphas, self.kernels)
        embedding = self.metric.transform(columns)
        margins = self.metric.svm.decision(embedding).astype(np.float32)
        return Verdict(embedding, margins, margins.argmax(axis=1))


def _turns(groups: np.ndarray, priority: np.ndarray) -> np.ndarray:
    """Each element's place within its group, from 0, by rising `priority` and then by position."""
    order = np.lexsort((priority, groups))
    turns = np.empty(len(order), np.int64)
    turns[order] = np.arange(len(order)) - np.searchsorted(groups[order], groups[order])
    return turns
