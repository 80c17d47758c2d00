"""TIFF in all its dialects: plain, ImageJ, OME and the slides of scanners."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
import tifffile
from PIL import Image

from regionmetric.errors import InputError, warn
from regionmetric.files.pictures.formats.ome import own_xml, parsed
from regionmetric.files.pictures.formats.tiff_metadata import check_declared_planes, described
from regionmetric.files.pictures.formats.tiff_page import Page
from regionmetric.files.pictures.raster import WHOLE, Raster, Series, chosen, is_attachment, kept
from regionmetric.limits import MAX_VALUES
from regionmetric.picture.picture import COLOURS, Window
from regionmetric.settings.photos import PhotoSettings

_COLOUR = tifffile.PHOTOMETRIC
_JPEG = (6, 7, 33003, 33005, 33007, 34892)
# JPEG 2000, JPEG XR, LERC, WebP and JPEG XL
_PERHAPS_LOSSY = (33004, 34712, 22610, 34934, 34887, 34927, 50001, 50002, 52546)
_HEADER_BYTES = 1_000_000  # ample for tags, lookup tables and overlays
_ATTACHMENTS = ("Thumbnail", "Label", "Macro", "Overview", "Map")


def tiff_series(paths: Sequence[Path], settings: PhotoSettings) -> list[Series]:
    """The images that begin in the first file, at `settings.level`, without a slide's label and overview."""
    path, found = paths[0], []
    with _open(paths) as (file, ome):
        main = _without_attachments(file.series)
        deepest: list[Any] = max((series.levels for series in main), key=len, default=[])
        shapes = "levels, of shape " + ", ".join(str(level.shape) for level in deepest)
        number = chosen(path, len(deepest), settings.level or 0, "level", shapes)
        for series in main:
            level = series.levels[min(number, len(series.levels) - 1)]
            names, steps = described(file, file.series.index(series), ome)
            one = _oriented(_series(path, file, level, settings), file, series)
            levels = tuple(level.keyframe.shaped[2:4] for level in series.levels[1:])
            levels = levels and (series.keyframe.shaped[2:4], *levels)
            title = None if ome is None else series.name
            found.append(replace(one, names=names, steps=steps, levels=levels, title=title))
        if file.is_imagej and (count := file.imagej_metadata.get("images", 1)) > 1:
            there = sum(math.prod(one.sizes) * len(one.samples) for one in found)
            if there < count and ome is None:
                if settings.page is None and _is_cut_short(file):
                    raise InputError(
                        f"{path}: the file is truncated; only {there} of its {count} planes can be read. "
                        "Copy it again, or read one plane with photos.page."
                    )
                warn(f"{path}: the file holds {there} of its {count} planes. It may be truncated.")
    return found if ome is not None else _page_by_page(found)


def _without_attachments(images: Sequence[Any]) -> Sequence[Any]:
    """Converters keep a slide's label and overview as further images, and name them in their own ways."""
    is_slide = any(image.is_pyramidal and not is_attachment(image.name) for image in images)
    main = [
        image
        for image in images
        if not ((image.name in _ATTACHMENTS and image.kind != "ome") or image.keyframe.is_reduced)
        and not (is_slide and is_attachment(image.name))
    ]
    return main or images


def _oriented(series: Series, file: Any, image: Any) -> Series:
    """A photo is turned by its tag: one untiled frame in colour or with EXIF, in no scientific dialect."""
    key = image.keyframe
    tag = key.tags.valueof("Orientation")
    if tag not in range(2, 9):
        return series
    is_plain = image.kind in ("generic", "uniform", "shaped") and not (file.is_metaseries or file.is_imagej)
    is_single = not (series.axes or key.is_tiled or image.is_pyramidal)
    if is_plain and is_single and (series.samples[:3] == COLOURS or "ExifTag" in key.tags):
        return replace(series, orientation=tag)
    return replace(series, ignored_orientation=int(tag))


def _is_cut_short(file: Any) -> bool:
    """Whether the file was meant to go on. A plane saved from a stack may only have kept its description."""
    file.filehandle.seek(file.pages.next_page_offset)
    points_on = any(file.filehandle.read(file.tiff.offsetsize))
    # A large ImageJ file lists only its first plane, and the others follow that.
    return points_on or file.filehandle.size > 2 * len(file.pages) * file.pages.first.nbytes + _HEADER_BYTES


@contextmanager
def _open(paths: Sequence[Path]) -> Iterator[tuple[Any, ElementTree.Element | None]]:
    """Yield the file and its OME-XML. Under its own name, tifffile would look for Micro-Manager's others."""
    options = {"name": f"picture{paths[0].suffix}", "is_ndtiff": False}
    with paths[0].open("rb") as stream:
        with tifffile.TiffFile(stream, **options) as file:
            ome = own_xml(paths, parsed(file.ome_metadata)) if file.is_ome else None
            check_declared_planes(paths[0], file, ome)
            if not file.is_ome:
                yield file, None
                return
        options |= {"is_ome": False} if ome is None else {"omexml": ElementTree.tostring(ome, "unicode")}
        stream.seek(0)
        with tifffile.TiffFile(stream, is_mmstack=False if paths[1:] else None, **options) as file:
            yield file, ome


def _series(path: Path, file: Any, level: Any, settings: PhotoSettings) -> Series:
    key = level.keyframe
    separate, depth, height, width, interleaved = key.shaped
    if key.dtype is None:
        raise InputError(f"{path}: pixels of {key.bitspersample} bits in this sample format are not read.")
    count = level.size // max(key.size, 1)
    outer = next((n for n in range(level.ndim + 1) if math.prod(level.shape[:n]) == count), None)
    if outer is None or depth > 1 or count * key.size != level.size:
        raise InputError(f"{path}: shape {level.shape} is not stored page by page. Save it as OME-TIFF.")
    if math.prod(key.chunks) > MAX_VALUES and key.is_tiled:
        raise InputError(f"{path}: tiles of shape {key.chunks} are over the limit of {MAX_VALUES:,} values.")
    page = _pages(path, file, level)
    axes, sizes = level.axes[:outer].replace("Q", "?").replace("I", "?"), tuple(level.shape[:outer])
    if level.kind == "imagej" and axes == "Z":
        axes = "z"
    if _is_by_rows(level, settings.axes):
        return _by_rows(level, axes[:-1], page)

    if _needs_libtiff(key):
        return _by_libtiff(level, axes, sizes, page)

    mode, samples = _pillow_mode(key), ("",) * (separate * interleaved)
    if mode and key.dtype.itemsize > 1:
        raise InputError(f"{path}: {mode} with more than 8 bits is not read. Save the image as RGB.")
    colours = 4 if mode == "CMYK" else 3 if mode or key.photometric in (_COLOUR.RGB, _COLOUR.YCBCR) else 1
    if level.kind == "lsm":
        colours = 1  # Zeiss marks a confocal's channels as RGB.
    spare = level.kind != "lsm" and len(samples) == colours + 1 and (colours > 1 or any(key.extrasamples))
    scientific = (
        file.is_imagej or file.is_ome or file.is_lsm or "C" in axes or bool(settings.channels and axes)
    )
    measured = scientific and len(samples) == 1
    converted = bool(mode) or (key.photometric == _COLOUR.PALETTE and not measured)
    if converted:
        samples = COLOURS
    elif len(samples) == colours + spare:
        samples = (COLOURS if colours == 3 else ("",)) + ("alpha",) * spare
    # Four channels of an instrument or a numpy array are often marked as RGBA.
    fourth = colours == 3 and level.kind == "shaped" and (separate > 1 or key.dtype.itemsize > 1)

    def frame(number: int, window: Window) -> Raster:
        one = page(number)
        return _interpreted(one.key, one.read(window), colours if spare else None)

    has_gaps = key.is_tiled and not all(
        all(stored.dataoffsets) and all(stored.databytecounts) for stored in level if stored is not None
    )
    whole = not key.is_final and math.prod(key.chunked) == separate
    return Series(
        axes,
        sizes,
        (height, width),
        samples,
        np.dtype("u1") if converted else key.dtype,
        kept(lambda number: frame(number, WHOLE), key.nbytes, _size_of(level, "C")) if whole else frame,
        spare=spare and not converted and not fourth,
        numbered=not converted,
        stacked=level.kind == "shaped" and separate > 1,
        lookup=_palette(key) if measured else None,
        profile=key.tags.valueof("InterColorProfile"),
        tiled=key.is_tiled or _is_pyramid_of_strips(key),
        from_scanner=key.is_tiled and level.kind in ("svs", "ndpi", "scn", "philips", "qpi"),
        scanned=(lambda number, window: page(number).opacity(window)) if has_gaps else None,
    )


def _needs_libtiff(key: Any) -> bool:
    """tifffile decodes neither subsampled colours outside JPEG, nor old JPEG with its tables in tags."""
    if key.compression == 6 and ("JPEGInterchangeFormat" in key.tags or "JPEGQTables" in key.tags):
        return True
    return _pillow_mode(key) == "YCbCr" and key.is_subsampled and key.dtype.itemsize == 1


def _by_libtiff(level: Any, axes: str, sizes: tuple[int, ...], page: Callable[[int], Page]) -> Series:
    key = level.keyframe
    numbers = [stored.index for stored in level]
    samples = COLOURS if key.samplesperpixel > 1 else ("",)

    def decode(number: int) -> Raster:
        return Raster(page(number).read_with_libtiff(numbers[number])[..., : len(samples)], lossy=True)

    frame = kept(decode, key.nbytes)
    profile = key.tags.valueof("InterColorProfile")
    return Series(
        axes, sizes, key.shaped[2:4], samples, np.dtype("u1"), frame, numbered=False, profile=profile
    )


def _is_pyramid_of_strips(key: Any) -> bool:
    """Whether the page has smaller levels and strips that can be read one by one, as a slide's mask has."""
    return bool(key.subifds) and math.prod(key.chunks) <= MAX_VALUES and len(key.dataoffsets) > 1


def _size_of(level: Any, axis: str) -> int:
    return level.shape[level.axes.index(axis)] if axis in level.axes else 1


def _pages(path: Path, file: Any, level: Any) -> Callable[[int], Page]:
    """Look up where the pages lie while the file is open."""

    def located(page: Any) -> Page:
        key = page.keyframe
        # tifffile reads these tags on first use.
        _ = key.decode, key.is_final, _palette(key)
        where = path if page.parent is file else Path(page.parent.filehandle.path)
        return Page(where, key, page.dataoffsets, page.databytecounts, page.jpegtables)

    if level.is_truncated or (level.kind in ("imagej", "shaped") and level.dataoffset is not None):
        # One block of planes, of which a large ImageJ file lists only the first.
        first = located(level[0])
        return lambda number: replace(first, offsets=[first.offsets[0] + number * first.key.nbytes])
    pages = [None if page is None else located(page) for page in level]

    def page(number: int) -> Page:
        if (found := pages[number]) is None:
            raise InputError(
                f"{path}: page {number} of {len(pages)} is missing. Was the recording cut short?"
            )
        return found

    return page


def _interpreted(key: Any, pixels: np.ndarray, opacity: int | None) -> Raster:
    """Apply the page's photometric interpretation. `opacity` is the number of the sample that holds it."""
    alpha = None
    if opacity is not None:
        full = np.iinfo(pixels.dtype).max if pixels.dtype.kind in "iu" else 1
        alpha = (np.nan_to_num(pixels[..., opacity] / np.float32(full)).clip(0, 1) * 255).astype("u1")
    pixels = _white_up(key, pixels)
    if mode := _pillow_mode(key):
        data = pixels[..., : Image.getmodebands(mode)].tobytes()
        pixels = np.asarray(Image.frombytes(mode, pixels.shape[1::-1], data).convert("RGB"))
    if (palette := _palette(key)) is not None:
        pixels = pixels[..., :1].astype(np.uint16)
    inverted = key.photometric == _COLOUR.MINISWHITE and pixels.dtype.kind in "bu"
    top = (2 ** int(np.max(key.bitspersample)) - 1) * inverted
    return Raster(pixels, alpha, palette, key.compression in _JPEG, key.compression in _PERHAPS_LOSSY, top)


def _white_up(key: Any, pixels: np.ndarray) -> np.ndarray:
    if key.photometric != _COLOUR.MINISWHITE or pixels.dtype.kind not in "bu":
        return pixels
    return ~pixels if pixels.dtype == bool else (2**key.bitspersample - 1) - pixels


def _palette(key: Any) -> np.ndarray | None:
    if key.photometric != _COLOUR.PALETTE or key.colormap is None:
        return None
    # The standard asks for 16 bits a colour, but some programs write 8.
    return (key.colormap.T >> (8 if key.colormap.max() > 255 else 0)).astype(np.uint8)


def _pillow_mode(key: Any) -> str | None:
    """The colour space that is left to convert; tifffile turns only interleaved JPEG's YCbCr into RGB."""
    if key.photometric == _COLOUR.YCBCR and (key.compression not in _JPEG or key.planarconfig != 1):
        return "YCbCr"
    return {_COLOUR.SEPARATED: "CMYK", _COLOUR.CIELAB: "LAB"}.get(key.photometric)


def _is_by_rows(level: Any, axes: str | None) -> bool:
    """tifffile saves a (height, width, channels) array that is not RGB as one narrow page a row."""
    if not level.axes.endswith("QYX") or level.keyframe.samplesperpixel > 1:
        return False
    if axes:
        return axes.endswith("XC") and len(axes) == level.ndim
    return level.ndim == 3 and level.shape[2] <= 64 and 2 * level.shape[2] <= min(level.shape[:2])


def _by_rows(level: Any, axes: str, page: Callable[[int], Page]) -> Series:
    *sizes, height, width, count = level.shape

    def frame(number: int, window: Window) -> Raster:
        rows = [page(number * height + row) for row in range(height)[window[0]]]
        pixels = np.stack([row.read((window[1], slice(None)))[..., 0] for row in rows])
        return Raster(_white_up(rows[0].key, pixels))

    series = Series(axes, tuple(sizes), (height, width), ("",) * count, level.dtype, frame)
    return replace(series, lookup=_palette(level.keyframe))


def _page_by_page(found: list[Series]) -> list[Series]:
    """A stack that was saved a page at a time is one image, though each page calls itself a series."""
    kinds = {(one.axes, one.stored, one.samples, one.dtype, one.spare, one.orientation) for one in found}
    if len(found) < 2 or len(kinds) > 1 or found[0].axes:
        return found

    def frame(number: int, window: Window) -> Raster:
        return found[number].frame(0, window)

    tag: Any = found[0].orientation or found[0].ignored_orientation
    stack = replace(found[0], axes="?", sizes=(len(found),), frame=frame, scanned=None)
    return [replace(stack, orientation=None, ignored_orientation=tag)]
