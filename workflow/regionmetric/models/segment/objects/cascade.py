"""Objects' maps without torch: perceptrons in a row, each on the filters of the image and of the last maps.

This is auto-context (Tu and Bai 2010). The classes are the background and three depths inside an object.
"""

from collections.abc import Iterable, Sequence

import numpy as np

from regionmetric.learn.perceptron import Perceptron
from regionmetric.regions.pixel_features import KINDS, pixel_features

SCALES = (0.8, 1.6, 3.2, 6.4, 12.8)
_STAGES, _HIDDEN = 3, (64, 32)
_SAMPLES = 1200  # of each crop of up to four channels; fewer of more
_DEPTHS = np.array([0, 0.5, 1], np.float32)


def fit_cascade(
    crops: Sequence[tuple[np.ndarray, np.ndarray]], scales: Sequence[float], steps: int, seed: int
) -> tuple[Perceptron, ...]:
    """The stages, from pairs of an (h, w, c) image and its true (h, w, 3) maps."""
    random = np.random.default_rng(seed)
    stages: list[Perceptron] = []
    guesses: list[np.ndarray | None] = [None] * len(crops)
    for _ in range(_STAGES):
        features, shares = [], []
        for i, (image, maps) in enumerate(crops):
            own = pixel_features(image, scales)
            if stages:
                guesses[i] = _guess(stages[-1], _with_context(own, guesses[i], scales))
            count = _SAMPLES * 4 // max(image.shape[2], 4)
            chosen = tuple(random.integers(image.shape[:2], size=(count, 2)).T)
            features.append(_with_context(own, guesses[i], scales)[:, *chosen].T)
            inside, depth = maps[chosen][:, :1], maps[chosen][:, 1:2]
            near = np.maximum(1 - 2 * np.abs(depth - _DEPTHS), 0)
            shares.append(np.hstack([1 - inside, inside * near]))
        stages.append(
            Perceptron.fit(
                np.concatenate(features),
                np.concatenate(shares),
                hidden=_HIDDEN,
                steps=steps,
                batch=512,
                seed=seed,
            )
        )
    return tuple(stages)


def apply_cascade(stages: Iterable[Perceptron], image: np.ndarray, scales: Sequence[float]) -> np.ndarray:
    """(h, w, 2): the chance that a pixel of (h, w, c) lies in an object, and its expected depth."""
    first, *later = stages
    own = len(KINDS) * len(scales) * image.shape[2]
    features = np.empty((own + 2 * len(KINDS) * len(scales), *image.shape[:2]), np.float32)

    def describe(planes: np.ndarray, out: np.ndarray) -> None:
        for channel, part in enumerate(np.split(out, planes.shape[2])):
            part[:] = pixel_features(planes[..., channel, None], scales)

    describe(image, features[:own])
    guess = _guess(first, features[:own])
    for stage in later:
        describe(guess, features[own:])
        guess = _guess(stage, features)
    return guess


def _with_context(own: np.ndarray, guess: np.ndarray | None, scales: Sequence[float]) -> np.ndarray:
    return own if guess is None else np.concatenate([own, pixel_features(guess, scales)])


def _guess(stage: Perceptron, features: np.ndarray) -> np.ndarray:
    shares = stage.probabilities(features.reshape(len(features), -1).T)
    return np.stack([1 - shares[:, 0], shares[:, 1:] @ _DEPTHS], axis=1).reshape(*features.shape[1:], 2)
