"""Read what the user marked on a photo: strokes, a box or a trimap."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

import numpy as np

from regionmetric.errors import InputError, warn
from regionmetric.files.marks.boxes import clipped_box, fill_outside, guess_box_classes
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
from regionmetric.files.marks.legend import (
    BACKGROUND,
    OBJECT,
    Box,
    BoxClasses,
    Colour,
    Legend,
    assign_colour_ids,
    default_colour,
    to_hex,
)
from regionmetric.limits import MAX_CLASSES
from regionmetric.text import listed


@dataclass(frozen=True)
class Marks:
    """What a user has marked on one picture: strokes, a box or outlines, and what the classes mean."""

    labels: np.ndarray
    """(h, w) uint8 class ids, or (planes, h, w) for a stack; 0 where unmarked. With a box, all that is
    unmarked outside it is ground, except where a stroke shows that the object goes on."""
    kind: Literal["strokes", "trimap"] = "strokes"
    box: Box | None = None
    """x0, y0, x1, y1, with x1 and y1 just outside: the object lies within."""
    colours: dict[int, Colour] = field(default_factory=dict)
    names: dict[int, str] = field(default_factory=dict)
    object_id: int | None = None
    """The object's class. The readers set it for two classes and for a box, which needs no stroke of it."""
    keep: dict[int, bool] = field(default_factory=dict)
    """The legend's word on which classes are objects; empty if it has none. No mask depends on it."""
    outlines: np.ndarray | None = None
    """The id of each object, in the shape of `labels`, if they are outlined."""
    ground_id: int | None = None
    """The class around a box. The readers set it."""
    painted: np.ndarray | None = None
    """With a box, `labels` before the ground was filled in. The readers set it."""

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
    ground: int | None = None,
    known_ids: Collection[int] = (),
    box_classes: BoxClasses | None = None,
) -> Marks:
    """Check strokes, add the box and settle which class is the object. `source` names them in messages.

    With `need_two=False`, for a model across photos, there may be fewer than two classes. `ground` is the
    folder's background class, and `known_ids` are its legend's classes. They help if `box_classes` is None.
    """
    labels, classes = strokes.labels, values_in(strokes.labels)
    clipped = None if box is None else clipped_box(source, box, labels.shape[-2:])
    if object_id is not None and object_id not in classes and len(classes) == 2 and not box_classes:
        raise InputError(f"{source}: the object is set to class {object_id}, but it has {listed(classes)}.")
    keep = keep if keep and object_id is None else {}
    if object_id is None and len(classes) == 2 and ground not in classes and strokes.coloured:
        ground = _border_class(labels) if ground is None or clipped is None else ground
    if clipped is not None:
        object_id, ground = box_classes or guess_box_classes(
            labels, clipped, known_ids, object_id, ground, not strokes.coloured
        )
        labels = fill_outside(labels, clipped, ground)
        if not (labels == ground).any():
            raise InputError(f"{source}: the box covers the whole photo, so there is no background.")
        classes = sorted({*classes, object_id, ground})
    elif object_id is None and len(classes) == 2:
        object_id = classes[1] if classes[0] == ground else classes[0]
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
        ground_id=ground if clipped else None,
        painted=strokes.labels if clipped else None,
    )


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
    names = {OBJECT: "object", BACKGROUND: "background"}
    return Marks(labels, "trimap", box, colours, names, OBJECT, ground_id=BACKGROUND if box else None)
