"""Cut a large image into overlapping tiles, so that filtering it needs bounded memory."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

SIDE = 1536


class Tile(NamedTuple):
    """A core, which no other tile shares, inside a window that adds a margin. Both are (rows, columns)."""

    core: tuple[slice, slice]
    window: tuple[slice, slice]

    @property
    def origin(self) -> NDArray[np.int64]:
        """The window's first (row, column) in the image."""
        return np.array([part.start for part in self.window])


def tiles(shape: tuple[int, ...], margin: int, step: int = 1) -> Iterator[Tile]:
    """Tiles whose cores cover `shape`; every window starts at a multiple of `step`."""
    side, margin = -(-SIDE // step) * step, -(-margin // step) * step
    height, width = shape[:2]
    for top in range(0, height, side):
        for left in range(0, width, side):
            rows, columns = slice(top, min(top + side, height)), slice(left, min(left + side, width))
            tall = slice(max(top - margin, 0), min(rows.stop + margin, height))
            wide = slice(max(left - margin, 0), min(columns.stop + margin, width))
            yield Tile((rows, columns), (tall, wide))


def inside(pixels: NDArray[np.integer], part: tuple[slice, slice]) -> NDArray[np.intp]:
    """The indices of the (n, 2) pixels, as (row, column), that lie in `part`."""
    low, high = [side.start for side in part], [side.stop for side in part]
    return np.flatnonzero(((pixels >= low) & (pixels < high)).all(axis=1))


def pixels_of(centres: NDArray[np.floating], shape: tuple[int, ...]) -> NDArray[np.intp]:
    """The (row, column) of the pixel under each (x, y); the first pixel spans 0 to 1."""
    return np.clip(np.floor(centres[:, ::-1]).astype(np.intp), 0, np.array(shape[:2]) - 1)
