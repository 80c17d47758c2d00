"""Where a slide of H&E has tissue, and how that is cut into tiles."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from scipy import ndimage

from regionmetric.picture.picture import Window

_GLASS, _INK, _BLACK = 228, 195, 40  # grey levels
_CLEAR, _OUTER = 215, 0.15  # the least value of any colour in glass, and its share of a border
_GREY = 0.055  # the saturation under which a colour has no hue
_HUES = (232, 378)  # degrees: from haematoxylin's blue, through eosin's pink, to the red of blood
_WHITE, _DIMMEST, _TINT, _EVEN = 240, 170, 36, 5  # of glass: as it should be, and as it may be
_SOME_GLASS = 0.05  # of a slide
_SQUARE = np.ones((3, 3), bool)
_LONGEST = 1.35  # times the wanted side; a longer piece is cut
_GAP = 3  # pixels of glass that part two pieces
_LEAST = 24  # pixels of tissue in a tile


def glass_gains(small: NDArray[np.uint8]) -> list[float]:
    """The factors for red, green and blue that make dim or tinted glass white; 1 where it is, or is missing.

    Glass is even, pale and nearly grey. Pure white is a scanner's filling, or needs no help.
    """
    green = small[..., 1]
    even = ndimage.maximum_filter(green, 5) - ndimage.minimum_filter(green, 5) <= _EVEN
    colours = np.moveaxis(small, 2, 0).copy()
    low, high = colours.min(axis=0), colours.max(axis=0)
    glass = even & (low > _DIMMEST) & (low < 250) & (high - low < _TINT)
    if glass.mean() < _SOME_GLASS:
        return [1.0] * 3
    return np.maximum(_WHITE / np.median(small[glass], axis=0), 1).round(3).tolist()


def whitened(photo: NDArray[np.uint8], gains: Sequence[float]) -> NDArray[np.uint8]:
    table = np.minimum(np.outer(gains, np.arange(256)), 255).astype(int)
    return np.asarray(Image.fromarray(photo).point(table.ravel().tolist()))


def tissue_and_ink(small: NDArray[np.uint8]) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
    """Of an (h, w, 3) picture whose pixels are about as wide as a nucleus. Unscanned black counts as ink."""
    image = Image.fromarray(small)
    grey, hsv = np.asarray(image.convert("L")), np.asarray(image.convert("HSV"))
    hue, saturation = (hsv[..., 0] * np.float32(360 / 255) - _HUES[0]) % 360 + _HUES[0], hsv[..., 1]
    stained = (hue < _HUES[1]) & (saturation > _GREY * 255) & ~is_pen(hue, saturation, grey)
    solid = ndimage.binary_erosion(~stained & (grey < _INK), _SQUARE, border_value=1)
    ink = ndimage.binary_dilation(solid, _SQUARE, iterations=3)
    return stained & (grey < _GLASS) & ~ink, ink


def is_pen(hue: np.ndarray, saturation: np.ndarray, grey: np.ndarray) -> NDArray[np.bool_]:
    """Among H&E's hues, which run from blue past 360 degrees. The other two are levels from 0 to 255.

    No section is as pure in colour as a blue or a red pen, or as dark as a black one.
    """
    blue = (hue < 258) & (saturation > 0.62 * 255)
    red = (hue > 345) & (saturation > 0.78 * 255)
    return blue | red | (grey <= _BLACK)


def find_tissue(small: NDArray[np.uint8]) -> NDArray[np.bool_]:
    """The same tissue, without specks and with small gaps closed."""
    tissue, ink = tissue_and_ink(small)
    closed = ndimage.binary_erosion(ndimage.binary_dilation(tissue, _SQUARE), _SQUARE, border_value=1)
    return ndimage.binary_opening(closed, _SQUARE) & ~ink


def outer_glass(small: NDArray[np.uint8]) -> NDArray[np.bool_]:
    """The glass in a part of a slide that runs along much of its border. The spaces within tissue do not."""
    clear = np.minimum(np.minimum(small[..., 0], small[..., 1]), small[..., 2]) > _CLEAR
    areas = ndimage.label(ndimage.minimum_filter(clear, 5))[0]
    border = np.concatenate([areas[0], areas[-1], areas[:, 0], areas[:, -1]])
    outer = np.bincount(border, minlength=areas.max() + 1) > _OUTER * len(border)
    outer[0] = False
    return ndimage.maximum_filter(outer[areas], 5)


def cut_tiles(tissue: NDArray[np.bool_], sides: tuple[float, float]) -> Iterator[Window]:
    """Windows of about `sides` (h, w) that hold the tissue and do not overlap.

    A window shrinks to its tissue and parts along glass, so that separate pieces get tiles of their own.
    """
    waiting = [(slice(0, tissue.shape[0]), slice(0, tissue.shape[1]))]
    while waiting:
        window = waiting.pop()
        part = tissue[window]
        if np.count_nonzero(part) < _LEAST:
            continue
        filled = [np.flatnonzero(part.any(axis=1 - axis)) + window[axis].start for axis in (0, 1)]
        runs = [np.split(line, np.flatnonzero(np.diff(line) > _GAP) + 1) for line in filled]
        spans = [[slice(int(run[0]), int(run[-1]) + 1) for run in along] for along in runs]
        if len(spans[0]) == len(spans[1]) == 1:
            lengths = [(span.stop - span.start) / side for (span,), side in zip(spans, sides, strict=True)]
            axis = int(lengths[1] > lengths[0])
            if lengths[axis] <= _LONGEST:
                yield spans[0][0], spans[1][0]
                continue
            (span,), count = spans[axis], max(round(lengths[axis]), 2)
            middle = span.start + (span.stop - span.start) * (count // 2) // count
            spans[axis] = [slice(span.start, middle), slice(middle, span.stop)]
        waiting += [(rows, columns) for rows in spans[0] for columns in spans[1]][::-1]
