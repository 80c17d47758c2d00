"""Where a photo's regions lie, how they meet and what colour they have: all that no stroke changes."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from regionmetric.models.segment.scene import Scene
from regionmetric.regions.features import BLOCKS
from regionmetric.regions.graphs import borders

# Shadows change lightness more than hue, so L counts for less.
_LAB_WEIGHTS = np.array([0.4, 1, 1])
_HISTOGRAM_WEIGHT = 0.7


@dataclass(frozen=True)
class Layout:
    """The region graph of a scene, with n regions and e borders."""

    sizes: np.ndarray
    """(n,) pixels."""
    step: float
    """The side of an average region, in pixels."""
    pairs: np.ndarray
    """(e, 2) adjacent regions."""
    lengths: np.ndarray
    """(e,) of their border, in steps."""
    contrast: np.ndarray
    """(e,) how much their colours differ; 1 on average."""

    def graph(self, weights: np.ndarray) -> sparse.csr_array:
        """The symmetric (n, n) matrix with these (e,) weights on the borders."""
        rows, columns = np.concatenate([self.pairs, self.pairs[:, ::-1]]).T.astype(np.int32)
        return sparse.csr_array((np.tile(weights, 2), (rows, columns)), shape=(len(self.sizes),) * 2)


def layout_of(scene: Scene) -> Layout:
    """The layout of `scene`, computed on first use."""
    if "layout" not in scene.cache:
        labels = scene.regions.labels
        sizes = np.bincount(labels.ravel())
        step = float(np.sqrt(sizes.mean()))
        pairs, lengths = borders(labels)
        scene.cache["layout"] = Layout(sizes, step, pairs, lengths / step, _contrast(scene, pairs))
    return scene.cache["layout"]


def relative(values: np.ndarray) -> np.ndarray:
    """`values`, none negative, over their mean; zeros stay zeros."""
    return values / max(float(values.sum()) / max(len(values), 1), 1e-6)


def _contrast(scene: Scene, pairs: np.ndarray) -> np.ndarray:
    """Differences in mean colour and colour histogram, damped where all the borders around are strong."""
    features = scene.regions.features
    difference = features[pairs[:, 0]] - features[pairs[:, 1]]
    means = np.linalg.norm(difference[:, BLOCKS["colour means"].columns] * _LAB_WEIGHTS, axis=1)
    histograms = np.linalg.norm(difference[:, BLOCKS["colour histograms"].columns], axis=1)
    contrast = relative(relative(means) + _HISTOGRAM_WEIGHT * relative(histograms))
    degree = np.maximum(np.bincount(pairs.ravel(), minlength=len(features)), 1)
    around = np.bincount(pairs.ravel(), np.repeat(contrast, 2), len(features)) / degree
    around = scene.neighbours @ around / degree
    return relative(contrast / np.sqrt(around[pairs].mean(axis=1) + 0.3))
