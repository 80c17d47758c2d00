"""The weights of the network for strokes: how they are fitted, and how they classify a picture."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Self

import numpy as np

from regionmetric.learn.backends import Backend
from regionmetric.learn.progress import Progress
from regionmetric.learn.unet import UNet
from regionmetric.models.segment.deep_pixels.examples import Examples, choose_patches
from regionmetric.models.segment.deep_pixels.training import Recipe, fit_network
from regionmetric.models.segment.network_input import NetworkInput
from regionmetric.models.segment.pixels.model import PixelWeights, decide
from regionmetric.models.segment.pixels.options import PixelOptions
from regionmetric.models.segment.result import Result, exposure_warnings
from regionmetric.picture.exposure import ExposureOptions, Reference
from regionmetric.picture.filters import smooth
from regionmetric.picture.picture import Picture
from regionmetric.picture.survey import survey
from regionmetric.picture.windows import tiles

_TRAINING_VOXELS, _TRAINING_BYTES = 24_000_000, 400_000_000
_VIEWS = 2  # as many as take under a CPU second for a megapixel
_TWIN_REACH = 10  # the deviation in pixels of the Gaussian over which twins are decided
_SIDE = 1024


@dataclass(frozen=True)
class DeepPixelWeights:
    """A U-Net with a map for each class. Of the pixel model that taught it, only the exposure is kept."""

    channels: tuple[str, ...]
    ids: np.ndarray
    """(k,) uint8 class ids, ascending."""
    shares: np.ndarray
    """(k,): how much of the painted pictures each class is estimated to cover."""
    twins: np.ndarray
    """(p, 2) places in `ids`: the pairs of classes that the wider neighbourhood tells apart."""
    options: ExposureOptions
    exposure: Reference
    reach: int
    """How many planes above and below are seen with each plane."""
    network: UNet

    @classmethod
    def fit(
        cls,
        examples: Sequence[Examples],
        options: PixelOptions,
        recipe: Recipe,
        seed: int,
        backend: Backend,
        progress: Progress,
    ) -> Self:
        """Learn from what `collect` took, with the same `options`, from each picture."""
        teacher = PixelWeights.fit([part.painted for part in examples if part.painted], options, seed)
        patches = [patch for part in examples for patch in part.patches]
        bytes_a_voxel = 4 * len(teacher.channels) + len(teacher.ids)
        budget = min(_TRAINING_VOXELS, _TRAINING_BYTES // bytes_a_voxel)
        patches = [patches[place] for place in choose_patches([patch.strokes for patch in patches], budget)]
        reach = 1 if any(len(patch.strokes) > 1 and patch.strokes.any() for patch in patches) else 0
        return cls(
            teacher.channels,
            teacher.ids,
            teacher.shares,
            teacher.twins,
            ExposureOptions(options.absolute, options.tail),
            teacher.exposure,
            reach,
            fit_network(teacher, patches, reach, recipe, seed, backend, progress),
        )

    @property
    def background(self) -> int:
        """The id of the class that covers most of the painted pictures."""
        return int(self.ids[self.shares.argmax()])

    def predict_planes(self, picture: Picture, planes: Sequence[int]) -> Iterator[Result]:
        for time, wanted in groupby(planes, lambda plane: plane // picture.depth):
            measured = survey(picture, time, self.options.tail)
            exposure = self.exposure.exposure(measured, self.options, len(self.ids))
            seen = NetworkInput(picture, time, exposure, self.reach)
            for maps in seen.maps(self.network, (plane % picture.depth for plane in wanted), _VIEWS):
                mask, confidence = self._decide(maps)
                if exposure.warning:
                    confidence[:] = 0
                yield Result(mask, confidence, warnings=exposure_warnings(exposure.warning))

    def _decide(self, maps: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The mask and the confidence. The confidence is also low where the network claims no class."""
        mask, confidence = np.empty(maps.shape[1:], np.uint8), np.empty(maps.shape[1:], np.uint8)
        for tile in tiles(mask.shape, _SIDE, 4 * _TWIN_REACH):
            chances = maps[: len(self.ids), *tile.read] / np.float32(255)
            chances /= np.maximum(chances.sum(axis=0), 1)
            for first, second in self.twins:
                both = chances[first] + chances[second]
                share = smooth(chances[first], _TWIN_REACH) / (smooth(both, _TWIN_REACH) + 1e-6)
                chances[first] = both * share.clip(0, 1)
                chances[second] = both - chances[first]
            mask[tile.kept], confidence[tile.kept] = decide(chances[:, *tile.inner], self.ids)
        return mask, confidence
