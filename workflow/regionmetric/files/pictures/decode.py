"""Find the reader for an image file of any format, or say why there is none."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, UnidentifiedImageError

from regionmetric.errors import InputError, RegionMetricError, machine_trouble
from regionmetric.files.pictures.raster import Raster, Series
from regionmetric.files.pictures.sets import source_of
from regionmetric.files.pictures.suffixes import (
    INSTRUMENT_SUFFIXES,
    OPENSLIDE_SUFFIXES,
    PREVIEW_FIRST,
    advice_for,
    suffix_of,
)
from regionmetric.limits import MAX_PIXELS
from regionmetric.picture.picture import Window
from regionmetric.settings.photos import PhotoSettings

_TIFF_STARTS = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
_SPARE_BYTES = 2**26

# They log a damaged file's faults, which would be printed beside our message about it.
logging.getLogger("tifffile").addHandler(logging.NullHandler())
logging.getLogger("liffile").addHandler(logging.NullHandler())


def open_series(paths: Sequence[Path], settings: PhotoSettings) -> list[Series]:
    """The images in a file, an OME set or a Zarr folder, from the headers. The content tells the format."""
    source = source_of(paths)
    for path in paths[1:] if source == paths[0] else ():
        with _reading(path):
            pass
    with _reading(paths[0]) as start:
        found = _series(source, paths, start, settings)
    if not found:
        raise InputError(f"{source}: the file is damaged or holds no image.")
    return [_guarded(paths[0], series) for series in found]


def linked_files(path: Path) -> dict[str, Any] | None:
    """What an OME-TIFF or its companion says of other files, as JSON; None if it stands alone.

    The answer depends on the file's content only. `list_pictures` takes this function, or a cache of it.
    """
    from regionmetric.files.pictures.formats.ome import links_in, xml_of

    with _reading(path) as start:
        if start.startswith(_TIFF_STARTS) or suffix_of(path.name) in (".ome", ".xml"):
            return links_in(xml_of(path))
    return None


def _series(source: Path, paths: Sequence[Path], start: bytes, settings: PhotoSettings) -> list[Series]:
    suffix = ".zarr" if source != paths[0] else suffix_of(source.name)
    if suffix in PREVIEW_FIRST:
        raise UnidentifiedImageError
    if suffix in OPENSLIDE_SUFFIXES or start.startswith(_TIFF_STARTS):
        from regionmetric.files.pictures.formats.openslide import is_for_openslide, openslide_series
        from regionmetric.files.pictures.formats.tiff import tiff_series

        if is_for_openslide(source):
            return openslide_series(source, settings.level or 0)
        return tiff_series(paths, settings)
    if suffix not in INSTRUMENT_SUFFIXES:
        from regionmetric.files.pictures.formats.plain import plain_series

        return [plain_series(source, start)]
    from regionmetric.files.pictures.formats import czi, lif, nd2, ome_zarr

    try:
        if suffix == ".zarr":
            return ome_zarr.zarr_series(source, paths, settings.level or 0)
        return {".czi": czi.czi_series, ".lif": lif.lif_series, ".nd2": nd2.nd2_series}[suffix](source)
    except ImportError as error:
        raise InputError(
            f"{source}: reading {suffix} needs the extra `instruments` ({error}). Run "
            'pip install ".[instruments]" in regionmetric\'s folder, or export the picture as OME-TIFF.'
        ) from None


def _guarded(path: Path, series: Series) -> Series:
    def frame(number: int, window: Window) -> Raster:
        try:
            with _reading(path):
                return series.frame(number, window)
        except InputError as error:
            # Decoders often report a lack of memory as damage. A refusal stands only if the window would fit.
            try:
                if isinstance(error.__context__, MemoryError):
                    raise error.__context__ from None
                np.empty([*(part.stop - part.start for part in window), 16], np.uint8)
            except MemoryError:
                raise MemoryError(f"{path}: there is not enough memory to read the image") from None
            raise

    return replace(series, frame=frame)


@contextmanager
def _reading(path: Path) -> Iterator[bytes]:
    """Yield the file's first bytes. Decoders raise all kinds of errors on damaged files; name the file."""
    source, start = source_of([path]), b""
    try:
        with path.open("rb") as file:
            start = file.read(132)
        if not start:
            raise InputError(f"{path}: the file is empty.")
        yield start
    except Exception as error:
        # In a header, a damaged count can ask for more memory than any machine has.
        trouble = machine_trouble(error) and not isinstance(error, MemoryError)
        if trouble or isinstance(error, RegionMetricError):
            raise
        np.empty(_SPARE_BYTES, np.uint8)
        if isinstance(error, OSError) and not start:
            raise InputError(f"{path}: the file cannot be read ({error.strerror}).") from None
        raise InputError(f"{source}: {_fault(source, start, error)}") from None


def _fault(path: Path, start: bytes, error: Exception) -> str:
    if isinstance(error, UnidentifiedImageError):
        return advice_for(path.name, start) or (
            "the file is damaged, or is not an image in a format that is read "
            "(JPEG, PNG, TIFF, BMP, GIF, WebP, AVIF, JPEG 2000, PPM, CZI, ND2, LIF or OME-Zarr)."
        )
    if isinstance(error, Image.DecompressionBombError):
        return (
            f"{str(error).partition(' exceeds')[0].lower()} is over the limit of "
            f"{MAX_PIXELS // 10**6} megapixels. Scale it down, or cut it up."
        )
    return f"the image is truncated or damaged ({error})."
