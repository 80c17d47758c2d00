"""The model that learns objects from their complete outlines."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np

from regionmetric.files.marks.labels import label_shape
from regionmetric.files.marks.seeds import BACKGROUND, OBJECT
from regionmetric.models.segment.frame import Frame
from regionmetric.models.segment.objects.examples import Examples, collect
from regionmetric.models.segment.objects.model import ObjectModel
from regionmetric.models.segment.result import Result, first_warning
from regionmetric.settings.run import Settings


@dataclass(frozen=True)
class Outlines:
    objects: ObjectModel

    @staticmethod
    def collect(frame: Frame, settings: Settings) -> Examples:
        assert frame.outlines is not None
        return collect(frame.picture, frame.outlines)

    @classmethod
    def fit(cls, parts: Iterable[Examples], settings: Settings, deep: bool = False) -> Self:
        return cls(ObjectModel.fit(list(parts), settings.seed, deep=deep, absolute=settings.segment.absolute))

    @property
    def ids(self) -> np.ndarray:
        return np.array([OBJECT, BACKGROUND], np.uint8)

    @property
    def background(self) -> int:
        return BACKGROUND

    def predict(self, frame: Frame) -> Result:
        found = [self.objects.predict(frame.picture, time) for time in range(frame.picture.times)]
        *by_time, warnings = zip(*found, strict=True)
        objects, confidence = (
            (np.stack(parts) if parts[1:] else parts[0]).reshape(label_shape(frame.picture))
            for parts in by_time
        )
        mask = np.where(objects > 0, np.uint8(OBJECT), np.uint8(BACKGROUND))
        return Result(mask, confidence, objects=objects, warnings=first_warning(warnings))
