"""A picture's result as later stages read it: one span of its time points at a time."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from regionmetric.files.marks.classes import border_counts
from regionmetric.models.segment.result import summed_up
from regionmetric.models.segment.segmentation import Segmentation, shown_plane
from regionmetric.models.warning import ResultWarning
from regionmetric.picture.picture import Picture
from regionmetric.pipeline.segment.arguments import Segmented


class StoredResult:
    """The records of a picture's spans. Only the fields that are asked for are loaded."""

    def __init__(self, spans: Sequence[Segmented], picture: Picture) -> None:
        self.spans = spans
        self.picture = picture

    def each(self, *fields: str) -> Iterator[tuple[range, Segmentation]]:
        """The time points of each span, and its result."""
        for span in self.spans:
            yield range(*(span.times or (0, self.picture.times))), span.fit.load(Segmentation, *fields)

    def frames(self, *fields: str) -> Iterator[Segmentation]:
        """The result of each time point, with (depth, h, w) arrays. `parents` must come with `instances`."""
        for times, result in self.each(*fields):
            arrays = {name: value for name, value in vars(result).items() if isinstance(value, np.ndarray)}
            loaded: dict[str, Any] = dict.fromkeys(("mask", "painted", "classes")) | vars(result)
            if {"mask", "classes"} <= {*fields} and not result.classes.background:
                # The border of all frames tells the ground, and not that of each.
                loaded["classes"] = replace(
                    result.classes, background=int(border_counts(result.mask).argmax())
                )
            for place in range(len(times)):
                values: dict[str, Any] = {
                    name: self._at(array, place, len(times)) for name, array in arrays.items()
                }
                values["parents"] = result.parents and [result.parents[place]]
                yield Segmentation(**(loaded | values))
            del result, arrays, loaded

    def planes(self, field: str) -> Iterator[np.ndarray]:
        """Each plane of one array; none if the method gives no such array."""
        for frame in self.frames(field):
            if (array := getattr(frame, field)) is not None:
                yield from array

    def plane(self, number: int, field: str) -> np.ndarray | None:
        time = number // self.picture.depth
        span = next(span for span in self.spans if not span.times or time < span.times[1])
        if (array := getattr(span.fit.load(Segmentation, field), field)) is None:
            return None
        first = span.times[0] * self.picture.depth if span.times else 0
        return array.reshape(-1, *array.shape[-2:])[number - first].copy()

    @cached_property
    def strokes(self) -> list[int]:
        """The number of painted pixels in each plane."""
        return [int(np.count_nonzero(plane)) for plane in self.planes("painted")]

    @property
    def shown_plane(self) -> int:
        return shown_plane(self.picture, self.strokes)

    @property
    def warnings(self) -> tuple[ResultWarning, ...]:
        results = list(self.each("warnings", "frame_warnings"))
        if len(results) == 1:
            return results[0][1].warnings
        warned = {
            times[place]: warning
            for times, result in results
            for place, warning in result.frame_warnings.items()
        }
        return summed_up(warned, self.picture.times)

    @staticmethod
    def _at(array: np.ndarray, place: int, count: int) -> np.ndarray:
        """A frame of a series is copied, so that it does not keep its span in memory."""
        frame = array.reshape(count, -1, *array.shape[-2:])[place]
        return frame.copy() if count > 1 else frame
