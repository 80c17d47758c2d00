"""Read a whole slide in windows, from whichever level of its pyramid suits."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from PIL import Image

from regionmetric.errors import InputError, machine_trouble
from regionmetric.picture.picture import Picture
from regionmetric.picture.windows import Window, shifted, tiles

Box = tuple[int, int, int, int]
"""x, y, width and height in the pixels of level 0."""

_OVERVIEW_PIXELS = 12e6
_SIDES = (2048, 256)
_UNREADABLE = (200, 140, 190)  # it passes for tissue, so that the full resolution is tried there


@dataclass(frozen=True)
class SlideWindow:
    """A part of a slide that a model sees at once."""

    box: Box
    context: Any = None
    """What the model has found out about the slide or the window from an overview, as plain JSON values."""

    def __str__(self) -> str:
        return "the window at x = {}, y = {} ({} x {} pixels)".format(*self.box)


@dataclass(frozen=True)
class Cutting:
    """A part of one level."""

    photo: np.ndarray
    visible: np.ndarray | None
    origin: np.ndarray
    steps: np.ndarray
    """Both are x and y, in the pixels of level 0: of its first corner, and of one of its pixels."""


class Slide:
    def __init__(self, picture: Picture) -> None:
        self.level = picture.open_level or (lambda level: picture)
        self.full: Picture = self.level(0)

    def level_for(self, step: float) -> Picture:
        """The smallest level whose pixels span no more than `step` of level 0."""
        widths = [width for _, width in self.full.levels]
        return self.level(
            max(n for n, width in enumerate(widths) if not n or widths[0] / width <= 1.03 * step)
        )

    def cut(self, box: Box, step: float, margin: float = 0) -> Cutting:
        picture = self.level_for(step)
        steps = np.divide(self.full.shape, picture.shape)[::-1]
        first = np.maximum(np.floor(np.subtract(box[:2], margin) / steps), 0).astype(int)
        last = np.ceil((np.add(box[:2], box[2:]) + margin) / steps).astype(int)
        window = np.s_[first[1] : min(last[1], picture.shape[0]), first[0] : min(last[0], picture.shape[1])]
        return Cutting(picture.rgb(0, window), picture.visible(0, window), first * steps, steps)

    def overview(self, step: float) -> Cutting:
        """All of it, with pixels that span about `step` or more. What is transparent is black."""
        step = max(step, math.sqrt(math.prod(self.full.shape) / _OVERVIEW_PIXELS))
        picture = self.level_for(step)
        steps = np.divide(self.full.shape, picture.shape)[::-1]
        factor = max(round(step / steps[0]), 1)
        small = np.empty((*(-(-side // factor) for side in picture.shape), 3), np.uint8)

        def fill(window: Window, sides: tuple[int, ...]) -> None:
            rows, columns = window
            shape = rows.stop - rows.start, columns.stop - columns.start
            for tile in tiles(shape, max(sides[0] // factor, 1) * factor):
                part = shifted(tile.kept, rows.start, columns.start)
                target = small[tuple(slice(one.start // factor, -(-one.stop // factor)) for one in part)]
                try:
                    photo, visible = picture.rgb(0, part), picture.visible(0, part)
                except InputError as error:
                    if machine_trouble(error):
                        raise
                    target[:] = _UNREADABLE
                    if sides[1:]:
                        fill(part, sides[1:])
                else:
                    shown = Image.fromarray(photo if visible is None else photo * visible[..., None])
                    target[:] = np.asarray(shown.reduce(factor))

        fill(np.s_[0 : picture.shape[0], 0 : picture.shape[1]], _SIDES)
        return Cutting(small, None, np.zeros(2), steps * factor)
