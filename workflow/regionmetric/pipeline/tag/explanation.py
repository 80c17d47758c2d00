"""The explanations of tags, drawn from the thumbnails of photos and their regions."""

import io
from collections.abc import Mapping, Sequence
from functools import cache, lru_cache
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from regionmetric.files.marks.masks import palette
from regionmetric.models.tag.records import Thumbnail
from regionmetric.picture.resize import resample
from regionmetric.report.overlays import overlay
from regionmetric.report.pictures import jpeg

_SIDE = 256
_GAP, _CAPTION = 6, 22
_MATCHES, _MOST_TAGS = 3, 12
_MATCH_WIDTH = 160
# Unmarked, then the best region of a tag, the second and the third.
_PALETTE = np.zeros((256, 3), np.uint8)
_PALETTE[1:4] = (255, 214, 0), (0, 229, 255), (255, 64, 200)


class Match(NamedTuple):
    """A region of the photo, and its nearest region in a training photo."""

    region: int
    other_id: str
    other: Thumbnail
    other_region: int


def read_numbers(content: bytes) -> np.ndarray:
    return np.asarray(Image.open(io.BytesIO(content)))


def explanation(
    photo: Thumbnail, tags: Mapping[int, Sequence[Match]], labels: Sequence[str], masks: Sequence[np.ndarray]
) -> bytes:
    """A JPEG with a row for each tag: where it is on the photo, then its matches in the training photos.

    `masks` are the photo's mask and its truth, where there are such; they head the picture.
    """
    pixels, rows = read_numbers(photo.picture), list(tags.items())[:_MOST_TAGS]
    masks, step = (
        [resample(mask, pixels.shape) for mask in masks],
        _CAPTION + max(len(pixels), _MATCH_WIDTH * 3 // 4),
    )
    sheet = Image.new(
        "RGB", (_SIDE + _MATCHES * (_MATCH_WIDTH + _GAP), (len(rows) + bool(masks)) * step), "white"
    )

    def put(picture: Image.Image | None, caption: Image.Image, left: int, row: int) -> None:
        sheet.paste(caption, (left, row * step))
        if picture:
            sheet.paste(picture, (left, row * step + _CAPTION))

    for place, (mask, name) in enumerate(zip(masks, ("mask", "truth"), strict=False)):
        tinted = np.where(mask[..., None] > 0, pixels // 2 + palette()[mask] // 2, pixels // 3)
        put(Image.fromarray(tinted), _caption(name, "", _SIDE, 15), place * (_SIDE + _GAP), 0)
    for row, (tag, matches) in enumerate(rows, bool(masks)):
        if masks:
            inside = masks[0] * (masks[0] == tag + 1)
            lit = np.where(inside[..., None] > 0, overlay(pixels, inside, palette(), tag + 1), pixels // 3)
            shown = Image.fromarray(lit)
        else:
            shown = _marked(photo, {match.region: place for place, match in enumerate(matches, 1)})
        put(shown, _caption(labels[tag], f"label {tag + 1}", _SIDE, 15), 0, row)
        for place, match in enumerate(matches[:_MATCHES]):
            marked = None
            if match.other.picture:
                marked = _marked(match.other, {match.other_region: 1 if masks else place + 1})
                marked.thumbnail((_MATCH_WIDTH, step - _CAPTION))
            caption = _caption(f"like {match.other_id}", "like this", _MATCH_WIDTH, 12)
            put(marked, caption, _SIDE + _GAP + place * (_MATCH_WIDTH + _GAP), row)
    return jpeg(np.asarray(sheet), quality=80)


def _marked(photo: Thumbnail, colours: Mapping[int, int]) -> Image.Image:
    """The photo, dimmed but for some regions, which are outlined."""
    pixels, regions = map(read_numbers, photo)
    marked = pixels // 2
    for region, colour in colours.items():
        inside = regions == region
        rows, columns = (np.flatnonzero(inside.any(axis=axis)) for axis in (1, 0))
        if len(rows):
            box = np.s_[max(rows[0] - 1, 0) : rows[-1] + 2, max(columns[0] - 1, 0) : columns[-1] + 2]
            drawn = overlay(pixels[box], inside[box].astype(np.uint8) * colour, _PALETTE, colour)
            np.copyto(marked[box], drawn, where=inside[box][..., None])
    return Image.fromarray(marked)


@lru_cache(1000)
def _caption(text: str, otherwise: str, width: int, size: int) -> Image.Image:
    """`otherwise` stands in for a text that the font would draw as boxes."""
    text, image = " ".join(text.split())[:60], Image.new("RGB", (width, _CAPTION), "white")
    box = bytes(_font(size).getmask("\uffff")) if not text.isascii() else b""
    legible = text.isascii() or all(bytes(_font(size).getmask(letter)) != box for letter in text)
    ImageDraw.Draw(image).text(
        (0, _CAPTION - 5), text if legible else otherwise, "#1c2430", _font(size), "ls"
    )
    return image


@cache
def _font(size: int) -> ImageFont.FreeTypeFont:
    """matplotlib's own font, which has far more scripts than Pillow's."""
    package = find_spec("matplotlib")
    assert package is not None and package.origin is not None
    return ImageFont.truetype(Path(package.origin).parent / "mpl-data/fonts/ttf/DejaVuSans.ttf", size)
