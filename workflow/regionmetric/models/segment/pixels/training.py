"""From strokes to a classifier. Classes are numbered from 0, in the order of their ids."""

from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np

from regionmetric.learn.perceptron import Perceptron, softmax
from regionmetric.models.segment.pixels.classifier import Classifier
from regionmetric.models.segment.pixels.describe import INPUTS, affordable, mixed, network_inputs
from regionmetric.models.segment.pixels.examples import Samples
from regionmetric.models.segment.pixels.options import PixelOptions
from regionmetric.regions.pixel_features import KINDS

_DRAWS_PER_STEP = 40
# Shares of the usual disturbance of (levels, textures). Some classes differ too finely to bear all of it.
_STRENGTHS = ((1, 1), (0.05, 2), (0.1, 0.1))
_DRAFT_STRENGTH = (0.1, 1)
# How much a choice must lower the error on held-out strokes.
_GAIN = 0.02
_DRAFT_STEPS = 40
_RATE = 0.01
_CORRECTING_RATE = _RATE / 5
_BLOCK = 500  # examples that are turned into inputs at a time
_LEVEL = 0.02  # of a span; a pixel whose surroundings differ by more is near an edge


def train(
    pixels: Samples,
    correcting: np.ndarray,
    probes: Samples,
    ids: np.ndarray,
    channels: tuple[str, ...],
    options: PixelOptions,
    seed: int,
) -> tuple[Classifier, np.ndarray, np.ndarray]:
    """The classifier, the (k,) shares of the classes in the painted pictures, and the (p, 2) `_twins`.

    The classes weigh the same, however much of each is painted. A first network estimates their shares and
    labels the unpainted pixels; a second learns from both.

    The (n,) `correcting` pixels lie where the model was wrong, so they are no fair sample of their class. The
    finished network goes on to learn them slowly, so that it stays the same where they do not reach.
    """
    corrected, pixels = pixels, pixels.take(~correcting)
    painted, classes = pixels.ids > 0, np.searchsorted(ids, pixels.ids)
    strokes = pixels.features[painted, 0]
    spread = np.concatenate([strokes, strokes[..., 2::2] - strokes[..., 3::2]], axis=3).std(axis=0)
    factors = (1 / np.maximum(spread, 1e-4 * spread.max() + 1e-12)).astype(np.float32)
    plain, targets = _inputs(pixels, factors), np.eye(len(ids), dtype=np.float32)[classes]
    weights = painted / np.bincount(pixels.ids)[pixels.ids] / len(ids)

    learners = [
        _NoisyLearner(pixels, channels, factors, options, levels, textures, seed)
        for levels, textures in _STRENGTHS
    ]
    others = [weights * (half if (weights * half).any() else 1) for half in (~pixels.folds, pixels.folds)]
    halves = [[learner.fit(targets, other, options.steps // 5) for other in others] for learner in learners]
    errors = [weights @ (_held_out(pair, plain, pixels.folds).argmax(axis=1) != classes) for pair in halves]
    gentle = 0
    for other in range(1, len(learners)):
        gentle = other if errors[other] < errors[gentle] / 2 - _GAIN / 2 else gentle

    network = learners[gentle].fit(targets, weights, options.steps // (2 if options.unpainted else 1))
    logits = network.logits(plain[~painted])
    shares = _shares(softmax(logits, axis=1))
    guessed = softmax(2 * (logits + np.log(shares)), axis=1)
    if options.unpainted:
        targets[~painted] = guessed
        weights[~painted] = options.unpainted / len(logits)
        network = learners[gentle].fit(targets, weights, options.steps)
    if correcting.any():
        unpainted = corrected.ids == 0
        targets = np.eye(len(ids), dtype=np.float32)[np.searchsorted(ids, corrected.ids)]
        targets[unpainted] = guessed
        weights = 1 / np.bincount(corrected.ids)[corrected.ids] / len(ids)
        weights[unpainted] = options.unpainted / len(logits)
        learner = replace(learners[gentle], pixels=corrected)
        network = learner.fit(targets, weights, options.steps // 2, network, _CORRECTING_RATE)
    prior = (options.prior * np.log(shares)).astype(np.float32)
    network = replace(network, biases=(*network.biases[:-1], network.biases[-1] + prior))

    logits = _held_out(
        halves[gentle], _inputs(probes, factors), np.repeat(probes.folds, probes.deep.shape[1])
    )
    chances = softmax(logits, axis=1).reshape(*probes.deep.shape[:2], len(ids))
    twins = _twins(chances, np.searchsorted(ids, probes.ids), int(shares.argmax()), options.twin_vote)
    return Classifier(factors, network), shares, twins


def train_on(
    known: Classifier, pixels: Samples, ids: np.ndarray, channels: tuple[str, ...], options: PixelOptions
) -> Classifier:
    """`known` after a few more steps on `pixels`, of which it labels the unpainted ones itself."""
    painted = pixels.ids > 0
    targets = np.eye(len(ids), dtype=np.float32)[np.searchsorted(ids, pixels.ids)]
    targets[~painted] = softmax(
        2 * known.network.logits(_inputs(pixels.take(~painted), known.factors)), axis=1
    )
    weights = np.where(painted, 1 / len(ids), options.unpainted) / np.bincount(pixels.ids)[pixels.ids]
    learner = _NoisyLearner(pixels, channels, known.factors, options, *_DRAFT_STRENGTH, 0)
    return replace(known, network=learner.fit(targets, weights, _DRAFT_STEPS, known.network))


@dataclass(frozen=True)
class _NoisyLearner:
    """Pixels shown as if each came from another exposure, and with noise."""

    pixels: Samples
    channels: tuple[str, ...]
    factors: np.ndarray
    options: PixelOptions
    levels: float
    textures: float
    seed: int

    def fit(
        self,
        targets: np.ndarray,
        weights: np.ndarray,
        steps: int,
        start: Perceptron | None = None,
        rate: float = _RATE,
    ) -> Perceptron:
        options, random = self.options, np.random.default_rng(self.seed)
        draws = affordable(_DRAWS_PER_STEP * steps, len(self.channels))
        rows = random.choice(len(weights), draws, p=weights / weights.sum())
        drawn, channels = self.pixels.take(rows), len(self.channels)

        def normal(deviation: float, *shape: int) -> np.ndarray:
            return self.levels * deviation * random.standard_normal((len(rows), *shape), np.float32)

        _magnify(drawn.features[: int(options.widened * len(rows)), 0])
        # Strokes keep away from edges, so some examples are shown in the wider surroundings of any other.
        moved = drawn.features[len(rows) - int(options.moved * len(rows)) :]
        moved[..., 2:, :] = self.pixels.features[random.integers(len(weights), size=len(moved)), ..., 2:, :]
        if not options.absolute:
            (gain, gains), (offset, offsets) = options.gain_jitter, options.offset_jitter
            common = mixed(np.ones(channels, np.float32), self.channels)[:, None]
            drawn.features[:] *= np.exp(normal(gain, 1, 1, 1, 1) + normal(gains, 1, channels, 1, 1))
            drawn.features[..., 0] += normal(offset, 1, 1, 1) * common + normal(offsets, 1, channels, 1)
        inputs = _inputs(drawn, self.factors)
        by_scale = np.hypot(
            options.feature_noise,
            options.coarse_noise * np.sqrt(np.divide(options.scales, max(options.scales))),
        )
        by_input = np.outer(by_scale, [self.levels, *[self.textures] * (INPUTS - 1)])
        deep = [options.deep_noise * self.textures] * drawn.deep.shape[2]
        noise = np.append(np.tile(by_input.ravel(), channels), deep)
        del drawn, moved  # They are nearly as large as the inputs, which the perceptron copies.
        return Perceptron.fit(
            inputs,
            targets[rows],
            hidden=options.hidden,
            steps=steps,
            rate=rate,
            noise=noise,
            seed=self.seed,
            start=start,
        )


def _magnify(features: np.ndarray) -> None:
    """Show (n, c, scales, kinds) as in larger objects: a scale then sees what a finer one sees now."""
    coarse = features[:, :, 2:]  # The fine scales place the edges, and stay as they are.
    scales = coarse.shape[2]
    *larger, largest = np.array_split(np.arange(len(features)), scales + 1)
    for octaves, rows in enumerate(larger, 1):
        finer = np.arange(scales) - octaves
        coarse[rows] = coarse[rows][:, :, finer.clip(0)]
        coarse[rows, ..., 1:] *= 2.0 ** finer.clip(max=0)[:, None]
    # Far within an object that fills the picture, all is flat.
    level = largest[np.abs(features[largest, :, 0, 0] - features[largest, :, 1, 0]).max(axis=1) < _LEVEL]
    features[level, ..., 1:] = 0
    features[level, ..., 0] = features[level, :, 1:2, 0]


def _inputs(samples: Samples, factors: np.ndarray) -> np.ndarray:
    """(n * g, inputs), as `Classifier.logits` has them."""
    count = samples.deep.shape[0] * samples.deep.shape[1]
    features = samples.features.reshape(count, factors.size // INPUTS, len(KINDS))
    inputs = np.empty((factors.size + samples.deep.shape[2], count), np.float32)
    for start in range(0, count, _BLOCK):
        maps = np.ascontiguousarray(features[start : start + _BLOCK].transpose(1, 2, 0))
        block = network_inputs(maps, factors.reshape(-1, INPUTS), 0, maps.shape[2])
        inputs[: factors.size, start : start + _BLOCK] = block
    inputs[factors.size :] = samples.deep.reshape(count, samples.deep.shape[2]).T
    return inputs.T


def _held_out(networks: list[Perceptron], inputs: np.ndarray, folds: np.ndarray) -> np.ndarray:
    """Each row's logits by the network that has not seen its fold."""
    return np.where(folds[:, None], networks[0].logits(inputs), networks[1].logits(inputs))


def _shares(chances: np.ndarray) -> np.ndarray:
    """The classes' shares that explain (n, k) `chances` under equal odds, by ten rounds of EM."""
    shares = chances.mean(axis=0, dtype=np.float64)
    for _ in range(10):
        joint = chances * shares
        shares = 0.99 * (joint / joint.sum(axis=1, keepdims=True)).mean(axis=0) + 0.01 / len(shares)
    return shares


def _twins(chances: np.ndarray, classes: np.ndarray, background: int, power: float) -> np.ndarray:
    """The pairs of classes, other than the background, that are told apart better with the neighbourhood.

    Crop and weed are such a pair; a nucleus and its cytoplasm are not. `chances` are (n, g, k), of probes.
    """
    alone = np.log(chances[:, 0])
    joined = alone + power * np.log(chances[:, 1:].mean(axis=1))

    def error(scores: np.ndarray, one: int, other: int) -> float:
        lead = scores[:, one] - scores[:, other]
        return float((lead[classes == one] < 0).mean() + (lead[classes == other] > 0).mean()) / 2

    pairs = combinations(np.unique(classes[classes != background]).tolist(), 2)
    return np.array(
        [pair for pair in pairs if error(joined, *pair) < error(alone, *pair) - _GAIN], int
    ).reshape(-1, 2)
