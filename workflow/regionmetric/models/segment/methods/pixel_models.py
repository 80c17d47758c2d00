"""The models that classify every pixel of a picture, in any number of channels and planes."""

from collections.abc import Iterator, Sequence
from copy import copy
from typing import Self

import numpy as np

from regionmetric.files.marks.labels import values_in
from regionmetric.files.marks.seeds import Marks
from regionmetric.models.segment.pixels import examples, forest
from regionmetric.models.segment.pixels.describe import Deep
from regionmetric.models.segment.pixels.model import PixelWeights
from regionmetric.models.segment.pixels.options import PixelOptions
from regionmetric.models.segment.pixels.shapes import FOREST_SHAPES, PIXEL_SHAPES
from regionmetric.models.segment.result import Result
from regionmetric.models.segment.segmenter import Collected, Features, Segmenter
from regionmetric.settings.run import Settings


class PixelModel(Segmenter):
    """Finds all that looks like the strokes."""

    weights: PixelWeights
    shapes = PIXEL_SHAPES

    def sample(self, features: Features, marks: Marks) -> examples.PixelExamples:
        options = PixelOptions(absolute=self.settings.segment.absolute)
        return examples.collect(features.picture, painted_labels(features, marks), options, _deep(features))

    def learn(self, examples: list[examples.PixelExamples]) -> PixelWeights:
        options = PixelOptions(absolute=self.settings.segment.absolute)
        return PixelWeights.fit(examples, options, self.settings.seed)

    def background(self) -> int:
        return self.weights.background

    def classify(self, features: Features, planes: Sequence[int]) -> Iterator[Result]:
        return self.weights.predict_planes(features.picture, planes, _deep(features))

    def draft(self, collected: Sequence[Collected]) -> Self:
        draft = copy(self)
        draft.weights = self.weights.adjusted([part.examples for part in collected if part.examples])
        return draft


class ForestModel(Segmenter):
    """A random forest on a filter bank, as in ilastik."""

    weights: forest.ForestWeights
    shapes = FOREST_SHAPES

    def sample(self, features: Features, marks: Marks) -> forest.ForestExamples:
        options = forest.ForestOptions(absolute=self.settings.segment.absolute)
        return forest.collect(features.picture, painted_labels(features, marks), options)

    def learn(self, examples: list[forest.ForestExamples]) -> forest.ForestWeights:
        options = forest.ForestOptions(absolute=self.settings.segment.absolute)
        return forest.ForestWeights.fit(examples, options, self.settings.seed)

    def background(self) -> int:
        return self.weights.background

    def classify(self, features: Features, planes: Sequence[int]) -> Iterator[Result]:
        return self.weights.predict_planes(features.picture, planes)


def painted_labels(features: Features, marks: Marks) -> np.ndarray:
    """(planes, h, w) strokes. A box without any on its object stands for the object that is cut from it."""
    picture = features.picture
    if not (marks.box and picture.planes == 1 and marks.classes != values_in(marks.labels)):
        return marks.planes
    from regionmetric.models.segment.cut_out import keep_painted, make_scene
    from regionmetric.models.segment.methods.plus.labelling import nime_plus

    defaults = Settings.model_validate({})
    scene = make_scene(picture.rgb(), defaults)
    return keep_painted(nime_plus(scene, marks, defaults), scene, marks).mask[None]


def _deep(features: Features) -> Deep | None:
    if not features.deep:
        return None
    from regionmetric.models.segment.embedding import unpack

    return lambda plane: unpack(features.deep[plane].levels[-1])
