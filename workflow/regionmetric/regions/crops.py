"""Random crops to learn from: turned, mirrored, zoomed and recoloured."""

from collections.abc import Iterator, Sequence

import numpy as np
from numba import njit

_ZOOM, _STRETCH = 0.3, 0.1  # the largest natural logarithms
_SAMPLED = 4  # centres are drawn from every fourth row and column
_OBJECT_SHARE = 0.25
_TONE, _MIXTURE, _BRIGHTNESS, _TINT = 0.2, 0.1, 0.08, 0.04  # deviations


def planes_around(z: int, depth: int, reach: int) -> list[int]:
    """The planes from z - `reach` to z + `reach`; the first and the last of the stack are repeated."""
    return np.arange(z - reach, z + reach + 1).clip(0, depth - 1).tolist()


def random_crops(
    images: Sequence[np.ndarray],
    maps: Sequence[np.ndarray],
    reach: int,
    side: int,
    count: int,
    random: np.random.Generator,
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """`count` pairs of float32 crops: (side, side, planes * c) with the `planes_around`, and (side, side, k).

    `images` are (depth, h, w, c) float32, about 0 to 1. `maps` are (depth, h, w, k) uint8, and come back as
    0 to 1. At least a quarter of the crops are centred where the first map is not 0.
    """
    marks = [one[:, ::_SAMPLED, ::_SAMPLED, 0] > 0 for one in maps]
    marked = np.concatenate([mark.ravel() for mark in marks])
    share = max(marked.mean(), 1e-9)
    chances = np.where(marked, max(_OBJECT_SHARE / share, 1), 1)
    starts = np.cumsum([0] + [mark.size for mark in marks])
    channels = images[0].shape[-1]
    for place in random.choice(len(marked), count, p=chances / chances.sum()):
        i = int(np.searchsorted(starts, place, "right")) - 1
        z, *cell = np.unravel_index(place - starts[i], marks[i].shape)
        centre = (cell + random.random(2)) * _SAMPLED
        angle = random.uniform(0, 2 * np.pi)
        turn = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
        turn *= np.exp(random.uniform(-_ZOOM, _ZOOM) + random.uniform(-_STRETCH, _STRETCH, 2))
        turn[0] *= random.choice([-1, 1])
        planes = planes_around(int(z), len(images[i]), reach)[:: random.choice([-1, 1])]
        crop = np.stack([_sample(images[i][plane], centre, turn, side) for plane in planes], axis=2)
        crop = _recolour(crop.reshape(-1, channels), random).reshape(side, side, -1)
        yield crop, _sample(maps[i][z], centre, turn, side) / np.float32(255)


def _recolour(values: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """(n, c) values under another gamma, contrast, brightness and mixture of the channels."""
    count = values.shape[1]
    gamma, contrast = np.exp(random.normal(0, _TONE, 2)).tolist()
    mixture = contrast * (np.eye(count) + random.normal(0, _MIXTURE / np.sqrt(count), (count, count)))
    shift = random.normal(0.5, _BRIGHTNESS, 1) + random.normal(0, _TINT, count)
    values = np.copysign(np.abs(values) ** gamma, values) - 0.5
    return values @ mixture.astype(np.float32) + shift.astype(np.float32)


@njit(cache=True, nogil=True)
def _sample(image: np.ndarray, centre: np.ndarray, turn: np.ndarray, side: int) -> np.ndarray:
    """A bilinear (side, side, c) crop of (h, w, c), which is mirrored at its edges."""
    out = np.empty((side, side, image.shape[2]), np.float32)
    for row in range(side):
        for column in range(side):
            down, across = row - side / 2, column - side / 2
            top, bottom, y = _between(centre[0] + turn[0, 0] * down + turn[0, 1] * across, image.shape[0])
            left, right, x = _between(centre[1] + turn[1, 0] * down + turn[1, 1] * across, image.shape[1])
            for c in range(image.shape[2]):
                above = (1 - x) * image[top, left, c] + x * image[top, right, c]
                below = (1 - x) * image[bottom, left, c] + x * image[bottom, right, c]
                out[row, column, c] = (1 - y) * above + y * below
    return out


@njit(cache=True, nogil=True)
def _between(position: float, length: int) -> tuple[int, int, float]:
    """The pixels before and after a position, and the second one's share."""
    if not 0 <= position <= length - 1:
        position = abs((position + length - 1) % max(2 * length - 2, 1) - (length - 1))
    before = min(int(position), length - 1)
    return before, min(before + 1, length - 1), position - before
