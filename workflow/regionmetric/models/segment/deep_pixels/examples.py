"""What the network for strokes learns from: a bounded sample of each picture, painted or not."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from regionmetric.limits import MAX_CLASSES
from regionmetric.models.segment.pixels import examples as pixel_examples
from regionmetric.models.segment.pixels.options import PixelOptions
from regionmetric.picture.picture import Picture
from regionmetric.picture.survey import Survey, survey
from regionmetric.picture.windows import equal_windows

_PLANES = 4  # of a patch from a Z stack
_PATCH_VOXELS = 512**2
_KEPT_VOXELS, _KEPT_VALUES = 600_000, 2_400_000  # of an unpainted picture
_PAINTED_FACTOR = 8


@dataclass(frozen=True)
class Patch:
    pixels: np.ndarray
    """(depth, h, w, c), in the file's own type."""
    strokes: np.ndarray
    """(depth, h, w) uint8 class ids; 0 is unpainted."""
    survey: Survey
    """That of its whole time point."""


@dataclass(frozen=True)
class Examples:
    patches: tuple[Patch, ...]
    painted: pixel_examples.PixelExamples | None
    """What the pixel model learns from. None if the picture has no strokes."""


def collect(picture: Picture, labels: np.ndarray, options: PixelOptions) -> Examples:
    """The examples of a picture with (planes, h, w) uint8 `labels`, which may be 0 throughout."""
    depth = min(_PLANES, picture.depth)
    budget = min(_KEPT_VOXELS, _KEPT_VALUES // len(picture.channels))
    windows = equal_windows(picture.shape, math.isqrt(min(_PATCH_VOXELS, budget) // depth))
    places = [
        (planes, window)
        for time in range(picture.times)
        for planes in _slabs(time, picture.depth, depth)
        for window in windows
    ]
    strokes = [labels[planes.start : planes.stop, *window] for planes, window in places]
    painted = None
    if labels.any():
        painted = pixel_examples.collect(picture, labels, options)
        budget *= _PAINTED_FACTOR
    surveys: dict[int, Survey] = {}
    patches = []
    for number in choose_patches(strokes, budget):
        planes, window = places[number]
        time = planes.start // picture.depth
        if time not in surveys:
            surveys[time] = survey(picture, time, options.tail)
        pixels = np.stack([picture.read(plane, window) for plane in planes])
        patches.append(Patch(pixels, strokes[number].copy(), surveys[time]))
    return Examples(tuple(patches), painted)


def _slabs(time: int, depth: int, most: int) -> list[range]:
    """The planes of one time point, in equal runs of at most `most`."""
    runs = np.array_split(time * depth + np.arange(depth), -(-depth // most))
    return [range(run[0], run[-1] + 1) for run in runs]


def choose_patches(strokes: Sequence[np.ndarray], budget: int) -> list[int]:
    """The places of the patches to keep, from their `strokes`, so that they have about `budget` voxels.

    Each class keeps the patch in which most of it is painted. Then come the other painted ones, and then the
    rest, both in a fixed random order.
    """
    counts = np.array([np.bincount(labels[labels > 0], minlength=MAX_CLASSES + 1) for labels in strokes])
    chosen = set(counts.argmax(axis=0)[counts.any(axis=0)].tolist())
    size = sum(strokes[place].size for place in chosen)
    shuffled = np.random.default_rng(0).permutation(len(strokes)).tolist()
    for place in sorted(shuffled, key=lambda place: not counts[place].any()):
        if size < budget and place not in chosen:
            chosen.add(place)
            size += strokes[place].size
    return sorted(chosen)
