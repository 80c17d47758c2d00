"""Decode an image file of any format, upright and within the limits, or say why it cannot be done."""

import logging
import struct
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image, UnidentifiedImageError

from regionmetric.errors import InputError, RegionMetricError, machine_trouble
from regionmetric.files.raster import Header, Raster, checked_shape, chosen, upright
from regionmetric.limits import MAX_PIXELS
from regionmetric.settings.photos import PhotoSettings

_TIFF_STARTS = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
_FORMATS = ("JPEG", "PNG", "BMP", "GIF", "PPM", "WEBP", "JPEG2000", "AVIF")
_SPARE_BYTES = 2**26
_OPENING = threading.Lock()

# tifffile logs a damaged file's faults, which would be printed beside our message about it.
logging.getLogger("tifffile").addHandler(logging.NullHandler())


def read_header(path: Path, settings: PhotoSettings | None = None) -> Header:
    """The size and depth of what `decode` would give, without decoding it."""
    with _reading(path) as start:
        if start.startswith(_TIFF_STARTS):
            from regionmetric.files.tiff import tiff_header

            return tiff_header(path, settings)
        with _open(path, settings) as (image, shape, _):
            return Header(shape, _is_deep_png(start) or image.mode.startswith(("I", "F")))


def decode(path: Path, settings: PhotoSettings | None = None) -> Raster:
    """The file's picture. The format is told from the content; settings choose among several pictures."""
    with _with_memory(path, settings), _reading(path) as start:
        if start.startswith(_TIFF_STARTS):
            from regionmetric.files.tiff import read_tiff

            return read_tiff(path, settings)
        with _open(path, settings) as (image, _, orientation):
            alpha = palette = None
            if _is_deep_png(start) and not image.mode.startswith("I"):
                pixels, alpha = _deep_png(path)
            else:
                if image.has_transparency_data and not image.mode.startswith("I"):
                    alpha = np.asarray(image.convert("RGBA").getchannel("A"))
                if image.mode == "P":
                    palette = np.array(image.getpalette() or [0, 0, 0], np.uint8).reshape(-1, 3)
                as_stored = image.mode in ("1", "L", "P", "RGB", "F") or image.mode.startswith("I")
                pixels = np.asarray(
                    image if as_stored else image.convert("L" if image.mode == "LA" else "RGB")
                )
            lossy = image.format in ("JPEG", "MPO", "AVIF") or (
                image.format == "WEBP" and b"VP8L" not in start
            )
    pixels = upright(np.atleast_3d(pixels), orientation)
    return Raster(pixels, None if alpha is None else upright(alpha, orientation), palette, lossy)


@contextmanager
def _reading(path: Path) -> Iterator[bytes]:
    """Yield the file's first bytes. Decoders raise all kinds of errors on damaged files; name the file."""
    try:
        with path.open("rb") as file:
            start = file.read(64)
    except OSError as error:
        raise InputError(f"{path}: the file cannot be read ({error.strerror}).") from None
    if not start:
        raise InputError(f"{path}: the file is empty.")
    try:
        yield start
    except RegionMetricError:
        raise
    except UnidentifiedImageError:
        raise InputError(
            f"{path}: the file is damaged, or is not an image in a format that is read "
            "(JPEG, PNG, TIFF, BMP, GIF, WebP, AVIF, JPEG 2000 or PPM)."
        ) from None
    except Image.DecompressionBombError as error:
        raise InputError(
            f"{path}: {str(error).partition(' exceeds')[0].lower()} is over the limit of "
            f"{MAX_PIXELS // 10**6} megapixels. Scale it down, or cut it up."
        ) from None
    except Exception as error:
        # In a header, a damaged count can ask for more memory than any machine has.
        if machine_trouble(error) and not isinstance(error, MemoryError):
            raise
        np.empty(_SPARE_BYTES, np.uint8)
        raise InputError(f"{path}: the image is truncated or damaged ({error}).") from None


@contextmanager
def _with_memory(path: Path, settings: PhotoSettings | None) -> Iterator[None]:
    """Decoders often report a lack of memory as damage. So a refusal stands only if the picture would fit."""
    try:
        yield
    except InputError as error:
        height, width = read_header(path, settings).shape
        try:
            if isinstance(error.__context__, MemoryError):
                raise error.__context__ from None
            np.empty((height, width, 16), np.uint8)
        except MemoryError:
            raise MemoryError(f"{path}: there is not enough memory to read the image") from None
        raise


@contextmanager
def _open(
    path: Path, settings: PhotoSettings | None
) -> Iterator[tuple[Image.Image, tuple[int, int], object]]:
    """Yield the image at the chosen page, its upright shape and its orientation tag."""
    # Pillow warns of odd metadata, and from 89 megapixels. Warning filters are shared between threads.
    with _OPENING, warnings.catch_warnings():
        warnings.simplefilter("ignore")
        image = Image.open(path, formats=_FORMATS)
        orientation = _orientation(image)
    with image:
        shape = checked_shape(path, image.height, image.width, orientation, "Scale it down, or cut it up.")
        # A phone's JPEG (MPO) carries previews and depth maps as further frames.
        count = 1 if image.format == "MPO" else getattr(image, "n_frames", 1)
        if page := chosen(path, count, settings.page if settings else None, "page", shape, bool(settings)):
            image.seek(page)
        yield image, shape, orientation


def _orientation(image: Image.Image) -> object:
    """None if the EXIF block is damaged: viewers then show the picture as it is stored."""
    try:
        # The base class reads the header only; the PNG class would decode the image to look for more tags.
        return Image.Image.getexif(image).get(ExifTags.Base.Orientation)
    except (SyntaxError, ValueError, struct.error):
        return None


def _is_deep_png(start: bytes) -> bool:
    return start.startswith(b"\x89PNG") and start[24:25] == b"\x10"


def _deep_png(path: Path) -> tuple[np.ndarray, np.ndarray | None]:
    """Pillow keeps only the high byte of 16-bit colour, which leaves 16 shades of 12-bit data."""
    import imagecodecs

    pixels = imagecodecs.png_decode(path.read_bytes())
    if pixels.shape[-1] in (2, 4):
        return pixels[..., :-1], (pixels[..., -1] >> 8).astype(np.uint8)
    return pixels, None
