"""One learned metric for many photos, fitted on the strokes of a few."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from regionmetric.errors import InputError
from regionmetric.files.marks.seeds import Marks
from regionmetric.files.pictures.photos import single_plane
from regionmetric.files.shapes import within
from regionmetric.learn.kernel_metric import KernelMetric, fit_metric
from regionmetric.learn.kernels import Landmarks, bandwidths, kernels_between
from regionmetric.learn.stored_shapes import LANDMARKS, METRIC
from regionmetric.models.segment.columns import training_regions
from regionmetric.models.segment.cut_out import keep_painted, make_scene
from regionmetric.models.segment.records import Embedding, RegionScores
from regionmetric.models.segment.region_graph import RegionGraph, neighbourhoods, scaling
from regionmetric.models.segment.region_marks import mark_regions
from regionmetric.models.segment.result import Result, confidence_of, without_gaps
from regionmetric.models.segment.scene import Scene
from regionmetric.models.segment.segmenter import Features, Segmenter
from regionmetric.picture.picture import Picture

_MOST_PER_CLASS = 1000
_MOST_EXAMPLES = 4000
_MOST_LANDMARKS = 300
_SHAPES = {
    "centre": "landmark_features",
    "factor": "landmark_features",
    "kernels": "kernels",
    **within("landmarks", LANDMARKS),
    **within("metric", METRIC),
}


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
class RegionWeights:
    centre: np.ndarray
    factor: np.ndarray
    """(d,) each: features are scaled as (features - centre) * factor."""
    kernels: tuple[str, ...]
    alphas: tuple[float, float]
    landmarks: Landmarks
    """Scaled."""
    metric: KernelMetric


@dataclass(frozen=True, kw_only=True)
class RegionFeatures(Features):
    scene: Scene
    adjacent: Sequence[RegionGraph] = ()
    """The frames before and after it in a sequence."""
    scores: RegionScores | None = None
    """Those of its regions, if they are known already."""


class RegionModel(Segmenter):
    """NIME on the regions of any photo. It ignores position, so it finds a class wherever it lies."""

    weights: RegionWeights
    shapes = _SHAPES

    @property
    def takes_windows(self) -> bool:
        return False

    def describe(
        self, picture: Picture, deep: Sequence[Embedding] | None = None, graph: RegionGraph | None = None
    ) -> RegionFeatures:
        """`graph` has the photo's regions, if they are known already."""
        picture = single_plane(self.spec.conform(picture))
        scene = Scene.of(picture.rgb(), graph) if graph else make_scene(picture.rgb(), self.settings)
        return RegionFeatures(picture, picture, scene=scene)

    def sample(self, features: RegionFeatures, marks: Marks) -> Examples:
        scene = features.scene
        marked = mark_regions(scene.regions.labels, marks)
        chosen, classes = training_regions(marked, scene.scaled, scene.neighbours, _MOST_PER_CLASS)
        ranks = _turns(classes, np.arange(len(chosen)) * 0.6180339887 % 1)
        return Examples(neighbourhoods(scene, features.adjacent).subset(chosen), marked.ids[classes], ranks)

    def learn(self, examples: list[Examples]) -> RegionWeights:
        settings = self.settings
        kernels = tuple(self.line.options.get("kernels", ("dp",)))
        pooled = Examples.pool(examples)
        assert pooled is not None
        centre, factor = scaling(pooled.regions.features)
        train = replace(pooled.regions, features=(pooled.regions.features - centre) * factor)
        landmarks = train.subset(np.arange(min(len(train), _MOST_LANDMARKS)))
        alphas = bandwidths(train.features, settings.kernels.bandwidth)
        columns = kernels_between(train, landmarks, *alphas, kernels)
        metric = fit_metric(columns, columns[:, : len(landmarks)], pooled.ids, settings.nime, settings.seed)
        return RegionWeights(centre, factor, kernels, alphas, landmarks, metric)

    @property
    def ids(self) -> np.ndarray:
        """(k,) uint8 class ids, ascending."""
        return self.weights.metric.classes.astype(np.uint8)

    def segment_planes(self, features: RegionFeatures, marks: Marks, planes: Sequence[int]) -> Result:
        features = replace(features, scores=features.scores or self.score_regions(features, marks))
        result = keep_painted(next(self.classify(features, planes)), features.scene, marks)
        return without_gaps(result, features.original, planes)

    def score_regions(self, features: RegionFeatures, marks: Marks) -> RegionScores:
        """The paper's rule: each region by the SVM alone. The adjacent frames enter through the kernel."""
        weights = self.weights
        regions = neighbourhoods(features.scene, features.adjacent)
        if regions.features.shape[1] != len(weights.centre):
            raise InputError(
                f"the model was fitted on {len(weights.centre)} features a region, but this photo has "
                f"{regions.features.shape[1]}; use the network that the model was trained with"
            )
        regions = replace(regions, features=(regions.features - weights.centre) * weights.factor)
        columns = kernels_between(regions, weights.landmarks, *weights.alphas, weights.kernels)
        embedding = weights.metric.transform(columns)
        margins = weights.metric.svm.decision(embedding).astype(np.float32)
        return RegionScores(embedding, margins, margins.argmax(axis=1))

    def classify(self, features: RegionFeatures, planes: Sequence[int]) -> Iterator[Result]:
        assert features.scores is not None
        metric = self.weights.metric
        yield replace(
            self.to_pixels(features.scene, features.scores),
            embedding=features.scores.embedding,
            objective=metric.objective,
            weights=dict(zip(self.weights.kernels, metric.weights.tolist(), strict=True)),
            chosen={"nime.lambda": float(metric.lambda_)},
        )

    def to_pixels(self, scene: Scene, regions: RegionScores) -> Result:
        labels = scene.regions.labels
        return Result(self.ids[regions.classes][labels], confidence_of(regions.scores)[labels])


def _turns(groups: np.ndarray, priority: np.ndarray) -> np.ndarray:
    """Each element's place within its group, from 0, by rising `priority` and then by position."""
    order = np.lexsort((priority, groups))
    turns = np.empty(len(order), np.int64)
    turns[order] = np.arange(len(order)) - np.searchsorted(groups[order], groups[order])
    return turns
