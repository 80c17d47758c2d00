"""How the page shows a picture: its first plane, and each channel's colour and contrast."""

import io
from typing import Annotated, Any

import numpy as np
from PIL import Image
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

from regionmetric.errors import InputError
from regionmetric.files.marks.legend import to_hex
from regionmetric.picture.display import blend, channel_hues
from regionmetric.picture.picture import COLOURS, Picture
from regionmetric.picture.resize import shrink, working_shape

_SHOWN_MEGAPIXELS = 6.0
_THUMBNAIL = 112
_SAMPLED_PLANES = 7
_BLOCK = 4
# Normal noise spans 6.2 standard deviations, without the extreme 0.1% at either end.
_NOISE_SPAN = 10
_NOISE_DIMMING = 10

_COMMAS = BeforeValidator(lambda text: [part for part in text.split(",") if part])


class Showing(BaseModel):
    """How the page wants a photo. None of it changes a result."""

    model_config = ConfigDict(allow_inf_nan=False)

    plane: int | None = Field(default=None, ge=0)
    """None for the plane on which the picture opens."""
    small: str | None = None
    hidden: Annotated[list[int], _COMMAS] = []
    """The numbers of the channels that are switched off."""
    black: Annotated[list[Annotated[float, Field(ge=0, le=1)]], _COMMAS] = [0]
    white: Annotated[list[Annotated[float, Field(gt=0, le=2)]], _COMMAS] = [1]
    """The shown range as shares of the usual one: a value for each channel, or one for all."""


def shown_shape(shape: tuple[int, ...]) -> tuple[int, int]:
    """The (h, w) at which the page draws a photo. Strokes and masks keep the full size."""
    return working_shape(shape, _SHOWN_MEGAPIXELS)


def header(picture: Picture) -> dict[str, Any]:
    """What the page needs to lay out a photo and its controls."""
    channels = picture.shown.channels
    hues = np.rint(255 * channel_hues(len(channels))).astype(int).tolist()
    return {
        "size": picture.shape[::-1],
        "shown": shown_shape(picture.shape)[::-1],
        "planes": [picture.times, picture.depth],
        "plane": opening_plane(picture),
        "channels": channels,
        "hues": [to_hex(tuple(hue)) for hue in hues],
        "ownContrasts": _has_own_contrasts(picture.shown),
        "pixelSize": picture.pixel_size and picture.pixel_size[1],
    }


def opening_plane(picture: Picture) -> int:
    """The middle of the first Z stack, or else the nearest plane with half the contrast of the best one."""
    if picture.planes == 1:
        return 0
    middle = picture.depth // 2
    depths, times = (
        np.unique(np.linspace(0, count - 1, _SAMPLED_PLANES).round().astype(int)).tolist()
        for count in (picture.depth, picture.times)
    )
    planes = sorted({middle, *depths}, key=lambda z: abs(z - middle))
    planes += [time * picture.depth + middle for time in times[1:]]
    contrasts = np.array([_block_means(picture.read(plane)).std(axis=0).sum() for plane in planes])
    return planes[np.argmax(contrasts >= contrasts.max() / 2)]


def photo_jpeg(picture: Picture, showing: Showing) -> bytes:
    """A plane in 8 bits, or a thumbnail. A channel that is shown alone is grey."""
    picture = picture.shown
    plane = opening_plane(picture) if showing.plane is None else min(showing.plane, picture.planes - 1)
    count = len(picture.channels)
    if not {len(showing.black), len(showing.white)} <= {1, count}:
        raise InputError(f"{picture.source} now has {count} channels. Reload the page.")
    if showing.hidden or _has_own_contrasts(picture) or (showing.black, showing.white) != ([0], [1]):
        on = ~np.isin(np.arange(count), showing.hidden)
        low, high = _usual_limits(picture)
        span = np.where(np.isfinite(high), high - low, 1)
        black = low + span * showing.black
        white = black + span * np.maximum(np.subtract(showing.white, showing.black), 0.004)
        used = on if on.sum() == 1 else slice(None)
        limits = np.stack([black, np.where(on, white, np.inf)])
        pixels = blend(picture.read(plane)[..., used], limits[:, used])
    else:
        pixels = picture.legible(plane)
    image = Image.fromarray(shrink(pixels, shown_shape(pixels.shape)))
    image.thumbnail((65_500 if showing.small is None else _THUMBNAIL,) * 2)
    buffer = io.BytesIO()
    image.save(buffer, "JPEG", quality=95, subsampling=0, icc_profile=picture.rgb_profile)
    return buffer.getvalue()


def _has_own_contrasts(picture: Picture) -> bool:
    """The colours of a photo share one contrast, so that its hues stay true."""
    return len(picture.channels) > 1 and picture.channels != COLOURS


def _usual_limits(picture: Picture) -> np.ndarray:
    """The (2, c) black and white of each channel before the user moves them."""
    count = len(picture.channels)
    if count <= 3 and picture.dtype == np.uint8:
        return np.outer((0, 255), np.ones(count))
    if count <= 3 and (picture.white or picture.channels == COLOURS):
        return np.outer((0, picture.white or picture.own_white), np.ones(count))
    low, high = picture.contrast
    is_noise = _is_noise(picture.read(picture.depth // 2), high - low)
    if (is_noise | np.isinf(high)).all():
        return picture.contrast
    # Stretched like the others, an empty channel would cover them. A few bright spots in it still show.
    return np.stack([low, np.where(is_noise, low + _NOISE_DIMMING * (high - low), high)])


def _is_noise(pixels: np.ndarray, span: np.ndarray) -> np.ndarray:
    """Whether noise explains the `span` of each channel of (h, w, c), and averaging takes most of it away."""
    if min(pixels.shape[:2]) < 2 * _BLOCK:
        return np.zeros(len(span), bool)
    steps = np.abs(np.diff(pixels[:: 1 + len(pixels) // 128].astype(np.float32), axis=1))
    # For normal noise, the median step between neighbours is 0.95 standard deviations.
    noise = np.median(steps, axis=(0, 1))
    if pixels.dtype.kind in "iu":
        noise = np.maximum(noise, 1)
    low, high = np.quantile(_block_means(pixels), [0.001, 0.999], axis=0)
    return (span < _NOISE_SPAN * noise) & (high - low < span / 2)


def _block_means(pixels: np.ndarray) -> np.ndarray:
    """The (n, c) means of small square blocks of (h, w, c), in which structure outweighs noise."""
    side = min(_BLOCK, *pixels.shape[:2])
    rows, columns = (length // side for length in pixels.shape[:2])
    blocks = pixels[: rows * side, : columns * side].reshape(rows, side, columns, side, -1)
    return blocks.mean(axis=1, dtype=np.float32).mean(axis=2).reshape(rows * columns, -1)
