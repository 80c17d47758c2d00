"""Read images whose values are ids."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from regionmetric.errors import InputError, warn
from regionmetric.files.marks.legend import Box
from regionmetric.files.marks.owners import is_painted_turned
from regionmetric.files.pictures.decode import open_series
from regionmetric.files.pictures.raster import Raster, Series, check_limits
from regionmetric.limits import MAX_STACK_PIXELS, MAX_TILED_PIXELS
from regionmetric.picture.frames import Frames, planes_at
from regionmetric.picture.picture import COLOURS, Picture, Window
from regionmetric.settings.photos import PhotoSettings

Size = tuple[int, ...] | Picture
"""What labels must fit: a photo's (h, w, ...) shape, or a picture. For a stack they are (planes, h, w)."""

_FAINTEST_COLOUR = 40


def read_label_image(path: Path, shape: Size | None = None) -> np.ndarray:
    """The (h, w) or (planes, h, w) ids, as integers. A palette gives its indices."""
    raster = decode_sized(path, shape)
    if raster.lossy:
        raise _smeared(path)
    if not is_grey(raster.pixels):
        raise InputError(f"{path}: this is a colour image, not a label image with one id for each pixel.")
    return unstacked(whole_numbers(path, raster.pixels[..., 0]), shape)


def label_shape(shape: Size) -> tuple[int, ...]:
    """(h, w), or (planes, h, w) for a stack."""
    if not isinstance(shape, Picture):
        return tuple(shape[:2])
    return shape.shape if shape.planes == 1 else (shape.planes, *shape.shape)


def unstacked(labels: np.ndarray, shape: Size | None) -> np.ndarray:
    """Take apart the planes that `decode_sized` laid one below the other."""
    return labels if shape is None else labels.reshape(label_shape(shape))


def decode_sized(path: Path, shape: Size | None) -> Raster:
    """Decode a file that must fit its picture. The planes of a stack come one below the other."""
    series, split, table = _fitted(path, shape)
    _check_pixels(path, series, table.size)
    return _joined(path, _each_plane(path, series, split, table))


def each_plane(path: Path, picture: Picture) -> Iterator[Raster]:
    """The planes of a file that must fit its picture, decoded one at a time."""
    return _each_plane(path, *_fitted(path, picture))


def is_blank(plane: Raster) -> bool:
    """Whether the plane is wholly transparent or, if it has no opacity, 0 throughout."""
    return not (plane.pixels if plane.alpha is None else plane.alpha).any()


def _fitted(path: Path, shape: Size | None) -> tuple[Series, bool, np.ndarray]:
    """The file, whether its samples are planes, and the table of `_planes`."""
    if isinstance(shape, Frames):
        series, split, rows = _fitted(path, shape.whole)
        return series, split, rows[planes_at(shape.chosen, shape.depth)]
    series = _turned_like(path, _only_series(path), shape)
    if shape is not None and (found := series.shape) != (size := label_shape(shape)[-2:]):
        turned = " It may have been drawn on the photo lying sideways." if found[::-1] == size else ""
        raise InputError(
            f"{path}: its size is {found[1]} x {found[0]} pixels, but the photo's is "
            f"{size[1]} x {size[0]} (width x height).{turned}"
        )
    picture = shape if isinstance(shape, Picture) else None
    for split in (False, True) if series.stacked else (False,):
        if (table := _planes(series, split, picture)) is not None:
            return series, split, table
    count, wanted = math.prod(series.sizes), picture.planes if picture else 1
    if wanted == 1:
        raise InputError(f"{path}: the file has {count} pages, of shape {series.full_shape}. Save only one.")
    assert picture is not None
    extent = (*(n for n in (picture.times, picture.depth) if n > 1), *picture.shape)
    raise InputError(
        f"{path}: its shape is {series.full_shape}, but the picture is a stack of shape {extent}. "
        "Save a TIFF with all the planes, and leave those empty that are not painted."
    )


def _turned_like(path: Path, series: Series, shape: Size | None) -> Series:
    """Labels obey their orientation tag as a photo does, unless their picture ignores its own."""
    if isinstance(shape, Picture) and shape.ignored_orientation:
        tag = shape.ignored_orientation
        back = {6: 8, 8: 6}.get(tag, tag)
        return replace(series, orientation=back if is_painted_turned(path) else None)
    return replace(series, orientation=series.orientation or series.ignored_orientation)


def box_as_stored(box: Box | None, strokes: Path | None, shape: Size) -> Box | None:
    """A box is turned back with its `strokes`, if the page had shown their picture turned."""
    tag = shape.ignored_orientation if isinstance(shape, Picture) else None
    if not (box and tag and strokes and is_painted_turned(strokes)):
        return box
    height, width = label_shape(shape)[-2:]
    is_sideways = tag >= 5
    if is_sideways:
        height, width = width, height
    x0, y0, x1, y1 = box
    if tag in (2, 3, 6, 7):
        x0, x1 = width - x1, width - x0
    if tag in (3, 4, 7, 8):
        y0, y1 = height - y1, height - y0
    return (y0, x0, y1, x1) if is_sideways else (x0, y0, x1, y1)


def decode_all(path: Path) -> Raster:
    """Decode a file without knowing its picture: the planes that are not blank, and one that is."""
    series = _only_series(path)
    split = series.stacked and (series.dtype != np.uint8 or series.read(0).pixels.max() < _FAINTEST_COLOUR)
    count = math.prod(series.sizes) * (len(series.samples) if split else 1)
    planes = []
    has_blank = False
    for plane in _each_plane(path, series, split, np.arange(count)[:, None]):
        if not (has_blank and is_blank(plane)):
            has_blank |= is_blank(plane)
            planes.append(plane)
            _check_pixels(path, series, len(planes))
    return _joined(path, planes)


def _only_series(path: Path) -> Series:
    found = open_series([path], PhotoSettings())
    if found[1:]:
        shapes = ", ".join(str(series.full_shape) for series in found[:4])
        raise InputError(f"{path}: the file has {len(found)} pages, of shape {shapes}. Save only one.")
    series = found[0]
    check_limits(path, replace(series, tiled=False))
    if "C" not in series.axes or math.prod(series.sizes) != 3 or series.samples[1:]:
        return series

    def colours(_: int, window: Window) -> Raster:
        """Fiji's RGB stack has a page for each colour. Ids are too faint to be colours."""
        pages = [series.frame(number, window) for number in range(3)]
        pixels = np.dstack([page.pixels for page in pages])
        faint = pixels.dtype.kind in "iu" and pixels.max() < _FAINTEST_COLOUR
        return replace(pages[0], pixels=pixels.max(axis=2, keepdims=True) if faint else pixels)

    return replace(series, axes="", sizes=(), samples=COLOURS, frame=colours)


def _planes(series: Series, split: bool, picture: Picture | None) -> np.ndarray | None:
    """The (planes, n) numbers of the frames that make up each plane, or None if the file does not fit.

    With `split` each sample is a frame. Labels drawn on a picture with channels may have that axis too.
    """
    axes, sizes = series.axes.upper() + "?" * split, series.sizes + (len(series.samples),) * split
    table = np.arange(math.prod(sizes)).reshape(sizes).squeeze()
    axes = "".join(axis for axis, size in zip(axes, sizes, strict=True) if size > 1)
    if picture is None:
        return None if axes else table.reshape(1, 1)
    wanted = tuple(size for size in (picture.times, picture.depth) if size > 1)
    options = [(axes, table[..., None])] + [
        (axes[:n] + axes[n + 1 :], np.moveaxis(table, n, -1))
        for n in reversed(range(len(axes)))
        if axes[n] == "C" or (axes[n] == "?" and table.shape[n] == len(picture.channels))
    ]
    for rest, option in options:
        option = option.swapaxes(0, 1) if rest == "ZT" else option
        if option.shape[:-1] in (wanted, (picture.planes,)):
            return option.reshape(picture.planes, -1)
    return None


def _check_pixels(path: Path, series: Series, frames: int, limit: int = MAX_STACK_PIXELS) -> None:
    if frames * math.prod(series.shape) > limit:
        raise InputError(f"{path}: shape {series.full_shape} is over the limit of {limit:,} pixels.")


def _each_plane(path: Path, series: Series, split: bool, table: np.ndarray) -> Iterator[Raster]:
    count = len(series.samples) - series.spare
    if count not in (1, 3) and not split and series.samples[-1] != "alpha":
        raise InputError(
            f"{path}: the file has {count} channels, in shape {series.full_shape}. Save only one."
        )
    _check_pixels(path, series, table.size, MAX_TILED_PIXELS)

    def frame(number: int) -> Raster:
        if split:
            number, sample = divmod(number, len(series.samples))
            raster = Raster(_as_stored(path, series.read(number)).pixels[..., sample, None])
        else:
            raster = _as_stored(path, series.read(number))
            raster = replace(raster, pixels=raster.pixels[..., : min(count, 3)])
        return raster if table.size == 1 else _narrowed(raster)

    for numbers in table.tolist():
        plane, *others = map(frame, numbers)
        for other in others:
            plane = replace(plane, pixels=np.maximum(plane.pixels, other.pixels))
        yield plane


def _joined(path: Path, decoded: Iterable[Raster]) -> Raster:
    planes = list(decoded)
    if len(planes) == 1:
        return planes[0]
    if len({plane.pixels.shape for plane in planes}) > 1:
        raise InputError(f"{path}: the planes are not stored alike. Save the stack as TIFF.")
    alphas = [plane.alpha for plane in planes if plane.alpha is not None]
    pixels = np.concatenate([plane.pixels for plane in planes])
    return replace(
        planes[0], pixels=pixels, alpha=np.concatenate(alphas) if len(alphas) == len(planes) else None
    )


def _as_stored(path: Path, raster: Raster) -> Raster:
    """Ids are the stored numbers, however a viewer shows them. Compression that has smeared them is noted."""
    pixels = raster.pixels
    if raster.inverted_from:
        pixels = ~pixels if pixels.dtype == bool else raster.inverted_from - pixels
        if np.count_nonzero(pixels == raster.inverted_from) > pixels.size / 2:
            warn(
                f"{path}: the file shows 0 as white. The stored values count, so most of it, the black part, "
                "is taken as marked. If the white part is meant, save it as PNG."
            )
    if raster.perhaps_lossy:
        # Ringing leaves many pixels that are unlike all eight around them.
        inner, (height, width) = pixels[1:-1, 1:-1, 0], pixels.shape[:2]
        unlike = [
            inner != pixels[y : y + height - 2, x : x + width - 2, 0] for y in range(3) for x in range(3)
        ]
        counts = np.sum(unlike, axis=0, dtype=np.uint8)
        raster = replace(raster, lossy=bool((counts == 8).sum() > 0.01 * np.count_nonzero(counts)))
    if raster.lossy and 0 < pixels.max() < _FAINTEST_COLOUR:
        raise _smeared(path)
    return replace(raster, pixels=pixels, inverted_from=0)


def _smeared(path: Path) -> InputError:
    return InputError(
        f"{path}: lossy compression such as JPEG changes the ids. Save it as PNG, or as a plain TIFF."
    )


def _narrowed(raster: Raster) -> Raster:
    """napari saves a few small ids in 32 or 64 bits, which is much for a whole stack."""
    pixels = raster.pixels
    if pixels.dtype.kind in "iu" and pixels.dtype.itemsize > 2 and 0 <= pixels.min() <= pixels.max() < 2**16:
        return replace(raster, pixels=pixels.astype(np.uint16))
    return raster


def is_grey(pixels: np.ndarray) -> bool:
    """Whether all channels of (h, w, c) are equal."""
    return all(np.array_equal(pixels[..., 0], pixels[..., c]) for c in range(1, pixels.shape[2]))


def whole_numbers(path: Path, values: np.ndarray) -> np.ndarray:
    """The values as integers; ImageJ and numpy users often store ids as floats."""
    if values.dtype == bool:
        return np.where(values, np.uint8(1), np.uint8(0))
    if values.dtype.kind == "f":
        if not ((np.abs(values) < np.float64(2**53)).all() and (values == np.rint(values)).all()):
            raise InputError(f"{path}: a label image holds whole numbers, but this has fractions or NaN.")
        values = values.astype(np.int64)
    if values.min() < 0:
        raise InputError(f"{path}: the id {values.min()} is negative. Use 0 where nothing is marked.")
    return np.require(values, values.dtype.newbyteorder("="), ["C", "W"])


def values_in(labels: np.ndarray) -> list[int]:
    """The sorted values above 0 in a uint8 array."""
    seen = np.zeros(256, bool)
    seen[labels[labels > 0]] = True
    return np.flatnonzero(seen).tolist()
