"""Read what the user marked on a photo: strokes, a box or a trimap."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

import numpy as np

from regionmetric.errors import InputError, warn
from regionmetric.files.marks.brushes import find_brushes, is_layer
from regionmetric.files.marks.labels import (
    Size,
    decode_all,
    decode_sized,
    is_grey,
    unstacked,
    values_in,
    whole_numbers,
)
from regionmetric.files.marks.legend import Box, Colour, Legend, assign_colour_ids, default_colour, to_hex
from regionmetric.limits import MAX_CLASSES
from regionmetric.text import listed

OBJECT, BACKGROUND = 1, 2
# The room left beyond an object's stroke that lies outside its box, as a share of the box's side.
_ROOM = 0.25


@dataclass(frozen=True)
class Marks:
    """What a user has marked on one picture: strokes, a box or outlines, and what the classes mean."""

    labels: np.ndarray
    """(h, w) uint8 class ids, or (planes, h, w) for a stack; 0 where unmarked. With a box, all that is
    unmarked outside it is background, except on a side where a stroke shows that the object goes on."""
    kind: Literal["strokes", "trimap"] = "strokes"
    box: Box | None = None
    """x0, y0, x1, y1, with x1 and y1 just outside: the object lies within."""
    colours: dict[int, Colour] = field(default_factory=dict)
    names: dict[int, str] = field(default_factory=dict)
    object_id: int | None = None
    """The object's class. The readers always set it for two classes; with a box it may have no stroke."""
    keep: dict[int, bool] = field(default_factory=dict)
    """The legend's word on which classes are objects; empty if it has none."""
    outlines: np.ndarray | None = None
    """The id of each object, in the shape of `labels`, if they are outlined."""

    @property
    def planes(self) -> np.ndarray:
        """`labels` as (planes, h, w), also if there is just one."""
        return self.labels.reshape(-1, *self.labels.shape[-2:])

    @property
    def classes(self) -> list[int]:
        """The sorted ids that a mask may hold."""
        return sorted({*values_in(self.labels), *([self.object_id] if self.box and self.object_id else [])})


@dataclass(frozen=True)
class Strokes:
    """A stroke file as it is, whether or not it is enough to segment from."""

    labels: np.ndarray
    colours: dict[int, Colour] = field(default_factory=dict)
    coloured: bool = False
    """Whether the ids were made from colours, so that their order means nothing."""


def stroke_colours(path: Path) -> list[tuple[str, bool]]:
    """A coloured layer's brushes as (`#rrggbb`, exact), for `assign_colour_ids`; none for a label image."""
    raster = decode_all(path)
    brushes = find_brushes(path, raster)[1] if is_layer(raster) else []
    return [(to_hex(brush.colour), brush.exact) for brush in brushes]


def border_colour(path: Path) -> str | None:
    """The `#rrggbb` of the brush that lies nearest to most of a coloured layer's border."""
    strokes = read_strokes(path, None)
    return to_hex(strokes.colours[_border_class(strokes.labels)]) if strokes.labels.any() else None


def read_strokes(path: Path, shape: Size | None, colour_ids: Mapping[str, int] | None = None) -> Strokes:
    """Read a label image or a layer of coloured strokes, that fits the photo or stack."""
    raster = decode_sized(path, shape)
    if is_layer(raster):
        numbers, brushes = find_brushes(path, raster)
        found = [(to_hex(brush.colour), brush.exact) for brush in brushes]
        if not colour_ids or any(colour not in colour_ids for colour, _ in found):
            colour_ids = assign_colour_ids({"": found}, Legend())[0][""]
        ids = [colour_ids[colour] for colour, _ in found]
        colours = {key: brush.colour for key, brush in zip(ids, brushes, strict=True)}
        return Strokes(unstacked(np.array([0, *ids], np.uint8)[numbers], shape), colours, coloured=True)
    values = whole_numbers(path, raster.pixels[..., 0])
    if raster.alpha is not None:
        values = values * (raster.alpha >= 128)
    if values.max() > MAX_CLASSES:
        raise InputError(f"{path}: the class id {values.max()} is over the limit of {MAX_CLASSES}.")
    labels = unstacked(values.astype(np.uint8, copy=False), shape)
    present = values_in(labels)
    if 128 in present and set(present) <= {64, 128, 255}:
        message = f"{path}: the values {listed(present)} look like a trimap. If it is one, use --trimaps."
        warn(message)
    if labels.all() and np.count_nonzero(labels == 255) > labels.size / 2:
        message = f"{path}: no pixel is 0, so the white ground, 255, is read as unmarked."
        warn(message)
        labels = np.where(labels == 255, np.uint8(0), labels)
        present = values_in(labels)
    table = [] if raster.palette is None else raster.palette.tolist()
    # A palette of near-black greys only stands for the ids themselves.
    return Strokes(
        labels, {key: tuple(table[key]) for key in present if table[key:] and table[key] != [key] * 3}
    )


def make_seeds(
    strokes: Strokes,
    source: str,
    object_id: int | None = None,
    box: Sequence[int] | None = None,
    names: Mapping[int, str] | None = None,
    colours: Mapping[int, Sequence[int]] | None = None,
    need_two: bool = True,
    keep: Mapping[int, bool] | None = None,
) -> Marks:
    """Check strokes, add the box and settle which class is the object. `source` names them in messages.

    With `need_two=False`, for a model across photos, there may be fewer than two classes.
    """
    labels, classes = strokes.labels, values_in(strokes.labels)
    clipped = None if box is None else _clipped(source, box, labels.shape[-2:])
    if object_id is not None and object_id not in classes and len(classes) == 2:
        raise InputError(f"{source}: the object is set to class {object_id}, but it has {listed(classes)}.")
    keep = keep if keep and object_id is None else {}
    kept = [key for key in classes if keep.get(key, True)]
    if keep and len(kept) == 1 and (len(classes) == 2 or clipped):
        object_id = kept[0]
    elif object_id is None and len(classes) == 2 and not (keep and clipped):
        background = _border_class(labels) if strokes.coloured else classes[1]
        object_id = classes[classes[0] == background]
    if clipped is not None:
        if keep:
            background = min(keep, key=lambda key: (keep[key], key not in classes))
            object_id = object_id if kept else next((key for key in keep if keep[key]), None)
        else:
            object_id, background = _box_classes(strokes, classes, _outside(clipped, labels), object_id)
        wanted = kept if keep else [key for key in classes if key != background]
        labels = fill_outside(labels, _opened(clipped, labels, wanted), background)
        if not (labels == background).any():
            raise InputError(f"{source}: the box covers the whole photo, so there is no background.")
        classes = sorted({*classes, background, *([object_id] if object_id else [])})
    if len(classes) < 2 and need_two:
        shown = [f"class {key}" + (f" ({names[key]})" if names and key in names else "") for key in classes]
        if strokes.coloured and classes:
            shown[0] += f", painted {to_hex(strokes.colours[classes[0]])}"
        found = f"only one class is marked: {shown[0]}" if classes else "there are no strokes, so no classes"
        raise InputError(f"{source}: {found}. Mark at least two classes, such as object and background.")
    known = {**strokes.colours, **{key: (c[0], c[1], c[2]) for key, c in (colours or {}).items()}}
    return Marks(
        labels,
        "strokes",
        clipped,
        {key: known.get(key) or default_colour(key) for key in classes},
        {key: names[key] for key in classes if names and key in names},
        object_id if object_id in classes else None,
        dict(keep),
    )


def _clipped(source: str, box: Sequence[int], shape: tuple[int, ...]) -> Box:
    if len(box) != 4:
        raise InputError(f"{source}: a box is four numbers, x0, y0, x1, y1; this has {len(box)}.")
    x0, y0, x1, y1 = (min(max(int(side), 0), shape[1 - i % 2]) for i, side in enumerate(box))
    if x0 >= x1 or y0 >= y1:
        raise InputError(
            f"{source}: the box {list(box)} (x0, y0, x1, y1) holds none of the photo's "
            f"{shape[1]} x {shape[0]} pixels."
        )
    return x0, y0, x1, y1


def fill_outside(labels: np.ndarray, box: Box, background: int) -> np.ndarray:
    """A copy in which all that is unmarked outside the box is `background`."""
    inside = np.s_[..., box[1] : box[3], box[0] : box[2]]
    filled = labels + (labels == 0) * np.uint8(background)
    filled[inside] = labels[inside]
    return filled


def _outside(box: Box, labels: np.ndarray) -> np.ndarray:
    outside = np.ones(labels.shape, bool)
    outside[..., box[1] : box[3], box[0] : box[2]] = False
    return outside


def _opened(box: Box, labels: np.ndarray, objects: list[int]) -> Box:
    """The box, with each side that a stroke of `objects` passes moved well beyond it: the object goes on."""
    if not objects:
        return box
    painted = np.logical_or.reduce([labels == key for key in objects]).reshape(-1, *labels.shape[-2:])
    sides = list(box)
    for axis, along in enumerate((painted.any(axis=(0, 1)), painted.any(axis=(0, 2)))):
        (low, high), (first, last) = box[axis::2], np.flatnonzero(along)[[0, -1]].tolist()
        room = round(_ROOM * (high - low))
        # The photo's outermost pixels stay background, so that there always is some.
        if first < low:
            sides[axis] = max(2 * first - low - room, 1)
        if last >= high:
            sides[axis + 2] = min(2 * last - high + room + 2, len(along) - 1)
    return sides[0], sides[1], sides[2], sides[3]


def _box_classes(
    strokes: Strokes, classes: list[int], outside: np.ndarray, object_id: int | None
) -> tuple[int | None, int]:
    """The object's and the background's id, of which one or both may have no stroke."""
    if object_id is None and len(classes) == 1:
        inside = outside[strokes.labels == classes[0]].mean() < 0.5
        if inside if strokes.coloured else classes[0] == OBJECT or (inside and classes[0] != BACKGROUND):
            object_id = classes[0]
    others = [key for key in classes if key != object_id]
    if len(others) > 1:
        if BACKGROUND in others and not strokes.coloured and not strokes.labels[outside].any():
            return object_id, BACKGROUND
        beyond = np.bincount(strokes.labels[outside], minlength=256)[others]
        unpainted = np.where(np.isin(strokes.labels, others), strokes.labels, 0)
        return object_id, others[beyond.argmax()] if beyond.any() else _border_class(unpainted)
    background = others[0] if others else OBJECT if object_id == BACKGROUND else BACKGROUND
    return object_id or (BACKGROUND if background == OBJECT else OBJECT), background


def _border_class(labels: np.ndarray) -> int:
    """The class whose strokes are the nearest ones along most of the photo's border."""
    if labels.ndim == 3:
        labels = labels.max(axis=0)
    height, width = labels.shape
    rows, columns = np.nonzero(labels)
    step = len(rows) // 4000 + 1
    rows, columns = rows[::step], columns[::step]
    along = np.linspace(0, 2 * (height + width), 200, endpoint=False)
    corners = np.cumsum([0, width, height, width, height])
    ys = np.interp(along, corners, [0, 0, height - 1, height - 1, 0])
    xs = np.interp(along, corners, [0, width - 1, width - 1, 0, 0])
    nearest = np.hypot(rows - ys[:, None], columns - xs[:, None]).argmin(axis=1)
    return int(np.bincount(labels[rows[nearest], columns[nearest]]).argmax())


def read_trimap(path: Path, shape: Size) -> Marks:
    """Read a trimap: 255 is the object (id 1), 0 and 64 the background (id 2), 128 unknown.

    Without any 255 it is a box: the object lies within the bounds of the unknown.
    """
    raster = decode_sized(path, shape)
    pixels = raster.colours()
    if not (raster.lossy or is_grey(pixels)):
        raise InputError(f"{path}: a trimap is grey, but this has colours. For strokes use --seeds.")
    grey = whole_numbers(path, pixels[..., 0])
    if grey.max() > 255:
        grey = np.minimum(grey >> 8, 255)
    grey = grey.astype(np.uint8)
    if 0 < grey.max() < 32:
        raise InputError(
            f"{path}: a trimap has the values 0, 64, 128 and 255, but this has {listed(values_in(grey))}. "
            "For class ids use --seeds."
        )
    if raster.lossy:
        from scipy import ndimage

        grey = ndimage.median_filter(grey, 3)
    grey = unstacked(grey, shape)
    labels = np.zeros(grey.shape, np.uint8)
    labels[grey <= 80], labels[grey >= 224] = BACKGROUND, OBJECT
    if not (labels == BACKGROUND).any():
        raise InputError(
            f"{path}: there is no background: no pixel is 0 or 64. Mark some, or shrink the box."
        )
    box = None
    if not (labels == OBJECT).any():
        unknown = (labels == 0).reshape(-1, *labels.shape[-2:]).any(axis=0)
        rows, columns = (np.flatnonzero(unknown.any(axis=axis)) for axis in (1, 0))
        if not len(rows):
            raise InputError(f"{path}: there is no object: no pixel is 255 (object) or 128 (unknown).")
        box = (int(columns[0]), int(rows[0]), int(columns[-1]) + 1, int(rows[-1]) + 1)
    colours = {key: default_colour(key) for key in (OBJECT, BACKGROUND)}
    return Marks(labels, "trimap", box, colours, {OBJECT: "object", BACKGROUND: "background"}, OBJECT)
