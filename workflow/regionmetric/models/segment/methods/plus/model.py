"""nime-plus across photos: a model of the regions, smoothed in space and time, then cut pixel by pixel."""

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import dijkstra

from regionmetric.files.marks.seeds import Marks
from regionmetric.learn.maxflow import potts_labels
from regionmetric.models.segment.methods.plus.labelling import from_scores
from regionmetric.models.segment.methods.plus.recipe import OF_MODELS
from regionmetric.models.segment.methods.region_model import RegionFeatures, RegionModel
from regionmetric.models.segment.records import RegionScores
from regionmetric.models.segment.region_graph import RegionGraph, time_links
from regionmetric.models.segment.region_marks import mark_regions
from regionmetric.models.segment.result import Result
from regionmetric.models.segment.scene import Scene
from regionmetric.regions.graphs import borders

# All in units of the SVM's margin. Continuity in time outweighs looks, and a stroke outweighs both.
_MOST_MARGIN = 1.5
_TIME = 2.0
_STROKE = 6.0
_SMOOTHNESS = 1.0


class SmoothedRegionModel(RegionModel):
    def to_pixels(self, scene: Scene, regions: RegionScores) -> Result:
        return from_scores(scene, self.ids, regions.scores, OF_MODELS)

    def score_regions(
        self, features: RegionFeatures, marks: Marks, before: tuple[RegionGraph, RegionScores] | None = None
    ) -> RegionScores:
        """The SVM's margins, joined by the photo's strokes and the frame `before`, then smoothed."""
        graph = features.scene
        plain = super().score_regions(features, marks)
        scores = np.clip(plain.scores, -_MOST_MARGIN, _MOST_MARGIN)
        pairs, lengths = borders(graph.regions.labels)
        contrast = np.square(graph.scaled[pairs[:, 0]] - graph.scaled[pairs[:, 1]]).sum(axis=1)
        if len(pairs):
            contrast, lengths = contrast / max(contrast.mean(), 1e-6), lengths / lengths.mean()
        if before is not None:
            scores += _TIME * _votes(graph, before[0], before[1].classes, len(self.ids))
        if marks.labels.any():
            scores += _STROKE * _near_strokes(graph, marks, self.ids, pairs, contrast)
        classes = potts_labels(-scores / 2, pairs, _SMOOTHNESS * lengths * np.exp(-contrast))
        return RegionScores(plain.embedding, scores, classes)


def _votes(graph: RegionGraph, earlier: RegionGraph, classes: np.ndarray, count: int) -> np.ndarray:
    """(n, count) in -1..1: the classes of each region's neighbours in time, fading where none is like it."""
    nearest, distances = time_links(graph, earlier)
    closest = distances.min(axis=1, keepdims=True)
    weights = np.exp(-4 * (distances - closest))
    weights /= weights.sum(axis=1, keepdims=True)
    shares = np.einsum("nj,njk->nk", weights, classes[nearest][..., None] == np.arange(count))
    return (2 * shares - 1) * np.exp(-closest)


def _near_strokes(
    graph: RegionGraph, seeds: Marks, ids: np.ndarray, pairs: np.ndarray, contrast: np.ndarray
) -> np.ndarray:
    """(n, k) in -1..1: for the class of the nearest stroke and against the others, fading across edges."""
    marks = mark_regions(graph.regions.labels, seeds)
    seeded, count = marks.seeded(), len(marks.sizes)
    steps = sparse.csr_array((np.maximum(contrast - 0.5, 0) + 0.1, tuple(pairs.T)), (count, count))
    painted = np.flatnonzero(seeded.any(axis=1))
    distance, _, source = dijkstra(steps, False, painted, return_predecessors=True, min_only=True)
    nearest = marks.ids[seeded.argmax(axis=1)][np.maximum(source, 0)]
    return np.where(nearest[:, None] == ids, 1, -1) * np.exp(-distance)[:, None]
