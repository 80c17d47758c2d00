"""Cutting a plane into windows, so that working memory does not depend on its size."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product

import numpy as np

from regionmetric.picture.picture import Window


@dataclass(frozen=True)
class Tile:
    kept: Window
    """The part of the plane that this tile answers for."""
    read: Window
    """`kept` with its margin."""
    inner: Window
    """`kept` within `read`."""


def tiles(shape: tuple[int, int], side: int, margin: int) -> Iterator[Tile]:
    """Tiles that start at multiples of `side`. The last of a row or column takes up a rest below `margin`."""

    def spans(length: int) -> Iterator[tuple[slice, slice, slice]]:
        starts = range(0, max(length - margin, 1), side)
        for start, stop in zip(starts, [*starts[1:], length], strict=True):
            first = max(start - margin, 0)
            yield (
                slice(start, stop),
                slice(first, min(stop + margin, length)),
                slice(start - first, stop - first),
            )

    for rows, columns in product(spans(shape[0]), spans(shape[1])):
        yield Tile(*zip(rows, columns, strict=True))


def some_tiles(shape: tuple[int, int], planes: range, most: int, side: int = 512) -> list[tuple[int, Window]]:
    """All windows of these planes, or a fixed random choice of `most`."""
    windows = [tile.kept for tile in tiles(shape, side, side // 2)]
    count = len(planes) * len(windows)
    chosen = np.sort(np.random.default_rng(0).choice(count, min(most, count), replace=False)).tolist()
    return [(planes[number // len(windows)], windows[number % len(windows)]) for number in chosen]
