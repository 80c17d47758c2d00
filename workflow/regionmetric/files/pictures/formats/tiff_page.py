"""Decode a window of one TIFF page, from only the strips or tiles that it touches."""

import math
import os
import struct
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from pathlib import Path
from typing import Any, BinaryIO

import imagecodecs
import numpy as np
from PIL import Image

from regionmetric.errors import InputError
from regionmetric.picture.picture import Window

_CODESTREAM = b"\xff\x4f\xff\x51"


@dataclass(frozen=True)
class Page:
    """Where a page's data lie. It needs no open file, so pictures hold none and threads can share them."""

    path: Path
    key: Any
    """The tifffile page that describes the layout."""
    offsets: Sequence[int]
    lengths: Sequence[int]
    tables: bytes | None = None
    """Of JPEG."""

    def read(self, window: Window) -> np.ndarray:
        """The (h, w, samples) values."""
        separate, _, height, width, interleaved = self.key.shaped
        rows, columns = range(height)[window[0]], range(width)[window[1]]
        block = np.empty((separate, len(rows), len(columns), interleaved), self.key.dtype)
        with self.path.open("rb") as file:
            (self._copy_rows if self.key.is_final else self._decode_chunks)(file, rows, columns, block)
        return np.moveaxis(block, 0, 2).reshape(len(rows), len(columns), -1)

    @cached_property
    def _stored_tiles(self) -> np.ndarray:
        _, _, height, width, _ = self.key.shaped
        grid = math.ceil(height / self.key.tilelength), math.ceil(width / self.key.tilewidth)
        return np.logical_and(self.offsets, self.lengths).reshape(-1, *grid).max(axis=0)

    def opacity(self, window: Window) -> np.ndarray:
        """(h, w) uint8: 0 on the tiles that are missing, and 255 elsewhere."""
        _, _, height, width, _ = self.key.shaped
        rows = np.arange(*window[0].indices(height)) // self.key.tilelength
        columns = np.arange(*window[1].indices(width)) // self.key.tilewidth
        return (self._stored_tiles[rows] * np.uint8(255)).take(columns, axis=1)

    def read_with_libtiff(self, number: int) -> np.ndarray:
        """The whole (h, w, 3) colours of the file's page of this `number`."""
        data = bytearray(self.path.read_bytes())
        if tag := self.key.tags.get("Orientation"):
            # libtiff would apply the tag's flips, but not its turns.
            data[tag.valueoffset : tag.valueoffset + 2] = struct.pack(f"{self.key.parent.byteorder}H", 1)
        return imagecodecs.tiff_decode(data, number, asrgb=True)[..., :3]

    def _copy_rows(self, file: BinaryIO, rows: range, columns: range, block: np.ndarray) -> None:
        _, _, height, width, interleaved = self.key.shaped
        stored = block.dtype.newbyteorder(self.key.parent.byteorder)
        run = len(rows) if len(columns) == width else 1
        for sample, row in product(range(len(block)), rows[::run]):
            first = ((sample * height + row) * width + columns.start) * interleaved
            part = block[sample, row - rows.start : row - rows.start + run]
            data = self._bytes(file, self.offsets[0] + first * stored.itemsize, part.nbytes)
            part[:] = np.frombuffer(data, stored).reshape(part.shape)

    def _decode_chunks(self, file: BinaryIO, rows: range, columns: range, block: np.ndarray) -> None:
        key = self.key
        _, _, height, width, interleaved = key.shaped
        tall, wide = (key.tilelength, key.tilewidth) if key.is_tiled else (key.rowsperstrip, width)
        down, across = math.ceil(height / tall), math.ceil(width / wide)
        for sample, y, x in product(
            range(len(block)),
            range(rows.start // tall, rows[-1] // tall + 1),
            range(columns.start // wide, columns[-1] // wide + 1),
        ):
            top, bottom = max(rows.start, y * tall), min(rows.stop, (y + 1) * tall)
            left, right = max(columns.start, x * wide), min(columns.stop, (x + 1) * wide)
            part = block[sample, top - rows.start : bottom - rows.start]
            part = part[:, left - columns.start : right - columns.start]
            index = (sample * down + y) * across + x
            if not (self.offsets[index] and self.lengths[index]):
                part[:] = key.nodata
                continue
            data = self._bytes(file, self.offsets[index], self.lengths[index])
            chunk = key.decode(data, index, jpegtables=self.tables, jpegheader=key.jpegheader)[0][0]
            # The decoder converts Aperio's YCbCr only if the codestream's second component is subsampled.
            if (
                key.compression == 33003
                and interleaved == 3
                and data.startswith(_CODESTREAM)
                and data[46] == 1
            ):
                chunk = np.asarray(
                    Image.frombytes("YCbCr", chunk.shape[1::-1], chunk.tobytes()).convert("RGB")
                )
            part[:] = chunk[top - y * tall : bottom - y * tall, left - x * wide : right - x * wide]

    def _bytes(self, file: BinaryIO, offset: int, length: int) -> bytes:
        if offset + length > file.seek(0, os.SEEK_END):
            raise InputError(f"{self.path}: the file is truncated.")
        file.seek(offset)
        return file.read(length)
