"""Photos as a model across photos sees them: regions with comparable features, linked in space and time."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from regionmetric.learn.kernels import Landmarks
from regionmetric.learn.threads import one_blas_thread
from regionmetric.models.segment.records import Embedding
from regionmetric.models.segment.superpixels import Regions
from regionmetric.regions.features import FEATURE_COUNT, block_scaling

_LINKS = 3
# A move of this many region widths between frames counts as much as a typical change of appearance.
_REACH = 4.0
_ROWS_AT_ONCE = 512


@dataclass(frozen=True)
class RegionGraph:
    """A photo's regions and which of them touch, without its pixels."""

    regions: Regions
    neighbours: sparse.csr_array
    """(n, n) adjacency of the regions."""
    deep: Embedding | None = None
    """What a pretrained network saw in the photo."""

    @cached_property
    def features(self) -> np.ndarray:
        """(n, d) float32, not scaled: the hand-crafted features, then any deep ones."""
        if self.deep is None:
            return self.regions.features
        from regionmetric.models.segment.embedding import pooled_features

        return np.hstack([self.regions.features, pooled_features(self.deep, self.regions.labels)])

    @cached_property
    def scaled(self) -> np.ndarray:
        """`features` under this photo's own `scaling`."""
        centre, factor = scaling(self.features)
        return (self.features - centre) * factor

    @cached_property
    def positions(self) -> np.ndarray:
        """(n, 2) centres of the regions, in region widths."""
        labels = self.regions.labels
        sizes = np.bincount(labels.ravel())
        sums = [np.bincount(labels.ravel(), axis.ravel()) for axis in np.indices(labels.shape)]
        return np.column_stack(sums) / (sizes[:, None] * np.sqrt(sizes.mean()))


def scaling(features: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The (d,) centre and factor that bring the features' total variance to about 1.

    Deep features, where there are any, get three quarters of it.
    """
    centre, factor = block_scaling(features[:, :FEATURE_COUNT])
    deep = features[:, FEATURE_COUNT:]
    factor = factor / max(np.sqrt(features[:, :FEATURE_COUNT].var(axis=0) @ factor**2), 1e-3)
    if deep.size:
        deep_factor = np.sqrt(0.75) / max(np.sqrt(deep.var(axis=0).sum()), 1e-3)
        centre = np.append(centre, deep.mean(axis=0))
        factor = np.append(factor / 2, [deep_factor] * deep.shape[1])
    return centre.astype(np.float32), factor.astype(np.float32)


def time_links(graph: RegionGraph, other: RegionGraph) -> tuple[np.ndarray, np.ndarray]:
    """Each region's neighbours in time: the few regions of the frame `other` most like it in look and place.

    Returns their (n, links) numbers and squared distances; two unrelated looks are about 2 apart.
    """
    centre, factor = scaling(graph.features)
    here, there = (np.hstack([(v.features - centre) * factor, v.positions / _REACH]) for v in (graph, other))
    count, norms = min(_LINKS, len(there)), np.square(there).sum(axis=1)
    nearest = np.empty((len(here), count), np.intp)
    with one_blas_thread():
        for start in range(0, len(here), _ROWS_AT_ONCE):
            order = norms - 2 * here[start : start + _ROWS_AT_ONCE] @ there.T
            nearest[start : start + _ROWS_AT_ONCE] = np.argpartition(order, count - 1, axis=1)[:, :count]
    return nearest, np.square(here[:, None] - there[nearest]).sum(axis=2)


def neighbourhoods(graph: RegionGraph, frames: Sequence[RegionGraph] = ()) -> Landmarks:
    """All regions of `graph`, each with its neighbours in space and in the adjacent `frames`; not scaled."""
    count, blocks = len(graph.features), [graph.neighbours]
    for frame in frames:
        nearest, _ = time_links(graph, frame)
        starts = np.arange(0, nearest.size + 1, nearest.shape[1])
        links = (np.ones(nearest.size), nearest.ravel(), starts)
        blocks.append(sparse.csr_array(links, (count, len(frame.features))))
    linked = sparse.hstack(blocks, format="csr")
    linked.resize(linked.shape[1], linked.shape[1])
    return Landmarks.take(np.vstack([part.features for part in (graph, *frames)]), linked, np.arange(count))
