"""Some time points of a picture, as a picture of their own."""

from collections.abc import Sequence
from dataclasses import dataclass, fields

import numpy as np

from regionmetric.picture.picture import Picture, Window


@dataclass(frozen=True, eq=False, kw_only=True)
class Frames(Picture):
    """A file of labels that is read for it must fit the `whole`, and gives only the `chosen` time points."""

    whole: Picture
    chosen: tuple[int, ...]


def at_times(picture: Picture, times: Sequence[int] | None) -> Picture:
    """The picture with only these time points, in this order. None stands for all."""
    if times is None:
        return picture
    planes = planes_at(times, picture.depth)

    def reader(plane: int, channels: Sequence[int], window: Window) -> np.ndarray:
        return picture.reader(planes[plane], channels, window)

    def opacity(plane: int, window: Window) -> np.ndarray | None:
        return picture.opacity(planes[plane], window) if picture.opacity else None

    values = {field.name: getattr(picture, field.name) for field in fields(Picture)}
    values |= {"times": len(times), "reader": reader, "opacity": opacity}
    return Frames(**values, whole=picture, chosen=tuple(times))


def planes_at(times: Sequence[int], depth: int) -> list[int]:
    return [time * depth + z for time in times for z in range(depth)]
