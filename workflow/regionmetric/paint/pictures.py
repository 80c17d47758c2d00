"""What the page shows of a result."""

import base64
import io
from collections.abc import Mapping

import numpy as np
from PIL import Image

from regionmetric.files.marks.legend import Colour
from regionmetric.files.marks.masks import palette
from regionmetric.models.segment.result import Result
from regionmetric.models.segment.segmentation import Segmentation
from regionmetric.paint.display import shown_shape
from regionmetric.picture.resize import resample, working_shape
from regionmetric.pipeline.segment.scores import boundary

_DOUBT_COLOUR = (255, 40, 150)
_VEIL_COLOUR = (20, 22, 27)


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
