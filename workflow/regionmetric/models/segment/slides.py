"""A slide as windows that a model segments one by one, and their masks as one pyramid."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import BinaryIO

import numpy as np
from scipy.ndimage import uniform_filter

from regionmetric.files.marks.masks import palette
from regionmetric.files.pictures.photos import Paths, open_picture
from regionmetric.picture.picture import COLOURS, Picture, Window
from regionmetric.picture.slide import Box, Slide
from regionmetric.settings.photos import PhotoSettings

_TILE = 512
_GLASS = 205  # the least value of any colour
_EVEN = 14  # how much glass varies within a window, in the overview
_SAMPLED, _SAMPLE = 32, 256  # squares, and their side


def find_windows(paths: Paths, settings: PhotoSettings, side: int) -> dict[str, list[list[int]]]:
    """The x and y of the `busy` windows, of the `blank` ones that show only glass, and of the `sampled`
    places, which stand for the slide's exposure: the fullest in some busy windows."""
    slide = Slide(open_picture(paths, settings))
    overview = slide.overview(side / 128) if slide.full.channels == COLOURS else None
    found: dict[str, list[list[int]]] = {"busy": [], "blank": [], "sampled": []}
    for tile in slide.full.windows(side):
        y, x = tile.origin.tolist()
        blank, fullest = False, np.array([x, y]) + side // 2
        if overview:
            left, top, right, bottom = (
                np.array([x, y, x + side, y + side]) / np.tile(overview.steps, 2)
            ).astype(int)
            part = overview.photo[max(top - 1, 0) : bottom + 2, max(left - 1, 0) : right + 2]
            blank = part.min() >= _GLASS and np.ptp(part, axis=(0, 1)).max() <= _EVEN
            if not blank:
                filled = 1.0 * (overview.photo[top:bottom, left:right].min(axis=2) < _GLASS)
                filled = uniform_filter(filled, round(1.5 * _SAMPLE / overview.steps[0]), mode="constant")
                row, column = np.unravel_index(filled.argmax(), filled.shape) if filled.size else (0, 0)
                fullest = np.array([left + column, top + row]) * overview.steps
        found["blank" if blank else "busy"].append([x, y])
        found["sampled"] += [fullest.astype(int).tolist()] * (not blank)
    found["sampled"] = found["sampled"][:: -(-len(found["sampled"]) // _SAMPLED) or 1] or [[0, 0]]
    return found


def cropped(picture: Picture, window: Window) -> Picture:
    top, left = (part.start for part in window)

    def reader(plane: int, numbers: Sequence[int], inner: Window) -> np.ndarray:
        rows, columns = inner
        return picture.reader(
            plane,
            numbers,
            np.s_[top + rows.start : top + rows.stop, left + columns.start : left + columns.stop],
        )

    shape = window[0].stop - top, window[1].stop - left
    return replace(picture, shape=shape, reader=reader, levels=(), opacity=None)


def window_of(slide: Slide, picture: Picture, box: Box, margin: int) -> tuple[Window, Window]:
    """A box with its `margin` in the pixels of one level, and the box within that."""
    outer, inner = [], []
    for start, length, own, full in zip(box[1::-1], box[:1:-1], picture.shape, slide.full.shape, strict=True):
        first = min(start * own // full, own - 1)
        last = min(max((start + length) * own // full, first + 1), own)
        outer.append(slice(max(first - margin, 0), min(last + margin, own)))
        inner.append(slice(first - outer[-1].start, last - outer[-1].start))
    return (outer[0], outer[1]), (inner[0], inner[1])


def exposure_sample(slide: Slide, picture: Picture, places: Sequence[tuple[int, int]]) -> Picture:
    """Squares around some x and y, side by side, from which all windows take one exposure."""
    parts, sides = [], np.minimum(picture.shape, _SAMPLE)
    for place in places:
        middle = np.multiply(place[::-1], picture.shape) // slide.full.shape
        top, left = np.clip(middle - sides // 2, 0, picture.shape - sides).tolist()
        try:
            parts.append(picture.read(0, np.s_[top : top + sides[0], left : left + sides[1]]))
        except ValueError:
            continue  # The window's own unit reports the damage.
    return Picture.of(np.hstack(parts or [np.zeros((*sides, len(picture.channels)))]), picture.channels)


def write_pyramid(
    file: BinaryIO,
    slide: Picture,
    strips: Callable[[], Iterator[np.ndarray]],
    colours: dict[int, tuple[int, int, int]],
) -> np.ndarray:
    """A tiled TIFF of class ids, each level a quarter as wide, from `strips` of rows. Gives the last.

    The strips may share one buffer.
    """
    import tifffile

    def tiles(step: int) -> Iterator[np.ndarray]:
        rest, row = np.empty((0, -(-slide.shape[1] // step)), np.uint8), 0
        for strip in strips():
            part, row = strip[-row % step :: step, ::step], row + len(strip)
            rest = np.vstack([rest, part]) if len(rest) else part
            while len(rest) >= _TILE or (row == slide.shape[0] and len(rest)):
                if step == steps[-1]:
                    smallest.append(rest[:_TILE].copy())
                yield from (rest[:_TILE, left : left + _TILE] for left in range(0, rest.shape[1], _TILE))
                rest = rest[_TILE:]
            rest = rest.copy()

    steps, smallest = [1, 4], list[np.ndarray]()
    while max(slide.shape) / steps[-1] > 2048:
        steps.append(4 * steps[-1])
    with tifffile.TiffWriter(file, bigtiff=True) as writer:
        for step in steps:
            size = slide.pixel_size
            writer.write(
                tiles(step),
                shape=[-(-side // step) for side in slide.shape],
                dtype=np.uint8,
                tile=(_TILE, _TILE),
                photometric="palette",
                colormap=palette(colours).T.astype(np.uint16) * 257,
                compression="zlib",
                compressionargs={"level": 2},
                subfiletype=int(step > 1),
                resolution=size and (1e4 / size[1] / step, 1e4 / size[0] / step),
                resolutionunit=size and "centimeter",
                metadata=None,
                maxworkers=1,
            )
    return np.vstack(smallest)
