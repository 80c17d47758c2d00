"""What an object model learns from: patches of pictures in which objects are outlined."""

from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from regionmetric.picture.exposure import ExposureOptions
from regionmetric.picture.picture import Picture
from regionmetric.picture.survey import Survey, survey
from regionmetric.picture.windows import equal_windows

OPTIONS = ExposureOptions(tail=0.1)
_PATCH = 1024
_KEPT_VOXELS = 16_000_000  # of one picture

_Item = TypeVar("_Item")


@dataclass(frozen=True)
class Examples:
    """The parts of one outlined picture that a model learns from."""

    source: str
    channels: tuple[str, ...]
    pixels: tuple[np.ndarray, ...]
    """(depth, h, w, c) patches, in the file's own type."""
    objects: tuple[np.ndarray, ...]
    """Their (depth, h, w) int32 ids."""
    surveys: tuple[Survey, ...]
    """Those of their time points."""
    pixel_size: tuple[float, float] | None
    """(y, x) in µm."""


def collect(picture: Picture, objects: np.ndarray) -> Examples:
    """Examples from ids of shape (h, w) or (planes, h, w).

    Of a large picture, patches with objects are kept, evenly spread. A time point without any is left out,
    unless the picture has none at all. Outlined planes of which no two are adjacent count as single pictures.
    """
    objects = objects.reshape(picture.times, picture.depth, *picture.shape)
    side = min(_PATCH, int(np.sqrt(_KEPT_VOXELS / picture.depth)))
    places = [
        (time, (planes, rows, columns))
        for time, stack in enumerate(objects)
        for planes in _outlined_planes(stack)
        for rows, columns in equal_windows(picture.shape, side)
    ]
    places = [(time, box) for time, box in places if objects[time][box].any()] or places[:1]
    places = spread(places, sum(objects[time][box].size for time, box in places), _KEPT_VOXELS)
    outlined = objects.reshape(picture.planes, *picture.shape) > 0
    measured = {time: survey(picture, time, OPTIONS.tail, outlined) for time in dict(places)}
    pixels, ids = [], []
    for time, box in places:
        numbers = range(time * picture.depth, picture.planes)[box[0]]
        pixels.append(np.stack([picture.read(plane, box[1:]) for plane in numbers]))
        patch = objects[time][box]
        ids.append(np.searchsorted(np.unique(patch[patch > 0]), patch, "right").astype(np.int32))
    surveys = tuple(measured[time] for time, _ in places)
    return Examples(picture.source, picture.channels, tuple(pixels), tuple(ids), surveys, picture.pixel_size)


def _outlined_planes(objects: np.ndarray) -> list[slice]:
    outlined = np.flatnonzero(objects.any(axis=(1, 2))).tolist()
    apart = outlined and 1 not in np.diff(outlined)
    return [slice(z, z + 1) for z in outlined] if apart else [slice(0, len(objects))]


def spread(items: list[_Item], total: int, budget: int) -> list[_Item]:
    """Evenly spread items, as many as bring their `total` size down to about the `budget`."""
    count = min(len(items), -(-len(items) * budget // total))
    return [items[i * len(items) // count] for i in range(count)]
