"""One image's cells, described: the first step of diagnosing it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from regionmetric.errors import InputError
from regionmetric.regions.appearance import Appearance

MEASURED = "measured."
"""What the name of a feature from the user's cell file starts with."""


@dataclass(frozen=True)
class Tissue:
    """n cells, ordered by position, so that the order of a file's rows changes nothing."""

    centres: NDArray[np.float64]
    """(n, 2) x and y in pixels."""
    names: Sequence[str]
    features: NDArray[np.float32]
    """(n, names); NaN where a GeoJSON cell lacks a measurement."""
    labels: NDArray[np.str_] | None = None
    """(n) given classes, "" for a cell without one."""
    look: Appearance | None = None
    """Of the image, if features come from it."""
    calibrated: bool = False
    """Whether it was brought to the model's scale by a known pixel size."""
    own: NDArray[np.bool_] | None = None
    """(n) false for a cell that is only a neighbour, since it lies outside the tile or the user's regions."""

    @property
    def counted(self) -> NDArray[np.bool_]:
        return np.ones(len(self), bool) if self.own is None else self.own

    def take(self, kept: NDArray[np.bool_]) -> Self:
        """The cells where `kept` is true, all of which count."""
        if kept.all():
            return replace(self, own=None)
        labels = None if self.labels is None else self.labels[kept]
        return replace(
            self, centres=self.centres[kept], features=self.features[kept], labels=labels, own=None
        )

    def __len__(self) -> int:
        return len(self.centres)

    def select(self, names: Sequence[str]) -> NDArray[np.float32]:
        """The features of these names."""
        position = {name: index for index, name in enumerate(self.names)}
        if missing := [name.removeprefix(MEASURED) for name in names if name not in position]:
            raise InputError(f"the model needs features that these cells lack: {', '.join(missing)}")
        return self.features[:, [position[name] for name in names]].astype(np.float32, copy=False)

    def extended(self, names: Sequence[str], features: NDArray[np.floating]) -> Self:
        """The same cells with more features."""
        joined = np.column_stack([self.features, features]).astype(np.float32)
        return replace(self, names=[*self.names, *names], features=joined)
