"""nime-plus across photos: a model of the regions, smoothed in space and time, then cut pixel by pixel."""

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import dijkstra

from regionmetric.files.marks.seeds import Seeds
from regionmetric.learn.maxflow import potts_labels
from regionmetric.models.segment.frame import Frame
from regionmetric.models.segment.marks import mark_regions
from regionmetric.models.segment.methods.plus.labelling import from_scores
from regionmetric.models.segment.methods.plus.recipe import OF_MODELS
from regionmetric.models.segment.methods.region_model import RegionModel
from regionmetric.models.segment.records import Verdict
from regionmetric.models.segment.result import Result
from regionmetric.models.segment.views import View, time_links
from regionmetric.regions.graphs import borders

# All in units of the SVM's margin. Continuity in time outweighs looks, and a stroke outweighs both.
_MOST_MARGIN = 1.5
_TIME = 2.0
_STROKE = 6.0
_SMOOTHNESS = 1.0


class SmoothedModel(RegionModel):
    def predict(self, frame: Frame) -> Result:
        verdict = frame.carried or self.reason(frame)
        return self.explained(from_scores(frame.scene, self.ids, verdict.scores, OF_MODELS), verdict)

    def reason(self, frame: Frame, before: tuple[View, Verdict] | None = None) -> Verdict:
        """The SVM's margins, joined by the photo's strokes and the frame `before`, then smoothed."""
        view, plain = frame.view, self.classify(frame)
        scores = np.clip(plain.scores, -_MOST_MARGIN, _MOST_MARGIN)
        pairs, lengths = borders(view.regions.labels)
        contrast = np.square(view.scaled[pairs[:, 0]] - view.scaled[pairs[:, 1]]).sum(axis=1)
        if len(pairs):
            contrast, lengths = contrast / max(contrast.mean(), 1e-6), lengths / lengths.mean()
        if before is not None:
            scores += _TIME * _votes(view, before[0], before[1].classes, len(self.ids))
        if frame.seeds.labels.any():
            scores += _STROKE * _near_strokes(view, frame.seeds, self.ids, pairs, contrast)
        classes = potts_labels(-scores / 2, pairs, _SMOOTHNESS * lengths * np.exp(-contrast))
        return Verdict(plain.embedding, scores, classes)


def _votes(view: View, earlier: View, classes: np.ndarray, count: int) -> np.ndarray:
    """(n, count) in -1..1: the classes of each region's neighbours in time, fading where none is like it."""
    nearest, distances = time_links(view, earlier)
    closest = distances.min(axis=1, keepdims=True)
    weights = np.exp(-4 * (distances - closest))
    weights /= weights.sum(axis=1, keepdims=True)
    shares = np.einsum("nj,njk->nk", weights, classes[nearest][..., None] == np.arange(count))
    return (2 * shares - 1) * np.exp(-closest)


def _near_strokes(
    view: View, seeds: Seeds, ids: np.ndarray, pairs: np.ndarray, contrast: np.ndarray
) -> np.ndarray:
    """(n, k) in -1..1: for the class of the nearest stroke and against the others, fading across edges."""
    marks = mark_regions(view.regions.labels, seeds)
    seeded, count = marks.seeded(), len(marks.sizes)
    steps = sparse.csr_array((np.maximum(contrast - 0.5, 0) + 0.1, tuple(pairs.T)), (count, count))
    painted = np.flatnonzero(seeded.any(axis=1))
    distance, _, source = dijkstra(steps, False, painted, return_predecessors=True, min_only=True)
    nearest = marks.ids[seeded.argmax(axis=1)][np.maximum(source, 0)]
    return np.where(nearest[:, None] == ids, 1, -1) * np.exp(-distance)[:, None]
