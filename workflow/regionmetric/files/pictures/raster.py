"""What the readers of image formats return, and the steps that they share."""

import math
import re
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path
from typing import Self

import numpy as np

from regionmetric.errors import InputError
from regionmetric.limits import MAX_FRAMES, MAX_PIXELS, MAX_TILED_PIXELS, MAX_VALUES
from regionmetric.picture.picture import Window

WHOLE = (slice(None), slice(None))
_KEPT_BYTES = 256_000_000
_MICROMETRES = {"pm": 1e-6, "å": 1e-4, "nm": 1e-3, "um": 1.0, "mm": 1e3, "cm": 1e4, "dm": 1e5, "m": 1e6}
_INCH = 25_400  # µm
_FINEST_DPI = 2400  # of printers and editors
# The word alone, or after a file's name. "EdU label" is a scene.
_ATTACHMENT = re.compile(
    r"(^|\s-\s|\.\w+\W+)(label|macro|overview|thumbnail|slide ?preview)([ _]image)?$", re.IGNORECASE
)
_SECONDS = {"ns": 1e-9, "us": 1e-6, "ms": 1e-3, "s": 1.0, "min": 60.0, "h": 3600.0, "d": 86400.0}
_SHORT_UNITS = {
    **{"picometer": "pm", "angstrom": "å", "nanometer": "nm", "micrometer": "um", "micron": "um"},
    **{"millimeter": "mm", "centimeter": "cm", "meter": "m", "nanosecond": "ns", "microsecond": "us"},
    **{"millisecond": "ms", "msec": "ms", "second": "s", "sec": "s", "minute": "min", "hour": "h"},
    **{"hr": "h", "day": "d", "min": "min", "usec": "us", "nsec": "ns", "millisec": "ms"},
    **{"a": "å", "ångström": "å", "ångstrom": "å", "decimeter": "dm", "micro": "um", "umeter": "um"},
}


@dataclass(frozen=True)
class Raster:
    """One frame of a file, or a window of it, with its values as they are stored."""

    pixels: np.ndarray
    """(h, w, samples) of any numeric type, or (h, w, 1) palette indices."""
    alpha: np.ndarray | None = None
    """(h, w) uint8 opacity."""
    palette: np.ndarray | None = None
    """(n, 3) uint8 colours, if `pixels` holds indices."""
    lossy: bool = False
    perhaps_lossy: bool = False
    """Whether the compression has an exact mode and a lossy one."""
    inverted_from: int = 0
    """Where the file stores white as 0: the value from which `pixels` were subtracted to show it so."""

    def colours(self) -> np.ndarray:
        """`pixels`, with indices replaced by their colours."""
        return self.pixels if self.palette is None else self.palette.take(self.pixels[..., 0], 0, mode="clip")

    def changed(self, change: Callable[[np.ndarray], np.ndarray]) -> Self:
        """With the same crop or turn applied to the pixels and the opacity."""
        return replace(
            self, pixels=change(self.pixels), alpha=None if self.alpha is None else change(self.alpha)
        )


@dataclass(frozen=True)
class Series:
    """One image in a file, as its header describes it: frames of one size, along some axes."""

    axes: str
    """A letter for each axis: T, Z, C, `?` if the file does not say, `z` if it only presumes depth, and any
    other for separate images, such as stage positions."""
    sizes: tuple[int, ...]
    stored: tuple[int, int]
    """A frame's height and width, before it is turned upright."""
    samples: tuple[str, ...]
    """The names of a frame's samples; empty text where they have none."""
    dtype: np.dtype
    frame: Callable[[int, Window], Raster]
    """Decodes a stored window of a frame. Frames are numbered along `axes`, the last running fastest."""
    names: tuple[str, ...] = ()
    """The names of the channels."""
    spare: bool = False
    """Whether the last sample is opacity, which is no channel unless it is asked for."""
    numbered: bool = True
    """Whether numbers in `photos.channels` apply. They pass over colours that a decoder has converted."""
    stacked: bool = False
    """Whether the samples may really be planes: tifffile saves an array of three or four as RGB."""
    lookup: np.ndarray | None = None
    """The palette, if it only tints measured values."""
    profile: bytes | None = None
    """The ICC colour profile."""
    orientation: object = None
    """The EXIF or TIFF tag by which frames are turned."""
    ignored_orientation: int | None = None
    """A micrograph's tag. Its frames stay as they are stored, as in ImageJ, Bio-Formats and napari."""
    from_scanner: bool = False
    """Whether a slide scanner wrote it."""
    scanned: Callable[[int, Window], np.ndarray] | None = None
    """If tiles are missing: the (h, w) opacity of a frame's window, which is 0 on those."""
    tiled: bool = False
    levels: tuple[tuple[int, int], ...] = ()
    """The stored shapes of the pyramid."""
    steps: dict[str, float | None] = field(default_factory=dict)
    """The spacing along X, Y and Z in µm, at level 0, and along T in seconds."""
    title: str | None = None
    """What the file calls the image, if its format has names for images."""
    positions: tuple[str, ...] = ()
    """The names of the separate images along its axes."""
    fault: str | None = None
    """Why the image is not read. It still counts among the file's images."""

    @property
    def shape(self) -> tuple[int, int]:
        """The upright height and width."""
        return self.stored[::-1] if self.sideways else self.stored

    @property
    def sideways(self) -> bool:
        return self.orientation in (5, 6, 7, 8)

    @property
    def full_shape(self) -> tuple[int, ...]:
        """The sizes of all axes, for messages."""
        return (*self.sizes, *self.shape, *([len(self.samples)] if self.samples[1:] else []))

    def read(self, number: int, window: Window = WHOLE) -> Raster:
        """An upright window of a frame, turned as the EXIF or TIFF orientation tag asks."""
        flips = self.orientation in (3, 4, 7, 8), self.orientation in (2, 3, 6, 7)
        ends = [part.indices(size)[:2] for part, size in zip(window, self.shape, strict=True)]
        rows, columns = (
            slice(size - stop, size - start) if flip else slice(start, stop)
            for (start, stop), size, flip in zip(ends, self.shape, flips, strict=True)
        )
        raster = self.frame(number, (columns, rows) if self.sideways else (rows, columns))
        if self.sideways:
            raster = raster.changed(lambda array: array.swapaxes(0, 1))
        return raster.changed(lambda array: array[:: -1 if flips[0] else 1, :: -1 if flips[1] else 1])


def unreadable(fault: str, title: str = "") -> Series:
    """An image that is refused when it is chosen, so that the file's other images can be read."""

    def frame(number: int, window: Window) -> Raster:
        raise InputError(fault)

    return Series("", (), (1, 1), ("",), np.dtype("u1"), frame, title=title, fault=fault)


def kept(
    decode: Callable[[int], Raster], frame_bytes: int, least: int = 1
) -> Callable[[int, Window], Raster]:
    """Windows of frames that can only be decoded whole. The latest are kept, `least` of them or more."""
    remembered = lru_cache(max(least, _KEPT_BYTES // max(frame_bytes, 1)))(decode)
    return lambda number, window: remembered(number).changed(lambda array: array[window])


def check_limits(source: Path | str, series: Series) -> None:
    """Refuse an image that is empty or too large, before any of it is decoded."""
    if series.fault:
        raise InputError(f"{source}: {series.fault}")
    height, width = series.stored
    limit = MAX_TILED_PIXELS if series.tiled else MAX_PIXELS
    if height * width > limit:
        fix = "Choose a smaller photos.level." if series.levels[1:] else "Scale it down, or cut it up."
        raise InputError(
            f"{source}: {width} x {height} pixels is over the limit of {limit // 10**6:,} megapixels. {fix}"
        )
    if min(series.full_shape) < 1 or not series.samples:
        raise InputError(f"{source}: the image has no pixels.")
    if series.dtype.kind not in "biuf":
        raise InputError(f"{source}: pixels of type {series.dtype} are not read.")
    if not series.tiled and height * width * len(series.samples) > MAX_VALUES:
        raise InputError(f"{source}: shape {series.full_shape} is over the limit of {MAX_VALUES:,} values.")
    if math.prod(series.sizes) * len(series.samples) > MAX_FRAMES:
        raise InputError(
            f"{source}: shape {series.full_shape} is over the limit of {MAX_FRAMES:,} planes x channels."
        )


def chosen(source: Path | str, count: int, choice: int, setting: str, what: str) -> int:
    """The number that a setting picks among `count` pages, images or levels. A lone one needs no choice."""
    if count > 1 and choice >= count:
        raise InputError(
            f"{source}: the file has {count} {what}. Choose one with the setting photos.{setting} "
            f"(0 to {count - 1})."
        )
    return choice if count > 1 else 0


def is_attachment(name: str) -> bool:
    """Whether an image of this name, beside a slide, only shows its label or the whole glass."""
    return bool(_ATTACHMENT.search(name.strip()))


def step_in(axis: str, value: object, unit: object) -> float | None:
    """A spacing in µm, or along T in seconds. None if it is absent, in an unknown unit, or just a dpi."""
    # ImageJ escapes what is not ASCII.
    name = re.sub(r"\\u([0-9a-fA-F]{4})", lambda code: chr(int(code[1], 16)), str(unit))
    name = name.strip().lower().replace("metre", "meter").replace("âµ", "u")
    name = name.translate({0xB5: "u", 0x3BC: "u"})
    name = _SHORT_UNITS.get(name.removesuffix("s"), name)
    if axis != "T" and name in ("in", "inch", "inches"):
        step_um = (step_in(axis, value, "um") or math.inf) * _INCH
        return step_in(axis, step_um, "um") if _INCH / step_um > _FINEST_DPI + 1 else None
    try:
        step = abs(float(str(value))) * (_SECONDS if axis == "T" else _MICROMETRES)[name]
    except (KeyError, ValueError):
        return None
    return float(f"{step:.10g}") if 0 < step < math.inf else None
