"""Masks and strokes drawn on photos."""

import io

import numpy as np
from PIL import Image

_THUMBNAIL = 480
_ROWS = 512
_WIDEST = 4


def overlay(
    photo: np.ndarray,
    mask: np.ndarray,
    palette: np.ndarray,
    target: int | None,
    objects: np.ndarray | None = None,
) -> np.ndarray:
    """`photo` with each class tinted and outlined in its colour; all but a `target` class is dimmed.

    With the ids of `objects`, each of those is outlined instead.
    """
    colours = palette.copy()
    strength = np.full(256, 90, np.uint8)
    if target:
        colours[:], strength[:] = 0, 140 if objects is None else 40
        colours[target], strength[target] = palette[target], 30
    # Many small objects would vanish under lines that grow with the picture.
    ids, width = (mask, round(max(mask.shape) / 400)) if objects is None else (objects, 1)
    width, tinted = min(max(width, 1), _WIDEST), np.empty_like(photo)
    for top in range(0, len(mask), _ROWS):
        rows = slice(max(top - width, 0), top + _ROWS + width)
        part, edge = mask[rows], np.zeros(mask[rows].shape, bool)
        for inside, own in ((edge, ids[rows]), (edge.T, ids[rows].T)):
            differs = own[width:] != own[:-width]
            inside[width:] |= differs
            inside[:-width] |= differs
        alpha = strength[part]
        alpha[edge & (ids[rows] > 0) & (part == target if target else True)] = 255
        tint = Image.fromarray(part)
        tint.putpalette(colours.tobytes())
        mixed = Image.composite(tint.convert("RGB"), Image.fromarray(photo[rows]), Image.fromarray(alpha))
        tinted[top : top + _ROWS] = np.asarray(mixed)[top - rows.start :][:_ROWS]
    return tinted


def thumbnail(
    photo: np.ndarray,
    mask: np.ndarray,
    palette: np.ndarray,
    target: int | None = None,
    strokes: bool = False,
    objects: np.ndarray | None = None,
) -> np.ndarray:
    """A small `overlay`; with `strokes`, 0 in `mask` is unpainted and thin lines stay visible."""
    small = np.array(Image.fromarray(photo).resize(thumbnail_shape(photo.shape)[::-1], reducing_gap=2))
    starts = [np.arange(small.shape[i]) * mask.shape[i] // small.shape[i] for i in (0, 1)]
    if not strokes:
        at = np.ix_(*starts)
        return overlay(small, mask[at], palette, target, None if objects is None else objects[at])
    marks = np.maximum.reduceat(np.maximum.reduceat(mask, starts[0], axis=0), starts[1], axis=1)
    share = 0.45 if np.count_nonzero(marks) > marks.size / 4 else 1.0
    small[marks > 0] = share * palette[marks[marks > 0]] + (1 - share) * small[marks > 0]
    return small


def thumbnail_shape(shape: tuple[int, ...]) -> tuple[int, int]:
    zoom = min(_THUMBNAIL / max(shape[:2]), 1)
    return max(round(shape[0] * zoom), 1), max(round(shape[1] * zoom), 1)


def hatched(picture: np.ndarray, marked: np.ndarray) -> np.ndarray:
    """The picture with red stripes where it is `marked`."""
    stripes = np.add.outer(*map(np.arange, marked.shape)) % 6 < 4
    return np.where((marked & stripes)[..., None], np.array([235, 20, 40], np.uint8), picture)


def grey_png(values: np.ndarray, shape: tuple[int, ...]) -> bytes:
    """An (h, w) uint8 map as PNG, enlarged to `shape`."""
    image, buffer = Image.fromarray(values), io.BytesIO()
    image.resize((shape[1], shape[0]), Image.Resampling.BILINEAR).save(buffer, "PNG", compress_level=2)
    return buffer.getvalue()
