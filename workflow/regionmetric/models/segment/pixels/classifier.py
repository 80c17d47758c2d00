"""The classifier of single pixels."""

from dataclasses import dataclass

import numpy as np

from regionmetric.learn.perceptron import Perceptron
from regionmetric.models.segment.pixels.describe import BAND, INPUTS, network_inputs
from regionmetric.regions.pixel_features import KINDS, feature_bands

# Not a power of two: rows that far apart would evict each other from the cache.
_BLOCK = 2000


@dataclass(frozen=True)
class Classifier:
    """A perceptron on the compressed filter responses, and then on any deep features."""

    factors: np.ndarray
    """(c, scales, INPUTS) float32, for `network_inputs`."""
    network: Perceptron

    def clipped(self, planes: np.ndarray) -> np.ndarray:
        """(c, h, w) `planes` without values so far beyond the strokes' that they outshine all around."""
        limits = 2 + 6 / self.factors[:, 0, 0, None, None]
        return np.clip(planes, -limits, limits)

    def logits(self, planes: np.ndarray, scales: tuple[float, ...], deep: np.ndarray | None) -> np.ndarray:
        """(k, h, w) for (c, h, w) `planes` and (d, h, w) `deep` features."""
        factors, width = self.factors.reshape(-1, INPUTS), planes.shape[2]
        out = np.empty((len(self.network.biases[-1]), *planes.shape[1:]), np.float32)
        for rows, band in feature_bands(planes, scales, BAND):
            maps = band.reshape(len(factors), len(KINDS), -1)
            for start in range(0, maps.shape[2], _BLOCK):
                stop = min(start + _BLOCK, maps.shape[2])
                place = np.s_[:, rows.start * width + start : rows.start * width + stop]
                inputs = network_inputs(maps, factors, start, stop)
                if deep is not None:
                    inputs = np.vstack([inputs, deep.reshape(len(deep), -1)[place]])
                out.reshape(len(out), -1)[place] = self.network.logits(inputs.T).T
        return out
