"""What the page shows of a photo and its result."""

import base64
import io
from collections.abc import Mapping
from typing import Any

import numpy as np
from PIL import Image

from regionmetric.files.marks.legend import Colour
from regionmetric.files.marks.masks import palette
from regionmetric.models.segment.result import Result
from regionmetric.models.segment.segmentation import Segmentation
from regionmetric.paint.messages import Viewing
from regionmetric.picture.display import blend
from regionmetric.picture.picture import Picture
from regionmetric.picture.resize import resample, shrink, working_shape
from regionmetric.pipeline.segment.scores import boundary

_SHOWN_MEGAPIXELS = 6.0
_THUMBNAIL = 112
_DOUBT_COLOUR = (255, 40, 150)
_VEIL_COLOUR = (20, 22, 27)


def shown_shape(shape: tuple[int, ...]) -> tuple[int, int]:
    """The (h, w) at which the page draws a photo. Strokes and masks keep the full size."""
    return working_shape(shape, _SHOWN_MEGAPIXELS)


def header(picture: Picture) -> dict[str, Any]:
    """What the page needs to lay out a photo and its controls."""
    return {
        "size": picture.shape[::-1],
        "shown": shown_shape(picture.shape)[::-1],
        "planes": [picture.times, picture.depth],
        "channels": picture.shown.channels,
        "pixelSize": picture.pixel_size and picture.pixel_size[1],
    }


def photo_jpeg(picture: Picture, viewing: Viewing) -> bytes:
    """A plane in 8 bits, or a thumbnail. Channels and contrast are for the eye: the methods see the file."""
    picture, plane = picture.shown, viewing.plane_of(picture) or 0
    hidden = {int(number) for number in viewing.hidden.split(",") if number}
    if hidden or (viewing.black, viewing.white) != (0, 1):
        on = np.array([number not in hidden for number in range(len(picture.channels))])
        low, high = np.outer((0, 255), np.ones(len(on))) if picture.dtype == np.uint8 else picture.contrast
        span = np.where(np.isfinite(high), high - low, 1)
        black = low + span * viewing.black
        limits = np.stack(
            [black, np.where(on, black + span * max(viewing.white - viewing.black, 0.004), np.inf)]
        )
        used = on if on.sum() == 1 else slice(None)
        pixels = blend(picture.read(plane)[..., used], limits[:, used])
    else:
        pixels = picture.legible(plane)
    image = Image.fromarray(shrink(pixels, shown_shape(pixels.shape)))
    image.thumbnail((65_500 if viewing.small is None else _THUMBNAIL,) * 2)
    buffer = io.BytesIO()
    image.save(buffer, "JPEG", quality=95, subsampling=0)
    return buffer.getvalue()


def view_url(view: str, result: Segmentation, classes: Mapping[int, Colour]) -> str:
    """A see-through PNG to lay over the photo, as a data URL: "overlay", "cutout" or "confidence"."""
    mask = resample(result.mask, shown_shape(result.mask.shape))
    if view == "cutout":
        rows, columns = (np.arange(n) * 48 // max(mask.shape) % 2 == 0 for n in mask.shape)
        index = np.where(result.classes.kept(mask), np.uint8(2), rows[:, None] ^ columns)
        return _url(index, np.array([(120, 124, 132, 250), (140, 144, 152, 250), (0, 0, 0, 0)]))
    colours = np.zeros((256, 4), np.uint8)
    colours[0] = (255, 255, 255, 235)
    if view == "confidence" and result.confidence is not None:
        index = np.maximum(resample(result.confidence, mask.shape), 1)
        sure = np.linspace(0, 1, 255)[:, None]
        colours[1:] = np.array((*_DOUBT_COLOUR, 230)) * (1 - sure) + np.array((*_VEIL_COLOUR, 130)) * sure
    else:
        index = mask.copy()
        colours[1:, :3], colours[1:, 3] = palette(classes)[1:], 85
    reach = 1 + max(mask.shape) // 1500
    for parts in [mask] if result.instances is None else [mask, resample(result.instances, mask.shape)]:
        index[reach:][parts[reach:] != parts[:-reach]] = 0
        index[:, reach:][parts[:, reach:] != parts[:, :-reach]] = 0
    return _url(index, colours)


def _url(index: np.ndarray, colours: np.ndarray) -> str:
    image = Image.fromarray(index)
    image.putpalette(colours.astype(np.uint8).tobytes(), "RGBA")
    buffer = io.BytesIO()
    image.save(buffer, "PNG", compress_level=1)
    return "data:image/png;base64," + base64.b64encode(buffer.getvalue()).decode()


def next_stroke(result: Result) -> tuple[float, float] | None:
    """The x, y of the middle of the most doubtful area, or None if the method is sure or gives no confidence.

    Doubt is blurred, so a patch counts for more than a thin boundary. It counts for less far from every
    boundary of the mask, where the surroundings have settled the matter.
    """
    from scipy import ndimage

    if result.confidence is None:
        return None
    shape = working_shape(result.confidence.shape, 0.03)
    doubt, side = 1 - resample(result.confidence, shape) / np.float32(255), np.sqrt(shape[0] * shape[1])
    away = ndimage.distance_transform_edt(~boundary(resample(result.mask, shape)))
    gain = ndimage.gaussian_filter(doubt**2 / (1 + (10 * away / side) ** 2), side / 40, mode="constant")
    gain *= np.sqrt(doubt)
    y, x = np.unravel_index(gain.argmax(), gain.shape)
    if gain[y, x] < 0.01:
        return None
    height, width = result.mask.shape
    return float((x + 0.5) * width / gain.shape[1]), float((y + 0.5) * height / gain.shape[0])
