"""A segmented picture: its mask, its classes and its objects."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Self

import numpy as np

from regionmetric.errors import warn
from regionmetric.files.marks.classes import Classes, border_counts
from regionmetric.models.segment.result import Result
from regionmetric.picture.picture import Picture
from regionmetric.picture.resize import resample, working_shape
from regionmetric.picture.scale import resized

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from regionmetric.regions.objects.find import Objects

_DRAWN_MEGAPIXELS = 4.0


@dataclass(frozen=True, kw_only=True, repr=False)
class Segmentation(Result):
    """A mask, with what its classes mean."""

    painted: np.ndarray
    """The strokes, in the mask's shape."""
    classes: Classes
    parents: list[np.ndarray] | None = None
    """For each time point of split `instances`: the id of the object around each id, or 0."""
    picture: Picture | None = field(default=None, compare=False)
    """`predict` sets it, for `objects` and `plot`. It is never stored."""

    def __repr__(self) -> str:
        return f"Segmentation(shape={self.mask.shape}, classes={self.classes.ids}, warnings={self.warnings})"

    @property
    def kept(self) -> np.ndarray:
        """True for the pixels that are cut out, counted and measured."""
        return self.classes.kept(self.mask)

    @cached_property
    def objects(self) -> np.ndarray:
        """The int32 id of each object, in the mask's shape. The ids run on through a time series."""
        assert self.picture is not None
        frames = []
        earlier = 0
        for _, objects in self.objects_by_time(self.picture):
            frames.append(np.where(objects.ids > 0, objects.ids + earlier, 0))
            earlier += len(objects.parents) - 1
        return np.array(frames, np.int32).reshape(self.mask.shape)

    def objects_by_time(self, picture: Picture) -> Iterator[tuple[np.ndarray, "Objects"]]:
        """Each time point's (depth, h, w) kept classes, and its objects. Their ids count from 1."""
        from regionmetric.regions.objects.find import Objects, find_objects
        from regionmetric.regions.objects.parts import voxel_size

        for time, mask in enumerate(self._kept_classes(picture.times)):
            if self.instances is None:
                yield mask, find_objects(mask, spacing=voxel_size(picture))
            else:
                ids = self.instances.reshape(picture.times, *mask.shape)[time]
                parents = self.parents[time] if self.parents else np.zeros(ids.max() + 1, np.int32)
                yield mask, Objects(ids, parents)

    def split(self, picture: Picture) -> Self:
        """The result for the picture, or for one of its planes, with its touching objects taken apart."""
        from regionmetric.regions.objects.find import find_objects
        from regionmetric.regions.objects.parts import voxel_size

        if self.instances is not None:
            return self
        border = border_counts(self.mask)
        if (object_id := self.classes.object_id) and border[object_id] > 0.9 * border.sum():
            warn(
                f"class {object_id} is counted as the objects, but it lies all around the picture. "
                "If it is the background, set segment.object to the other class."
            )
        masks = self._kept_classes(picture.times if self.mask.ndim == 3 else 1)
        ids = np.empty(masks.shape, np.int32)
        parents = []
        for time, mask in enumerate(masks):
            # A single plane shows its necks well, and the texture of its objects would only mislead.
            pixels = _volume(picture, time) if len(mask) > 1 else None
            objects = find_objects(mask, split=True, spacing=voxel_size(picture), pixels=pixels)
            ids[time] = objects.ids
            parents.append(objects.parents)
        return replace(self, instances=ids.reshape(self.mask.shape), parents=parents)

    def _kept_classes(self, times: int) -> np.ndarray:
        return (self.mask * self.kept).reshape(times, -1, *self.mask.shape[-2:])

    def with_full_confidence(self) -> Self:
        """The result with its confidence at the mask's size."""
        if self.confidence is None or self.confidence.shape == self.mask.shape:
            return self
        return replace(self, confidence=resized(self.confidence[None], self.mask.shape)[0])

    def shown_plane(self, picture: Picture) -> int:
        """The plane of a stack that is drawn."""
        planes = self.painted if picture.planes > 1 else ()
        return shown_plane(picture, [int(np.count_nonzero(plane)) for plane in planes])

    def plot(self, ax: "Axes | None" = None, plane: int | None = None) -> "Axes":
        """Draw the picture with its objects tinted by class and outlined. A stack shows one `plane`."""
        from matplotlib import pyplot

        from regionmetric.files.marks.masks import palette
        from regionmetric.picture.slide import Slide

        assert self.picture is not None
        picture = self.picture
        plane = self.shown_plane(picture) if plane is None else plane
        shape = working_shape(picture.shape, _DRAWN_MEGAPIXELS)
        if picture.is_slide:
            photo = Slide(picture).overview(picture.shape[1] / shape[1]).photo
        else:
            photo = picture.legible(plane)
        separate = self.mask if self.instances is None else self.instances
        mask, ids, kept = (
            resample(planes.reshape(-1, *picture.shape)[plane], shape)
            for planes in (self.mask, separate, self.kept)
        )
        padded = np.pad(ids, 1, "edge")
        neighbours = (padded[:-2, 1:-1], padded[2:, 1:-1], padded[1:-1, :-2], padded[1:-1, 2:])
        on_edge = np.logical_or.reduce([ids != neighbour for neighbour in neighbours])
        opacity = np.where(on_edge, np.uint8(255), np.uint8(70)) * kept
        ax = ax or pyplot.subplots()[1]
        extent = (-0.5, picture.shape[1] - 0.5, picture.shape[0] - 0.5, -0.5)
        ax.imshow(photo, extent=extent)
        ax.imshow(np.dstack([palette(self.classes.colours)[mask], opacity]), extent=extent)
        return ax


def shown_plane(picture: Picture, strokes: Sequence[int]) -> int:
    """The plane with most `strokes`, which are counted for each, or without any a middle one."""
    if any(strokes):
        return int(np.argmax(strokes))
    return picture.times // 2 * picture.depth + picture.depth // 2


def _volume(picture: Picture, time: int) -> np.ndarray:
    """The (depth, h, w, c) pixels of one time point."""
    pixels = np.empty((picture.depth, *picture.shape, len(picture.channels)), picture.dtype)
    for plane, out in enumerate(pixels, time * picture.depth):
        out[:] = picture.read(plane)
    return pixels
