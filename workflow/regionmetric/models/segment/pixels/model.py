"""The pixel model: fitted on the examples of the painted pictures, applied window by window."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Self

import numpy as np

from regionmetric.learn.perceptron import softmax
from regionmetric.learn.threads import one_blas_thread
from regionmetric.models.segment.pixels.classifier import Classifier
from regionmetric.models.segment.pixels.corrections import set_apart
from regionmetric.models.segment.pixels.describe import Deep, affordable, mixed
from regionmetric.models.segment.pixels.examples import PixelExamples, Samples
from regionmetric.models.segment.pixels.options import PixelOptions
from regionmetric.models.segment.pixels.patches import Projection, spread_over
from regionmetric.models.segment.pixels.training import train, train_on
from regionmetric.models.segment.pixels.votes import Evidence, learn_metric, vote
from regionmetric.models.segment.result import Result, exposure_warnings
from regionmetric.picture.exposure import Exposure, Reference
from regionmetric.picture.filters import smooth
from regionmetric.picture.picture import Picture
from regionmetric.picture.survey import survey
from regionmetric.picture.windows import tiles
from regionmetric.regions.interiors import fill_interiors
from regionmetric.regions.pixel_features import margin

_MOST_PER_CLASS = 20_000
_MOST_PROBES = 400
# Bytes of evidence that wait for the next plane. Windows that do not fit are classified again for it.
_MOST_KEPT = 500e6


@dataclass(frozen=True)
class PixelWeights:
    """A perceptron on a filter bank, then the votes of regions, their neighbours and adjacent planes."""

    options: PixelOptions
    channels: tuple[str, ...]
    ids: np.ndarray
    """(k,) uint8 class ids, ascending."""
    shares: np.ndarray
    """(k,): how much of the painted pictures each class is estimated to cover."""
    exposure: Reference
    projection: Projection
    classifier: Classifier
    metric: np.ndarray
    """(r, c) float32: from the smoothed channels to the space in which regions are cut and compared."""
    twins: np.ndarray
    """(p, 2) places in `ids`: the pairs of classes that the wider neighbourhood tells apart."""

    @classmethod
    def fit(cls, examples: Sequence[PixelExamples], options: PixelOptions, seed: int = 0) -> Self:
        """Learn from what `collect` took, with the same `options`, from each painted picture."""
        ids = np.unique(np.concatenate([part.pixels.ids[part.pixels.ids > 0] for part in examples]))
        examples, corrections = set_apart(examples)
        surveys = [own for part in examples for own in part.surveys]
        kinds = [frozenset(part.pixels.ids.tolist()) for part in examples for _ in part.surveys]
        reference, exposures = Reference.of(surveys, kinds, options)
        counts = (affordable(count, len(examples[0].channels)) for count in (_MOST_PER_CLASS, _MOST_PROBES))
        most, probed = (-(-count // len(examples)) for count in counts)
        remaining = iter(exposures)
        parts = [(part, [next(remaining) for _ in part.surveys]) for part in examples]
        shown = [part.under(part.pixels.thinned(most), own) for part, own in parts]
        pixels = Samples.join(shown + _as_predicted(corrections, reference, options, most))
        correcting = np.arange(len(pixels.ids)) >= sum(len(part.ids) for part in shown)
        probes = Samples.join([part.under(part.probes.thinned(probed), own) for part, own in parts])
        with one_blas_thread():
            projection = Projection.fit(pixels.deep[~correcting, 0], options.deep_components)
            pixels, probes = (replace(part, deep=projection.apply(part.deep)) for part in (pixels, probes))
            classifier, shares, twins = train(
                pixels, correcting, probes, ids, examples[0].channels, options, seed
            )
            metric = learn_metric(
                [pixels.features[(pixels.ids == key) & ~correcting, 0, :, 0, 0] for key in ids]
            )
        return cls(
            options, examples[0].channels, ids, shares, reference, projection, classifier, metric, twins
        )

    def adjusted(self, examples: Sequence[PixelExamples]) -> Self:
        """A quick stand-in for `fit` on examples that have changed a little, with the same classes."""
        examples, corrections = set_apart(examples)
        most, options = -(-_MOST_PER_CLASS // 8 // len(examples)), self.options
        pixels = Samples.join(_as_predicted([*examples, *corrections], self.exposure, options, most))
        with one_blas_thread():
            pixels = replace(pixels, deep=self.projection.apply(pixels.deep))
            return replace(
                self, classifier=train_on(self.classifier, pixels, self.ids, self.channels, options)
            )

    @property
    def background(self) -> int:
        """The id of the class that covers most of the painted pictures."""
        return int(self.ids[self.shares.argmax()])

    def predict_planes(
        self,
        picture: Picture,
        planes: Iterable[int],
        deep: Deep | None = None,
        known_exposure: Exposure | None = None,
    ) -> Iterator[Result]:
        """Each of the `planes`, with the work shared between adjacent ones.

        A patch of a larger picture is read under the `known_exposure` of that.
        """
        options, size = self.options, self.options.region_size
        reach = margin(options.scales) + size * (
            int((3 * options.reach + 2 * options.edge_reach) / size) + options.region_rounds
        )
        windows = list(tiles(picture.shape, options.window, reach))

        @lru_cache(3)
        def exposure(time: int) -> Exposure:
            if known_exposure:
                return known_exposure
            return self.exposure.exposure(survey(picture, time, options.tail), options, len(self.ids))

        @lru_cache(3)
        def grid(plane: int) -> np.ndarray:
            return self.projection.apply(np.empty((1, 1, 0)) if deep is None else deep(plane))

        def evidence(plane: int, number: int) -> Evidence:
            window = windows[number].read
            pixels = exposure(plane // picture.depth).apply(picture.read(plane, window))
            seen = spread_over(grid(plane), picture.shape, window) if grid(plane).size else None
            return self._evidence(mixed(pixels, self.channels), seen)

        kept: dict[tuple[int, int], Evidence] = {}
        for plane in planes:
            mask, confidence = np.empty(picture.shape, np.uint8), np.empty(picture.shape, np.uint8)
            beside = _adjacent(picture, plane) if options.plane_vote else []
            kept = {key: part for key, part in kept.items() if key[0] in (plane, *beside)}
            with one_blas_thread():
                for number, tile in enumerate(windows):
                    around = {}
                    for other in sorted([plane, *beside]):
                        key = other, number
                        around[other] = kept.pop(key) if key in kept else evidence(*key)
                    chances = vote(around[plane], [around[other] for other in beside], self.twins, options)
                    if plane + 1 in beside and sum(part.nbytes for part in kept.values()) < _MOST_KEPT:
                        kept |= {(other, number): around[other] for other in (plane, plane + 1)}
                    mask[tile.kept], confidence[tile.kept] = decide(chances[:, *tile.inner], self.ids)
            if warning := exposure(plane // picture.depth).warning:
                confidence[:] = 0
            yield Result(mask, confidence, warnings=exposure_warnings(warning))

    def _evidence(self, planes: np.ndarray, deep: np.ndarray | None) -> Evidence:
        planes = self.classifier.clipped(planes)
        logits = self.classifier.logits(planes, self.options.scales, deep)
        chances = softmax(np.stack([smooth(plane, self.options.smoothing) for plane in logits]), axis=0)
        looks = np.einsum("rc,chw->rhw", self.metric, planes)
        looks = np.stack([smooth(plane, self.options.smoothing) for plane in looks])
        fill_interiors(chances, looks)
        return Evidence.gather(looks, chances, self.options)


def _as_predicted(
    examples: Sequence[PixelExamples], reference: Reference, options: PixelOptions, most: int
) -> list[Samples]:
    """At most `most` pixels of each class and picture, under the exposure that a prediction would choose."""
    return [
        part.under(part.pixels.thinned(most), [reference.exposure(own, options) for own in part.surveys])
        for part in examples
    ]


def decide(chances: np.ndarray, ids: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The likeliest of `ids` under (k, h, w) `chances`, and its lead over the second, from 0 to 255."""
    mask, best, second = np.full(chances.shape[1:], ids[0]), chances[0], np.zeros_like(chances[0])
    for key, other in zip(ids[1:], chances[1:], strict=True):
        mask[other > best] = key
        best, second = np.maximum(best, other), np.maximum(second, np.minimum(best, other))
    return mask, np.rint(255 * (best - second)).astype(np.uint8)


def _adjacent(picture: Picture, plane: int) -> list[int]:
    """The planes above and below in a Z stack; in a plain time series, the frames before and after."""
    run = picture.depth if picture.depth > 1 else picture.planes
    return [other for other in (plane - 1, plane + 1) if other // run == plane // run]
