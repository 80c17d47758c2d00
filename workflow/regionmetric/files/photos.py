"""Read any photo as upright 8-bit RGB."""

import math
import warnings
from pathlib import Path

import numpy as np

from regionmetric.errors import InputError, InputWarning
from regionmetric.files.decode import decode, read_header
from regionmetric.settings.photos import PhotoSettings

_BLOCK_ROWS = 256


def read_photo(path: Path, settings: PhotoSettings | None = None) -> np.ndarray:
    """The (h, w, 3) uint8 photo. Transparency is dropped.

    Values of more than 8 bits are scaled so that `settings.white` is 255. Without that setting the photo's
    own `white_level` is used, which is right only if no model is shared with other photos.
    """
    settings = settings or PhotoSettings()
    pixels = decode(path, settings).colours()
    if pixels.dtype == bool:
        pixels = np.where(pixels, np.uint8(255), np.uint8(0))
    elif pixels.dtype != np.uint8:
        pixels = _to_bytes(path, pixels, settings.white or _white(path, pixels))
    return (
        np.repeat(pixels, 3, axis=2) if pixels.shape[2] == 1 else np.require(pixels, requirements=["C", "W"])
    )


def photo_size(path: Path, settings: PhotoSettings | None = None) -> tuple[int, int]:
    """The upright height and width, from the header. A photo over the limit is refused."""
    return read_header(path, settings or PhotoSettings()).shape


def decoded_bytes(path: Path, settings: PhotoSettings) -> int:
    """About how much memory the photo takes, from the header."""
    header = read_header(path, settings)
    return math.prod(header.shape) * (6 if header.deep else 3)


def white_level(path: Path, settings: PhotoSettings | None = None) -> float | None:
    """The top of the smallest usual range that holds the photo's values; None, quickly, for 8 bits."""
    settings = settings or PhotoSettings()
    if not read_header(path, settings).deep:
        return None
    pixels = decode(path, settings).colours()
    return None if pixels.dtype == np.uint8 else _white(path, pixels)


def _white(path: Path, pixels: np.ndarray) -> float:
    """Cameras give 8, 10, 12, 14 or 16 bits; floats usually end at 1."""
    peak = _range(path, pixels)[1]
    if pixels.dtype.kind == "f" and peak <= 64:
        return 2.0 ** math.ceil(math.log2(max(peak, 1)))
    return 4.0 ** max(4, math.ceil(math.log2(max(peak, 0) + 1) / 2)) - 1


def _range(path: Path, pixels: np.ndarray) -> tuple[float, float]:
    low, high = float(pixels.min()), float(pixels.max())
    if not (abs(low) < 1e30 and abs(high) < 1e30):
        count = np.count_nonzero(~(np.abs(pixels) < np.float64(1e30)).all(axis=2))
        raise InputError(f"{path}: {count:,} of the pixels are NaN or infinite. Fill them in.")
    return low, high


def _to_bytes(path: Path, pixels: np.ndarray, white: float) -> np.ndarray:
    low, high = _range(path, pixels)
    result = np.empty(pixels.shape, np.uint8)
    for top in range(0, len(pixels), _BLOCK_ROWS):
        block = pixels[top : top + _BLOCK_ROWS] * np.float64(255 / white)
        result[top : top + _BLOCK_ROWS] = np.rint(block.clip(0, 255))
    doubt = None
    if high > 1.01 * white:
        doubt = f"values up to {high:g} are clipped at photos.white, {white:g}"
    elif low < -0.05 * max(high, 0):
        doubt = f"values down to {low:g} are read as black"
    elif high > low and np.count_nonzero(result > 7) < result.size / 1000:
        doubt = f"the image is almost black with {white:g} as white; set photos.white lower"
    if doubt:
        warnings.warn(f"{path}: {doubt}.", InputWarning, stacklevel=3)
    return result
