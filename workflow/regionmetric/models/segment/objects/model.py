"""Learn objects from pictures in which all of them are outlined, and find them in others."""

import math
import statistics
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from importlib.util import find_spec
from typing import Self

import numpy as np
from scipy import ndimage

from regionmetric.errors import InputError, SetupError
from regionmetric.learn.perceptron import Perceptron
from regionmetric.models.segment.objects.cascade import SCALES, apply_cascade, fit_cascade
from regionmetric.models.segment.objects.examples import OPTIONS, Examples, spread
from regionmetric.models.segment.objects.maps import Thresholds, best_thresholds, objects_of, true_maps
from regionmetric.picture.exposure import Exposure, ExposureOptions, Reference
from regionmetric.picture.filters import enlarge, smooth
from regionmetric.picture.picture import Picture
from regionmetric.picture.scale import at_scale, ids_at, resized
from regionmetric.picture.survey import survey
from regionmetric.picture.windows import equal_windows, tiles
from regionmetric.regions.crops import planes_around, random_crops
from regionmetric.regions.interiors import fill_interiors

_TRAINING_VALUES = 300_000_000
_TUNING_VOXELS, _TUNING_SIDE = 4_000_000, 512
_SIDE, _MARGIN = 768, 96  # multiples of both learners' strides; many channels get smaller windows
_RADIUS = 8  # pictures shrink by as much as leaves the usual object at least this radius
_FULL_VOXELS, _LEAST_SHARE = 12e6, 0.15  # fewer examples take their share of the steps and crops
_NETWORK_STEPS, _PERCEPTRON_STEPS, _PERCEPTRON_CROPS = 9000, 9000, 600


@dataclass(frozen=True)
class ObjectWeights:
    """Maps each plane to the chance and the depth of objects, whose hills are the objects in 2D or 3D."""

    channels: tuple[str, ...]
    pixel_size: float | None
    """In µm. Pictures with another are resampled to it."""
    diameter: float
    """The usual object's, in such pixels."""
    options: ExposureOptions
    exposure: Reference
    limits: tuple[float, float]
    """Values are clipped to these, with black at 0 and white at 1."""
    shrink: int
    side: int
    margin: int
    """Both of the windows, after shrinking."""
    reach: int
    """How many planes above and below are seen with each plane."""
    thresholds: Thresholds
    stages: tuple[Perceptron, ...]
    """Empty with a network."""
    scales: tuple[float, ...]
    network: dict[str, np.ndarray]
    """Empty with perceptrons."""
    views: int
    """How many turned copies of a window the network sees."""

    @classmethod
    def fit(
        cls,
        examples: Sequence[Examples],
        seed: int = 0,
        *,
        deep: bool = False,
        absolute: bool = False,
        effort: float = 1.0,
    ) -> Self:
        """Train perceptrons or, if `deep`, a network.

        The number of steps follows from the amount of examples, times `effort`, and never from the clock.
        With `absolute`, intensity itself is the signal, and no exposure is evened out.
        """
        if deep:
            require_torch()
        sizes = [min(one.pixel_size) for one in examples if one.pixel_size]
        pixel_size = statistics.median_low(sizes) if sizes else None
        options = replace(OPTIONS, absolute=absolute)
        surveys = [own for one in examples for own in one.surveys]
        reference, exposures = Reference.of(surveys, [None] * len(surveys), options)
        scaled = (patch for one in examples for patch in _patches(one, pixel_size))
        patches = [(pixels, ids, own) for (pixels, ids), own in zip(scaled, exposures, strict=True)]
        patches = spread(patches, max(sum(pixels.size for pixels, _, _ in patches), 1), _TRAINING_VALUES)
        truths = [ids for _, ids, _ in patches]
        if not any(ids.any() for ids in truths):
            raise InputError("No picture has an outlined object to learn from.")
        reach = int(any(len(ids) > 1 for ids in truths))
        inputs = len(examples[0].channels) * (2 * reach + 1)
        maps, radii = zip(*map(true_maps, truths), strict=True)
        radius = float(np.median(np.concatenate(radii)))
        sections = np.concatenate([_sections(ids) for ids in truths])
        model = cls(
            channels=examples[0].channels,
            pixel_size=pixel_size,
            diameter=2 * math.sqrt(np.median(sections) / math.pi),
            options=options,
            exposure=reference,
            shrink=max(int(radius / _RADIUS), 1),
            reach=reach,
            limits=(-0.5, 2.0),
            side=_SIDE // (1 if inputs <= 4 else 2 if inputs <= 16 else 4),
            margin=_MARGIN,
            thresholds=Thresholds(least_area=int(np.quantile(sections, 0.05) / 3)),
            stages=(),
            scales=SCALES,
            network={},
            views=4,
        )
        images = [np.stack([model._scaled(plane, own) for plane in pixels]) for pixels, _, own in patches]
        small = [np.stack([_shrunk(plane, model.shrink) for plane in one]).astype(np.uint8) for one in maps]
        amount = effort * float(
            np.clip(sum(one[..., 0].size for one in small) / _FULL_VOXELS, _LEAST_SHARE, 1)
        )
        random = np.random.default_rng(seed)
        if deep:
            from regionmetric.learn.unet import BATCH, fit_unet

            steps = math.ceil(_NETWORK_STEPS * amount)
            crops = random_crops(images, small, model.reach, 64, steps * BATCH, random)
            model = replace(model, network=fit_unet(crops, steps, seed))
        else:
            crops = random_crops(
                images, small, model.reach, 128, math.ceil(_PERCEPTRON_CROPS * amount), random
            )
            stages = fit_cascade(list(crops), SCALES, math.ceil(_PERCEPTRON_STEPS * amount), seed)
            model = replace(model, stages=stages)
        return model._tuned(patches)

    def _tuned(self, patches: Sequence[tuple[np.ndarray, np.ndarray, Exposure]]) -> Self:
        parts = [
            (pixels[:, *window], ids[:, *window], own)
            for pixels, ids, own in patches
            for window in equal_windows(ids.shape[1:], _TUNING_SIDE * self.shrink)
            if ids[:, *window].any()
        ]
        parts = spread(parts, sum(ids.size for _, ids, _ in parts), _TUNING_VOXELS)
        cases = [(*self._maps(Picture.of(pixels), 0, own), ids) for pixels, ids, own in parts]
        return replace(self, thresholds=best_thresholds(cases, self.thresholds.least_area))

    def predict(self, picture: Picture, time: int = 0) -> tuple[np.ndarray, np.ndarray, str | None]:
        """The int32 ids of one time point and a uint8 confidence, both (depth, h, w), and any warning.

        The confidence is 0 where object and background tie, and 255 where the model is certain.
        """
        if self.network:
            require_torch()
        seen, thresholds = at_scale(picture, self.pixel_size), self.thresholds
        exposure = self.exposure.exposure(survey(seen, time, self.options.tail), self.options)
        inside, depth = self._maps(seen, time, exposure)
        if seen is not picture:
            inside, depth = (resized(stack, picture.shape) for stack in (inside, depth))
            growth = math.prod(picture.shape) / math.prod(seen.shape)
            thresholds = replace(thresholds, least_area=int(thresholds.least_area * growth))
        confidence = np.abs(2 * np.arange(256) - 255).astype(np.uint8)
        if exposure.warning:
            confidence[:] = 0
        return objects_of(inside, depth, thresholds), confidence[inside], exposure.warning

    def _maps(self, picture: Picture, time: int, own: Exposure) -> tuple[np.ndarray, np.ndarray]:
        shape = (picture.depth, *picture.shape)
        inside, depth = np.empty(shape, np.uint8), np.empty(shape, np.float32)
        for tile in tiles(picture.shape, self.side * self.shrink, self.margin * self.shrink):
            for z in range(picture.depth):
                planes = [time * picture.depth + near for near in planes_around(z, picture.depth, self.reach)]
                image = np.dstack([self._scaled(picture.read(plane, tile.read), own) for plane in planes])
                if self.network:
                    from regionmetric.learn.unet import apply_unet

                    maps = apply_unet(self.network, image, self.views)
                else:
                    maps = apply_cascade(self.stages, image, self.scales)
                chances = np.stack([1 - maps[..., 0], maps[..., 0]])
                middle = np.moveaxis(image, 2, 0).reshape(len(planes), -1, *image.shape[:2])[self.reach]
                fill_interiors(chances, np.stack([smooth(channel, 1) for channel in middle]))
                if (filled := chances[1] != maps[..., 0]).any():
                    # One summit over the filled area and its lining keeps the object in one piece.
                    distance = ndimage.distance_transform_edt(~filled) * self.shrink / self.diameter
                    maps[..., 0] = chances[1]
                    maps[..., 1] = np.maximum(maps[..., 1], (chances[1] > 0.5) * (3 - distance))
                full = np.empty((2, *(part.stop - part.start for part in tile.read)), np.float32)
                for k, out in enumerate(full):
                    enlarge(np.ascontiguousarray(maps[..., k]), self.shrink, out)
                inside[z][tile.kept] = np.rint(255 * full[0][tile.inner])
                depth[z][tile.kept] = full[1][tile.inner]
        return inside, depth

    def _scaled(self, pixels: np.ndarray, own: Exposure) -> np.ndarray:
        """(h, w, c) as the learners see it: shrunk, and from about 0 to 1."""
        planes = own.apply(pixels)
        return np.ascontiguousarray(_shrunk(np.moveaxis(planes.clip(*self.limits), 0, 2), self.shrink))


def require_torch() -> None:
    """Raise a `SetupError` unless the network can run."""
    if find_spec("torch") is None:
        raise SetupError(
            "The network for objects needs torch. "
            'Install the extra: run pip install ".[deep]" in the regionmetric folder.'
        )


def _patches(one: Examples, pixel_size: float | None) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """The pixels and ids of each patch, at the model's scale."""
    for pixels, ids in zip(one.pixels, one.objects, strict=True):
        patch = Picture.of(pixels, pixel_size=one.pixel_size, source=one.source)
        if (seen := at_scale(patch, pixel_size)) is not patch:
            pixels, ids = np.stack([seen.read(z) for z in range(seen.depth)]), ids_at(ids, seen.shape)
        yield pixels, ids


def _sections(objects: np.ndarray) -> np.ndarray:
    """Each object's largest area in one plane."""
    count = objects.max() + 1
    areas = np.max([np.bincount(plane.ravel(), minlength=count)[1:] for plane in objects], axis=0)
    return areas[areas > 0]


def _shrunk(plane: np.ndarray, factor: int) -> np.ndarray:
    if factor == 1:
        return plane
    padding = [(0, -size % factor) for size in plane.shape[:2]]
    padded = np.pad(plane, [*padding, (0, 0)], "edge")
    return padded.reshape(len(padded) // factor, factor, -1, factor, plane.shape[2]).mean(axis=(1, 3))
