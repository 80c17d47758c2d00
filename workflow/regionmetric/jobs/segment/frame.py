"""A model across photos, and a photo as it meets one."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Protocol, Self

import numpy as np

from regionmetric.files.seeds import Seeds
from regionmetric.jobs.segment.result import Result
from regionmetric.jobs.segment.scene import Scene
from regionmetric.jobs.segment.views import Verdict, View
from regionmetric.settings.run import Settings


@dataclass(frozen=True)
class Frame:
    scene: Scene
    seeds: Seeds
    """They may mark any number of classes, or none."""
    adjacent: Sequence[View] = ()
    """The frames before and after it in a sequence."""
    carried: Verdict | None = None

    @cached_property
    def view(self) -> View:
        return View(self.scene.regions, self.scene.neighbours, self.scene.deep)


class Model(Protocol):
    @staticmethod
    def collect(frame: Frame, settings: Settings) -> Any:
        """The examples of a photo that has strokes. They are loaded as this function's return type."""

    @classmethod
    def fit(cls, examples: Iterable[Any], settings: Settings) -> Self:
        """Learn from those of all painted photos, which have two classes or more between them."""

    @property
    def ids(self) -> np.ndarray:
        """(k,) uint8 class ids, ascending."""

    def predict(self, frame: Frame) -> Result: ...
