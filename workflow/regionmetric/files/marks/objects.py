"""Read outlines of a picture's objects from a label image, GeoJSON or Fiji's ROIs."""

import math
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path

import numpy as np

from regionmetric.errors import InputError, machine_trouble, warn
from regionmetric.files.marks.geojson import Outline, read_outlines
from regionmetric.files.marks.instances import on_zero_ground
from regionmetric.files.marks.labels import Size, label_shape, read_label_image
from regionmetric.files.marks.outline_files import ONE_PLANE, OUTLINE_SUFFIXES, Stack
from regionmetric.picture.frames import Frames
from regionmetric.picture.picture import Picture, Window

_UNREAD_SUFFIXES = (".npy", ".npz", ".gz", ".qpdata", ".xml", ".csv", ".tsv")


def read_objects(path: Path, shape: Size) -> np.ndarray:
    """int32 ids 1, 2, 3 and so on in each time point: (h, w), or (planes, h, w) if `shape` is a stack.

    In a label image with only one value beside 0, each connected part is an object.
    """
    if path.suffix.lower() in _UNREAD_SUFFIXES:
        raise InputError(f"{path}: export the outlines as a label image (PNG, TIFF), GeoJSON or a ROI set.")
    size = label_shape(shape)
    full = (shape.times, shape.depth, *shape.shape) if isinstance(shape, Picture) else (1, 1, *size)
    if path.suffix.lower() in OUTLINE_SUFFIXES:
        outlines = read_outlines(path, stack_of(shape))
        if isinstance(shape, Frames):
            outlines = _within(path, outlines, shape)
        return _renumbered(_drawn(path, outlines, full)).reshape(size)
    return labelled_objects(on_zero_ground(path, read_label_image(path, shape)).reshape(full)).reshape(size)


def stack_of(shape: Size) -> Stack:
    """The extent of the whole picture, of which `shape` may be some frames."""
    if not isinstance(shape, Picture):
        return ONE_PLANE
    whole = shape.whole if isinstance(shape, Frames) else shape
    return Stack(whole.times, whole.depth, len(whole.channels))


def _within(path: Path, outlines: list[Outline], frames: Frames) -> list[Outline]:
    """The outlines of the chosen time points, renumbered as those are. All must lie in the picture."""
    places = {time: place for place, time in enumerate(frames.chosen)}
    for outline in outlines:
        if not 0 <= outline.time < frames.whole.times:
            _box(path, outline, (frames.whole.times, frames.depth, *frames.shape))
    return [outline._replace(time=places[outline.time]) for outline in outlines if outline.time in places]


def labelled_objects(ids: np.ndarray) -> np.ndarray:
    """The objects in a (times, depth, h, w) label image, numbered as `read_objects` numbers them."""
    if not ((ids > 0) & (ids < ids.max())).any():
        from scipy import ndimage

        ids = np.stack([ndimage.label(stack, np.ones((3, 3, 3)))[0] for stack in ids])
    return _renumbered(ids)


def _renumbered(ids: np.ndarray) -> np.ndarray:
    objects = np.empty(ids.shape, np.int32)
    for stack, out in zip(ids, objects, strict=True):
        present = np.unique(stack[stack > 0])
        for plane, numbered in zip(stack, out, strict=True):
            numbered[:] = np.searchsorted(present, plane, "right")
    return objects


def holds_objects(path: Path, shape: Size, classes: Sequence[int], expected: bool) -> bool:
    """Whether true masks for these `classes` give each object an id: outlines, or ids of one piece each.

    A few ids that could be classes or a mask count only if objects are `expected`, on a wide ground of 0.
    """
    if path.suffix.lower() in OUTLINE_SUFFIXES:
        return True
    try:
        ids = read_label_image(path, shape)
    except InputError as error:
        if machine_trouble(error):
            raise
        return False
    if ids.all():
        return False
    from skimage.measure import label

    times = shape.times if isinstance(shape, Picture) else 1
    stacks = ids.reshape(times, -1, *ids.shape[-2:])
    present = [np.unique(stack[stack > 0]) for stack in stacks]
    values, count = {*np.concatenate(present).tolist()}, sum(map(len, present))
    # VOC's border is 255, far above its ids.
    if (values and values <= {128, 255, 65535}) or (255 in values and max(values - {255}) < 64):
        return False
    pieces = sum(label(stack, return_num=True)[1] for stack in stacks)
    if len(values - {*classes}) < 2:
        return bool(expected and pieces == count and np.count_nonzero(ids) < ids.size / 2)
    return pieces <= 2 * count


def _drawn(path: Path, outlines: list[Outline], shape: tuple[int, ...]) -> np.ndarray:
    """Outline i as the id i + 1, or as that of the outline which it continues. The smaller lies on top."""
    ids, areas, regions = np.zeros(shape, np.int32), np.zeros(len(outlines) + 1, np.int64), 0
    boxes = [_box(path, outline, shape) for outline in outlines]
    for i in np.argsort([math.prod(side.stop - side.start for side in box) for box in boxes], kind="stable"):
        part, filled = ids[outlines[i].time, outlines[i].z][boxes[i]], _filled(outlines[i], boxes[i])
        under, counts = np.unique(part[filled & (part > 0)], return_counts=True)
        if math.isnan(outlines[i].number) and np.count_nonzero(counts == areas[under]) > 1:
            regions += 1
            continue
        filled &= part == 0
        part[filled], areas[i + 1] = i + 1, np.count_nonzero(filled)
    if regions:
        warn(
            f"{path}: {regions} of the outlines enclose several others, and are not read as objects. "
            "The model learns from the whole picture, also outside them."
        )
    first: dict[float, int] = {}
    unnumbered = np.array([False, *(math.isnan(outline.number) for outline in outlines)])
    same = np.arange(len(areas), dtype=np.int32)
    for i in np.flatnonzero(~unnumbered[1:]).tolist():
        same[i + 1] = first.setdefault(outlines[i].number, i + 1)
    for stack in ids:
        for above, plane in pairwise(stack):
            both = unnumbered[above] & unnumbered[plane]
            pairs, shared = np.unique(np.stack([above[both], plane[both]]), axis=1, return_counts=True)
            taken: set[int] = set()
            for k in np.argsort(-shared, kind="stable"):
                if 2 * shared[k] > areas[pairs[:, k]].min() and taken.isdisjoint(pairs[:, k]):
                    same[pairs[1, k]] = same[pairs[0, k]]
                    taken.update(pairs[:, k])
    return same[ids]


def _box(path: Path, outline: Outline, shape: tuple[int, ...]) -> Window:
    """The rows and columns of the picture that an outline spans."""
    times, depth, height, width = shape
    if not (0 <= outline.time < times and 0 <= outline.z < depth):
        raise InputError(
            f"{path}: an outline lies in the plane z = {outline.z}, t = {outline.time}, but the picture ends "
            f"at z = {depth - 1}, t = {times - 1}."
        )
    corners = np.concatenate([polygon[0] for polygon in outline.polygons])
    (left, top), (right, bottom) = np.floor(corners.min(axis=0)), np.ceil(corners.max(axis=0))
    if left > width or top > height or right < 0 or bottom < 0:
        raise InputError(
            f"{path}: an outline at x = {left:g}, y = {top:g} lies outside the image of {width} x {height} "
            "pixels. Check the image, the units and the origin."
        )
    return np.s_[max(int(top), 0) : min(int(bottom), height), max(int(left), 0) : min(int(right), width)]


def _filled(outline: Outline, box: Window) -> np.ndarray:
    """The pixels of `box` whose centres have an odd number of the outline's edges to their left."""
    height, width = (side.stop - side.start for side in box)
    rings = [ring - (box[1].start + 0.5, box[0].start + 0.5) for piece in outline.polygons for ring in piece]
    starts, ends = np.concatenate(rings), np.concatenate([np.roll(ring, -1, axis=0) for ring in rings])
    top, bottom = np.sort(np.ceil([starts[:, 1], ends[:, 1]]).clip(0, height).astype(int), axis=0)
    edge = np.repeat(np.arange(len(top)), bottom - top)
    rows = np.arange(len(edge)) + (bottom - np.cumsum(bottom - top))[edge]
    (x, y), (dx, dy) = starts[edge].T, (ends - starts)[edge].T
    crossings = np.zeros((height, width + 1), bool)
    np.logical_xor.at(crossings, (rows, np.ceil(x + (rows - y) * dx / dy).clip(0, width).astype(int)), True)
    return np.logical_xor.accumulate(crossings, axis=1)[:, :-1]
