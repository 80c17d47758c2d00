"""A small multilayer perceptron: rectified hidden layers and a softmax, trained by AdamW on cross-entropy."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np

from regionmetric.learn.threads import one_blas_thread

_BLOCK = 4096
_COLUMNS = 512


@dataclass(frozen=True)
class Perceptron:
    """The layers act on features as they come: the first includes their standardisation."""

    weights: tuple[np.ndarray, ...]
    """(outputs, inputs) float32 for each layer."""
    biases: tuple[np.ndarray, ...]

    @classmethod
    def fit(
        cls,
        features: np.ndarray,
        targets: np.ndarray,
        weights: np.ndarray | None = None,
        *,
        hidden: Sequence[int] = (32,),
        steps: int = 1000,
        batch: int = 256,
        rate: float = 0.01,
        decay: float = 0.1,
        noise: float | np.ndarray = 0.0,
        seed: int = 0,
        start: Self | None = None,
    ) -> Self:
        """Learn from (n, d) `features`. `targets` are (n,) classes from 0, or (n, k) shares of the classes.

        Each step draws `batch` samples in proportion to their `weights`, and adds `noise` standard deviations
        of Gaussian noise, or (d,) of them, to their features. The learning `rate` falls to 0 along a cosine.
        Learning goes on from the network `start`, if there is one.
        """
        random = np.random.default_rng(seed)
        shares = np.eye(int(targets.max()) + 1)[targets] if targets.ndim == 1 else targets
        shares = shares.astype(np.float32)
        chances = None if weights is None else weights / weights.sum(dtype=np.float64)
        draws = random.choice(len(features), (steps, batch), p=chances)
        centre, spread = _mean_and_deviation(features, draws.ravel()[: 4 * _BLOCK])
        spread[spread <= 1e-6 * np.abs(centre)] = np.inf
        scaled = np.subtract(features, centre.astype(np.float32), dtype=np.float32, order="C")
        scaled /= spread.astype(np.float32)
        jitter = None
        if np.any(noise):
            jitter = random.standard_normal((_BLOCK + batch, len(centre)), np.float32) * np.float32(noise)

        sizes = [features.shape[1], *hidden, shares.shape[1]]
        values, slopes, first, second = np.zeros(
            (4, sum(b * (a + 1) for a, b in pairwise(sizes))), np.float32
        )
        net, gradient = cls._over(values, sizes), cls._over(slopes, sizes)
        for matrix in net.weights:
            matrix[:] = random.standard_normal(matrix.shape) / np.sqrt(matrix.shape[1])
        if start:
            for own, given in zip(net.weights + net.biases, start.weights + start.biases, strict=True):
                own[:] = given
            net.biases[0][:] += start.weights[0] @ centre
            net.weights[0][:] *= np.where(np.isfinite(spread), spread, 0)
        with one_blas_thread():
            for step, rows in enumerate(draws, 1):
                inputs = scaled[rows]
                if jitter is not None:
                    inputs += jitter[random.integers(_BLOCK) :][:batch]
                net.backward(inputs, shares[rows], gradient)
                first += 0.1 * (slopes - first)
                second += 0.01 * (slopes * slopes - second)
                pace = rate * float(1 + np.cos(np.pi * (step - 1) / steps)) / 2
                values *= 1 - pace * decay
                values -= pace * (1 - 0.99**step) ** 0.5 / (1 - 0.9**step) * first / (np.sqrt(second) + 1e-8)
            entry = net.weights[0] / spread
            offset = net.biases[0] - entry @ centre
        return cls((entry.astype(np.float32), *net.weights[1:]), (offset.astype(np.float32), *net.biases[1:]))

    @classmethod
    def _over(cls, flat: np.ndarray, sizes: Sequence[int]) -> Self:
        """Layers that are views of the one array `flat`."""
        parts = np.split(flat, np.cumsum([n for a, b in pairwise(sizes) for n in (a * b, b)])[:-1])
        return cls(
            tuple(p.reshape(-1, a) for p, a in zip(parts[::2], sizes, strict=False)), tuple(parts[1::2])
        )

    def backward(self, inputs: np.ndarray, shares: np.ndarray, gradient: Self) -> None:
        """Fill `gradient` with that of the mean cross-entropy between (n, k) `shares` and the output."""
        layers = self._layers(inputs.T)
        error = (softmax(layers.pop(), axis=0) - shares.T) / len(inputs)
        for depth in reversed(range(len(layers))):
            np.matmul(error, layers[depth].T, out=gradient.weights[depth])
            error.sum(axis=1, out=gradient.biases[depth])
            if depth:
                error = self.weights[depth].T @ error
                error *= layers[depth] > 0

    def logits(self, features: np.ndarray) -> np.ndarray:
        """(n, d) -> (n, k) float32. Maps of shape (d, h, w) need no copy as `maps.reshape(d, -1).T`."""
        out = np.empty((len(self.biases[-1]), len(features)), np.float32)
        with one_blas_thread():
            for start in range(0, len(features), _BLOCK):
                out[:, start : start + _BLOCK] = self._layers(features[start : start + _BLOCK].T)[-1]
        return out.T

    def probabilities(self, features: np.ndarray) -> np.ndarray:
        """(n, d) -> (n, k) float32; each row sums to 1."""
        return softmax(self.logits(features), axis=1)

    def _layers(self, columns: np.ndarray) -> list[np.ndarray]:
        """The (d, n) input, each hidden layer's output, and the logits."""
        # Against a row of zeros, numpy's maximum is four times as fast as against a number.
        layers, zeros = [columns], np.zeros(columns.shape[1], columns.dtype)
        for matrix, bias in zip(self.weights, self.biases, strict=True):
            out = matrix @ layers[-1]
            out += bias[:, None]
            layers.append(out if len(layers) == len(self.weights) else np.maximum(out, zeros, out=out))
        return layers


def _mean_and_deviation(features: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """(2, d) float64, of some rows. They are copied for a few hundred columns at a time."""
    parts = np.array_split(features, -(-features.shape[1] // _COLUMNS), axis=1)
    samples = (part[rows].astype(np.float64) for part in parts)
    return np.hstack([[sample.mean(axis=0), sample.std(axis=0)] for sample in samples])


def softmax(logits: np.ndarray, axis: int) -> np.ndarray:
    """Shares that sum to 1 along `axis`. None falls to the denormal numbers, on which arithmetic is slow."""
    shares = np.exp(np.maximum(logits - logits.max(axis=axis, keepdims=True), -30))
    shares /= shares.sum(axis=axis, keepdims=True)
    return shares
