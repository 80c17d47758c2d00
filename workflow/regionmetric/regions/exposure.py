"""Evening out exposure: each channel's black and white, measured where the picture has structure."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numba import njit

from regionmetric.errors import InputError
from regionmetric.files.picture import COLOURS, Picture
from regionmetric.regions.pixel_features import halve, smooth
from regionmetric.regions.windows import some_tiles

_MOST_TILES = 32
_BLOCK = 8
"""In pixels of a plane that is halved twice."""


@dataclass(frozen=True)
class ExposureOptions:
    """`absolute` is for users. The other fields are constants, which a model keeps."""

    absolute: bool = False
    """Intensity itself is the signal: all pictures share one scale, and no exposure is evened out."""

    tail: float = 1.0
    """Per cent of the values that lie below a picture's black, and above its white."""
    structure: float = 4.0
    """A block has structure if its contrast is this many times the deviation that noise alone would cause."""
    tolerance: float = 0.2
    """How near, in spans, a blank channel must lie to a painted level to be taken at its word."""
    faint: float = 0.15
    """A span below this share of the painted one may be that of noise."""
    spike: float = 2.0
    """A pixel that stands out from its neighbours by this many spans is hot or dead."""


@dataclass(frozen=True)
class Exposure:
    """The (c,) levels of one Z stack or plane, in the file's units. Red, green and blue share a span."""

    black: np.ndarray
    span: np.ndarray
    """From black to white; positive."""
    median: np.ndarray
    blank: np.ndarray
    """True where a channel holds only noise and shading, so that its span says nothing of the exposure."""

    @classmethod
    def measure(cls, picture: Picture, time: int, options: ExposureOptions) -> Self:
        """From the blocks with structure in all planes of one time, however few or many those are."""
        picture = replace(picture.sample, channels=picture.channels) if picture.sample else picture
        planes = range(time * picture.depth, (time + 1) * picture.depth)
        parts = [
            [_blocks(channel) for channel in np.moveaxis(picture.read(*place), 2, 0)]
            for place in some_tiles(picture.shape, planes, _MOST_TILES)
        ]
        values, contrast = (np.concatenate([[pair[i] for pair in part] for part in parts], 1) for i in (0, 1))
        busy = contrast > options.structure
        # Among many blocks of noise, a few pass by chance.
        busy &= ((contrast.max(axis=1) > 2 * options.structure) | (busy.mean(axis=1) > 0.1))[:, None]
        if colour := picture.channels == COLOURS:
            busy[:] = busy.any(axis=0)
        ends = options.tail, 100 - options.tail
        black, white = np.transpose(
            [np.percentile(v[b] if b.any() else v, ends) for v, b in zip(values, busy, strict=True)]
        )
        span = np.full_like(black, (white - black).mean()) if colour else white - black
        span = np.where(span > 1e-6 * np.abs(black), span, np.where(black, np.abs(black), 1))
        return cls(black, span, np.median(values, axis=(1, 2)).astype(np.float64), busy.sum(axis=1) == 0)

    @classmethod
    def typical(cls, exposures: Sequence[Self]) -> Self:
        """For each channel, the median over those of `exposures` that are not blank, if there are any."""
        blank = np.array([exposure.blank for exposure in exposures])
        levels = np.array([(exposure.black, exposure.span, exposure.median) for exposure in exposures])
        black, span, median = np.nanmedian(np.where((blank & ~blank.all(axis=0))[:, None], np.nan, levels), 0)
        return cls(black, span, median, blank.min(axis=0))

    def beside(self, painted: Self, options: ExposureOptions) -> Self:
        """The exposure to apply to this picture, given the `typical` one of the painted pictures.

        A blank channel is not stretched. Unless it lies at the painted black, median or white, it is moved
        to the median.
        """
        if options.absolute:
            return painted
        levels = np.array([painted.black, painted.median, painted.black + painted.span])
        known = np.abs(self.median - levels).min(axis=0) <= options.tolerance * painted.span
        black = painted.black + np.where(known, 0, self.median - painted.median)
        # Noise that a camera or JPEG has smoothed passes for structure, but it is faint and symmetric.
        skews = [np.abs((one.median - one.black) / one.span - 0.5) for one in (self, painted)]
        faint = (self.span < options.faint * painted.span) & (skews[0] < 0.1) & (skews[1] > 0.25)
        blank = self.blank | painted.blank | faint
        return type(self)(
            np.where(blank, black, self.black), np.where(blank, painted.span, self.span), self.median, blank
        )

    def apply(self, pixels: np.ndarray, spike: float) -> np.ndarray:
        """(h, w, c) in the file's units -> (c, h, w) float32: black at 0, white at 1, no hot pixels."""
        out = np.empty((pixels.shape[2], *pixels.shape[:2]), np.float32)
        for channel, plane in enumerate(out):
            plane[:] = (pixels[..., channel] - self.black[channel]) / self.span[channel]
            _despeckle(np.pad(plane, 1, "reflect"), np.float32(spike), plane)
        return out


def check_channels(found: tuple[str, ...], wanted: tuple[str, ...], source: str) -> None:
    if found != wanted:
        raise InputError(
            f"{source} has the channels {', '.join(found)}, but the model is for {', '.join(wanted)}. "
            "Select the same ones with photos.channels."
        )


def _blocks(channel: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The (n, 64) smoothed values of a plane's 32-pixel blocks, and their (n,) contrast to noise."""
    plane = channel.astype(np.float32)
    even = np.pad(plane, [(0, size % 2) for size in plane.shape], "edge")
    corners = np.abs(even[::2, ::2] - even[1::2, ::2] - even[::2, 1::2] + even[1::2, 1::2])
    _despeckle(np.pad(plane, 1, "reflect"), np.float32(0), plane)
    small = halve(halve(plane))
    rest = [(0, -size % _BLOCK) for size in small.shape]
    values, detail = (
        np.pad(part, rest, "symmetric")
        .reshape(-(-len(small) // _BLOCK), _BLOCK, -1, _BLOCK)
        .swapaxes(1, 2)
        .reshape(-1, _BLOCK**2)
        for part in (small, np.abs(smooth(small, 0.8) - smooth(small, 2.4)))
    )
    # White noise whose `corners` have the mean 1 leaves a deviation of 0.038 in `detail`.
    noise = 0.038 * corners.mean(where=corners <= np.percentile(corners[::2, ::2], 99.9))
    return values, detail.max(axis=1) / (noise + 2.5e-6 * np.abs(small).max() + 1e-37)


@njit(cache=True, nogil=True)
def _despeckle(padded: np.ndarray, spike: np.float32, out: np.ndarray) -> None:
    """Set a pixel to its second highest or second lowest neighbour, if it lies more than `spike` beyond."""
    for y in range(out.shape[0]):
        above, row, below, result = padded[y], padded[y + 1], padded[y + 2], out[y]
        for x in range(len(result)):
            top, high = max(row[x], row[x + 2]), min(row[x], row[x + 2])
            state = _rank((top, high, top, high), above[x])
            state = _rank(_rank(state, above[x + 1]), above[x + 2])
            _, high, low, _ = _rank(_rank(_rank(state, below[x]), below[x + 1]), below[x + 2])
            value = row[x + 1]
            value = high if value > high + spike else value
            result[x] = low if value < low - spike else value


@njit(cache=True, nogil=True, inline="always")
def _rank(state: tuple[float, float, float, float], value: float) -> tuple[float, float, float, float]:
    """The highest, second highest, second lowest and lowest, after one more value."""
    top, high, low, bottom = state
    return max(top, value), max(high, min(top, value)), min(low, max(bottom, value)), min(bottom, value)
