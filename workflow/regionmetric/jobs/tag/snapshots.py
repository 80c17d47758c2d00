"""Small pictures of photos with their regions, and the explanations of tags that are drawn from them."""

import io
from collections.abc import Mapping, Sequence
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from regionmetric.report.overlays import overlay
from regionmetric.report.pictures import jpeg

_SIDE = 256
_GAP, _CAPTION = 6, 22
_MATCHES, _MOST_TAGS = 3, 12
_MATCH_WIDTH = 160
# Unmarked, then the best region of a tag, the second and the third.
_PALETTE = np.zeros((256, 3), np.uint8)
_PALETTE[1:4] = (255, 214, 0), (0, 229, 255), (255, 64, 200)


class Snapshot(NamedTuple):
    """Both are empty for a photo that was not kept."""

    picture: bytes
    """JPEG"""
    regions: bytes
    """PNG of the region numbers, from 1."""


class Match(NamedTuple):
    """A region of the photo, and its nearest region in a training photo."""

    region: int
    other_id: str
    other: Snapshot
    other_region: int


def snapshot(photo: np.ndarray, regions: np.ndarray) -> Snapshot:
    """`regions` is (h, w), counted from 0."""
    image, buffer = Image.fromarray(photo), io.BytesIO()
    image.thumbnail((_SIDE, _SIDE))
    numbers = Image.fromarray((regions + 1).astype(np.uint16))
    numbers.resize(image.size, Image.Resampling.NEAREST).save(buffer, "PNG")
    return Snapshot(jpeg(np.asarray(image), quality=75), buffer.getvalue())


def explanation(photo: Snapshot, tags: Mapping[str, Sequence[Match]]) -> bytes:
    """A JPEG with a row for each tag: its regions on the photo, then each one's match in the same colour."""
    rows = list(tags.items())[:_MOST_TAGS]
    height = max(Image.open(io.BytesIO(photo.picture)).height, _MATCH_WIDTH * 3 // 4)
    width = _SIDE + _MATCHES * (_MATCH_WIDTH + _GAP)
    sheet = Image.new("RGB", (width, len(rows) * (_CAPTION + height)), "white")
    for number, (label, matches) in enumerate(rows):
        top = number * (_CAPTION + height)
        sheet.paste(_caption(label, _SIDE, 15), (0, top))
        sheet.paste(_marked(photo, {m.region: i for i, m in enumerate(matches, 1)}), (0, top + _CAPTION))
        for place, match in enumerate(matches[:_MATCHES]):
            left = _SIDE + _GAP + place * (_MATCH_WIDTH + _GAP)
            sheet.paste(_caption(f"like {match.other_id}", _MATCH_WIDTH, 12), (left, top))
            if match.other.picture:
                marked = _marked(match.other, {match.other_region: place + 1})
                marked.thumbnail((_MATCH_WIDTH, height))
                sheet.paste(marked, (left, top + _CAPTION))
    return jpeg(np.asarray(sheet))


def _marked(photo: Snapshot, colours: Mapping[int, int]) -> Image.Image:
    """The photo, dimmed but for some regions, which are outlined."""
    pixels, regions = (np.asarray(Image.open(io.BytesIO(data))) for data in photo)
    marked = pixels // 2
    for region, colour in colours.items():
        inside = regions == region
        rows, columns = (np.flatnonzero(inside.any(axis=axis)) for axis in (1, 0))
        if len(rows):
            box = np.s_[max(rows[0] - 1, 0) : rows[-1] + 2, max(columns[0] - 1, 0) : columns[-1] + 2]
            drawn = overlay(pixels[box], inside[box].astype(np.uint8) * colour, _PALETTE, colour)
            np.copyto(marked[box], drawn, where=inside[box][..., None])
    return Image.fromarray(marked)


def _caption(text: str, width: int, size: int) -> Image.Image:
    image = Image.new("RGB", (width, _CAPTION), "white")
    ImageDraw.Draw(image).text((0, _CAPTION - 5), " ".join(text.split())[:60], "#1c2430", _font(size), "ls")
    return image


@cache
def _font(size: int) -> ImageFont.FreeTypeFont:
    """matplotlib's own font, which has far more scripts than Pillow's."""
    package = find_spec("matplotlib")
    assert package is not None and package.origin is not None
    return ImageFont.truetype(Path(package.origin).parent / "mpl-data/fonts/ttf/DejaVuSans.ttf", size)
