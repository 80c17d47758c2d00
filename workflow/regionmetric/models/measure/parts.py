"""The part of a picture that is measured at once: a time point, or a window of a slide."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import Self

import numpy as np

from regionmetric.errors import InputError
from regionmetric.picture.gaps import gaps_in, opacity_within
from regionmetric.picture.picture import Picture, Window
from regionmetric.picture.slide import Box


class DamagedWindowError(InputError):
    """The pixels of a window of a slide cannot be decoded."""


@dataclass(frozen=True)
class Part:
    whole: Picture
    picture: Picture
    """The `window` of the whole."""
    window: Window
    time: int = 0
    box: Box | None = None
    """On a slide, the window without its margin. It answers for the objects whose centres lie in it."""

    @classmethod
    def at_time(cls, picture: Picture, time: int) -> Self:
        height, width = picture.shape
        return cls(picture, picture, np.s_[0:height, 0:width], time)

    @classmethod
    def of_slide(cls, slide: Picture, box: Box, margin: int) -> Self:
        """The pixels are decoded once, and only if they are asked for."""
        x, y, width, height = box
        rows = slice(max(y - margin, 0), min(y + height + margin, slide.shape[0]))
        columns = slice(max(x - margin, 0), min(x + width + margin, slide.shape[1]))

        @cache
        def pixels() -> np.ndarray:
            try:
                return slide.read(0, (rows, columns))
            except InputError as error:
                raise DamagedWindowError(str(error)) from error

        def reader(plane: int, numbers: Sequence[int], window: Window) -> np.ndarray:
            if list(numbers) == list(range(len(slide.channels))):
                return pixels()[window].copy()
            return pixels()[window].take(numbers, axis=2)

        shape = (rows.stop - rows.start, columns.stop - columns.start)
        picture = replace(
            slide,
            shape=shape,
            reader=reader,
            levels=(),
            opacity=opacity_within(slide, (rows, columns)),
            is_slide=False,
            open_level=None,
        )
        return cls(slide, picture, (rows, columns), box=box)

    @property
    def origin(self) -> tuple[int, int]:
        """The y and x of the window's first pixel."""
        return self.window[0].start, self.window[1].start

    @cached_property
    def gaps(self) -> np.ndarray | None:
        """(depth, h, w), true where nothing was scanned. None if that is nowhere."""
        depth = self.picture.depth
        try:
            return gaps_in(self.picture, range(self.time * depth, (self.time + 1) * depth))
        except InputError as error:
            raise DamagedWindowError(str(error)) from error

    def owns(self, x: np.ndarray, y: np.ndarray, slack: float = 0) -> np.ndarray:
        """Whether it answers for objects with these centres, or would if they moved by `slack`."""
        if self.box is None:
            return np.ones(len(x), bool)
        return depth_in(self.box, self.whole.shape, x, y) > -slack


def depth_in(box: Box, shape: tuple[int, int], x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """How far centres lie within a box of a slide; negative outside, and never 0.

    A centre just beyond the slide's edge counts as on it.
    """
    left, top, width, height = box
    x = np.floor(x).clip(0, shape[1] - 1) + 0.5 - left
    y = np.floor(y).clip(0, shape[0] - 1) + 0.5 - top
    return np.minimum.reduce([x, width - x, y, height - y])
