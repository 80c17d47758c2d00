"""What a picture shows of its exposure: its black and white, measured without dust or the rim of a well.

The picture is looked at in blocks of 32 x 32 pixels, at a quarter of its size.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Self

import numpy as np
from scipy import ndimage

from regionmetric.picture.filters import halve, smooth
from regionmetric.picture.hot_pixels import despeckle
from regionmetric.picture.picture import COLOURS, Picture, Window
from regionmetric.picture.windows import some_tiles

_MOST_TILES = 32
_MOST_BLOCKS = 500
_SHRINK = 4
_BLOCK = 8  # in pixels of the shrunk picture
_STRUCTURE = 4.0  # a block has structure if its contrast is this many times the deviation of noise
_LEAST_LIT = 0.2  # of the blocks; a dark area that leaves fewer is the ground, and no rim
_SPECK = 4  # the blocks that one speck can touch


@dataclass(frozen=True)
class Levels:
    """The (c,) levels of one plane or Z stack, in the file's units. Red, green and blue share a span."""

    black: np.ndarray
    span: np.ndarray
    """From black to white; positive."""
    median: np.ndarray
    blank: np.ndarray
    """True where a channel holds no more than noise, shading and a speck. Its span then says nothing."""

    def white(self, colour: bool) -> np.ndarray:
        """(c,). That of a `colour` picture lies on the line from its black through its median."""
        if not colour:
            return self.black + self.span
        rise = np.maximum(self.median - self.black, 0.05 * self.span)
        return self.black + rise * self.span.mean() / rise.mean()

    @classmethod
    def typical(cls, levels: Sequence[Self]) -> Self:
        """For each channel, the median over those of `levels` that are not blank, if there are any."""
        blank = np.array([one.blank for one in levels])
        values = np.array([(one.black, one.span, one.median) for one in levels])
        black, span, median = np.nanmedian(np.where((blank & ~blank.all(axis=0))[:, None], np.nan, values), 0)
        return cls(black, span, median, blank.min(axis=0))


@dataclass(frozen=True)
class Survey:
    levels: tuple[Levels, ...]
    """The likeliest first. They differ in how much of the brightest and darkest is taken for dust."""
    blocks: np.ndarray
    """(n, c, 4) float32 for the blocks with structure: the lowest, mean and highest value; the contrast."""
    colour: bool
    """Whether the channels are red, green and blue."""


def survey(picture: Picture, time: int, tail: float, labels: np.ndarray | None = None) -> Survey:
    """Of all planes of one time. `tail` per cent of the values lie below black, and as many above white.

    What a class of the (planes, h, w) `labels` mostly lies on is not taken for dust.
    """
    if picture.sample:
        return _of_sample(picture.sample, picture.channels, tail)
    places = some_tiles(picture.shape, range(time * picture.depth, (time + 1) * picture.depth), _MOST_TILES)
    places, scanned = _scanned_among(picture, places)
    shrunk = (_shrunk(picture.read(*place), within) for place, within in zip(places, scanned, strict=True))
    parts, contrasts, noises = zip(*shrunk, strict=True)
    lit = np.asarray(_joined([~rim for rim in _rims(parts)]).all(axis=1))
    if lit.mean() < _LEAST_LIT:
        lit[:] = True
    if any(within is not None for within in scanned):
        small = [
            np.ones(part.shape[1:], bool) if within is None else within[::_SHRINK, ::_SHRINK]
            for part, within in zip(parts, scanned, strict=True)
        ]
        whole_blocks = _joined(small).all(axis=1)
        if (lit & whole_blocks).any():
            lit &= whole_blocks
    values, contrast = _joined(parts), _joined(contrasts).max(axis=2)
    clarity = _joined([one / noise for one, noise in zip(contrasts, noises, strict=True)]).max(axis=2)
    busy = (clarity > _STRUCTURE) & lit
    # Among many blocks of noise, a few pass by chance.
    busy &= (((clarity > 2 * _STRUCTURE) & lit).any(axis=1) | (busy.mean(axis=1) > 0.1))[:, None]
    colour = picture.channels == COLOURS
    if colour:
        busy[:] = busy.any(axis=0)
    # What is not painted must show in more than one place to say anything of the exposure.
    most_of_a_speck = min(_SPECK, lit.sum() // 3) if labels is None else 0
    measured = np.where(busy.any(axis=1, keepdims=True), busy, lit)
    median = np.median(values[:, lit], axis=(1, 2)).astype(np.float64)

    ranges = np.ptp(values, axis=2)
    of_noise = [
        np.median(own[quiet]) if quiet.any() else 0 for own, quiet in zip(ranges, lit & ~busy, strict=True)
    ]

    def levels(dust: np.ndarray) -> Levels:
        ends = []
        for channel, chosen, dusty in zip(values, measured, dust, strict=True):
            clean = channel[chosen][~dusty[chosen]]
            ends.append(np.percentile(clean if clean.size else channel[chosen], (tail, 100 - tail)))
        black, white = np.transpose(ends)
        span = np.full_like(black, (white - black).mean()) if colour else white - black
        span = np.where(span > 1e-6 * np.abs(black), span, np.where(black, np.abs(black), 1))
        showing = busy & (ranges > np.maximum((white - black) / 3, 2 * np.array(of_noise))[:, None])
        blank = showing.sum(axis=1) <= most_of_a_speck
        if colour:
            blank[:] = blank.all()
        return Levels(black, span, median, blank)

    dusts = [_dust(parts, values, measured, share, colour) for share in (0.1, 0.3, 0)]
    if labels is not None:
        painted = _joined([labels[plane][window][::_SHRINK, ::_SHRINK] for plane, window in places])
        for key in np.unique(painted[painted > 0]):
            dusts[0][dusts[0][:, painted == key].mean(axis=1) > 0.5] = False
    blocks = np.stack([values.min(axis=2), values.mean(axis=2), values.max(axis=2), contrast], axis=2)
    clean = busy.any(axis=0) & ~dusts[0].any(axis=(0, 2))
    readings = tuple(map(levels, dusts))
    strength = (busy * ranges / readings[0].span[:, None]).max(axis=0) * clean
    clean &= _in_focus([window for _, window in places], parts, strength)
    return Survey(readings, thinned(blocks.swapaxes(0, 1)[clean]), colour)


def _scanned_among(
    picture: Picture, places: Sequence[tuple[int, Window]]
) -> tuple[list[tuple[int, Window]], list[np.ndarray | None]]:
    """The places that are not wholly in a gap, if there are any, and what is scanned of each."""
    masks = [picture.scanned(*place) for place in places]
    kept = [number for number, mask in enumerate(masks) if mask is None or mask[::2, ::2].any()]
    if not kept:
        return list(places), [None] * len(places)
    return [places[number] for number in kept], [masks[number] for number in kept]


@lru_cache(1)
def _of_sample(sample: Picture, channels: tuple[str, ...], tail: float) -> Survey:
    """All windows of a slide ask for the same."""
    return survey(replace(sample, channels=channels), 0, tail)


def thinned(blocks: np.ndarray) -> np.ndarray:
    """As many of the blocks as are worth comparing, evenly spread."""
    return blocks[:: max(-(-len(blocks) // _MOST_BLOCKS), 1)]


def _in_focus(windows: Sequence[Window], parts: Sequence[np.ndarray], strength: np.ndarray) -> np.ndarray:
    """Whether each block has the greatest `strength` of those that lie above each other in a Z stack.

    The others show the dim ends of the same objects, which would make any dim picture look familiar.
    """
    corners = [
        (rows.start + y * _SHRINK, columns.start + x * _SHRINK)
        for (rows, columns), part in zip(windows, parts, strict=True)
        for y in range(0, part.shape[1], _BLOCK)
        for x in range(0, part.shape[2], _BLOCK)
    ]
    places = np.unique(corners, axis=0, return_inverse=True)[1]
    greatest = np.zeros(len(places), strength.dtype)
    np.maximum.at(greatest, places, strength)
    return strength == greatest[places]


def _shrunk(pixels: np.ndarray, scanned: np.ndarray | None) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """(h, w, c) pixels as small (c, ., .) planes, their local contrast, and the (c, 1, 1) one of noise."""
    planes, contrasts, noises = [], [], []
    for channel in np.moveaxis(pixels, 2, 0):
        plane = channel.astype(np.float32)
        even = np.pad(plane, [(0, size % 2) for size in plane.shape], "edge")
        corners = np.abs(even[::2, ::2] - even[1::2, ::2] - even[::2, 1::2] + even[1::2, 1::2])
        if scanned is not None:
            corners = corners[scanned[::2, ::2]][None]
        despeckle(plane, 0)
        small = halve(halve(plane))
        planes.append(small)
        contrasts.append(np.abs(smooth(small, 0.8) - smooth(small, 2.4)))
        # White noise whose `corners` have the mean 1 leaves a deviation of 0.038 in the contrast.
        noise = 0.038 * corners.mean(where=corners <= np.percentile(corners[::2, ::2], 99.9))
        if pixels.dtype.kind in "iu":
            noise = max(noise, 0.038)  # Steps of one count are no structure either.
        noises.append(noise + 2.5e-6 * np.abs(small).max() + 1e-37)
    return np.array(planes), np.array(contrasts), np.array(noises, np.float32)[:, None, None]


def _joined(parts: Sequence[np.ndarray]) -> np.ndarray:
    """The (..., n, 64) blocks of several (..., h, w) arrays."""
    blocks = []
    for part in parts:
        *others, height, width = part.shape
        rest = [(0, 0)] * len(others) + [(0, -height % _BLOCK), (0, -width % _BLOCK)]
        grid = np.pad(part, rest, "symmetric").reshape(*others, -(-height // _BLOCK), _BLOCK, -1, _BLOCK)
        blocks.append(grid.swapaxes(-2, -3).reshape(*others, -1, _BLOCK**2))
    return np.concatenate(blocks, axis=-2)


def _rims(parts: Sequence[np.ndarray]) -> list[np.ndarray]:
    """For each (c, h, w) part, the surroundings of the large, darkest areas that reach in from its edge."""
    planes = [part.mean(axis=0) for part in parts]
    darkest, usual = np.percentile(np.concatenate([plane.ravel() for plane in planes]), (0.5, 75))
    rims = []
    for plane in planes:
        dark = ndimage.minimum_filter(plane < darkest + 0.1 * (usual - darkest), 3)
        areas, count = ndimage.label(dark)
        is_rim = np.zeros(count + 1, bool)
        is_rim[np.concatenate([areas[0], areas[-1], areas[:, 0], areas[:, -1]])] = True
        is_rim &= np.bincount(areas.ravel()) > max(0.01 * plane.size, _BLOCK**2)
        is_rim[0] = False
        rim = is_rim[areas]
        if rim.any():
            # Its thin ends run along the edge.
            edge = ~np.pad(np.ones(plane.shape, bool)[1:-1, 1:-1], 1)
            rim |= edge & (plane < darkest + 0.75 * (usual - darkest))
        rims.append(ndimage.maximum_filter(rim, 2 * _BLOCK + 1))
    return rims


def _dust(
    parts: Sequence[np.ndarray], values: np.ndarray, measured: np.ndarray, share: float, colour: bool
) -> np.ndarray:
    """(c, n, 64): the pixels around those far beyond the range of all but a `share` of the blocks."""
    if not share:
        return np.zeros(values.shape, bool)
    fences = []
    for channel, chosen in zip(values, measured, strict=True):
        count = int(chosen.sum())
        rank = max(int(share * count), min(_SPECK, count // 2))
        low = np.sort(channel[chosen].min(axis=1))[rank]
        high = np.sort(channel[chosen].max(axis=1))[-1 - rank]
        fences.append((low - (high - low) / 2, high + (high - low) / 2))
    lows, highs = np.transpose(fences)[..., None, None]
    dust = _joined([ndimage.maximum_filter((part < lows) | (part > highs), (1, 5, 5)) for part in parts])
    if colour:
        dust[:] = dust.any(axis=0)
    return dust
