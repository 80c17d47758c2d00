"""The model that learns objects from outlines."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import groupby
from pathlib import Path

import numpy as np

from regionmetric.files.marks.legend import BACKGROUND, OBJECT
from regionmetric.files.marks.reading import MarksLike, as_outlines
from regionmetric.files.marks.seeds import Marks
from regionmetric.models.segment.objects import training
from regionmetric.models.segment.objects.examples import Examples, collect
from regionmetric.models.segment.objects.model import ObjectWeights
from regionmetric.models.segment.objects.stored import SHAPES, check_finder
from regionmetric.models.segment.result import Result, exposure_warnings
from regionmetric.models.segment.segmentation import Segmentation
from regionmetric.models.segment.segmenter import Features, Segmenter
from regionmetric.models.warning import ResultWarning
from regionmetric.picture.picture import Picture
from regionmetric.picture.slide import SlideWindow
from regionmetric.regions.networks import training_backend


class ObjectModel(Segmenter):
    """Finds single objects, also where they touch. It learns from label images, with an id for each."""

    weights: ObjectWeights
    shapes = SHAPES

    def check_marks(self, marks: Sequence[MarksLike], pictures: Sequence[Picture]) -> list[Marks | None]:
        return list(map(as_outlines, marks, pictures))

    @property
    def chosen_object(self) -> int:
        return OBJECT

    def at_scale(self, picture: Picture) -> Picture:
        """The weights resample their own maps, which gives smoother objects."""
        return picture

    def sample(self, features: Features, marks: Marks) -> Examples:
        assert marks.outlines is not None
        return collect(features.picture, marks.outlines)

    def learn(self, examples: list[Examples]) -> ObjectWeights:
        return ObjectWeights.fit(
            examples,
            training.DEEP if self.line.options.get("deep") else training.QUICK,
            self.settings.seed,
            absolute=self.settings.segment.absolute,
            backend=training_backend(self.settings.deep),
            progress=self.progress,
        )

    def background(self) -> int:
        return BACKGROUND

    def classify(self, features: Features, planes: Sequence[int]) -> Iterator[Result]:
        picture = features.picture
        for time, wanted in groupby(planes, lambda plane: plane // picture.depth):
            ids, confidence, warning = self.weights.predict(picture, time)
            for z in (plane % picture.depth for plane in wanted):
                mask = np.where(ids[z] > 0, np.uint8(OBJECT), np.uint8(BACKGROUND))
                yield Result(mask, confidence[z], instances=ids[z], warnings=exposure_warnings(warning))

    def join_windows(
        self, slide: Picture, windows: Sequence[SlideWindow], results: Iterable[Segmentation | ResultWarning]
    ) -> Segmentation:
        result = super().join_windows(slide, windows, results)
        warning = ResultWarning("slide", "touching objects are not told apart; open one level of the slide")
        return replace(result, warnings=(*result.warnings, warning))

    def check_weights(self, source: Path) -> None:
        check_finder(source, self.weights)
