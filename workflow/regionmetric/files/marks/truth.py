"""Read true masks, to score against."""

import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Literal

import numpy as np

from regionmetric.errors import InputError
from regionmetric.files.marks.brushes import find_brushes, is_layer
from regionmetric.files.marks.labels import Size, decode_sized, is_grey, unstacked, values_in, whole_numbers
from regionmetric.files.marks.legend import BACKGROUND, OBJECT, same_brush, to_hex
from regionmetric.files.pictures.raster import Raster
from regionmetric.limits import MAX_CLASSES

_VOC_COLOURS = [[128, 0, 0], [0, 128, 0], [128, 128, 0]]


def read_truth(
    path: Path,
    shape: Size,
    kind: Literal["auto", "object", "classes"] = "auto",
    object_id: int = OBJECT,
    background_id: int = BACKGROUND,
    colours: Mapping[int, Sequence[int]] | None = None,
) -> np.ndarray:
    """The (h, w) or (planes, h, w) uint8 true class ids, with 0 where pixels are ignored.

    An object mask (0 and 255 with the greys between ignored, or 0 and 1) gives `object_id` and
    `background_id`. Other files hold class ids, or the classes' `colours`. `kind` overrides that guess.
    """
    return unstacked(
        _classes(path, decode_sized(path, shape), kind, object_id, background_id, colours or {}), shape
    )


def _classes(
    path: Path,
    raster: Raster,
    kind: str,
    object_id: int,
    background_id: int,
    colours: Mapping[int, Sequence[int]],
) -> np.ndarray:
    palette = np.zeros((0, 3)) if raster.palette is None else raster.palette
    voc = palette[1:4].tolist() == _VOC_COLOURS
    # ImageJ's inverting table changes only how a mask is shown.
    inverting = len(palette) == 256 and (palette == np.arange(256)[::-1, None]).all()
    if len(palette) and kind != "classes" and not inverting:
        shown = raster.colours()
        if is_grey(shown) and shown.min() == 0 and values_in(shown[..., 0]) in ([255], [128, 255]):
            raster = Raster(shown[..., :1])
        elif raster.alpha is None and is_layer(raster):
            raster = Raster(shown)
        elif raster.alpha is not None and not voc and raster.alpha[raster.pixels[..., 0] == 0].any():
            # Index 0 is painted, so the ground is whichever is transparent.
            raster = Raster(shown, raster.alpha) if raster.alpha.min() == 0 else raster
    alpha = raster.alpha if raster.palette is None and kind != "classes" else None
    if alpha is not None and alpha.min() == 0 and not (colours and _coloured_like(raster, colours)):
        raster = Raster(alpha[..., None])
    if not is_grey(raster.pixels) and (not raster.lossy or np.ptp(raster.pixels, axis=2).max() > 32):
        return _from_colours(path, raster, kind, object_id, background_id, colours)
    values = whole_numbers(path, raster.pixels[..., 0])
    if values.max() == 65535:
        values = values >> 8
    if kind == "object" and values.max() != 255:
        values = values > 0
    if values.max() > MAX_CLASSES:
        raise InputError(f"{path}: the class id {values.max()} is over the limit of {MAX_CLASSES}.")
    values = values.astype(np.uint8)
    present = values_in(values)
    soft = raster.lossy or (len(present) > 16 and np.isin(values, (0, 255)).mean() > 0.8)
    ids = [value for value in present if value != 255]
    if ids and not soft and 255 not in colours and (voc or (255 in present and max(ids) < 64)):
        # As in VOC, 255 is a border that is not scored, and 0 the background.
        if kind == "object" or (kind == "auto" and len(ids) == 1 and not values.all()):
            return np.select([values == 255, values > 0], [0, object_id], background_id).astype(np.uint8)
        if kind == "auto" and (voc or not values.all()):
            raise InputError(
                f"{path}: 0 may be the background or unscored. Set segment.truth to object, for all its "
                "classes against 0, or to classes, for class ids with 0 and 255 unscored."
            )
        return values * (values != 255)
    if kind == "classes" or (kind == "auto" and not soft and present != [1] and set(present) - {128, 255}):
        if raster.lossy:
            raise InputError(f"{path}: JPEG changes the class ids. Save the truth as PNG.")
        return values
    table = np.zeros(256, np.uint8)
    if soft:
        table[:64], table[192:] = background_id, object_id
    else:
        table[:] = object_id
        table[0], table[128] = background_id, 0
    return table[values]


def _coloured_like(raster: Raster, colours: Mapping[int, Sequence[int]]) -> bool:
    """Whether a transparent layer is painted in several of the classes' colours, not a cut-out or a mask."""
    assert raster.alpha is not None
    opaque = raster.pixels[raster.alpha == 255]
    shares = [(opaque == colour).all(axis=1).sum() for colour in colours.values()]
    return bool(np.count_nonzero(shares) > 1 and sum(shares) > len(opaque) / 2)


def _from_colours(
    path: Path,
    raster: Raster,
    kind: str,
    object_id: int,
    background_id: int,
    colours: Mapping[int, Sequence[int]],
) -> np.ndarray:
    numbers, brushes = find_brushes(path, raster)
    if kind == "object" or (kind == "auto" and len(brushes) == 1 and not numbers.all()):
        return np.where(numbers > 0, np.uint8(object_id), np.uint8(background_id))
    ids = [0]
    for brush in brushes:
        alike = [
            (math.dist(brush.colour, c), key) for key, c in colours.items() if same_brush(brush.colour, c)
        ]
        if not alike:
            raise InputError(
                f"{path}: no class has the colour {to_hex(brush.colour)}. Paint the truth in the strokes' "
                "colours, or save it as class ids or as a black and white mask."
            )
        ids.append(min(alike)[1])
    return np.array(ids, np.uint8)[numbers]
