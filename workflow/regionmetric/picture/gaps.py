"""The gaps of a slide or a mosaic: what was not scanned is no part of the image."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache

import numpy as np

from regionmetric.picture.picture import Picture, Window
from regionmetric.picture.windows import some_tiles

_SAMPLED_TILES = 16


def opacity_within(picture: Picture, outer: Window) -> Callable[[int, Window], np.ndarray | None] | None:
    """The `opacity` of a window of one plane, as a picture of its own. It is read once, when asked for."""
    if not (picture.tiled and picture.opacity):
        return None
    scanned = cache(lambda: picture.scanned(0, outer))

    def opacity(_: int, window: Window) -> np.ndarray | None:
        whole = scanned()
        return None if whole is None else whole[window] * np.uint8(255)

    return opacity


def gaps_in(picture: Picture, planes: Sequence[int]) -> np.ndarray | None:
    """(planes, h, w), true where nothing was scanned. None if that is nowhere."""
    gaps = None
    for place, plane in enumerate(planes):
        if (scanned := picture.scanned(plane)) is not None:
            if gaps is None:
                gaps = np.zeros((len(planes), *picture.shape), bool)
            gaps[place] = ~scanned
    return gaps


def filled(picture: Picture) -> Picture:
    """A view whose gaps have the median of the rest, so that a model takes their edges for no structure."""
    if not (picture.tiled and picture.opacity):
        return picture

    @cache
    def median(plane: int) -> np.ndarray:
        samples = []
        for _, window in some_tiles(picture.shape, range(plane, plane + 1), _SAMPLED_TILES):
            pixels = picture.read(plane, window)[::4, ::4]
            scanned = picture.scanned(plane, window)
            samples.append(
                pixels.reshape(-1, pixels.shape[2]) if scanned is None else pixels[scanned[::4, ::4]]
            )
        values = np.concatenate(samples)
        return np.median(values, axis=0) if len(values) else np.zeros(len(picture.channels))

    def reader(plane: int, numbers: Sequence[int], window: Window) -> np.ndarray:
        pixels = picture.reader(plane, numbers, window)
        scanned = picture.scanned(plane, window)
        if scanned is None:
            return pixels
        return np.where(scanned[..., None], pixels, median(plane)[list(numbers)].astype(pixels.dtype))

    return replace(picture, reader=reader)
