"""A few numbers that say how an image of tissue looks as a whole. They need no cells."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from regionmetric.picture.filters import smooth
from regionmetric.picture.tissue import is_pen
from regionmetric.regions.stains import separate, tissue_densities, unmixing
from regionmetric.regions.tiles import cell_tiles

_OCTAVES = 5
_FINEST = 0.7  # pixels; the deviation of the first blur
_SMALLEST = 4.0  # pixels; the width of the nuclei that answer most in the first band
_HUES = (225, 375)  # degrees: from haematoxylin's blue, through eosin's pink, to the red of blood
_GREY = 0.06  # the saturation under which a colour has no hue
_PALE = 215  # the grey level over which a patch is glass
_COVERED = (0.8, 0.45)  # ink leaves less than these shares of the usual tissue's lightness and contrast


class Appearance(NamedTuple):
    size: float
    """Log2 of the width in pixels of the haematoxylin's most striking blobs, which are the nuclei."""
    sharpness: float
    """Log2 of the finest detail's strength against that of detail three times as wide."""
    strength: float
    """Log2 of the optical density of the tissue's darkest twentieth."""
    hue: float
    """Of the tissue's mean optical density, in degrees: about 0 for eosin and 90 for haematoxylin."""
    foreign: float
    """The share of the tissue whose colour is not that of H&E."""
    ink: float
    """The share of the tissue that lies within solid patches of such colours, or under a pen's ink."""
    outlines: float
    """As `sharpness`, for detail three times as wide. That shows heavy blur, whose finest detail is noise."""


def appearance(photo: NDArray[np.uint8], counted: NDArray[np.bool_] | None, diameter: float) -> Appearance:
    """Of the `counted` pixels, which are all if that is None. The others must be white."""
    density = tissue_densities(photo)
    if not len(density):
        density = np.full((1, 3), 0.1, np.float32)
    red, green, blue = density.mean(axis=0)
    hue = np.degrees(np.arctan2(red - blue, (2 * green - red - blue) / np.sqrt(3))) + 35
    strength = np.log2(np.percentile(density.sum(axis=1) / 3, 95))
    size, sharpness, outlines = _detail(photo, counted)
    return Appearance(*map(float, (size, sharpness, strength, hue, *_foreign(photo, diameter), outlines)))


def _detail(photo: NDArray[np.uint8], counted: NDArray[np.bool_] | None) -> tuple[float, float, float]:
    """The size, sharpness and outlines, from bands of the haematoxylin that lie half an octave apart."""
    peaks, areas, squares = np.zeros(2 * _OCTAVES), np.zeros(2 * _OCTAVES), np.zeros(3)
    for tile in cell_tiles(photo.shape):
        stain = separate(photo[tile.kept], unmixing(photo))[0]
        kept = None if counted is None else counted[tile.kept]
        level = smooth(stain, _FINEST)
        stain -= level
        for octave in range(_OCTAVES):
            middle = smooth(level, _FINEST)
            top = smooth(middle, _FINEST * np.sqrt(2))
            level -= middle
            middle -= top
            if octave == 0:
                squares[:2] += [_power(band, kept) for band in (stain, middle)]
            elif octave == 2:
                squares[2] += _power(middle, kept) * 4**octave
            for number, band in enumerate((level, middle), 2 * octave):
                # The fourth power of what is darker than its surroundings favours nuclei over fibres.
                np.square(np.maximum(band, 0, out=band), out=band)
                peaks[number] += _power(band, kept)
                areas[number] += band.size if kept is None else np.count_nonzero(kept)
            level, kept = top[::2, ::2].copy(), None if kept is None else kept[::2, ::2]
    bands = np.arange(len(peaks))
    weights = (peaks / np.maximum(areas, 1) + 1e-30) ** 3 * np.exp(-0.36 * bands)
    fine, wide, widest = np.log2(squares + 1e-9) / 2
    return np.log2(_SMALLEST) + np.average(bands, weights=weights) / 2, fine - wide, wide - widest


def _power(band: NDArray[np.float32], kept: NDArray[np.bool_] | None) -> float:
    values = band.ravel() if kept is None else band[kept]
    return float(np.einsum("i,i", values, values))


def _foreign(photo: NDArray[np.uint8], diameter: float) -> tuple[float, float]:
    """The shares of foreign colours and of ink, in patches of about one nucleus."""
    image = Image.fromarray(photo)
    side = max(1, round(diameter))
    small = image.reduce(side)
    hue, saturation, _ = np.moveaxis(np.asarray(small.convert("HSV"), float), 2, 0)
    hue = (hue / 255 * 360 - _HUES[0]) % 360 + _HUES[0]
    grey = np.asarray(small.convert("L"))
    tissue = grey < _PALE
    foreign = tissue & ((hue > _HUES[1]) | (saturation < _GREY * 255))
    ink = foreign | is_pen(hue, saturation, grey) | _covered(image.convert("L"), side, tissue)
    solid = ink[1:, 1:] & ink[:-1, 1:] & ink[1:, :-1] & ink[:-1, :-1]
    area = max(int(np.count_nonzero(tissue)), 1)
    return float(foreign.sum() / area), float(solid.sum() / area)


def _covered(grey: Image.Image, side: int, tissue: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """The patches that are dark and have lost their texture, as under ink of any colour."""
    if not tissue.any():
        return tissue
    levels = np.asarray(grey, np.float32)
    lightness, squares = (np.asarray(Image.fromarray(levels**power).reduce(side)) for power in (1, 2))
    contrast = np.sqrt(np.maximum(squares - lightness**2, 0))
    is_dark = lightness < _COVERED[0] * np.percentile(lightness[tissue], 60)
    return is_dark & (contrast < _COVERED[1] * np.percentile(contrast[tissue], 60))
