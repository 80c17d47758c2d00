"""The one type through which every job gets its pixels."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from regionmetric.errors import InputError
from regionmetric.limits import MAX_PIXELS, MAX_VALUES, MAX_VOLUME_PIXELS
from regionmetric.picture.arrays import checked_axes, checked_names, checked_sizes, in_order, is_opaque_rgba
from regionmetric.picture.display import blend, contrast_limits, to_bytes, usual_white
from regionmetric.picture.windows import Tile, tiles
from regionmetric.picture.windows import Window as Window

Reader = Callable[[int, Sequence[int], Window], np.ndarray]
"""Gives (h, w, c) for a plane, the numbers of some channels and a window with all four ends filled in."""

COLOURS = ("red", "green", "blue")
GREY = ("grey",)
_SAMPLED_PLANES = 8
_SAMPLED_PIXELS = 1_000_000
_BLOCK = 2048


def generic_names(count: int) -> tuple[str, ...]:
    """The names of channels that their file does not name."""
    return GREY if count == 1 else tuple(f"channel{number}" for number in range(count))


def _read_array(array: np.ndarray, plane: int, numbers: Sequence[int], window: Window) -> np.ndarray:
    return array[divmod(plane, array.shape[1])][window].take(numbers, axis=2)


@dataclass(frozen=True, eq=False)
class Picture:
    """An upright image, Z stack or time series with any channels. Pixels are decoded when they are read."""

    shape: tuple[int, int]
    """Height and width."""
    channels: tuple[str, ...]
    dtype: np.dtype
    reader: Reader = field(repr=False)
    times: int = 1
    depth: int = 1
    pixel_size: tuple[float, float] | None = None
    """(y, x) in µm."""
    z_step: float | None = None
    """In µm."""
    time_step: float | None = None
    """In seconds."""
    levels: tuple[tuple[int, int], ...] = ()
    """The shapes of the file's pyramid, largest first. `shape` is one of them."""
    source: str = "The picture"
    """What messages call it."""
    white: float | None = None
    """The value that `rgb` shows as 255, if there are more than 8 bits. None: `own_white`."""
    palette: np.ndarray | None = field(default=None, repr=False)
    """The (n, 3) uint8 colours in which `rgb` shows the values of a single channel."""
    opacity: Callable[[int, Window], np.ndarray | None] | None = field(default=None, repr=False)
    """Gives the (h, w) alpha of a plane's window, if the file has any."""

    tiled: bool = False
    """Whether a window costs no more than its own pixels to read."""

    from_scanner: bool = False
    """Whether a slide scanner wrote the file."""
    ignored_orientation: int | None = None
    """The TIFF tag by which a photo viewer would turn this micrograph. It is read as it is stored."""

    is_slide: bool = False
    """Whether it is read in windows: a scanner's file, or a large pyramid or tiled one, at no set level."""
    open_level: "Callable[[int], Picture] | None" = field(default=None, repr=False)
    """Gives the same picture at one of its `levels`."""

    sample: "Picture | None" = field(default=None, repr=False)
    """Of the slide that this is a window of: what its exposure is measured on."""

    profile: bytes | None = field(default=None, repr=False)
    """The file's ICC profile."""
    scene: str | None = None
    """Its name among the images of its file, if it was opened by that."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "levels", self.levels or (self.shape,))
        object.__setattr__(self, "dtype", np.dtype(self.dtype).newbyteorder("="))

    @classmethod
    def from_array(
        cls,
        array: ArrayLike,
        axes: str | None = None,
        channels: Sequence[str] | None = None,
        pixel_size: float | tuple[float, float] | None = None,
        z_step: float | None = None,
        time_step: float | None = None,
    ) -> Self:
        """A picture of an array of any number type, which is not copied.

        `axes` has a letter of TZCYX for each axis; (h, w) and (h, w, c) need none. Three unnamed channels on
        the last axis are red, green and blue. `pixel_size`, or its y and x, and `z_step` are in µm, and
        `time_step` is in seconds.
        """
        array = np.asarray(array)
        axes = checked_axes(array.shape, axes)
        array = in_order(array, axes)
        names = None
        if channels is not None:
            names = checked_names(channels)
        elif not axes.endswith("C"):
            names = list(generic_names(array.shape[-1]))
        elif is_opaque_rgba(array):
            array = array[..., :3]
        calibration: dict[str, Any] = {}
        if pixel_size is not None:
            calibration["pixel_size"] = tuple(checked_sizes("pixel_size", pixel_size, 2))
        if z_step is not None and array.shape[1] > 1:
            calibration["z_step"] = checked_sizes("z_step", z_step, 1)[0]
        if time_step is not None and array.shape[0] > 1:
            calibration["time_step"] = checked_sizes("time_step", time_step, 1)[0]
        return cls.of(array, names, **calibration)

    @classmethod
    def of(cls, array: np.ndarray, channels: Sequence[str] | None = None, **fields: Any) -> Self:
        """Wrap (h, w), (h, w, c), (z, h, w, c) or (t, z, h, w, c). Three unnamed channels are colours."""
        array = np.asarray(array)
        if not 2 <= array.ndim <= 5 or not array.size or array.dtype.kind not in "biuf":
            raise InputError(
                "A picture is an array of numbers in shape (h, w), (h, w, c), (z, h, w, c) or "
                f"(t, z, h, w, c), but this has shape {array.shape} and type {array.dtype}."
            )
        array = np.atleast_3d(array)
        array = array[(None,) * (5 - array.ndim)]
        times, depth, height, width, count = array.shape
        names = tuple(channels or (COLOURS if count == 3 else generic_names(count)))
        if len(names) != count:
            raise InputError(f"The picture has {count} channels, but {len(names)} names are given.")
        return cls((height, width), names, array.dtype, partial(_read_array, array), times, depth, **fields)

    @property
    def planes(self) -> int:
        """The number of planes. The one at time t and depth z has the index t * depth + z."""
        return self.times * self.depth

    def read(self, plane: int = 0, window: Window | None = None) -> np.ndarray:
        """A new (h, w, c) array of the file's own values. `window` is a (row slice, column slice) pair."""
        if not 0 <= plane < self.planes:
            raise IndexError(f"{self.source} has the planes 0 to {self.planes - 1}, not {plane}.")
        rows, columns = (
            range(*part.indices(size))
            for part, size in zip(window or (slice(None),) * 2, self.shape, strict=True)
        )
        if rows.step < 1 or columns.step < 1:
            raise ValueError("A window runs forwards.")
        if not rows or not columns:
            return np.empty((len(rows), len(columns), len(self.channels)), self.dtype)
        self.check_size((rows.stop - rows.start, columns.stop - columns.start))
        window = slice(rows.start, rows.stop), slice(columns.start, columns.stop)
        pixels = self.reader(plane, range(len(self.channels)), window)[:: rows.step, :: columns.step]
        pixels = np.require(pixels, self.dtype, ["C", "W"])
        if self.dtype.kind == "f" and not -1e30 < float(pixels.min()) <= float(pixels.max()) < 1e30:
            count = np.count_nonzero(~(np.abs(pixels) < np.float64(1e30)).all(axis=2))
            raise InputError(f"{self.source}: {count:,} of the pixels are NaN or infinite. Fill them in.")
        return pixels

    def windows(self, side: int = _BLOCK, margin: int = 0) -> Iterator[Tile]:
        """Tiles of about `side` pixels that cover a plane, each with a `margin` to read around it."""
        return tiles(self.shape, side, margin)

    def visible(self, plane: int = 0, window: Window | None = None) -> np.ndarray | None:
        """(h, w), false where the picture is wholly transparent. None if it is so nowhere in the window."""
        alpha = self.opacity(plane, window or np.s_[:, :]) if self.opacity else None
        return None if alpha is None or alpha.all() else alpha > 0

    def scanned(self, plane: int = 0, window: Window | None = None) -> np.ndarray | None:
        """`visible` for a slide or a mosaic, whose gaps hold no image. Under a photo's alpha there is one."""
        return self.visible(plane, window) if self.tiled else None

    def check_size(self, shape: tuple[int, int] | None = None) -> None:
        """Refuse a plane or a Z stack, or else a window of `shape`, that is too large to be read at once."""
        height, width = shape or self.shape
        if height * width > MAX_PIXELS:
            fault = f"{width} x {height} pixels is over the limit of {MAX_PIXELS // 10**6} megapixels"
        elif height * width * len(self.channels) > MAX_VALUES:
            fault = f"shape {(height, width, len(self.channels))} is over the limit of {MAX_VALUES:,} values"
        elif shape is None and self.depth * height * width > MAX_VOLUME_PIXELS:
            fault = (
                f"a Z stack of {width} x {height} x {self.depth} pixels is over the limit of "
                f"{MAX_VOLUME_PIXELS // 10**6} million"
            )
        else:
            return
        fix = "Choose a smaller photos.level." if self.levels[1:] else "Scale it down, or cut it up."
        raise InputError(f"{self.source}: {fault}. {fix}")

    def select(self, numbers: Sequence[int], names: Sequence[str] | None = None) -> Self:
        """The picture with only these channels, in this order."""

        def reader(plane: int, wanted: Sequence[int], window: Window) -> np.ndarray:
            return self.reader(plane, [numbers[number] for number in wanted], window)

        return replace(self, channels=tuple(names or (self.channels[n] for n in numbers)), reader=reader)

    def rgb(self, plane: int = 0, window: Window | None = None) -> np.ndarray:
        """(h, w, 3) uint8: one channel as grey, up to three as red, green and blue, more as `composite`."""
        if self.channels == (*COLOURS, "alpha"):
            return self.shown.rgb(plane, window)
        if len(self.channels) > 3:
            return self.composite(plane, window)
        pixels = self.read(plane, window)
        if self.palette is not None:
            return self.palette.take(pixels[..., 0], 0, mode="clip")
        if pixels.shape[2] == 2:
            pixels = np.dstack([pixels, np.zeros_like(pixels[..., 0])])
        if self.dtype.kind == "b":
            pixels = np.where(pixels, np.uint8(255), np.uint8(0))
        elif self.dtype != np.uint8:
            whole = self.planes == 1 and pixels.shape[:2] == self.shape
            white = self.white or (usual_white(float(pixels.max()), self.dtype) if whole else self.own_white)
            pixels = to_bytes(self.source, pixels, white, whole)
        return np.repeat(pixels, 3, axis=2) if pixels.shape[2] == 1 else pixels

    def composite(self, plane: int = 0, window: Window | None = None) -> np.ndarray:
        """(h, w, 3) uint8 of all channels, each in its own hue and contrast. All planes share one scale."""
        return blend(self.read(plane, window), self.contrast)

    def legible(self, plane: int = 0, window: Window | None = None) -> np.ndarray:
        """`rgb`, unless measured values have no agreed white: then `composite`, in which dim ones show."""
        plain = self.dtype.itemsize == 1 or self.white or self.palette is not None or self.channels == COLOURS
        return self.rgb(plane, window) if plain else self.composite(plane, window)

    @cached_property
    def shown(self) -> Self:
        """The channels that `rgb` shows: all but the fourth of a file that calls itself RGBA."""
        return self.select(range(3 if self.channels == (*COLOURS, "alpha") else len(self.channels)))

    @property
    def rgb_profile(self) -> bytes | None:
        """The profile, if it describes what `rgb` gives."""
        fits = self.profile and self.profile[16:20] == b"RGB " and self.shown.channels == COLOURS
        return self.profile if fits else None

    @property
    def white_level(self) -> float | None:
        """The `own_white` of the channels that are shown; None, quickly, if `rgb` needs no white."""
        shown = self.shown
        unscaled = shown.dtype.itemsize == 1 or shown.palette is not None or len(shown.channels) > 3
        return None if unscaled else shown.own_white

    @cached_property
    def own_white(self) -> float:
        """The top of the smallest usual range that holds the values of all planes."""
        blocks = (self.read(plane, tile.kept) for plane in range(self.planes) for tile in self.windows())
        return usual_white(max(float(block.max()) for block in blocks), self.dtype)

    @cached_property
    def contrast(self) -> np.ndarray:
        """The (2, c) black and white of each channel, from a sample. Hot and dead pixels do not move them."""
        planes = np.linspace(0, self.planes - 1, min(self.planes, _SAMPLED_PLANES)).round().astype(int)
        step = math.ceil(math.sqrt(len(planes) * math.prod(self.shape) / _SAMPLED_PIXELS))
        samples = [
            self.read(plane, tile.kept)[::step, ::step].copy().reshape(-1, len(self.channels))
            for plane in planes.tolist()
            for tile in self.windows()
        ]
        return contrast_limits(np.concatenate(samples))
