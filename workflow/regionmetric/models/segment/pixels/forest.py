"""The rival `pixel-forest`: a random forest on scikit-image's filter bank, as in ilastik."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Self

import numpy as np
from numba import njit

from regionmetric.models.segment.pixels.examples import sample
from regionmetric.models.segment.pixels.model import decide
from regionmetric.models.segment.result import Result, exposure_warnings
from regionmetric.picture.exposure import Exposure, ExposureOptions, Reference
from regionmetric.picture.picture import Picture
from regionmetric.picture.survey import Levels, Survey, survey
from regionmetric.picture.windows import some_tiles, tiles

_MOST_EXAMPLES = 100_000
_MOST_TILES = 16
_BLOCK = 2048


@dataclass(frozen=True)
class ForestOptions(ExposureOptions):
    sigmas: tuple[float, float] = (0.7, 10.0)
    scales: int = 6
    trees: int = 100
    window: int = 512

    @property
    def margin(self) -> int:
        """The Gaussians are cut off at four sigma, and differences follow them."""
        return int(4 * self.sigmas[1]) + 4


@dataclass(frozen=True)
class ForestExamples:
    channels: tuple[str, ...]
    ids: np.ndarray
    """(n,) uint8."""
    features: np.ndarray
    """(n, d) float32, in the file's units."""
    surveys: tuple[Survey, ...]
    """Of each painted time."""


def collect(picture: Picture, labels: np.ndarray, options: ForestOptions) -> ForestExamples:
    """A bounded sample of the pixels under (planes, h, w) `labels`."""
    ids, features, times = [], [], set()
    for plane, tile, y, x, keys in sample(picture, labels, options.window, options.margin, 0):
        maps = _features(picture.read(plane, tile.read), options)
        times.add(plane // picture.depth)
        features.append(maps[y - tile.read[0].start, x - tile.read[1].start])
        ids.append(keys)
    surveys = tuple(survey(picture, time, options.tail, labels) for time in sorted(times))
    return ForestExamples(picture.channels, np.concatenate(ids), np.concatenate(features), surveys)


@dataclass(frozen=True)
class ForestWeights:
    """The nodes of all trees, one after the other."""

    options: ForestOptions
    channels: tuple[str, ...]
    ids: np.ndarray
    """(k,) uint8 class ids, ascending."""
    background: int
    """The last class: the forest does not estimate the classes' shares."""
    roots: np.ndarray
    splits: np.ndarray
    """(nodes, 3) int32: the feature, and the nodes for values up to the threshold and above; -1 at a leaf."""
    thresholds: np.ndarray
    chances: np.ndarray
    """(nodes, k) float32."""
    exposure: Reference | None
    """A forest without one does not know the scale of the painted pictures."""

    @classmethod
    def fit(cls, examples: Sequence[ForestExamples], options: ForestOptions, seed: int = 0) -> Self:
        from sklearn.ensemble import RandomForestClassifier

        every = 1 + sum(len(part.ids) for part in examples) // _MOST_EXAMPLES
        labels = np.concatenate([part.ids[::every] for part in examples])
        ids = np.unique(labels)
        forest = RandomForestClassifier(options.trees, random_state=seed)
        forest.fit(np.concatenate([part.features[::every] for part in examples]), labels)
        trees = [estimator.tree_ for estimator in forest.estimators_]
        roots = np.cumsum([0, *(tree.node_count for tree in trees[:-1])])
        splits = [
            np.where(t.children_left < 0, -1, [t.feature, root + t.children_left, root + t.children_right]).T
            for root, t in zip(roots, trees, strict=True)
        ]
        surveys = [own for part in examples for own in part.surveys]
        return cls(
            options,
            examples[0].channels,
            ids,
            int(ids[-1]),
            roots,
            np.ascontiguousarray(np.concatenate(splits), np.int32),
            np.concatenate([tree.threshold for tree in trees]),
            np.concatenate([tree.value[:, 0] for tree in trees], dtype=np.float32),
            # A forest bears no error in the gain, so the levels alone decide on it.
            Reference(**vars(Levels.typical([own.levels[0] for own in surveys]))),
        )

    def predict_planes(self, picture: Picture, planes: Iterable[int]) -> Iterator[Result]:
        exposures = lru_cache(1)(lambda time: self._exposure(picture, time))
        for plane in planes:
            mask, confidence = np.empty(picture.shape, np.uint8), np.empty(picture.shape, np.uint8)
            exposure = exposures(plane // picture.depth)
            for tile in tiles(picture.shape, self.options.window, self.options.margin):
                maps = _features(
                    (picture.read(plane, tile.read) - exposure.black) / exposure.span, self.options
                )
                rows = np.ascontiguousarray(maps[tile.inner]).reshape(-1, maps.shape[2])
                chances = _walk(rows, self.roots, self.splits, self.thresholds, self.chances)
                chances = chances.T.reshape(-1, *mask[tile.kept].shape)
                mask[tile.kept], confidence[tile.kept] = decide(chances, self.ids)
            if exposure.warning and self.exposure:
                confidence[:] = 0
            yield Result(mask, confidence, warnings=exposure_warnings(exposure.warning))

    def _exposure(self, picture: Picture, time: int) -> Exposure:
        """What brings a picture to the units that the forest learned in."""
        if self.exposure:
            own = self.exposure.exposure(
                survey(picture, time, self.options.tail), self.options, len(self.ids)
            )
            gain = own.span / self.exposure.span
            return Exposure(own.black - gain * self.exposure.black, gain, own.warning)
        if self.options.absolute:
            return Exposure(np.zeros(1), np.ones(1))
        picture = picture.sample or picture
        planes = range(time * picture.depth, (time + 1) * picture.depth)
        parts = (picture.read(*place) for place in some_tiles(picture.shape, planes, _MOST_TILES))
        values = np.concatenate([part.reshape(-1, len(picture.channels)) for part in parts], dtype=np.float32)
        black, white = np.percentile(values, (self.options.tail, 100 - self.options.tail), axis=0)
        warning = (
            "this old forest stretches every picture to its own range, even an empty one; train it again"
        )
        return Exposure(black, np.where(white > black, white - black, 1), warning)


def _features(pixels: np.ndarray, options: ForestOptions) -> np.ndarray:
    from skimage.feature import multiscale_basic_features

    pixels = pixels.astype(np.float32)
    # The filters' differences need two pixels along each axis.
    padded = np.pad(pixels, [*((0, int(size < 2)) for size in pixels.shape[:2]), (0, 0)], "edge")
    smallest, largest = options.sigmas
    return multiscale_basic_features(
        padded, sigma_min=smallest, sigma_max=largest, num_sigma=options.scales, channel_axis=2
    )


@njit(cache=True, nogil=True)
def _walk(
    rows: np.ndarray, roots: np.ndarray, splits: np.ndarray, thresholds: np.ndarray, chances: np.ndarray
) -> np.ndarray:
    """(n, k): the mean of the leaves that each of the (n, d) `rows` reaches."""
    out = np.zeros((len(rows), chances.shape[1]), np.float32)
    for start in range(0, len(rows), _BLOCK):
        for root in roots:
            for row in range(start, min(start + _BLOCK, len(rows))):
                node = root
                while splits[node, 0] >= 0:
                    node = (
                        splits[node, 1] if rows[row, splits[node, 0]] <= thresholds[node] else splits[node, 2]
                    )
                for k in range(out.shape[1]):
                    out[row, k] += chances[node, k]
    return out / np.float32(len(roots))
