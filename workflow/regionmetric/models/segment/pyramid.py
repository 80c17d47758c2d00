"""Writing a slide's mask as a pyramidal OME-TIFF."""

import math
from collections.abc import Iterable, Iterator
from functools import cache
from typing import BinaryIO

import numpy as np

from regionmetric.files.marks.masks import palette
from regionmetric.picture.picture import Picture

_TILE = 512
_STRIP = 32  # rows; a divisor of _TILE
_MOST_IMAGEJ_PIXELS = 2**31 - 1
_MOST_CLASSIC_BYTES = 2**31  # of a TIFF's pixels, which leaves room for its tables
_OME = "http://www.openmicroscopy.org/Schemas/OME/2016-06"
_LONGEST_SIDE = 2048  # of the last level


def write_pyramid(
    file: BinaryIO, slide: Picture, strips: Iterable[np.ndarray], colours: dict[int, tuple[int, int, int]]
) -> np.ndarray:
    """Write class ids from `strips` of rows, each level a quarter as wide. Return the last level.

    The strips may share one buffer, and only compressed pixels are held. ImageJ reads neither tiles nor
    BigTIFF, so the full level does without them wherever ImageJ could hold it.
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
    stored_bytes = sum(len(chunk) for level in levels for chunk in level.chunks)
    with tifffile.TiffWriter(file, bigtiff=stored_bytes > _MOST_CLASSIC_BYTES, ome=False) as writer:
        for level in levels:
            is_full = level.step == 1
            writer.write(
                iter(level.chunks),
                shape=level.shape,
                dtype=np.uint8,
                tile=(_TILE, _TILE) if level.is_tiled else None,
                rowsperstrip=None if level.is_tiled else _STRIP,
                photometric="palette",
                colormap=palette(colours).T.astype(np.uint16) * 257,
                compression="zlib",
                subifds=len(levels) - 1 if is_full else None,
                subfiletype=int(not is_full),
                resolution=size and (1e4 / size[1] / level.step, 1e4 / size[0] / level.step),
                resolutionunit=size and "centimeter",
                description=_ome_xml(slide) if is_full else None,
                metadata=None,
            )
    return np.vstack(smallest)


def _ome_xml(slide: Picture) -> str:
    """The mask's description. It has no UUID, which would differ between runs. The default unit is µm."""
    height, width = slide.shape
    calibration = ""
    if size := slide.pixel_size:
        calibration = f' PhysicalSizeX="{size[1]}" PhysicalSizeY="{size[0]}"'
    return (
        '<?xml version="1.0" encoding="UTF-8"?>'
        f'<OME xmlns="{_OME}" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"'
        f' xsi:schemaLocation="{_OME} {_OME}/ome.xsd" Creator="regionmetric">'
        '<Image ID="Image:0" Name="mask">'
        '<Pixels ID="Pixels:0" DimensionOrder="XYCZT" Type="uint8"'
        f' SizeX="{width}" SizeY="{height}" SizeC="1" SizeZ="1" SizeT="1"{calibration}>'
        '<Channel ID="Channel:0:0" SamplesPerPixel="1"/><TiffData IFD="0" PlaneCount="1"/>'
        "</Pixels></Image></OME>"
    )


class _Level:
    """The compressed tiles or strips of every `step`-th row and column."""

    def __init__(self, step: int, full_shape: tuple[int, int]) -> None:
        self.step = step
        self.shape = [-(-side // step) for side in full_shape]
        self.is_tiled = step > 1 or math.prod(full_shape) > _MOST_IMAGEJ_PIXELS
        self.chunks: list[bytes] = []
        self._full_height = full_shape[0]
        self._rows_seen = 0
        self._waiting = np.empty((0, self.shape[1]), np.uint8)

    def add(self, strip: np.ndarray) -> np.ndarray:
        """Take the next rows of the full mask, and return this level's part of them."""
        part = np.ascontiguousarray(strip[-self._rows_seen % self.step :: self.step, :: self.step])
        self._rows_seen += len(strip)
        rows = np.vstack([self._waiting, part]) if len(self._waiting) else part
        ready = len(rows) if self._rows_seen == self._full_height else len(rows) // _TILE * _TILE
        compressed = _compressed_tiles if self.is_tiled else _compressed_strips
        for top in range(0, ready, _TILE):
            self.chunks += compressed(rows[top : top + _TILE])
        self._waiting = rows[ready:].copy()
        return part


def _compressed_strips(rows: np.ndarray) -> Iterator[bytes]:
    for top in range(0, len(rows), _STRIP):
        yield _compressed(rows[top : top + _STRIP])


def _compressed_tiles(rows: np.ndarray) -> Iterator[bytes]:
    lowest, highest = rows.min(axis=0), rows.max(axis=0)
    for left in range(0, rows.shape[1], _TILE):
        columns = slice(left, left + _TILE)
        if lowest[columns].min() == highest[columns].max():
            yield _even_tile(int(lowest[left]))
        else:
            tile = rows[:, columns]
            yield _compressed(np.pad(tile, [(0, _TILE - side) for side in tile.shape]))


@cache
def _even_tile(value: int) -> bytes:
    return _compressed(np.full((_TILE, _TILE), value, np.uint8))


def _compressed(pixels: np.ndarray) -> bytes:
    from imagecodecs import deflate_encode

    return bytes(deflate_encode(pixels.tobytes(), level=2))
