"""A slide's tiles drawn on its overview, and joined into regions."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import shapely
from PIL import Image, ImageDraw, ImageFont
from shapely.geometry import mapping

from regionmetric.models.diagnose.diagnosis import TileScores
from regionmetric.models.diagnose.overlay import class_colours
from regionmetric.picture.slide import Cutting

_SURE = 4  # the lead in log odds at which a tile has its class's full colour
_PALEST = 0.5  # the share of that colour which the least sure tile has, so that none looks skipped
UNDECIDED_TILE = (90, 90, 90)
_SIDES = (900, 2400)


def heatmap(overview: Cutting, tissue: np.ndarray, tiles: TileScores, classes: Sequence[str]) -> np.ndarray:
    """The overview in grey, with the tissue of each called tile in its class's colour: paler is less sure.

    An undecided tile is dark grey, and what was skipped or has no cells is light grey.
    """
    grey = np.asarray(Image.fromarray(overview.photo).convert("L").convert("RGB"))
    drawn = grey // 2 + 127
    called = ~np.isnan(tiles.leads[:, 0])
    leads = tiles.leads[called]
    strength = _PALEST + (1 - _PALEST) * np.clip(leads.max(axis=1, keepdims=True) / _SURE, 0, 1)
    full = np.array(list(class_colours(classes).values()))[leads.argmax(axis=1)]
    colours = strength * full + (1 - strength) * 255
    colours[tiles.undecided[called]] = UNDECIDED_TILE
    for (x, y, width, height), colour in zip(tiles.boxes[called], colours, strict=True):
        left, top, right, bottom = np.rint([x, y, x + width, y + height] / np.tile(overview.steps, 2)).astype(
            int
        )
        window = np.s_[top:bottom, left:right]
        drawn[window][tissue[window]] = 0.3 * grey[window][tissue[window]] + 0.7 * colour
    return drawn


def tissue_map(overview: Cutting, tissue: np.ndarray) -> np.ndarray:
    """The overview, with all that is skipped dimmed."""
    return np.where(tissue[..., None], overview.photo, overview.photo // 3 + np.uint8(30))


def with_scale_bar(picture: np.ndarray, pixel: float, unit: str) -> np.ndarray:
    """At a size fit for a screen. A `pixel` of the picture spans so many of the `unit`."""
    zoom = float(np.clip(max(picture.shape), *_SIDES)) / max(picture.shape)
    image = Image.fromarray(picture).resize([max(round(side * zoom), 1) for side in picture.shape[1::-1]])
    fifth = image.width / 5 * pixel / zoom
    power = 10.0 ** math.floor(math.log10(fifth))
    length = power * max(step for step in (1, 2, 5) if step * power <= fifth * 1.001)
    size, draw = max(image.size) // 50, ImageDraw.Draw(image)
    right, bottom = size + length * zoom / pixel, image.height - size
    draw.rectangle((size, bottom - size // 3, right, bottom), "black", "white", 2)
    font = ImageFont.load_default(size)
    draw.text(
        (size, bottom - size // 2),
        f"{length:g} {unit}",
        "black",
        font,
        "lb",
        stroke_width=2,
        stroke_fill="white",
    )
    return np.asarray(image)


def with_numbered_boxes(picture: np.ndarray, boxes: np.ndarray) -> np.ndarray:
    """The picture with a frame around each of the (n, 4) boxes in its pixels, and their numbers from 1."""
    image = Image.fromarray(picture)
    draw = ImageDraw.Draw(image)
    size = max(image.size) // 45
    for x, y, width, height in boxes.tolist():
        draw.rectangle(
            (x - 2, y - 2, x + width + 2, y + height + 2), outline="black", width=max(size // 9, 2)
        )
    for number, (x, y, _, _) in enumerate(boxes.tolist(), 1):
        corner = min(x + 4, image.width - size), min(y + 2, image.height - size)
        draw.text(corner, str(number), "black", font_size=size, stroke_width=2, stroke_fill="white")
    return np.asarray(image)


def called_regions(tiles: TileScores, classes: Sequence[str]) -> Iterator[dict[str, Any]]:
    """An annotation for each connected area of tiles with one call."""
    x, y, width, height = tiles.boxes.T
    boxes = shapely.box(x, y, x + width, y + height)
    for code, (name, colour) in enumerate(class_colours(classes).items()):
        called = tiles.called & (tiles.leads.argmax(axis=1) == code)
        for area in shapely.get_parts(shapely.union_all(boxes[called]).simplify(0)):
            properties = {"objectType": "annotation", "classification": {"name": name, "color": list(colour)}}
            yield {"type": "Feature", "geometry": mapping(area), "properties": properties}
