"""The cells of one image or tile: their features, which a method sees, and their shapes, which users see."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from regionmetric.models.diagnose.features import CellFeatures
from regionmetric.picture.picture import Picture

_POWERS_OF_LENGTH = {"area_px2": 2, "length_px": 1, "width_px": 1, "nearest_px": 1, "spacing_px": 1}


@dataclass(frozen=True)
class CellShapes:
    """n cells with their outlines and measurements. The outlines are joined, since many arrays slow HDF5."""

    centres: np.ndarray
    labels: np.ndarray | None
    numbers: np.ndarray
    """Each cell's place in the user's file, or among those found, from 1."""
    corners: np.ndarray
    corner_counts: np.ndarray
    """(n); 0 for a point."""
    columns: list[str]
    measurements: np.ndarray
    """(n, columns): some features under readable names, in µm if the pixel size is known."""

    @classmethod
    def join(cls, tiles: Sequence["CellShapes"]) -> Self:
        """The cells of a slide's tiles in turn, without new numbers. A tile without cells has no columns."""
        tiles = [tile for tile in tiles if len(tile.numbers)]
        if not tiles:
            points, counts = np.empty((0, 2)), np.empty(0, np.int64)
            return cls(points, None, counts, points, counts, [], np.empty((0, 0)))
        names = ("centres", "numbers", "corners", "corner_counts", "measurements")
        arrays = {name: np.concatenate([getattr(tile, name) for tile in tiles]) for name in names}
        return cls(labels=None, columns=tiles[0].columns, **arrays)

    @property
    def outlines(self) -> list[np.ndarray]:
        ends = np.cumsum(self.corner_counts).tolist()
        return [self.corners[start:stop] for start, stop in zip([0, *ends], ends, strict=False)]

    def take(self, kept: np.ndarray) -> Self:
        """The cells where `kept` is true."""
        return replace(
            self,
            centres=self.centres[kept],
            labels=None if self.labels is None else self.labels[kept],
            numbers=self.numbers[kept],
            corners=self.corners[np.repeat(kept, self.corner_counts)],
            corner_counts=self.corner_counts[kept],
            measurements=self.measurements[kept],
        )


@dataclass(frozen=True)
class DescribedCells:
    features: CellFeatures
    shapes: CellShapes
    copies: list[CellFeatures] = field(default_factory=list)
    """Those of parts of the image as other labs might show them, to learn from."""

    def at_level_0(self, origin: np.ndarray, steps: np.ndarray) -> "DescribedCells":
        """In the pixels of level 0, given where the described pixels begin and how large they are."""

        def moved(features: CellFeatures) -> CellFeatures:
            return replace(features, centres=origin + features.centres * steps)

        factors = steps[0] ** np.array([_POWERS_OF_LENGTH.get(name, 0) for name in self.shapes.columns])
        shapes = replace(
            self.shapes,
            centres=origin + self.shapes.centres * steps,
            corners=(origin + self.shapes.corners * steps).astype(np.float32),
            measurements=(self.shapes.measurements * factors).astype(np.float32),
        )
        return DescribedCells(moved(self.features), shapes, [moved(copy) for copy in self.copies])


def steps_of(picture: Picture | None) -> np.ndarray:
    """How many pixels of level 0 one of the picture's spans, along x and y."""
    return np.divide(picture.levels[0], picture.shape)[::-1] if picture else np.ones(2)
