"""Find the brushes in a layer of coloured strokes, through soft edges and JPEG's noise.

Blur and compression add colours only at a stroke's edge, or dim a thin stroke without changing its hue. So
colours are taken from the strokes' cores, and one counts as a brush if it fills an area evenly, or if it is
neither the fringe nor a shade of another brush.
"""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from regionmetric.errors import InputError
from regionmetric.files.marks.labels import is_grey, values_in
from regionmetric.files.marks.legend import Colour, same_brush
from regionmetric.files.pictures.raster import Raster
from regionmetric.limits import MAX_CLASSES

_FAINTEST = 40
_FAINTEST_IN_JPEG = 64
_MOST_SHADES = 96
_NEIGHBOURS = [(dy, dx) for dy in (-1, 0, 1) for dx in (-1, 0, 1) if dy or dx]


@dataclass
class Brush:
    """A colour that was painted with; `exact` unless blur or compression may have changed it."""

    colour: Colour
    exact: bool
    shades: list[Colour] = field(default_factory=list)


def is_layer(raster: Raster) -> bool:
    """Whether the file holds coloured strokes, as opposed to class ids."""
    values = raster.pixels[..., 0]
    see_through = raster.alpha is not None and raster.alpha.min() < 255
    if raster.palette is not None:
        # A program that shrinks a layer to a palette puts the ground at any index.
        if raster.alpha is not None and see_through:
            return bool((raster.alpha[values > 0] < 255).any())
        counts = np.bincount(values[:: values.size // 4_000_000 + 1].ravel())
        ground = min(int(counts.argmax()), len(raster.palette) - 1)
        misplaced = (
            counts[0] and raster.palette[0].any() and {*raster.palette[ground].tolist()} in ({0}, {255})
        )
        misplaced = misplaced and (raster.palette[ground] != raster.palette[0]).any()
        return bool(misplaced) or (values.dtype == np.uint8 and _has_soft_edges(values, 24))
    if raster.lossy or not is_grey(raster.pixels):
        return True
    if see_through:
        return bool(values.max() >= _FAINTEST)
    return values.dtype == np.uint8 and _has_soft_edges(values, 6)


def _has_soft_edges(values: np.ndarray, fewest: int) -> bool:
    """Whether there are `fewest` values or more, and most appear only as thin rims against others."""
    present = values_in(values)
    if len(present) < fewest:
        return False
    corner, right, below = values[:-1, :-1], values[:-1, 1:], values[1:, :-1]
    solid = values_in(corner[(corner == right) & (corner == below) & (corner == values[1:, 1:])])
    touching = values_in(corner[((corner != right) & (right > 0)) | ((corner != below) & (below > 0))])
    return len(set(touching) - set(solid)) > len(present) / 2


def find_brushes(path: Path, raster: Raster) -> tuple[np.ndarray, list[Brush]]:
    """The (h, w) uint8 number of each pixel's brush, from 1, with 0 where doubtful; and the brushes."""
    from scipy import ndimage

    rgb = _as_bytes(raster.colours())
    strength, ground = _strength(rgb, raster.alpha)
    labels = np.zeros(strength.shape, np.uint8)
    rows, columns = np.nonzero(strength >= (_FAINTEST if raster.lossy else 1))
    if not len(rows):
        return labels, []
    packed = rgb[rows, columns].astype(np.int32) @ np.array([65536, 256, 1], np.int32)
    codes, index = np.unique(packed, return_inverse=True)
    colours = np.stack([codes >> 16, codes >> 8 & 255, codes & 255], axis=1).astype(np.float32)
    own = strength[rows, columns]
    if not raster.lossy and len(codes) <= MAX_CLASSES and len(values_in(own)) <= len(codes):
        labels[rows, columns] = index + 1
        if _is_hard(labels, rows, columns, colours):
            return labels, [Brush(_rounded(colour), True) for colour in colours]
        labels[:] = 0

    peak = ndimage.maximum_filter(strength, 7)[rows, columns].astype(np.float32)
    even = _evenness(rgb, strength, rows, columns) <= (14 if raster.lossy else 0)
    core = ((own >= 0.9 * peak) | even) & (own >= _FAINTEST)
    if raster.lossy:
        # JPEG rings around a stroke, up to a block away, and leaves faint specks of other hues.
        core &= even | (own >= 0.5 * ndimage.maximum_filter(strength, 17)[rows, columns])
        core &= own >= _FAINTEST_IN_JPEG
    if len(rows) > max(1000, strength.size / 2) and even.mean() < 0.8:
        raise InputError(
            f"{path}: this looks like a photo, not like strokes. Save the strokes alone, without the "
            "photo under them, on a transparent or black layer."
        )
    radius = 48.0 if raster.lossy else 20.0
    brushes: list[Brush] = []
    taken = np.zeros(strength.shape, bool)
    reach = range(-3, 4) if raster.lossy else range(-2, 3)
    shades = _shades(colours, index, core, even, radius, raster.lossy)
    for solid, colour, members in shades:
        at = rows[members], columns[members]
        kin = [brush for brush in brushes if same_brush(brush.colour, colour)]
        sample = slice(None, None, len(members) // 2000 + 1)
        near = [_shifted(taken, at[0][sample], at[1][sample], dy, dx) for dy in reach for dx in reach]
        fringe = np.any(near, axis=0).mean() > (0.9 if solid else 0.5)
        if kin and (fringe or not solid):
            if not fringe:
                closest = min(kin, key=lambda brush: np.abs(np.subtract(brush.colour, colour)).sum())
                closest.shades.append(colour)
        elif not fringe:
            unblurred = solid or (ground is None and np.ptp(index[members]) == 0)
            brushes.append(Brush(colour, bool(unblurred) and not raster.lossy, [colour]))
        taken[at] = True
    if brushes:
        number = _nearest(colours, brushes, ground)[index]
        sure = even | (own >= (0.5 if ground is None else 0.7) * peak)
        labels[rows, columns] = number * sure
    return labels, brushes


def _as_bytes(pixels: np.ndarray) -> np.ndarray:
    if pixels.dtype != np.uint8:
        values = np.nan_to_num(pixels).clip(0, None).astype(np.float64)
        top = values.max()
        pixels = np.rint(values * (255 / (1 if top <= 1 else 255 if top <= 255 else max(top, 65535))))
    return np.broadcast_to(pixels.astype(np.uint8, copy=False), (*pixels.shape[:2], 3))


def _strength(rgb: np.ndarray, alpha: np.ndarray | None) -> tuple[np.ndarray, int | None]:
    """How much paint each pixel has, and the ground: 0 for black, 255 for white, None if transparent."""
    if alpha is not None and (alpha < 128).mean() > 0.01:
        return alpha, None
    red, green, blue = rgb.transpose(2, 0, 1)
    brightest, darkest = np.maximum(np.maximum(red, green), blue), np.minimum(np.minimum(red, green), blue)
    return (255 - darkest, 255) if (darkest > 235).mean() > 0.7 else (brightest, 0)


def _shifted(image: np.ndarray, rows: np.ndarray, columns: np.ndarray, dy: int, dx: int) -> np.ndarray:
    return image[(rows + dy).clip(0, image.shape[0] - 1), (columns + dx).clip(0, image.shape[1] - 1)]


def _evenness(rgb: np.ndarray, strength: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """The largest difference in any channel between each pixel and its eight neighbours."""
    own, paint = rgb[rows, columns].astype(np.int16), strength[rows, columns].astype(np.int16)
    spread = np.zeros(len(rows), np.int16)
    for dy, dx in _NEIGHBOURS:
        np.maximum(spread, np.abs(own - _shifted(rgb, rows, columns, dy, dx)).max(axis=1), out=spread)
        np.maximum(spread, np.abs(paint - _shifted(strength, rows, columns, dy, dx)), out=spread)
    return spread


def _is_hard(labels: np.ndarray, rows: np.ndarray, columns: np.ndarray, colours: np.ndarray) -> bool:
    """Whether no colour is merely another's rim: every one has pixels that touch no other colour."""
    own = labels[rows, columns]
    alone = np.ones(len(rows), bool)
    for dy, dx in _NEIGHBOURS:
        other = _shifted(labels, rows, columns, dy, dx)
        alone &= (other == 0) | (other == own)
    gaps = np.linalg.norm(colours[:, None] - colours, axis=2)[np.triu_indices(len(colours), 1)]
    return len(values_in(own[alone])) == len(colours) and bool((gaps > 12).all())


def _shades(
    colours: np.ndarray, index: np.ndarray, core: np.ndarray, even: np.ndarray, radius: float, lossy: bool
) -> list[tuple[bool, Colour, np.ndarray]]:
    """Cluster the core pixels by colour: (fills an area evenly, colour, pixels), likeliest brush first."""
    weights = np.bincount(index[core], 1 + 20 * even[core], len(colours))
    bins = (colours // (32 if lossy else 1)).astype(np.int64) @ np.array([65536, 256, 1])
    bins = np.unique(bins, return_inverse=True)[1]
    shade_of = np.full(len(colours), -1)
    centres: list[np.ndarray] = []
    while weights.any() and len(centres) < _MOST_SHADES:
        inside = bins == np.bincount(bins, weights).argmax()
        centre = np.average(colours[inside], axis=0, weights=weights[inside])
        inside = (weights > 0) & (inside | (np.linalg.norm(colours - centre, axis=1) <= radius))
        centres.append(np.average(colours[inside], axis=0, weights=weights[inside]) if lossy else centre)
        shade_of[inside], weights[inside] = len(centres) - 1, 0
    shades = []
    for number, centre in enumerate(centres):
        members = np.flatnonzero(core & (shade_of[index] == number))
        solid = even[members].sum() >= max(4 if lossy else 1, 0.1 * len(members))
        shades.append((bool(solid), _rounded(centre), members))
    return sorted(shades, key=lambda shade: (not shade[0], -len(shade[2])))


def _nearest(colours: np.ndarray, brushes: list[Brush], ground: int | None) -> np.ndarray:
    """For each colour, the number of the brush that it is clearly nearest to, or 0."""
    to_shades = ([np.linalg.norm(colours - shade, axis=1) for shade in brush.shades] for brush in brushes)
    distances = np.array([np.min(each, axis=0) for each in to_shades])
    nearest, ordered = distances.argmin(axis=0), np.sort(distances, axis=0)
    clear = ordered[0] <= 110
    if len(brushes) > 1:
        clear &= ordered[0] <= 0.5 * ordered[1]
    if ground is not None:
        clear &= ordered[0] <= 0.7 * np.linalg.norm(colours - ground, axis=1)
    return np.where(clear, nearest + 1, 0).astype(np.uint8)


def _rounded(colour: np.ndarray) -> Colour:
    red, green, blue = (round(float(value)) for value in colour)
    return red, green, blue
