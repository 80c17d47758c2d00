"""The classifier of single pixels."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from regionmetric.learn.perceptron import Perceptron
from regionmetric.models.segment.pixels.describe import BAND, GROUP, INPUTS, network_inputs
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
        out = np.empty((len(self.network.biases[-1]), planes[0].size), np.float32)
        deep = np.empty((0, out.shape[1]), np.float32) if deep is None else deep.reshape(len(deep), -1)
        if len(planes) > GROUP:
            out[:] = self._summed_by_groups(planes, scales, deep)
        else:
            for place, inputs in _input_blocks(planes, scales, self.factors):
                inputs = np.vstack([inputs, deep[:, place]]) if len(deep) else inputs
                out[:, place] = self.network.logits(inputs.T).T
        return out.reshape(-1, *planes.shape[1:])

    def _summed_by_groups(
        self, planes: np.ndarray, scales: tuple[float, ...], deep: np.ndarray
    ) -> np.ndarray:
        """(k, n) logits. The first layer is a sum over the channels, so only a few are filtered at a time."""
        entry, *later = self.network.weights
        by_channel = entry[:, : self.factors.size].reshape(len(entry), len(planes), -1)
        hidden = entry[:, self.factors.size :] @ deep
        hidden += self.network.biases[0][:, None]
        for first in range(0, len(planes), GROUP):
            group = slice(first, first + GROUP)
            weights = by_channel[:, group].reshape(len(entry), -1)
            for place, inputs in _input_blocks(planes[group], scales, self.factors[group]):
                hidden[:, place] += weights @ inputs
        np.maximum(hidden, 0, out=hidden)
        return Perceptron(tuple(later), self.network.biases[1:]).logits(hidden.T).T


def _input_blocks(
    planes: np.ndarray, scales: tuple[float, ...], factors: np.ndarray
) -> Iterator[tuple[slice, np.ndarray]]:
    """Runs of the flattened (c, h, w) `planes`' pixels, and their (inputs, n) inputs."""
    factors = factors.reshape(-1, INPUTS)
    for rows, band in feature_bands(planes, scales, BAND):
        maps = band.reshape(len(factors), len(KINDS), -1)
        offset = rows.start * planes.shape[2]
        for start in range(0, maps.shape[2], _BLOCK):
            stop = min(start + _BLOCK, maps.shape[2])
            yield slice(offset + start, offset + stop), network_inputs(maps, factors, start, stop)
