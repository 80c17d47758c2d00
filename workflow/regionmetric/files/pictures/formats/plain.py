"""JPEG, PNG and the other formats that Pillow decodes."""

import struct
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image

from regionmetric.files.pictures.raster import Raster, Series, kept
from regionmetric.picture.picture import COLOURS

_FORMATS = ("JPEG", "PNG", "BMP", "GIF", "PPM", "WEBP", "JPEG2000", "AVIF")
_GREYS = {"1": "?", "L": "u1", "LA": "u1", "I": "i4", "I;16": "u2", "I;16B": "u2", "I;16L": "u2", "F": "f4"}
_OPENING = threading.Lock()


def plain_series(path: Path, start: bytes) -> Series:
    """The image in a file that begins with the bytes `start`. Its dpi is no pixel size."""
    with _open(path) as (image, orientation):
        # A phone's JPEG (MPO) carries previews and depth maps as further frames.
        count = 1 if image.format == "MPO" else getattr(image, "n_frames", 1)
        grey = image.mode in _GREYS and not (image.format == "GIF" and count > 1)
        dtype, shape = np.dtype(_GREYS.get(image.mode, "u1")), (image.height, image.width)
        deep = start.startswith(b"\x89PNG") and start[24:25] == b"\x10" and not image.mode.startswith("I")
        profile = image.info.get("icc_profile")
        lossy = image.format in ("JPEG", "MPO", "AVIF") or (
            image.format == "WEBP" and b"VP8L" not in start[:64]
        )
    if deep:
        grey, dtype = start[25:26] == b"\x04", np.dtype("u2")
    samples = ("",) if grey else COLOURS

    def decode(number: int) -> Raster:
        return _deep_png(path) if deep else _frame(path, number, lossy)

    frame = kept(decode, shape[0] * shape[1] * len(samples) * dtype.itemsize)
    axes, sizes = ("?", (count,)) if count > 1 else ("", ())
    return Series(
        axes, sizes, shape, samples, dtype, frame, numbered=False, profile=profile, orientation=orientation
    )


def _frame(path: Path, number: int, lossy: bool) -> Raster:
    alpha = palette = None
    with _open(path) as (image, _):
        if number:
            image.seek(number)
        if image.has_transparency_data and not image.mode.startswith("I"):
            alpha = np.asarray(image.convert("RGBA").getchannel("A"))
        if image.mode == "P":
            palette = np.array(image.getpalette() or [0, 0, 0], np.uint8).reshape(-1, 3)
        as_stored = image.mode in ("1", "L", "P", "RGB", "F") or image.mode.startswith("I")
        pixels = np.asarray(image if as_stored else image.convert("L" if image.mode == "LA" else "RGB"))
    return Raster(np.atleast_3d(pixels), alpha, palette, lossy)


@contextmanager
def _open(path: Path) -> Iterator[tuple[Image.Image, object]]:
    """Yield the image and its orientation tag."""
    # Pillow warns of odd metadata, and from 89 megapixels. Warning filters are shared between threads.
    with _OPENING, warnings.catch_warnings():
        warnings.simplefilter("ignore")
        image = Image.open(path, formats=_FORMATS)
        orientation = _orientation(image)
    with image:
        yield image, orientation


def _orientation(image: Image.Image) -> object:
    """None if the EXIF block is damaged: viewers then show the picture as it is stored."""
    try:
        # The base class reads the header only; the PNG class would decode the image to look for more tags.
        return Image.Image.getexif(image).get(ExifTags.Base.Orientation)
    except (SyntaxError, ValueError, struct.error):
        return None


def _deep_png(path: Path) -> Raster:
    """Pillow keeps only the high byte of 16-bit colour, which leaves 16 shades of 12-bit data."""
    import imagecodecs

    pixels = imagecodecs.png_decode(path.read_bytes())
    if pixels.shape[-1] in (2, 4):
        return Raster(pixels[..., :-1], (pixels[..., -1] >> 8).astype(np.uint8))
    return Raster(pixels)
