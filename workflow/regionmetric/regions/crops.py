"""Random crops to learn from: turned, mirrored, zoomed, bent, recoloured and noisy."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numba import njit

_ZOOM, _STRETCH = 0.4, 0.15  # the largest natural logarithms
_BEND = 0.15  # the steepest slope of the waves that bend a crop
_SAMPLED = 4  # centres are drawn from every fourth row and column
_FOCUS_SHARE = 0.5
_GAMMA, _CONTRAST = 0.2, 0.35  # deviations of the logarithms
_MIXTURE, _BRIGHTNESS, _TINT = 0.1, 0.08, 0.04  # deviations
_NOISE = 3  # the most that is added, as a multiple of the image's own


def planes_around(z: int, depth: int, reach: int) -> list[int]:
    """The planes from z - `reach` to z + `reach`; the first and the last of the stack are repeated."""
    return np.arange(z - reach, z + reach + 1).clip(0, depth - 1).tolist()


@dataclass(frozen=True)
class RandomCrop:
    image: np.ndarray
    """(side, side, planes * c) float32, with the `planes_around`."""
    maps: np.ndarray
    """(side, side, k) float32 from 0 to 1. Beyond the picture they are 0, and the image is mirrored."""
    turn: np.ndarray
    """(2, 2): a step (y, x) in the crop is the step `turn @ (y, x)` in the picture."""
    is_upside_down: bool
    """The planes are in reverse order."""


class RandomCrops:
    """`images` are (depth, h, w, c) float32, about 0 to 1, and their `maps` (depth, h, w, k) uint8.

    At least half of the crops are centred on the (depth, h, w) masks `focus`. `recolouring` is the share of
    the usual change of their values that they get, and `noise` the most that is added to their own.
    """

    def __init__(
        self,
        images: Sequence[np.ndarray],
        maps: Sequence[np.ndarray],
        focus: Sequence[np.ndarray],
        reach: int,
        side: int,
        recolouring: float = 1,
        noise: float = _NOISE,
    ) -> None:
        self.images = images
        self.maps = maps
        self.reach = reach
        self.side = side
        self.recolouring = recolouring
        self.noise = noise
        self.grounds = [np.median(image[:, ::_SAMPLED, ::_SAMPLED], axis=(0, 1, 2)) for image in images]
        self.noises = [_noise(image) for image in images]
        self.grids = [mask[:, ::_SAMPLED, ::_SAMPLED] for mask in focus]
        self.starts = np.cumsum([0] + [grid.size for grid in self.grids])
        self.focused = np.flatnonzero(np.concatenate([grid.ravel() for grid in self.grids]))

    def draw(self, random: np.random.Generator) -> RandomCrop:
        if len(self.focused) and random.random() < _FOCUS_SHARE:
            place = self.focused[random.integers(len(self.focused))]
        else:
            place = random.integers(self.starts[-1])
        number = int(np.searchsorted(self.starts, place, "right")) - 1
        stack = self.images[number]
        z, *cell = np.unravel_index(place - self.starts[number], self.grids[number].shape)
        # The crop is moved inwards, since what lies beyond the picture teaches nothing.
        last = np.array(stack.shape[1:3]) - 1
        margin = np.minimum(self.side / 3, last / 2)
        centre = (np.array(cell) * _SAMPLED + random.uniform(-1, 1, 2) * self.side / 4).clip(
            margin, last - margin
        )
        angle = random.uniform(0, 2 * np.pi)
        turn = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
        turn *= np.exp(random.uniform(-_ZOOM, _ZOOM) + random.uniform(-_STRETCH, _STRETCH, 2))
        if random.random() < 0.5:
            turn[0] *= -1
        places = _places(centre, turn, _waves(self.side, random))
        is_upside_down = bool(random.random() < 0.5)
        planes = planes_around(int(z), len(stack), self.reach)[:: -1 if is_upside_down else 1]
        values = _sample(stack, np.array(planes), places, True).reshape(-1, stack.shape[3])
        if random.random() < 0.5:
            deviation = random.uniform(0, self.noise * self.noises[number])
            values += deviation * random.standard_normal(values.shape, np.float32)
        recoloured = _recolour(values, self.grounds[number], random)
        values = self.recolouring * recoloured + (1 - self.recolouring) * values
        image = values.reshape(self.side, self.side, -1)
        maps = _sample(self.maps[number], np.array([z]), places, False) / np.float32(255)
        return RandomCrop(image, maps, turn, is_upside_down)


def _waves(side: int, random: np.random.Generator) -> np.ndarray:
    """(2, side): how far each row is shifted across, and each column down."""
    frequencies = 2 * np.pi / side * random.uniform(1, 3, (2, 1))
    phases = frequencies * np.arange(side) + random.uniform(0, 2 * np.pi, (2, 1))
    return random.uniform(0, _BEND, (2, 1)) / frequencies * np.sin(phases)


def _recolour(values: np.ndarray, ground: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """(n, c) values with another gamma, brightness, mix of channels and contrast against the `ground`."""
    count = values.shape[1]
    gamma, contrast = np.exp(random.normal(0, (_GAMMA, _CONTRAST))).tolist()
    mixture = contrast * (np.eye(count) + random.normal(0, _MIXTURE / np.sqrt(count), (count, count)))
    values, ground = (np.copysign(np.abs(part) ** gamma, part) for part in (values, ground))
    shift = ground - ground @ mixture + random.normal(0, _BRIGHTNESS) + random.normal(0, _TINT, count)
    return values.dot(mixture.astype(np.float32)) + shift.astype(np.float32)


def _noise(image: np.ndarray) -> float:
    """The deviation of the noise in (depth, h, w, c), from the median curvature along some rows."""
    curvatures = np.diff(image[:, ::_SAMPLED], 2, axis=2)
    return float(np.median(np.abs(curvatures))) / (0.6745 * 6**0.5) if curvatures.size else 0


@njit(cache=True, nogil=True)
def _places(centre: np.ndarray, turn: np.ndarray, waves: np.ndarray) -> np.ndarray:
    """(side, side, 2): the row and column in the picture of each pixel of the crop."""
    side = waves.shape[1]
    places = np.empty((side, side, 2), np.float32)
    for row in range(side):
        for column in range(side):
            down, across = row - side / 2 + waves[1, column], column - side / 2 + waves[0, row]
            for axis in range(2):
                places[row, column, axis] = centre[axis] + turn[axis, 0] * down + turn[axis, 1] * across
    return places


@njit(cache=True, nogil=True)
def _sample(stack: np.ndarray, planes: np.ndarray, places: np.ndarray, mirror: bool) -> np.ndarray:
    """Bilinear (side, side, planes * c) values of (depth, h, w, c). Beyond its edges it is mirrored, or 0."""
    _, height, width, channels = stack.shape
    out = np.zeros((len(places), len(places), len(planes) * channels), np.float32)
    for row in range(len(places)):
        for column in range(len(places)):
            down, across = places[row, column, 0], places[row, column, 1]
            if mirror or (-0.5 <= down <= height - 0.5 and -0.5 <= across <= width - 0.5):
                top, bottom, y = _between(down, height)
                left, right, x = _between(across, width)
                for number in range(len(planes)):
                    z = planes[number]
                    for c in range(channels):
                        above = (1 - x) * stack[z, top, left, c] + x * stack[z, top, right, c]
                        below = (1 - x) * stack[z, bottom, left, c] + x * stack[z, bottom, right, c]
                        out[row, column, number * channels + c] = (1 - y) * above + y * below
    return out


@njit(cache=True, nogil=True)
def _between(position: float, length: int) -> tuple[int, int, float]:
    """The pixels before and after a position, and the second one's share."""
    if not 0 <= position <= length - 1:
        position = abs((position + length - 1) % max(2 * length - 2, 1) - (length - 1))
    before = min(int(position), length - 1)
    return before, min(before + 1, length - 1), position - before
