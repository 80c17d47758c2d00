"""The models that classify every pixel of a picture, in any number of channels and planes."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from regionmetric.files.marks.labels import label_shape, values_in
from regionmetric.models.segment.frame import Frame
from regionmetric.models.segment.pixels import examples, forest
from regionmetric.models.segment.pixels.describe import Deep
from regionmetric.models.segment.pixels.model import PixelModel
from regionmetric.models.segment.pixels.options import PixelOptions
from regionmetric.models.segment.result import Result, first_warning
from regionmetric.settings.run import Settings


class _ByPixel:
    pixels: Any

    @property
    def ids(self) -> np.ndarray:
        return self.pixels.ids

    @property
    def background(self) -> int:
        return self.pixels.background

    def predict(self, frame: Frame) -> Result:
        picture, planes = frame.picture, None if frame.plane is None else [frame.plane]
        found = self.pixels.predict_planes(picture, planes, _deep(frame))
        if planes or picture.planes == 1:
            mask, confidence, warning = next(found)
            return Result(mask, confidence, warnings=first_warning([warning]))
        mask, confidence = np.empty((2, *label_shape(picture)), np.uint8)
        warnings: list[str | None] = [None] * picture.times
        for plane, classified in enumerate(found):
            mask[plane], confidence[plane], warnings[plane // picture.depth] = classified
        return Result(mask, confidence, warnings=first_warning(warnings))


@dataclass(frozen=True)
class Pixels(_ByPixel):
    pixels: PixelModel

    @staticmethod
    def collect(frame: Frame, settings: Settings) -> examples.PixelExamples:
        options = PixelOptions(absolute=settings.segment.absolute)
        return examples.collect(frame.picture, _labels(frame), options, _deep(frame))

    @classmethod
    def fit(cls, parts: Iterable[examples.PixelExamples], settings: Settings) -> Self:
        options = PixelOptions(absolute=settings.segment.absolute)
        return cls(PixelModel.fit(list(parts), options, settings.seed))

    def adjusted(self, parts: list[examples.PixelExamples]) -> Self:
        """The paint page's draft."""
        return type(self)(self.pixels.adjusted(parts))


@dataclass(frozen=True)
class Forest(_ByPixel):
    pixels: forest.ForestModel

    @staticmethod
    def collect(frame: Frame, settings: Settings) -> forest.ForestExamples:
        options = forest.ForestOptions(absolute=settings.segment.absolute)
        return forest.collect(frame.picture, _labels(frame), options)

    @classmethod
    def fit(cls, parts: Iterable[forest.ForestExamples], settings: Settings) -> Self:
        options = forest.ForestOptions(absolute=settings.segment.absolute)
        return cls(forest.ForestModel.fit(list(parts), options, settings.seed))


def _labels(frame: Frame) -> np.ndarray:
    """(planes, h, w) strokes. A box without any on its object stands for the object that is cut from it."""
    picture, seeds, labels = frame.picture, frame.seeds, frame.seeds.labels
    if seeds.box and picture.planes == 1 and seeds.classes != values_in(labels):
        from regionmetric.models.segment.api import make_scene
        from regionmetric.models.segment.methods.plus.labelling import nime_plus
        from regionmetric.models.segment.segmenting import keep_painted

        defaults = Settings.model_validate({})
        scene = make_scene(picture.rgb(), defaults)
        labels = keep_painted(nime_plus(scene, seeds, defaults), scene, seeds).mask
    return labels.reshape(picture.planes, *picture.shape)


def _deep(frame: Frame) -> Deep | None:
    if not frame.deep:
        return None
    from regionmetric.models.segment.embedding import unpack

    return lambda plane: unpack(frame.deep[plane].levels[-1])
