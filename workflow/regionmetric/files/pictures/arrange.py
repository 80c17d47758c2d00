"""Make a picture of a file's frames: settle what its axes are, and which image, page and channels count."""

import math
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from regionmetric.errors import InputError, warn
from regionmetric.files.pictures.raster import Series, check_limits, chosen
from regionmetric.picture.channels import distinct_names, named, selected
from regionmetric.picture.picture import Picture, Window
from regionmetric.settings.photos import PhotoSettings

_DEFAULT_DPI = (72, 96, 300)


def arrange(source: Path, found: list[Series], settings: PhotoSettings) -> Picture:
    """The picture that the settings name among a file's series: never silently the first of several."""
    series, table = _choose(source, found, settings)
    check_limits(source, series)
    times, depth, count = table.shape
    names = _names(series, count)
    spare = series.spare and count == len(series.samples)
    wanted = settings.channels or ()
    by_number = bool(wanted) and all(isinstance(one, int) for one in wanted)
    if by_number and not series.numbered and count > 1:
        warn(f"{source}: photos.channels picks the colours of this format by name, such as green.")
    if by_number and (count == 1 or not series.numbered):
        wanted = ()

    def reader(plane: int, numbers: Sequence[int], window: Window) -> np.ndarray:
        frames, samples = np.divmod(table[divmod(plane, depth)][list(numbers)], len(series.samples))
        result = None
        for frame in dict.fromkeys(frames.tolist()):
            raster = series.read(frame, window)
            pixels = raster.colours() if series.lookup is None else raster.pixels
            if samples.tolist() == list(range(pixels.shape[2])) and (frames == frame).all():
                return np.array(pixels, series.dtype, order="C")
            pixels = np.broadcast_to(pixels, (*pixels.shape[:2], len(series.samples)))
            if result is None:
                result = np.empty((*pixels.shape[:2], len(frames)), series.dtype)
            result[..., frames == frame] = pixels[..., samples[frames == frame]]
        assert result is not None
        return result

    def opacity(plane: int, window: Window) -> np.ndarray | None:
        frame = int(table[divmod(plane, depth)][0]) // len(series.samples)
        if series.scanned and not spare:
            return series.scanned(frame, window)
        return series.read(frame, window).alpha

    pixel_size = _pixel_size(series, settings.pixel_size)
    z_step = settings.z_step or series.steps.get("Z")
    if settings.trust_files:
        pixel_size = _pixel_size(series, None) or pixel_size
        z_step = series.steps.get("Z") or z_step
    picture = Picture(
        series.shape,
        names,
        series.dtype,
        reader,
        times,
        depth,
        pixel_size=pixel_size,
        z_step=z_step if depth > 1 else None,
        time_step=series.steps.get("T") if times > 1 else None,
        levels=tuple(shape[::-1] if series.sideways else shape for shape in series.levels),
        source=str(source),
        white=settings.white,
        tiled=series.tiled,
        profile=series.profile,
        from_scanner=series.from_scanner,
        ignored_orientation=series.ignored_orientation,
        opacity=opacity
        if (spare and count - 1 not in wanted) or not series.numbered or series.scanned
        else None,
    )
    if spare and count - 1 not in wanted:
        picture = picture.select(range(count - 1), distinct_names(names[:-1]))
    picture = selected(named(picture, settings.channel_names), wanted)
    # Saved models saw a single plane of up to three channels through the first one's palette.
    tinted = len(picture.channels) == 1 or (picture.planes == 1 and (bool(wanted) or count == 3))
    return replace(picture, palette=series.lookup) if tinted else picture


def _choose(source: Path, found: list[Series], settings: PhotoSettings) -> tuple[Series, np.ndarray]:
    """A series, and for each (time, depth, channel) the number of its sample, counted over all frames."""
    shapes = "of shape " + ", ".join(str(series.full_shape) for series in found[:4])
    if len(found) == 1:
        check_limits(source, found[0])
    if settings.page is not None and settings.series is None:
        series, table = _nth(source, found, settings, "C", settings.page, "page", f"pages, {shapes}")
        return series, table[None, None]
    # Without the setting, a choice past the end asks for it.
    choice = math.inf if settings.series is None else settings.series
    what = f"images, {shapes}" + (", or pages for photos.page" if settings.series is None else "")
    series, table = _nth(source, found, settings, "?TZC", choice, "series", what)
    if settings.page is not None:
        pages = table.reshape(-1, table.shape[-1])
        return series, pages[
            chosen(source, len(pages), settings.page, "page", f"pages, {shapes}"), None, None
        ]
    if len(table) > 1:
        example = {1: "Z for depth, T for time or C for channels", 2: "ZC, TZ or ZYXC"}
        raise InputError(
            f"{source}: the file has {len(table)} pages, of shape {series.full_shape}, and does not say what "
            f"they are. Set photos.axes to {example.get(series.axes.count('?'), 'a letter for each axis')}; "
            f"or choose one page with photos.page (0 to {len(table) - 1}), or some with photos.channels."
        )
    return series, table[0]


def _nth(
    source: Path,
    found: list[Series],
    settings: PhotoSettings,
    kept: str,
    choice: float,
    setting: str,
    what: str,
) -> tuple[Series, np.ndarray]:
    """Count through all series along the axes that are not `kept`; one step has an axis for each kept one."""
    layouts = [(_axes(source, series, settings), (*series.sizes, len(series.samples))) for series in found]
    counts = [math.prod(n for axis, n in zip(*layout, strict=True) if axis not in kept) for layout in layouts]
    number = chosen(source, sum(counts), int(min(choice, sum(counts))), setting, what)
    place = int(np.searchsorted(np.cumsum(counts), number, "right"))
    check_limits(source, found[place])
    axes, sizes = layouts[place]
    order = sorted(range(len(axes)), key=lambda n: kept.find(axes[n]))
    shape = [math.prod(n for axis, n in zip(axes, sizes, strict=True) if axis == letter) for letter in kept]
    table = np.arange(math.prod(sizes)).reshape(sizes).transpose(order).reshape(-1, *shape)
    return found[place], table[number - sum(counts[:place])]


def _axes(source: Path, series: Series, settings: PhotoSettings) -> str:
    """The letters of a series' axes and, last, of its samples."""
    axes, sizes = [*series.axes, "c" if series.stacked else "C"], (*series.sizes, len(series.samples))
    if settings.page is not None and series.samples[1:]:
        # Each frame of colours is a page.
        axes[:-1] = ["P" if axis == "C" else axis for axis in series.axes]
    if settings.axes:
        letters = settings.axes.partition("Y")[0]
        options = [[n for n, axis in enumerate(axes) if axis in open_] for open_ in ("?zc", "?")]
        options += [[n for n in places if sizes[n] > 1] for places in options]
        places = next((places for places in options if len(places) == len(letters)), [])
        if options[-1] and not places:
            raise InputError(
                f"{source}: photos.axes is {settings.axes}, but shape {series.full_shape} has "
                f"{len(options[-1])} unnamed before the rows and columns. Give a letter for each."
            )
        for place, letter in zip(places, letters, strict=False):
            axes[place] = letter
    elif settings.channels and series.axes.endswith("?") and "C" not in series.axes and sizes[-1] == 1:
        # A plain stack does not say what its pages are: the setting that the user gave does.
        axes[-2] = "C" if series.axes[1:] or settings.page is None else "?"
    return "".join(axes).upper()


def _names(series: Series, count: int) -> tuple[str, ...]:
    if count == len(series.names):
        return distinct_names(series.names)
    if count == len(series.samples):
        return distinct_names(series.samples)
    if count == len(series.names) * len(series.samples) and all(series.names + series.samples):
        return distinct_names([f"{name} {sample}" for name in series.names for sample in series.samples])
    return distinct_names([""] * count)


def _pixel_size(series: Series, given: float | None) -> tuple[float, float] | None:
    y, x = (
        (given, given) if given else (series.steps.get("Y") or series.steps.get("X"), series.steps.get("X"))
    )
    if not (y and x):
        return None
    # Converters copy an editor's default dpi into the calibration.
    if not given and any(math.isclose(x, 25_400 / dpi, rel_tol=3e-4) for dpi in _DEFAULT_DPI):
        return None
    height, width = (series.levels or [series.stored])[0]
    y, x = y * (height / series.stored[0]), x * (width / series.stored[1])
    return (x, y) if series.sideways else (y, x)
