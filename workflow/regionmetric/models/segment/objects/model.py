"""Learn objects from pictures in which some of them are outlined, and find them in others."""

import statistics
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy import ndimage

from regionmetric.errors import InputError
from regionmetric.learn.backends import CPU, Backend
from regionmetric.learn.progress import Progress
from regionmetric.models.segment.network_input import NetworkInput
from regionmetric.models.segment.objects.depths import DepthFinder
from regionmetric.models.segment.objects.examples import OPTIONS, Examples
from regionmetric.models.segment.objects.finder import FlowFinder
from regionmetric.models.segment.objects.training import Recipe, fit_finder
from regionmetric.picture.exposure import ExposureOptions, Reference
from regionmetric.picture.picture import Picture
from regionmetric.picture.scale import at_scale, ids_at
from regionmetric.picture.survey import survey

_GREATEST_REACH, _MOST_INPUTS = 6, 40


@dataclass(frozen=True)
class ObjectWeights:
    """It has one of the two finders."""

    channels: tuple[str, ...]
    pixel_size: float | None
    """In µm. Pictures with another are resampled to it."""
    options: ExposureOptions
    exposure: Reference
    reach: int
    """How many planes above and below are seen with each plane."""
    flows: FlowFinder | None
    depths: DepthFinder | None = None

    @classmethod
    def fit(
        cls,
        examples: Sequence[Examples],
        recipe: Recipe,
        seed: int = 0,
        *,
        absolute: bool = False,
        backend: Backend = CPU,
        progress: Progress | None = None,
    ) -> Self:
        """With `absolute`, intensity itself is the signal, and no exposure is evened out."""
        sizes = [min(part.pixel_size) for part in examples if part.pixel_size]
        pixel_size = statistics.median_low(sizes) if sizes else None
        options = replace(OPTIONS, absolute=absolute)
        surveys = [patch_survey for part in examples for patch_survey in part.surveys]
        reference, exposures = Reference.of(surveys, [None] * len(surveys), options)
        patches = [patch for part in examples for patch in _patches(part, pixel_size)]
        reach = _reach([ids for _, ids in patches], len(examples[0].channels))
        outlined = [
            (NetworkInput(patch, 0, exposure, reach), ids)
            for (patch, ids), exposure in zip(patches, exposures, strict=True)
        ]
        outlined.sort(key=lambda patch: not patch[1].any())
        if not outlined[0][1].any():
            raise InputError("No picture has an outlined object to learn from.")
        finder = fit_finder(outlined, recipe, seed, backend, progress or Progress())
        return cls(examples[0].channels, pixel_size, options, reference, reach, finder)

    @property
    def finder(self) -> FlowFinder | DepthFinder:
        finder = self.flows or self.depths
        assert finder is not None
        return finder

    def predict(self, picture: Picture, time: int = 0) -> tuple[np.ndarray, np.ndarray, str | None]:
        """The int32 ids of one time point and a uint8 confidence, both (depth, h, w), and any warning.

        The confidence is 0 where object and background tie, and 255 where the model is certain.
        """
        scaled = at_scale(picture, self.pixel_size)
        exposure = self.exposure.exposure(survey(scaled, time, self.options.tail), self.options)
        ids, inside = self.finder.find(NetworkInput(scaled, time, exposure, self.reach), picture.shape)
        confidence = np.abs(2 * np.arange(256) - 255).astype(np.uint8)
        if exposure.warning:
            confidence[:] = 0
        return ids, confidence[inside], exposure.warning


def _reach(outlines: Sequence[np.ndarray], channels: int) -> int:
    """Half of the usual outlined object's height in planes, if there are stacks and the channels allow."""
    boxes = [box for ids in outlines if len(ids) > 1 for box in ndimage.find_objects(ids) if box]
    if not boxes:
        return 0
    height = statistics.median_low(box[0].stop - box[0].start for box in boxes)
    return max(min(height // 2, _GREATEST_REACH, _MOST_INPUTS // channels // 2), 1)


def _patches(examples: Examples, pixel_size: float | None) -> Iterator[tuple[Picture, np.ndarray]]:
    """Each patch and its ids, at the model's pixel size."""
    for pixels, ids in zip(examples.pixels, examples.objects, strict=True):
        patch = at_scale(
            Picture.of(pixels, pixel_size=examples.pixel_size, source=examples.source), pixel_size
        )
        yield patch, ids_at(ids, patch.shape)
