"""Masks and strokes drawn on photos."""

import io

import numpy as np
from PIL import Image

_THUMBNAIL = 360


def overlay(photo: np.ndarray, mask: np.ndarray, palette: np.ndarray, target: int | None) -> np.ndarray:
    """`photo` with each class tinted and outlined in its colour; all but a `target` class is dimmed."""
    colours = palette.copy()
    strength = np.full(256, 90, np.uint8)
    if target:
        colours[:], strength[:] = 0, 140
        colours[target], strength[target] = palette[target], 30
    width = max(1, round(max(mask.shape) / 400))
    edge = np.zeros(mask.shape, bool)
    for inside, own in ((edge, mask), (edge.T, mask.T)):
        differs = own[width:] != own[:-width]
        inside[width:] |= differs
        inside[:-width] |= differs
    alpha = strength[mask]
    alpha[edge & (mask == target) if target else edge] = 255
    tint = Image.fromarray(mask)
    tint.putpalette(colours.tobytes())
    return np.asarray(Image.composite(tint.convert("RGB"), Image.fromarray(photo), Image.fromarray(alpha)))


def thumbnail(
    photo: np.ndarray, mask: np.ndarray, palette: np.ndarray, target: int | None = None, strokes: bool = False
) -> np.ndarray:
    """A small `overlay`; with `strokes`, 0 in `mask` is unpainted and thin lines stay visible."""
    image = Image.fromarray(photo)
    image.thumbnail((_THUMBNAIL, _THUMBNAIL))
    small = np.array(image)
    starts = [np.arange(small.shape[i]) * mask.shape[i] // small.shape[i] for i in (0, 1)]
    if not strokes:
        return overlay(small, mask[np.ix_(*starts)], palette, target)
    marks = np.maximum.reduceat(np.maximum.reduceat(mask, starts[0], axis=0), starts[1], axis=1)
    share = 0.45 if np.count_nonzero(marks) > marks.size / 4 else 1.0
    small[marks > 0] = share * palette[marks[marks > 0]] + (1 - share) * small[marks > 0]
    return small


def grey_png(values: np.ndarray, shape: tuple[int, ...]) -> bytes:
    """An (h, w) uint8 map as PNG, enlarged to `shape`."""
    image, buffer = Image.fromarray(values), io.BytesIO()
    image.resize((shape[1], shape[0]), Image.Resampling.BILINEAR).save(buffer, "PNG", compress_level=2)
    return buffer.getvalue()
