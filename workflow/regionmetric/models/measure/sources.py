"""Where objects come from: label images, outlines, centres, or a model of segment."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from regionmetric.errors import InputError
from regionmetric.files.marks.cells import read_cells
from regionmetric.files.marks.instances import on_zero_ground
from regionmetric.files.marks.labels import is_grey, read_label_image, whole_numbers
from regionmetric.files.marks.objects import read_objects, stack_of
from regionmetric.files.marks.outline_files import OUTLINE_SUFFIXES
from regionmetric.files.marks.outline_list import OutlineList, read_outline_list
from regionmetric.files.marks.times import telling_times
from regionmetric.files.pictures.photos import open_picture
from regionmetric.files.pictures.suffixes import IMAGE_SUFFIXES, suffix_of
from regionmetric.models.measure.parts import Part
from regionmetric.models.warning import ResultWarning
from regionmetric.picture.channel_names import are_unnamed
from regionmetric.picture.channels import match_channels, selected
from regionmetric.picture.frames import at_times
from regionmetric.picture.picture import COLOURS, Picture, Window
from regionmetric.picture.spans import spans_of
from regionmetric.regions.objects.measure import areas, numbered, only
from regionmetric.regions.objects.parts import commonest, connected_parts, voxel_size
from regionmetric.regions.objects.rings import grown
from regionmetric.text import listed, word_key

if TYPE_CHECKING:
    from regionmetric.models.segment.segmenter import Segmenter

ObjectsLike = np.ndarray | str | PathLike[str] | None

_MOST_CLASSES = 16
_BRIGHT = 100  # in brightfield, a tenth of the pixels or more are above this in every colour


@dataclass(frozen=True)
class Labelled:
    """The n objects in a part of a picture."""

    labels: np.ndarray
    """(depth, h, w) int32, in which object i has i + 1."""
    ids: np.ndarray
    """As the user knows them."""
    centres: np.ndarray | None = None
    """(n, 2) x and y in the whole picture, if only those were given."""
    classes: np.ndarray | None = None
    parents: np.ndarray | None = None
    """If a model has several classes of objects: for each label from 0, that of the object around it."""
    hidden: np.ndarray | None = None
    """(k, 2) x and y of further objects, which have no pixel of their own."""
    warnings: tuple[ResultWarning, ...] = ()


@dataclass(frozen=True)
class Source:
    """One kind of objects in one picture."""

    read: Callable[[Part], Labelled]
    has_ids: bool = True
    """Whether its ids are the user's. Otherwise they count from 1 in each part."""
    needs_context: bool = False
    """Whether an object's outline depends on the pixels around it."""
    has_classes: bool = False
    whole_cells: "Source | None" = None
    """The cells around the objects, if the same file has them."""


def open_source(given: ObjectsLike, picture: Picture, diameter: float, outer: bool = False) -> Source:
    """The objects in an array or a file. `diameter` is that of the objects of which it has only centres.

    Of QuPath's cells they are the nuclei or, with `outer`, the whole cells.
    """
    if not isinstance(given, str | PathLike):
        return _of_array(np.asarray(given), picture)
    path = Path(given).expanduser()
    if not path.is_file():
        raise InputError(f"{path}: no such file")
    if picture.is_slide:
        source = _opened_once(path, path.stat().st_mtime_ns, picture, diameter)
    else:
        source = _of_file(path, picture, diameter)
    return source.whole_cells if outer and source.whole_cells else source


@lru_cache(3)
def _opened_once(path: Path, modified: int, slide: Picture, diameter: float) -> Source:
    """All windows of a slide share what was read."""
    return _of_file(path, slide, diameter)


def forget_slides() -> None:
    """Free the memory of the files that were read for slides."""
    _opened_once.cache_clear()


def _of_file(path: Path, picture: Picture, diameter: float) -> Source:
    suffix = suffix_of(path.name)
    if suffix == ".h5":
        raise InputError(f"{path}: give a model when the Measurer is made, as in Measurer(objects=model).")
    if suffix in IMAGE_SUFFIXES:
        if picture.is_slide and (file := open_picture(path, level=0)).tiled:
            return _of_tiled_ids(path, file, picture)
        if len(spans_of(picture.times, picture.depth, picture.shape)) > 1:
            return _of_long_series(path, picture)
        return _of_array(on_zero_ground(path, read_label_image(path, picture)), picture, path)
    if suffix in OUTLINE_SUFFIXES and (lists := read_outline_list(path, stack_of(picture))):
        outlines, cells = lists
        outlines.refuse_lone_regions(path, picture)
        if not outlines.is_numbered and len(np.unique(outlines.planes[:, 1])) > 1:
            # QuPath's objects are flat. Those that lie on each other are joined.
            return _of_array(read_objects(path, picture), picture)
        around = Source(partial(_drawn, cells.fitted_to(path, picture))) if cells else None
        return Source(partial(_drawn, outlines.fitted_to(path, picture)), whole_cells=around)
    return _of_centres(path, picture, diameter)


def _of_long_series(path: Path, picture: Picture) -> Source:
    """A label image that is decoded one span at a time, together with the frames that tell its kind."""
    telling = telling_times(path, picture)

    @lru_cache(1)
    def source_of(times: range) -> Source:
        frames = at_times(picture, [*telling, *times])
        return _of_array(on_zero_ground(path, read_label_image(path, frames)), frames, path)

    def read(part: Part) -> Labelled:
        times = _span_at(picture, part.time)
        if part.time and part.time == times.start:
            source_of.cache_clear()
        return source_of(times).read(replace(part, time=len(telling) + part.time - times.start))

    return replace(source_of(_span_at(picture, 0)), read=read)


def _span_at(picture: Picture, time: int) -> range:
    return next(
        range(*span) for span in spans_of(picture.times, picture.depth, picture.shape) if time < span[1]
    )


def _of_array(given: np.ndarray, picture: Picture, path: Path | None = None) -> Source:
    ids = _checked_ids(given, picture)
    is_mask = _is_mask([ids])
    if not is_mask and _holds_classes(ids[0]):
        raise InputError(
            f"{path or picture.source}: each of the few ids covers many separate objects, as in a mask of "
            "classes. Give an id for each object, as in segment's objects/, or a mask of one class."
        )
    return _of_label_reader(lambda time, window: ids[time, :, *window], is_mask)


def _holds_classes(ids: np.ndarray) -> bool:
    values = np.unique(ids[..., ::2, ::2]) if ids.max() < 2**16 else np.empty(0)
    values = values[values > 0]
    if not 0 < len(values) <= _MOST_CLASSES:
        return False
    parts = [np.bincount(connected_parts(ids == value).ravel())[1:] for value in values]
    # Crumbs beside an object are no objects of their own.
    return sum(int(np.count_nonzero(sizes > sizes.max() / 10)) for sizes in parts) > 3 * len(values)


def _checked_ids(ids: np.ndarray, picture: Picture) -> np.ndarray:
    """An array of ids as (times, depth, h, w)."""
    shape = (picture.times, picture.depth, *picture.shape)
    if ids.shape[-2:] != picture.shape or ids.size != np.prod(shape):
        wanted = (picture.planes, *picture.shape) if picture.planes > 1 else picture.shape
        raise InputError(f"{picture.source} has the shape {wanted}, but its objects have {ids.shape}.")
    if ids.dtype.kind == "f" and np.isfinite(ids).all() and (ids == np.rint(ids)).all():
        ids = ids.astype(np.int64)
    if ids.dtype.kind not in "biu" or (ids.dtype.kind == "i" and ids.min() < 0):
        raise InputError("The ids of objects are whole numbers, with 0 for the background.")
    return ids.reshape(shape)


def _of_tiled_ids(path: Path, file: Picture, slide: Picture) -> Source:
    if (file.shape, file.planes) != (slide.shape, 1):
        raise InputError(
            f"{path}: it must be one plane of {slide.shape[1]} x {slide.shape[0]} pixels, as the slide is."
        )

    def read(time: int, window: Window) -> np.ndarray:
        if not is_grey(pixels := file.read(0, window)):
            raise InputError(f"{path}: this is a colour image, not a label image with one id for each pixel.")
        return whole_numbers(path, pixels[..., 0])[None]

    return _of_label_reader(read, _is_mask(read(0, tile.kept) for tile in file.windows()))


def _is_mask(blocks: Iterable[np.ndarray]) -> bool:
    """Whether a label image has only the one value of a mask beside 0."""
    values: set[int] = set()
    for ids in blocks:
        if largest := int(ids.max()):
            values |= {largest, int(ids[ids > 0].min())}
        if len(values) > 1:
            return False
    return values <= {1, 255, 65535}


def _of_label_reader(read: Callable[[int, Window], np.ndarray], is_mask: bool) -> Source:
    """In a mask, each connected part is an object."""

    def labelled(part: Part) -> Labelled:
        ids = read(part.time, part.window)
        return Labelled(*numbered(connected_parts(ids > 0) if is_mask else ids))

    return Source(labelled, has_ids=not is_mask)


def _drawn(outlines: OutlineList, part: Part) -> Labelled:
    near = outlines.within(part.time, part.window)
    _, first, objects = np.unique(near.ids, return_index=True, return_inverse=True)
    in_file_order = np.argsort(np.argsort(first))
    first = np.sort(first)
    labels, present = numbered(near.draw(in_file_order[objects] + 1, part.whole.depth, part.window))
    hidden = near.boxes[np.delete(first, present - 1)]
    return Labelled(labels, near.ids[first[present - 1]], hidden=(hidden[:, :2] + hidden[:, 2:]) / 2)


def _of_centres(path: Path, picture: Picture, diameter: float) -> Source:
    if picture.planes > 1:
        raise InputError(
            f"{path}: centres serve for one plane, but {picture.source} has {picture.planes}. "
            "Give a label image or outlines."
        )
    pixel_size = picture.pixel_size and picture.pixel_size[1]
    name = Path(picture.source).name
    cells = read_cells(path, pixel_size, name, picture, picture.levels[0], diameter, centres_only=True)
    ids = np.arange(1, len(cells) + 1) if cells.ids is None else cells.ids
    pixels = _distinct_pixels(cells.xy, picture.shape)
    return Source(partial(_around_centres, cells.xy, pixels, ids, diameter), needs_context=True)


def _distinct_pixels(centres: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    """The (n, 2) x and y of each centre's pixel. Where two share one, the later takes a pixel beside it."""
    last = np.array(shape[::-1]) - 1
    wanted = centres.astype(np.int64).clip(0, last)
    pixels = wanted.copy()
    for step in ((1, 0), (0, 1), (-1, 0), (0, -1)):
        first = np.unique(pixels[:, 1] * shape[1] + pixels[:, 0], return_index=True)[1]
        if len(first) == len(pixels):
            break
        repeats = np.delete(np.arange(len(pixels)), first)
        pixels[repeats] = (wanted[repeats] + step).clip(0, last)
    return pixels


def _around_centres(
    centres: np.ndarray, pixels: np.ndarray, ids: np.ndarray, diameter: float, part: Part
) -> Labelled:
    """Dark nuclei in brightfield colour are outlined. In any other picture, an object is a disc."""
    from regionmetric.regions.nuclei import grow_nuclei
    from regionmetric.regions.stains import unmixing

    rows, columns = part.window
    near = np.flatnonzero((pixels[:, 1] >= rows.start) & (pixels[:, 1] < rows.stop))
    near = near[(pixels[near, 0] >= columns.start) & (pixels[near, 0] < columns.stop)]
    places = pixels[near] - part.origin[::-1]
    picture = part.picture
    warnings: tuple[ResultWarning, ...] = ()
    labels = np.zeros((1, *picture.shape), np.int32)
    if len(near) and _is_brightfield(picture):
        photo = picture.rgb()
        labels[0] = grow_nuclei(photo, unmixing(photo), places + 0.5, diameter)
    elif len(near):
        labels[0, places[:, 1], places[:, 0]] = np.arange(1, len(near) + 1)
        labels = grown(labels, diameter / 2, voxel_size(picture))
        detail = f"sizes and shapes are those of discs {diameter:g} pixels wide (measure.diameter)"
        warnings = (ResultWarning("centres", detail),)
    is_seen = areas(labels, len(near)) > 0
    labels = only(labels, np.flatnonzero(is_seen), len(near))
    seen = near[is_seen]
    return Labelled(labels, ids[seen], centres[seen], hidden=centres[near[~is_seen]], warnings=warnings)


def _is_brightfield(picture: Picture) -> bool:
    if picture.shown.channels != COLOURS:
        return False
    return bool(np.quantile(picture.rgb(0, np.s_[::8, ::8]).min(axis=2), 0.9) > _BRIGHT)


def found_by(finder: "Segmenter", picture: Picture, context: Any = None) -> Source:
    """The objects that a model of segment finds. `context` is that of a window of a slide."""
    has_classes = len(finder.classes.ids) > 2
    sample = None
    if context:
        from regionmetric.models.segment.slides import level_and_sample

        places = tuple(map(tuple, context["sampled"]))
        sample = _as_trained(finder, level_and_sample(picture, None, places)[1])

    warned: dict[int, ResultWarning] = {}

    @lru_cache(1)
    def segmented(part: Picture, times: range) -> tuple[tuple[ResultWarning, ...], list[Any]]:
        """The last span of a series has the warning of all."""
        trained = replace(_as_trained(finder, part), sample=sample, is_slide=False)
        if len(times) == part.times:
            result = finder.predict(trained)
            assert result.picture is not None
            return result.warnings, list(result.objects_by_time(result.picture))
        from regionmetric.models.segment.result import summed_up

        whole = finder.open_new(trained)
        frames = at_times(whole, times)
        result = finder.predict_frames(finder.describe(whole), times)
        if finder.settings.segment.split:
            result = result.split(frames)
        warned.update({times[place]: warning for place, warning in result.frame_warnings.items()})
        warnings = summed_up(warned, part.times) if times.stop == part.times else ()
        return warnings, list(result.objects_by_time(frames))

    def read(part: Part) -> Labelled:
        is_cut = finder.classes.is_settled and not finder.uses_network
        times = _span_at(part.picture, part.time) if is_cut else range(part.picture.times)
        if part.time and part.time == times.start:
            segmented.cache_clear()
        warnings, frames = segmented(part.picture, times)
        mask, objects = frames[part.time - times.start]
        labels, ids = numbered(objects.ids)
        if not has_classes:
            return Labelled(labels, ids, warnings=warnings)
        filled = labels > 0
        classes = commonest(labels[filled] - 1, mask[filled], len(ids)).astype(np.int64)
        parents = np.searchsorted(ids, objects.parents[np.append(0, ids)], "right")
        return Labelled(labels, ids, classes=classes, parents=parents, warnings=warnings)

    return Source(read, has_ids=False, needs_context=True, has_classes=has_classes)


def _as_trained(finder: "Segmenter", picture: Picture) -> Picture:
    """The channels that a model was trained on, out of all that are measured."""
    trained = finder.spec.channels
    photos = finder.settings.photos
    if trained is None:
        return selected(picture, photos.channels)
    if are_unnamed(picture.channels) and len(photos.channel_names or ()) == len(picture.channels):
        picture = replace(picture, channels=photos.channel_names or ())
    if {*map(word_key, trained)} <= {*map(word_key, picture.channels)}:
        keys = [word_key(name) for name in picture.channels]
        return picture.select([keys.index(word_key(name)) for name in trained], trained)
    if len(picture.channels) > len(trained) and are_unnamed(trained):
        if photos.channels and all(isinstance(channel, int) for channel in photos.channels):
            picture = selected(picture, photos.channels)
        elif picture.shown.channels != COLOURS:
            raise InputError(
                f"{picture.source}: the model's channels have no names ({listed(trained)}), so it is not "
                f"known which of {listed(picture.channels)} it needs. Train it on images like this one, and "
                "choose its channels with photos.channels."
            )
    return match_channels(picture, trained)
