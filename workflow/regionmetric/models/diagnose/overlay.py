"""Cells drawn on their image, coloured by their scores."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from PIL import Image, ImageDraw

from regionmetric.files.marks.legend import default_colour
from regionmetric.models.diagnose.cells import CellShapes
from regionmetric.models.diagnose.diagnosis import CellScores

Colour = tuple[int, int, int]

# Colours that stand out on H&E's pink and purple, also for readers with colour blindness.
_COLOURS: tuple[Colour, ...] = ((0, 200, 255), (255, 110, 0), (0, 170, 80), (255, 235, 0), (20, 20, 20))
_UNSURE = (235, 235, 235)
UNDECIDED_COLOUR = (150, 150, 150)
_LONGEST = 4096
_CANVAS = 800
_PORTRAIT = 112


def class_colours(classes: Sequence[str]) -> dict[str, Colour]:
    """Of two classes, the negative is blue and the positive orange."""
    return {
        name: _COLOURS[i] if i < len(_COLOURS) else default_colour(i + 1) for i, name in enumerate(classes)
    }


def colours_of(scores: CellScores, count: int) -> np.ndarray:
    """(count, 3): the colours of an image's cells, which are grey if it is undecided."""
    if scores.undecided:
        return np.tile(UNDECIDED_COLOUR, (count, 1))
    return cell_colours(scores.classes, scores.shares, count)


def cell_colours(classes: Sequence[str], shares: np.ndarray | None, count: int) -> np.ndarray:
    """(count, 3): the colour of each cell's class, paler the smaller its lead over the next class."""
    if shares is None:
        return np.tile(_COLOURS[2], (count, 1))
    ranked = np.sort(np.column_stack([np.zeros(count), shares]), axis=1)
    lead = np.sqrt(np.clip(ranked[:, -1:] - ranked[:, -2:-1], 0, 1))
    colours = np.array(list(class_colours(classes).values()))[shares.argmax(axis=1)]
    return np.rint(lead * colours + (1 - lead) * _UNSURE).astype(int)


def overlay(
    photo: np.ndarray | None, cells: CellShapes, colours: np.ndarray, steps: np.ndarray
) -> np.ndarray:
    """The photo, at most 4096 pixels a side, with the cells filled in. Without one, a map of the cells.

    A pixel of the photo spans `steps` of the cells' pixels.
    """
    centres = cells.centres / steps
    if photo is None:
        low, high = (centres.min(axis=0), centres.max(axis=0)) if len(centres) else (np.zeros(2), np.ones(2))
        span = max(float((high - low).max()), 1.0)
        origin, scale = low - 0.03 * span, _CANVAS / (1.06 * span)
        width, height = np.ceil((high - low + 0.06 * span) * scale).astype(int).tolist()
        image = Image.new("RGB", (width, height), (90, 90, 100))
    else:
        image = Image.fromarray(photo)
        image.thumbnail((_LONGEST, _LONGEST))
        origin, scale = np.zeros(2), image.width / photo.shape[1]
    draw = ImageDraw.Draw(image, "RGBA")
    outlines = replace(cells, corners=(cells.corners / steps - origin) * scale).outlines
    for centre, outline, colour in zip((centres - origin) * scale, outlines, colours.tolist(), strict=True):
        if len(outline):
            draw.polygon(outline.ravel().tolist(), (*colour, 130), (*colour, 255))
        else:
            draw.circle(centre.tolist(), 4, (*colour, 255))
    return np.asarray(image)


def captioned(drawn: np.ndarray, text: str) -> np.ndarray:
    """The picture with a line of text on a dark band along its top."""
    image = Image.fromarray(drawn)
    size = max(image.width // max(len(text), 24), 8)
    draw = ImageDraw.Draw(image)
    draw.rectangle((0, 0, image.width, 1.6 * size), (40, 40, 40))
    draw.text((size / 2, 0.8 * size), text, "white", anchor="lm", font_size=size)
    return np.asarray(image)


def portrait(photo: np.ndarray, centre: np.ndarray, outline: np.ndarray) -> np.ndarray:
    """One cell, enlarged and outlined, in its surroundings."""
    reach = max(round(1.5 * float(np.ptp(outline, axis=0).max())) if len(outline) else 0, 16)
    left, top = (np.rint(centre) - reach).astype(int).tolist()
    near = Image.fromarray(photo[max(top, 0) : top + 2 * reach, max(left, 0) : left + 2 * reach])
    image = Image.new("RGB", (2 * reach,) * 2, "white")
    image.paste(near, (max(-left, 0), max(-top, 0)))
    image = image.resize((_PORTRAIT,) * 2)
    if len(outline):
        corners = (outline - [left, top]) * _PORTRAIT / (2 * reach)
        ImageDraw.Draw(image).polygon(corners.ravel().tolist(), outline=(255, 235, 0))
    return np.asarray(image)
