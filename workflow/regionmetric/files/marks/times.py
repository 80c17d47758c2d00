"""Which time points of a file of labels must be read, so that a long series is never held whole."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from regionmetric.files.marks.geojson import read_outlines
from regionmetric.files.marks.labels import each_plane, is_blank
from regionmetric.files.marks.outline_files import OUTLINE_SUFFIXES, Stack
from regionmetric.picture.picture import Picture

_MOST_TELLING = 4


def marked_times(path: Path, times: int, depth: int, shape: Sequence[int], channels: int) -> list[int]:
    """The time points with strokes or outlines, and those beside them, which vote on their masks.

    The other arguments describe the picture. If nothing is marked, the first time point shows that.
    """
    if path.suffix.lower() in OUTLINE_SUFFIXES:
        marked = {outline.time for outline in read_outlines(path, Stack(times, depth, channels))}
    else:
        picture = Picture.of(np.broadcast_to(np.uint8(0), (times, depth, *shape, channels)))
        planes = enumerate(each_plane(path, picture))
        marked = {number // depth for number, plane in planes if not is_blank(plane)}
    near = {time + step for time in marked for step in (-1, 0, 1)}
    return sorted(near.intersection(range(times))) or [0]


def telling_times(path: Path, picture: Picture) -> list[int]:
    """The first few time points that each show a value which no earlier one has.

    What a file means is told from its values. So any frames are read together with these, and an empty
    frame among class ids is not taken for a mask of pure background.
    """
    if path.suffix.lower() in OUTLINE_SUFFIXES:
        return []
    seen: set[tuple[int, float]] = set()
    telling: set[int] = set()
    for number, plane in enumerate(each_plane(path, picture)):
        samples = [*np.moveaxis(plane.pixels, 2, 0), *([] if plane.alpha is None else [plane.alpha])]
        values = {(place, value) for place, sample in enumerate(samples) for value in _values_of(sample)}
        if not values <= seen:
            seen |= values
            telling.add(number // picture.depth)
        if len(telling) == _MOST_TELLING:
            break
    return sorted(telling)


def _values_of(sample: np.ndarray) -> list[float]:
    flat = sample.ravel()
    return np.unique(np.append(flat[:1], flat[1:][flat[1:] != flat[:-1]])).tolist()
