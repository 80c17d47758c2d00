"""The features of one image's cells."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Self

import numpy as np
from numpy.typing import NDArray

from regionmetric.errors import InputError
from regionmetric.regions.appearance import Appearance

if TYPE_CHECKING:
    from regionmetric.files.marks.annotations import Annotations

MEASURED = "measured."
"""What the name of a feature from the user's cell file starts with."""
PRETRAINED = "dinov2."
"""What the name of a pretrained network's feature starts with."""


@dataclass(frozen=True)
class CellFeatures:
    """n cells, ordered by position, so that the order of a file's rows changes nothing."""

    centres: NDArray[np.float64]
    """(n, 2) x and y in pixels."""
    names: Sequence[str]
    values: NDArray[np.floating]
    """(n, names); NaN where a GeoJSON cell lacks a measurement."""
    labels: NDArray[np.str_] | None = None
    """(n) given classes, "" for a cell without one."""
    look: Appearance | None = None
    """Of the image, if features come from it."""
    calibrated: bool = False
    """Whether it was brought to the model's scale by a known pixel size."""
    inside: NDArray[np.bool_] | None = None
    """(n) false for a cell that is only a neighbour, since it lies outside the tile or the user's regions."""

    @property
    def counted(self) -> NDArray[np.bool_]:
        return np.ones(len(self), bool) if self.inside is None else self.inside

    def within(self, regions: "Annotations | None") -> Self:
        """The same cells, of which only those in the user's regions count."""
        if regions is None or not len(self):
            return self
        return replace(self, inside=self.counted & (regions.at(self.centres) >= 0))

    def take(self, kept: NDArray[np.bool_]) -> Self:
        """The cells where `kept` is true, all of which count."""
        if kept.all():
            return replace(self, inside=None)
        labels = None if self.labels is None else self.labels[kept]
        return replace(self, centres=self.centres[kept], values=self.values[kept], labels=labels, inside=None)

    def __len__(self) -> int:
        return len(self.centres)

    def select(self, names: Sequence[str]) -> NDArray[np.float32]:
        """The features of these names."""
        position = {name: index for index, name in enumerate(self.names)}
        if missing := [name.removeprefix(MEASURED) for name in names if name not in position]:
            raise InputError(f"the model needs features that these cells lack: {', '.join(missing)}")
        return self.values[:, [position[name] for name in names]].astype(np.float32, copy=False)

    def extended(self, names: Sequence[str], values: NDArray[np.floating]) -> Self:
        """The same cells with more features."""
        joined = np.column_stack([self.values, values]).astype(np.float32)
        return replace(self, names=[*self.names, *names], values=joined)
