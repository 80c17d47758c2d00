"""Turn a picture's own values into 8-bit RGB."""

import colorsys
import math

import numpy as np

from regionmetric.errors import warn

_BLOCK_ROWS = 256
_FIRST_COLOURS: dict[int, list[tuple[float, float, float]]] = {
    1: [(1, 1, 1)],
    2: [(1, 0, 1), (0, 1, 0)],
    3: [(1, 0, 0), (0, 1, 0), (0, 0, 1)],
}


def usual_white(peak: float, dtype: np.dtype) -> float:
    """The top of the smallest usual range: cameras give 8, 10, 12, 14 or 16 bits; floats usually end at 1."""
    if dtype.kind == "f" and peak <= 64:
        return 2.0 ** math.ceil(math.log2(max(peak, 1)))
    return 4.0 ** max(4, math.ceil(math.log2(max(peak, 0) + 1) / 2)) - 1


def to_bytes(source: str, pixels: np.ndarray, white: float, whole: bool) -> np.ndarray:
    """Scale (h, w, c) so that `white` is 255. Only a `whole` picture is suspect for being dark."""
    low, high = float(pixels.min()), float(pixels.max())
    result = np.empty(pixels.shape, np.uint8)
    for top in range(0, len(pixels), _BLOCK_ROWS):
        block = pixels[top : top + _BLOCK_ROWS] * np.float64(255 / white)
        result[top : top + _BLOCK_ROWS] = np.rint(block.clip(0, 255))
    doubt = None
    if high > 1.01 * white:
        doubt = f"values up to {high:g} are clipped at photos.white, {white:g}"
    elif whole and low < -0.05 * max(high, 0):
        doubt = f"values down to {low:g} are read as black"
    elif whole and high > low and np.count_nonzero(result > 7) < result.size / 1000:
        doubt = f"the image is almost black with {white:g} as white; set photos.white lower"
    if doubt:
        warn(f"{source}: {doubt}.")
    return result


def contrast_limits(sample: np.ndarray) -> np.ndarray:
    """The (2, c) black and white of each channel of (n, c) values, without the extreme 0.1% at either end."""
    values = sample.astype(np.float64)
    low = np.quantile(values, 0.001, axis=0, method="higher")
    high = np.quantile(values, 0.999, axis=0, method="lower")
    high = np.where(high > low, high, values.max(axis=0))
    return np.stack([low, np.where(high > low, high, np.inf)])


def channel_hues(count: int) -> np.ndarray:
    """The (count, 3) red, green and blue, from 0 to 1, in which `blend` shows each channel."""
    return np.array(_FIRST_COLOURS.get(count) or [colorsys.hsv_to_rgb(n / count, 1, 1) for n in range(count)])


def blend(pixels: np.ndarray, limits: np.ndarray) -> np.ndarray:
    """The (h, w, 3) uint8 sum of the channels of (h, w, c), each between its `limits` and in its own hue."""
    hues = channel_hues(pixels.shape[2])
    # Where all channels are at their white the sum is white, so that no channel hides another.
    colours = 255 * hues / hues.sum(axis=0)
    result = np.empty((*pixels.shape[:2], 3), np.uint8)
    for top in range(0, len(pixels), _BLOCK_ROWS):
        block = (pixels[top : top + _BLOCK_ROWS] - limits[0]) / (limits[1] - limits[0])
        result[top : top + _BLOCK_ROWS] = np.rint(block.clip(0, 1) @ colours)
    return result
