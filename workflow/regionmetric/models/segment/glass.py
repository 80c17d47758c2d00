"""Segmenting a window of a slide only where it differs from its glass."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np
from PIL import Image
from scipy import ndimage

from regionmetric.models.segment.result import Result, without_gaps
from regionmetric.models.segment.slides import DARKEST_GLASS
from regionmetric.picture.gaps import opacity_within
from regionmetric.picture.picture import COLOURS, Picture, Window

_CELL = 16  # pixels; a multiple of the models' grids, so that a piece keeps its place on them
_AROUND = 48  # the model's pixels of glass that it sees around any tissue
_SPOT, _HAZE = 10, 3  # how far the mean of 2 x 2 pixels of glass, and of 8 x 8, lies from its usual colour
_MOST = 0.8  # of a window: pieces that cover more save nothing


def segment_tissue(
    picture: Picture, inner: Window, zoom: float, segment: Callable[[Picture], Result]
) -> Result:
    """The result for the `inner` part of a window, from a model that enlarges pictures by `zoom`.

    The model is given each piece of tissue and one square of glass, which stands for the rest. It is given
    the whole window if that has little glass, or glass in which the model sees more than one class.
    """
    scanned = picture.scanned()
    if scanned is not None and not scanned[inner].any():
        nothing = np.zeros(scanned[inner].shape, np.uint8)
        return Result(nothing, nothing + np.uint8(255))
    layout = _pieces_and_glass(picture, inner, math.ceil(_AROUND / zoom / _CELL))
    if layout is None:
        return _within(segment(picture), inner)
    pieces, square = layout
    glass = segment(replace(_cropped(picture, square), opacity=None))
    if np.ptp(glass.mask):
        return _within(segment(picture), inner)
    mask = np.full(picture.shape, glass.mask.flat[0])
    confidence = None
    if glass.confidence is not None:
        confidence = np.full(picture.shape, np.median(glass.confidence), np.uint8)
    warnings = list(glass.warnings)
    for piece in pieces:
        result = segment(_cropped(picture, piece))
        mask[piece] = result.mask
        if confidence is not None and result.confidence is not None:
            confidence[piece] = result.confidence
        warnings += result.warnings
    joined = Result(mask, confidence, warnings=tuple(dict.fromkeys(warnings)))
    return _within(without_gaps(joined, picture, [0]), inner)


def _pieces_and_glass(picture: Picture, inner: Window, around: int) -> tuple[list[Window], Window] | None:
    """The boxes that reach into `inner` and hold all tissue with cells `around` it, and a square of glass."""
    if picture.channels != COLOURS or picture.planes > 1:
        return None
    side = 2 * around + 1
    near = ndimage.maximum_filter(_busy_cells(picture.rgb()), side)
    covered, boxes = _separate_boxes(near)
    clear = np.argwhere(ndimage.minimum_filter(~covered, side, mode="constant"))
    if covered.mean() > _MOST or not len(clear):
        return None
    square = tuple(slice(middle - around, middle + around + 1) for middle in clear[len(clear) // 2].tolist())
    pieces = [piece for piece in map(_in_pixels, boxes) if _overlap(piece, inner)]
    return pieces, _in_pixels(square)


def _busy_cells(photo: np.ndarray) -> np.ndarray:
    """Whether each cell of an (h, w, 3) uint8 photo holds anything but the usual colour of its glass."""
    fine = Image.fromarray(photo).reduce(2)
    coarse = fine.reduce(4)
    colours = np.asarray(coarse)[::2, ::2]
    pale = colours[colours.min(axis=2) >= DARKEST_GLASS]
    busy = np.full(colours.shape[:2], not len(pale))
    if len(pale):
        usual = np.median(pale, axis=0)
        for image, tolerance, step in ((fine, _SPOT, _CELL // 2), (coarse, _HAZE, _CELL // 8)):
            table = 255 * (np.abs(np.arange(256) - usual[:, None]) > tolerance)
            busy |= np.asarray(image.point(table.ravel().tolist()).reduce(step)).any(axis=2)
    return busy


def _separate_boxes(cells: np.ndarray) -> tuple[np.ndarray, list[tuple[slice, ...]]]:
    """The cells in boxes that hold all true `cells` and do not overlap, and those boxes."""
    covered = cells.copy()
    while True:
        boxes = ndimage.find_objects(ndimage.label(covered)[0])
        if all(covered[box].all() for box in boxes):
            return covered, boxes
        for box in boxes:
            covered[box] = True


def _in_pixels(cells: tuple[slice, ...]) -> Window:
    rows, columns = (slice(side.start * _CELL, side.stop * _CELL) for side in cells)
    return rows, columns


def _overlap(one: Window, other: Window) -> bool:
    return all(a.start < b.stop and b.start < a.stop for a, b in zip(one, other, strict=True))


def _cropped(picture: Picture, window: Window) -> Picture:
    pixels = Picture.of(picture.read(0, window), picture.channels)
    return replace(
        picture, shape=pixels.shape, reader=pixels.reader, levels=(), opacity=opacity_within(picture, window)
    )


def _within(result: Result, inner: Window) -> Result:
    confidence = None if result.confidence is None else result.confidence[inner]
    return Result(result.mask[inner], confidence, warnings=result.warnings)
