"""A slide as windows that a model segments one by one, and their masks as one pyramid."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any

import numpy as np

from regionmetric.errors import InputError
from regionmetric.files.pictures.photos import Paths, open_picture
from regionmetric.files.records import to_record
from regionmetric.models.segment.result import Result
from regionmetric.models.warning import ResultWarning
from regionmetric.picture.gaps import filled, opacity_within
from regionmetric.picture.picture import COLOURS, Picture, Window
from regionmetric.picture.resize import resample
from regionmetric.picture.slide import Box, Cutting, Slide, SlideWindow
from regionmetric.settings.photos import PhotoSettings

SIDE = 2048
_MARGIN = 192
DARKEST_GLASS = 205  # the least value of any colour
_EVEN = 14  # how much glass varies within a window, in the overview
_FAINT = (2, 6)  # and how much within a few pixels: where it has no noise, and at most
_SAMPLED, _SAMPLE = 32, 256  # squares, and their side
_MOST_JOINED = 10**9  # pixels


def find_windows(picture: Picture, side: int) -> list[SlideWindow]:
    """The windows that show more than glass, and then one of `glass`, which stands for all the others.

    Each one's context also has the `sampled` places, from which all windows take one exposure.
    """
    slide = Slide(picture)
    overview = slide.overview(side / 128) if slide.full.channels == COLOURS else None
    busy, blank, places = [], [], []
    for tile in slide.full.windows(side):
        rows, columns = tile.kept
        box = (columns.start, rows.start, columns.stop - columns.start, rows.stop - rows.start)
        place = (
            _fullest_place(overview, *box[:2], side) if overview else [box[0] + side // 2, box[1] + side // 2]
        )
        if place is not None and _is_scanned(slide.full, *place):
            places.append(place)
        if place is None and overview and not _has_faint_edges(_seen_in(overview, *box[:2], side)):
            blank.append(box)
        else:
            busy.append(box)
    sampled = places[:: math.ceil(len(places) / _SAMPLED)] if places else [[0, 0]]
    return [SlideWindow(box, {"sampled": sampled, "glass": box in blank[:1]}) for box in busy + blank[:1]]


def _is_scanned(slide: Picture, x: int, y: int) -> bool:
    row, column = min(y, slide.shape[0] - 1), min(x, slide.shape[1] - 1)
    try:
        return slide.scanned(0, np.s_[row : row + 1, column : column + 1]) is None
    except InputError:
        return True  # The window itself reports the damage.


def scan_windows(paths: Paths, settings: PhotoSettings, side: int) -> list[Any]:
    """`find_windows` in plain values, which a plan remembers."""
    return to_record(find_windows(open_picture(paths, settings), side))


def _corners_in(overview: Cutting, x: int, y: int, side: int) -> np.ndarray:
    """A window's left, top, right and bottom in the overview."""
    return (np.array([x, y, x + side, y + side]) / np.tile(overview.steps, 2)).astype(int)


def _seen_in(overview: Cutting, x: int, y: int, side: int) -> np.ndarray:
    """The (3, h, w) colours of a window and of its rim."""
    left, top, right, bottom = _corners_in(overview, x, y, side)
    part = overview.photo[max(top - 1, 0) : bottom + 2, max(left - 1, 0) : right + 2]
    return np.moveaxis(part, 2, 0).astype(np.int16, order="C")


def _has_faint_edges(colours: np.ndarray) -> bool:
    """Shading changes glass slowly, but even a pale or tiny piece of tissue has an edge."""
    steps = (colours[:, 2:] - colours[:, :-2], colours[:, :, 2:] - colours[:, :, :-2])
    sizes = np.abs(np.concatenate([step.ravel() for step in steps]))
    noise = 5 * sizes.sum() / max(sizes.size, 1)
    return bool(sizes.max(initial=0) > min(_FAINT[0] + noise, _FAINT[1]))


def _fullest_place(overview: Cutting, x: int, y: int, side: int) -> list[int] | None:
    """The x and y at which a window has most tissue, or None if it has too little to show the exposure."""
    from scipy.ndimage import uniform_filter

    left, top, right, bottom = _corners_in(overview, x, y, side)
    part = _seen_in(overview, x, y, side)
    if part.min() >= DARKEST_GLASS and np.ptp(part, axis=(1, 2)).max() <= _EVEN:
        return None
    colours = overview.photo[top:bottom, left:right]
    # Gaps are black in an overview.
    tissue = 1.0 * ((colours.min(axis=2) < DARKEST_GLASS) & colours.any(axis=2))
    tissue = uniform_filter(tissue, round(1.5 * _SAMPLE / overview.steps[0]), mode="constant")
    row, column = np.unravel_index(tissue.argmax(), tissue.shape) if tissue.size else (0, 0)
    return (np.array([left + column, top + row]) * overview.steps).astype(int).tolist()


def read_window(slide: Picture, window: SlideWindow, pixel_size: float | None) -> tuple[Picture, Window]:
    """A window with its margin, from the level that suits a model's pixel size; and its inner part."""
    level, sample = level_and_sample(slide, pixel_size, tuple(map(tuple, window.context["sampled"])))
    outer, inner = _window_in(level, slide, window.box)
    pixels = Picture.of(level.read(0, outer), level.channels)
    part = replace(
        level,
        shape=pixels.shape,
        reader=pixels.reader,
        levels=(),
        opacity=opacity_within(level, outer),
        sample=sample,
    )
    return part, inner


@lru_cache(1)
def level_and_sample(
    slide: Picture, pixel_size: float | None, places: tuple[tuple[int, int], ...]
) -> tuple[Picture, Picture]:
    """The level that suits a pixel size, and the squares of it from which all windows take one exposure."""
    step = pixel_size / slide.pixel_size[1] if pixel_size and slide.pixel_size else 1
    level = Slide(slide).level_for(step)
    return level, _exposure_sample(level, slide, places)


def _window_in(level: Picture, slide: Picture, box: Box) -> tuple[Window, Window]:
    """A box with its margin in the pixels of one level, and the box within that."""
    outer, inner = [], []
    for start, length, size, full in zip(box[1::-1], box[:1:-1], level.shape, slide.shape, strict=True):
        first = min(start * size // full, size - 1)
        last = min(max((start + length) * size // full, first + 1), size)
        outer.append(slice(max(first - _MARGIN, 0), min(last + _MARGIN, size)))
        inner.append(slice(first - outer[-1].start, last - outer[-1].start))
    return (outer[0], outer[1]), (inner[0], inner[1])


def _exposure_sample(picture: Picture, slide: Picture, places: Sequence[tuple[int, int]]) -> Picture:
    """Squares around some x and y, side by side, from which all windows take one exposure."""
    parts, masks, sides = [], [], np.minimum(picture.shape, _SAMPLE)
    for place in places:
        middle = np.multiply(place[::-1], picture.shape) // slide.shape
        top, left = np.clip(middle - sides // 2, 0, picture.shape - sides).tolist()
        square = np.s_[top : top + sides[0], left : left + sides[1]]
        try:
            pixels, scanned = picture.read(0, square), picture.scanned(0, square)
        except ValueError:
            continue  # The window itself reports the damage.
        parts.append(pixels)
        masks.append(np.ones(sides, bool) if scanned is None else scanned)
    sample = Picture.of(np.hstack(parts or [np.zeros((*sides, len(picture.channels)))]), picture.channels)
    if all(mask.all() for mask in masks):
        return sample
    alpha = np.hstack(masks) * np.uint8(255)
    return filled(replace(sample, tiled=True, opacity=lambda _, window: alpha[window]))


def strips(
    shape: tuple[int, int], windows: Sequence[SlideWindow], plane_of: Callable[[int], np.ndarray]
) -> Iterator[np.ndarray]:
    """A slide's uint8 rows from the top, in strips that share one buffer.

    `plane_of` gives the values of the window at a place in `windows`, at any size. What lies in no window
    gets the commonest value of the glass.
    """
    height, width = shape
    glass = glass_value(windows, plane_of)
    buffer = np.empty((max(window.box[3] for window in windows), width), np.uint8)
    done = 0
    for top, strip_height in [*sorted({window.box[1::2] for window in windows}), (height, 0)]:
        buffer[:] = glass
        while done < top:
            yield buffer[: top - done]
            done = min(done + len(buffer), top)
        for place, window in enumerate(windows):
            x, y, window_width, _ = window.box
            if y == top and not window.context["glass"]:
                part = buffer[:strip_height, x : x + window_width]
                part[:] = resample(plane_of(place), part.shape)
        if strip_height:
            yield buffer[:strip_height]
        done += strip_height


def glass_value(windows: Sequence[SlideWindow], plane_of: Callable[[int], np.ndarray]) -> int:
    """The commonest value in the window of glass, or 0 if the slide has none."""
    for place, window in enumerate(windows):
        if window.context["glass"]:
            return int(np.bincount(plane_of(place).ravel()).argmax())
    return 0


def joined(
    slide: Picture, windows: Sequence[SlideWindow], results: Iterable[Result | ResultWarning]
) -> Result:
    """One result in memory from those of the windows. It is 0 where the file is damaged."""
    if math.prod(slide.shape) > _MOST_JOINED:
        raise InputError(
            f"{slide.source}: a mask of {slide.shape[1]} x {slide.shape[0]} pixels is too large to hold in "
            "memory. Open a smaller level, or use regionmetric predict, which writes it in tiles."
        )
    nothing = np.zeros((1, 1), np.uint8)
    parts = [
        Result(nothing, nothing, warnings=(result,))
        if isinstance(result, ResultWarning)
        else Result(result.mask, result.confidence, warnings=result.warnings)
        for result in results
    ]

    def whole(planes: list[np.ndarray]) -> np.ndarray:
        return np.vstack([strip.copy() for strip in strips(slide.shape, windows, planes.__getitem__)])

    confidences = [part.confidence for part in parts if part.confidence is not None]
    busy = (part for part, window in zip(parts, windows, strict=True) if not window.context["glass"])
    return Result(
        whole([part.mask for part in parts]),
        whole(confidences) if len(confidences) == len(parts) else None,
        warnings=tuple(dict.fromkeys(warning for part in busy for warning in part.warnings)),
    )
