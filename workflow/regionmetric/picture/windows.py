"""Cutting a plane into windows, so that working memory does not depend on its size."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise, product

import numpy as np

Window = tuple[slice, slice]
"""Rows and columns."""


@dataclass(frozen=True)
class Tile:
    kept: Window
    """The part of the plane that this tile answers for. No other tile shares it."""
    read: Window
    """`kept` with its margin."""
    inner: Window
    """`kept` within `read`."""

    @property
    def origin(self) -> np.ndarray:
        """The first row and column of `read`."""
        return np.array([part.start for part in self.read])


def tiles(shape: Sequence[int], side: int, margin: int = 0, merge_rest: bool = True) -> Iterator[Tile]:
    """Tiles that cover the first two axes of `shape`, row by row. They start at multiples of `side`.

    With `merge_rest`, the last of a row or column also takes a rest that its margin would cover anyway.
    """
    rest = margin if merge_rest else 0
    rows, columns = ([*range(0, max(length - rest, 1), side), length] for length in shape[:2])
    return _between(rows, columns, margin)


def equal_windows(shape: Sequence[int], longest: int) -> list[Window]:
    """As few equal parts of (h, w) as have no side over `longest`."""
    rows, columns = (np.linspace(0, size, -(-size // longest) + 1).astype(int).tolist() for size in shape)
    return [tile.kept for tile in _between(rows, columns, margin=0)]


def some_tiles(shape: tuple[int, int], planes: range, most: int, side: int = 512) -> list[tuple[int, Window]]:
    """All windows of these planes, or a fixed random choice of `most`."""
    windows = [tile.kept for tile in tiles(shape, side, side // 2)]
    count = len(planes) * len(windows)
    chosen = np.sort(np.random.default_rng(0).choice(count, min(most, count), replace=False)).tolist()
    return [(planes[number // len(windows)], windows[number % len(windows)]) for number in chosen]


def shifted(window: Window, top: int, left: int) -> Window:
    """A window of a part that starts at `top` and `left`, as a window of the whole."""
    rows, columns = window
    return np.s_[top + rows.start : top + rows.stop, left + columns.start : left + columns.stop]


def _between(row_edges: list[int], column_edges: list[int], margin: int) -> Iterator[Tile]:
    def spans(edges: list[int]) -> Iterator[tuple[slice, slice, slice]]:
        for start, stop in pairwise(edges):
            first = max(start - margin, 0)
            last = min(stop + margin, edges[-1])
            yield slice(start, stop), slice(first, last), slice(start - first, stop - first)

    for rows, columns in product(spans(row_edges), spans(column_edges)):
        yield Tile(*zip(rows, columns, strict=True))
