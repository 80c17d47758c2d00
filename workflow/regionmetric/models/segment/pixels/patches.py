"""A pretrained network's patch features as a few more inputs of each pixel."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from regionmetric.errors import InputError
from regionmetric.picture.picture import Window


@dataclass(frozen=True)
class Projection:
    """The principal components of the deep features. Without a network, d and r are 0."""

    centre: np.ndarray
    """(d,) float32."""
    axes: np.ndarray
    """(d, r) float32."""

    @classmethod
    def fit(cls, features: np.ndarray, components: int) -> Self:
        centre = features.mean(axis=0, dtype=np.float32)
        centred = features - centre
        axes = np.linalg.eigh(centred.T @ centred)[1][:, ::-1][:, :components]
        return cls(centre, np.ascontiguousarray(axes))

    def apply(self, features: np.ndarray) -> np.ndarray:
        """(..., d) -> (..., r)."""
        if features.shape[-1] != len(self.centre):
            raise InputError(
                f"the model was fitted on {len(self.centre)} deep features, but this picture has "
                f"{features.shape[-1]}; use the network that the model was trained with"
            )
        return (features - self.centre) @ self.axes


def patches_at(grid: np.ndarray, shape: tuple[int, int], y: np.ndarray, x: np.ndarray) -> np.ndarray:
    """(n, d): a (rows, columns, d) `grid` that covers a plane of `shape`, bilinear at some pixels."""
    from regionmetric.regions.dinov2 import PatchGrid

    return PatchGrid(grid, np.empty(0)).at(np.column_stack([x, y]), shape)


def spread_over(grid: np.ndarray, shape: tuple[int, int], window: Window) -> np.ndarray:
    """(r, h, w): a (rows, columns, r) `grid` that covers a plane of `shape`, bilinear in a window."""
    shares = []
    for part, pixels, cells in zip(window, shape, grid.shape, strict=False):
        at = np.clip((np.arange(part.start, part.stop) + 0.5) * cells / pixels - 0.5, 0, cells - 1)
        shares.append(np.maximum(1 - np.abs(at[:, None] - np.arange(cells)), 0).astype(np.float32))
    return shares[0] @ np.moveaxis(grid, 2, 0) @ shares[1].T
