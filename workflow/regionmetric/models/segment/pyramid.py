"""Writing a slide's mask as a tiled pyramid."""

from collections.abc import Iterable, Iterator
from functools import cache
from typing import BinaryIO

import numpy as np

from regionmetric.files.marks.masks import palette
from regionmetric.picture.picture import Picture

_TILE = 512
_LONGEST_SIDE = 2048  # of the last level


def write_pyramid(
    file: BinaryIO, slide: Picture, strips: Iterable[np.ndarray], colours: dict[int, tuple[int, int, int]]
) -> np.ndarray:
    """Write a TIFF of class ids from `strips` of rows, each level a quarter as wide. Return the last level.

    The strips may share one buffer. Only compressed tiles are held.
    """
    import tifffile

    steps = [1, 4]
    while max(slide.shape) / steps[-1] > _LONGEST_SIDE:
        steps.append(4 * steps[-1])
    levels = [_Level(step, slide.shape) for step in steps]
    smallest = []
    for strip in strips:
        for level in levels:
            rows = level.add(strip)
        smallest.append(rows.copy())
    size = slide.pixel_size
    with tifffile.TiffWriter(file, bigtiff=True) as writer:
        for level in levels:
            writer.write(
                iter(level.tiles),
                shape=level.shape,
                dtype=np.uint8,
                tile=(_TILE, _TILE),
                photometric="palette",
                colormap=palette(colours).T.astype(np.uint16) * 257,
                compression="zlib",
                subfiletype=int(level.step > 1),
                resolution=size and (1e4 / size[1] / level.step, 1e4 / size[0] / level.step),
                resolutionunit=size and "centimeter",
                metadata=None,
            )
    return np.vstack(smallest)


class _Level:
    """The compressed tiles of every `step`-th row and column."""

    def __init__(self, step: int, full_shape: tuple[int, int]) -> None:
        self.step = step
        self.shape = [-(-side // step) for side in full_shape]
        self.tiles: list[bytes] = []
        self._full_height = full_shape[0]
        self._rows_seen = 0
        self._waiting = np.empty((0, self.shape[1]), np.uint8)

    def add(self, strip: np.ndarray) -> np.ndarray:
        """Take the next rows of the full mask, and return this level's part of them."""
        part = np.ascontiguousarray(strip[-self._rows_seen % self.step :: self.step, :: self.step])
        self._rows_seen += len(strip)
        rows = np.vstack([self._waiting, part]) if len(self._waiting) else part
        ready = len(rows) if self._rows_seen == self._full_height else len(rows) // _TILE * _TILE
        for top in range(0, ready, _TILE):
            self.tiles += _compressed_tiles(rows[top : top + _TILE])
        self._waiting = rows[ready:].copy()
        return part


def _compressed_tiles(rows: np.ndarray) -> Iterator[bytes]:
    lowest, highest = rows.min(axis=0), rows.max(axis=0)
    for left in range(0, rows.shape[1], _TILE):
        columns = slice(left, left + _TILE)
        if lowest[columns].min() == highest[columns].max():
            yield _even_tile(int(lowest[left]))
        else:
            yield _compressed(rows[:, columns])


@cache
def _even_tile(value: int) -> bytes:
    return _compressed(np.full((_TILE, _TILE), value, np.uint8))


def _compressed(tile: np.ndarray) -> bytes:
    from imagecodecs import deflate_encode

    whole = np.pad(tile, [(0, _TILE - side) for side in tile.shape])
    return bytes(deflate_encode(whole.tobytes(), level=2))
