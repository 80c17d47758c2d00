"""The tiles in which cells are found and measured, and which cells lie in a tile."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from regionmetric.picture.windows import Tile, Window, tiles

SIDE = 1536


def cell_tiles(shape: tuple[int, ...], margin: int = 0, step: int = 1) -> Iterator[Tile]:
    """Tiles of about `SIDE` pixels. What each reads starts at a multiple of `step`."""
    return tiles(shape, -(-SIDE // step) * step, -(-margin // step) * step, merge_rest=False)


def inside(pixels: NDArray[np.integer], part: Window) -> NDArray[np.intp]:
    """The indices of the (n, 2) pixels, as (row, column), that lie in `part`."""
    low, high = [side.start for side in part], [side.stop for side in part]
    return np.flatnonzero(((pixels >= low) & (pixels < high)).all(axis=1))


def pixels_of(centres: NDArray[np.floating], shape: tuple[int, ...]) -> NDArray[np.intp]:
    """The (row, column) of the pixel under each (x, y); the first pixel spans 0 to 1."""
    return np.clip(np.floor(centres[:, ::-1]).astype(np.intp), 0, np.array(shape[:2]) - 1)
