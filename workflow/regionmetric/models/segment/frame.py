"""A model across pictures, and a picture as it meets one."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, Protocol, Self

import numpy as np

from regionmetric.files.marks.seeds import Seeds
from regionmetric.models.segment.records import Embedding, Verdict
from regionmetric.models.segment.result import Result
from regionmetric.picture.picture import Picture
from regionmetric.settings.run import Settings

if TYPE_CHECKING:
    from regionmetric.models.segment.scene import Scene
    from regionmetric.models.segment.views import View


@dataclass(frozen=True)
class Frame:
    """A picture with its marks, and with what a method builds on."""

    picture: Picture
    seeds: Seeds
    """They may mark any number of classes, or none."""
    described: "Scene | None" = None
    """Its regions."""
    adjacent: Sequence["View"] = ()
    """The frames before and after it in a sequence."""
    carried: Verdict | None = None
    deep: Sequence[Embedding] = ()
    """What a network saw in each plane, for a method without regions."""
    outlines: np.ndarray | None = None
    """The id of each object, if all are outlined."""
    plane: int | None = None
    """The only plane of a stack to predict."""

    @property
    def scene(self) -> "Scene":
        assert self.described is not None
        return self.described

    @cached_property
    def view(self) -> "View":
        from regionmetric.models.segment.views import View

        return View(self.scene.regions, self.scene.neighbours, self.scene.deep)


class Model(Protocol):
    @staticmethod
    def collect(frame: Frame, settings: Settings) -> Any:
        """The examples of a picture that has marks. They are loaded as this function's return type."""

    @classmethod
    def fit(cls, examples: Iterable[Any], settings: Settings) -> Self:
        """Learn from those of all marked pictures, which have two classes or more between them."""

    @property
    def ids(self) -> np.ndarray:
        """(k,) uint8 class ids, ascending."""

    @property
    def background(self) -> int | None:
        """The class that is not made of objects, if the model can tell."""

    def predict(self, frame: Frame) -> Result: ...
