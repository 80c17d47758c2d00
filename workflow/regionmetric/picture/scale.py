"""Pictures, maps and ids at another pixel size."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from PIL import Image

from regionmetric.errors import InputError
from regionmetric.picture.picture import Picture, Window

_SAME = 1.1  # training zooms by more than this
_FARTHEST = 8


def at_scale(picture: Picture, pixel_size: float | None) -> Picture:
    """A float32 view with square pixels of this size in µm; `picture` itself if it has them, or no size."""
    if pixel_size is None or picture.pixel_size is None:
        return picture
    zooms = [size / pixel_size for size in picture.pixel_size]
    change = max(*zooms, 1 / min(zooms))
    if change < _SAME:
        return picture
    if change > _FARTHEST:
        raise InputError(
            f"{picture.source} has {picture.pixel_size[1]:.3g} µm a pixel, but the model is for "
            f"{pixel_size:.3g} µm. If the file's pixel size is wrong, set photos.pixel_size."
        )
    sample = picture.sample and at_scale(replace(picture.sample, pixel_size=picture.pixel_size), pixel_size)
    return replace(_resampled(picture, zooms), pixel_size=(pixel_size, pixel_size), sample=sample)


def zoomed(picture: Picture, zoom: float) -> Picture:
    """A float32 view, without a pixel size, that is `zoom` times as wide; for a zoom of 1, `picture`."""
    return picture if zoom == 1 else _resampled(picture, (zoom, zoom))


def _resampled(picture: Picture, zooms: Sequence[float]) -> Picture:
    height, width = (max(round(size * zoom), 1) for size, zoom in zip(picture.shape, zooms, strict=True))

    def reader(plane: int, numbers: Sequence[int], window: Window) -> np.ndarray:
        rows, top, bottom = _span(window[0], picture.shape[0], height)
        columns, left, right = _span(window[1], picture.shape[1], width)
        pixels, size = picture.read(plane, (rows, columns)), [part.stop - part.start for part in window]
        channels = (Image.fromarray(pixels[..., number].astype(np.float32)) for number in numbers)
        box = left, top, right, bottom
        small = (one.resize((size[1], size[0]), Image.Resampling.BICUBIC, box) for one in channels)
        return np.dstack([np.asarray(one) for one in small])

    def opacity(plane: int, window: Window) -> np.ndarray | None:
        rows, columns = (
            ((np.arange(*part.indices(new)) + 0.5) * old / new).astype(int)
            for part, old, new in zip(window, picture.shape, (height, width), strict=True)
        )
        visible = picture.visible(plane, np.s_[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1])
        return (
            None if visible is None else visible[np.ix_(rows - rows[0], columns - columns[0])] * np.uint8(255)
        )

    return replace(
        picture,
        opacity=opacity if picture.opacity else None,
        shape=(height, width),
        dtype=np.dtype(np.float32),
        reader=reader,
        pixel_size=None,
        levels=(),
        sample=None,
    )


def resized(
    maps: np.ndarray, shape: tuple[int, int], how: Image.Resampling = Image.Resampling.BILINEAR
) -> np.ndarray:
    """(depth, h, w) maps with planes of `shape`."""
    return np.stack([np.asarray(Image.fromarray(plane).resize(shape[::-1], how)) for plane in maps])


def ids_at(ids: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    """(depth, h, w) int32 ids with planes of `shape`."""
    return resized(ids, shape, Image.Resampling.NEAREST)


def classes_at(mask: np.ndarray, confidence: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    """A (depth, h, w) uint8 mask with planes of `shape`. A border moves towards its less confident side."""
    out = np.zeros((len(mask), *shape), np.uint8)
    for plane, sure, classes in zip(mask, confidence, out, strict=True):
        best = np.zeros(shape, np.uint8)
        for key in np.flatnonzero(np.bincount(plane.ravel())):
            support = resized((np.maximum(sure, 64) * (plane == key))[None], shape)[0]
            classes[support > best] = key
            np.maximum(best, support, out=best)
    return out


def _span(part: slice, old: int, new: int) -> tuple[slice, float, float]:
    """The pixels that `part` is interpolated from, once `old` of them become `new`; its ends among those."""
    start, stop, reach = part.start * old / new, part.stop * old / new, 2 * math.ceil(old / new) + 1
    first = max(int(start) - reach, 0)
    return slice(first, min(int(stop) + reach, old)), start - first, stop - first
