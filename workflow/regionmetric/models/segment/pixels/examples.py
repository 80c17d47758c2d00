"""A bounded sample of one painted picture: pixels under its strokes, and pixels from anywhere."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from regionmetric.errors import InputError
from regionmetric.models.segment.pixels.describe import BAND, GROUP, Deep, affordable, mixed
from regionmetric.models.segment.pixels.options import PixelOptions
from regionmetric.models.segment.pixels.patches import patches_at
from regionmetric.picture.exposure import Exposure
from regionmetric.picture.picture import Picture
from regionmetric.picture.survey import Survey, survey
from regionmetric.picture.windows import Tile, tiles
from regionmetric.regions.pixel_features import KINDS, feature_bands, margin

_MOST_PER_CLASS = 3000
_UNPAINTED = 4000
_MOST_UNPAINTED_TILES = 8
_PROBES_PER_CLASS = 80
_AROUND = 24
_FEWEST_NOISY = 5


@dataclass(frozen=True)
class Samples:
    """n groups of g pixels each, in random order."""

    times: np.ndarray
    """(n,): the place of each one's time in `PixelExamples.surveys`."""
    ids: np.ndarray
    """(n,) uint8 class ids; 0 for the pixels from anywhere."""
    folds: np.ndarray
    """(n,) bool: two halves of each class that lie apart."""
    features: np.ndarray
    """(n, g, c, scales, kinds) float32."""
    deep: np.ndarray
    """(n, g, d); d is 0 without a network."""

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        return cls(
            *(np.concatenate(column) for column in zip(*(vars(p).values() for p in parts), strict=True))
        )

    def take(self, rows: np.ndarray) -> Self:
        return type(self)(*(column[rows] for column in vars(self).values()))

    def thinned(self, most: int) -> Self:
        """A copy with at most `most` of each id."""
        return self.take(
            np.concatenate([np.flatnonzero(self.ids == key)[:most] for key in np.unique(self.ids)])
        )


@dataclass(frozen=True)
class PixelExamples:
    """The features are those with the picture's own black at 0 and its own white at 1."""

    channels: tuple[str, ...]
    surveys: tuple[Survey, ...]
    """Of each painted time."""
    pixels: Samples
    """Single ones."""
    probes: Samples
    """A painted pixel, and then some from its neighbourhood."""

    def under(self, samples: Samples, exposures: Sequence[Exposure]) -> Samples:
        """`samples` under the exposure of each painted time. The filters scale with the pixels."""
        features = samples.features.copy()
        for time, applied in enumerate(exposures):
            own = self.surveys[time].levels[0]
            rows = samples.times == time
            features[rows] *= (own.span / applied.span)[:, None, None]
            features[rows, ..., 0] += mixed((own.black - applied.black) / applied.span, self.channels)[
                :, None
            ]
        return replace(samples, features=features)


def collect(
    picture: Picture, labels: np.ndarray, options: PixelOptions, deep: Deep | None = None
) -> PixelExamples:
    """The examples of a picture with (planes, h, w) uint8 `labels` of one class or more; 0 is unpainted."""
    places = list(sample(picture, labels, options.window, margin(options.scales), _UNPAINTED))
    counts = np.bincount(np.concatenate([place[-1] for place in places]))
    times = sorted({place[0] // picture.depth for place in places})
    surveys = tuple(survey(picture, time, options.tail, labels) for time in times)
    probes_per_class = affordable(_PROBES_PER_CLASS, len(picture.channels))
    random, pixels, probes = np.random.default_rng(0), [], []
    for plane, tile, y, x, ids in places:
        folds = np.zeros(len(y), bool)
        for rows in (np.flatnonzero(ids == key) for key in np.unique(ids)):
            folds[rows[np.argsort((x + y)[rows], kind="stable")[len(rows) // 2 :]]] = True
        probed = np.flatnonzero((ids > 0) & (random.random(len(y)) * counts[ids] < probes_per_class))
        steps = np.rint(random.normal(0, options.reach, (2, len(probed), 1 + _AROUND))).astype(int)
        steps[..., 0] = 0
        y, x = (
            np.append(at, np.clip(at[probed, None] + step, part.start, part.stop - 1))
            for at, step, part in zip((y, x), steps, tile.kept, strict=True)
        )
        time = times.index(plane // picture.depth)
        levels = surveys[time].levels[0]
        exposure = Exposure(levels.black, levels.span)
        planes = mixed(exposure.apply(picture.read(plane, tile.read)), picture.channels)
        down, across = y - tile.read[0].start, x - tile.read[1].start
        features = _features_at(planes, down, across, options)
        noisy = np.flatnonzero((ids > 0) & (random.random(len(ids)) < options.noisy_share))
        if len(noisy) >= _FEWEST_NOISY:
            copy = _with_noise(planes, options.sensor_noise, random)
            features[noisy] = _features_at(copy, down[noisy], across[noisy], options)
        seen = np.empty((len(y), 0)) if deep is None else patches_at(deep(plane), picture.shape, y, x)
        columns, count = (features, seen.astype(np.float16)), len(ids)
        pixels.append(Samples(np.full(count, time), ids, folds, *(part[:count, None] for part in columns)))
        groups = (part[count:].reshape(*steps.shape[1:], *part.shape[1:]) for part in columns)
        probes.append(Samples(np.full(len(probed), time), ids[probed], folds[probed], *groups))
    joined = Samples.join(pixels), Samples.join(probes)
    return PixelExamples(picture.channels, surveys, *(s.take(random.permutation(len(s.ids))) for s in joined))


def _with_noise(planes: np.ndarray, deviation: float, random: np.random.Generator) -> np.ndarray:
    """(c, h, w) `planes`, each with as much more noise as brings it up to `deviation`."""
    # The median step between two pixels of white noise is 0.95 deviations.
    present = np.median(np.abs(planes - np.roll(planes, 1, axis=2)), axis=(1, 2), keepdims=True) / 0.95
    missing = np.sqrt(np.maximum(deviation**2 - present**2, 0))
    return planes + missing * random.standard_normal(planes.shape, np.float32)


def _features_at(planes: np.ndarray, y: np.ndarray, x: np.ndarray, options: PixelOptions) -> np.ndarray:
    """(n, c, scales, kinds) of some pixels of (c, h, w) `planes`."""
    features = np.empty((len(y), len(planes), len(options.scales), len(KINDS)), np.float32)
    for first in range(0, len(planes), GROUP):
        group = slice(first, first + GROUP)
        for rows, band in feature_bands(planes[group], options.scales, BAND):
            within = (y >= rows.start) & (y < rows.stop)
            maps = band.reshape(-1, *features.shape[2:], *band.shape[1:])
            features[within, group] = np.moveaxis(maps[..., y[within] - rows.start, x[within]], 3, 0)
    return features


def sample(
    picture: Picture, labels: np.ndarray, side: int, reach: int, unpainted: int
) -> Iterator[tuple[int, Tile, np.ndarray, np.ndarray, np.ndarray]]:
    """For each tile with a share in the sample: its plane, itself, and its pixels' y, x and class ids.

    The `unpainted` pixels, with id 0, come from anywhere in a few tiles of the painted planes.
    """
    if labels.shape != (shape := (picture.planes, *picture.shape)):
        raise InputError(f"{picture.source} has the shape {shape}, but its strokes {labels.shape}.")
    random = np.random.default_rng(0)
    planes = [plane for plane in range(picture.planes) if labels[plane].any()]
    if not planes:
        raise InputError(f"{picture.source} has no strokes.")
    places = [(plane, tile) for plane in planes for tile in tiles(picture.shape, side, reach)]
    counts = np.array(
        [np.bincount(labels[plane][tile.kept].ravel(), minlength=256) for plane, tile in places]
    )
    areas = counts.sum(axis=1) * (random.permutation(len(places)) < _MOST_UNPAINTED_TILES)
    most = affordable(_MOST_PER_CLASS, len(picture.channels))
    quotas = np.ceil(counts * np.minimum(most / np.maximum(counts.sum(axis=0), 1), 1)).astype(int)
    quotas[:, 0] = affordable(unpainted, len(picture.channels)) * areas // areas.sum()
    for (plane, tile), quota in zip(places, quotas, strict=True):
        if quota.any():
            part, keys = labels[plane][tile.kept], np.flatnonzero(quota)
            chosen = [
                random.choice(np.flatnonzero(part == key) if key else part.size, quota[key], replace=not key)
                for key in keys
            ]
            y, x = np.divmod(np.concatenate(chosen), part.shape[1])
            ids = np.repeat(keys, quota[keys]).astype(np.uint8)
            yield plane, tile, y + tile.kept[0].start, x + tile.kept[1].start, ids
