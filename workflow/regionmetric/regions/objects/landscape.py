"""The landscape whose hills are the objects of a mask: the distance to their edge, and their glow.

The distance is taken within each plane. A microscope blurs and samples z too coarsely to place an edge there,
and the ragged first and last planes of an object would otherwise decide its depth in all the others.
"""

from collections.abc import Sequence

import numpy as np
from scipy import ndimage

from regionmetric.picture.filters import blur

ROUND = 2.2
"""A part of less bulk than this is as compact as one round object."""

_BLUR = 1.0  # pixels
_FEW_HOLES = 4  # a round part with no more holes is one object
_PINHOLE = 0.02  # of a part's size for each of its holes
_GLOW_BLUR = 0.5  # of the usual radius, which evens out an object's texture
_FOLLOWS = 0.2  # the least correlation with the distance of a channel that shows where objects end
_DIMMEST = 0.2  # of the objects' mean brightness; differences below it are noise


def ball_size(radius: np.ndarray | float, aspect: float, depth: int) -> np.ndarray:
    """The voxels in a disc or ball of this radius; never fewer than the disc's."""
    return np.pi * radius**2 * np.clip(2 * radius / aspect, 1, depth)


def distance_to_edge(inside: np.ndarray, spacing: Sequence[float]) -> tuple[np.ndarray, np.ndarray]:
    """The smoothed float32 distance within a (depth, h, w) mask, and the steps in z, y and x.

    Lengths are in a unit in which a pixel has the area 1.
    The step in z is the one at which the objects are as tall as they are wide. Round objects show their
    necks best, so this serves better than the true step. It is below 1 only as far as the true step is.
    """
    steps = np.divide(spacing, np.sqrt(spacing[1] * spacing[2]))
    distance = np.zeros(inside.shape, np.float32)
    for plane, out in zip(inside, distance, strict=True):
        _distance_in_plane(plane, steps[1:], out)
    if len(inside) > 1:
        # A tenth of a ball lies deeper than 0.6 radii, and its mean height is 1.5 radii.
        width = 1.5 / 0.6 * np.quantile(distance[inside], 0.9)
        steps[0] = max(width / _mean_height(inside), min(steps[0], 1))
        solid = distance > 0
        ndimage.gaussian_filter1d(distance, _BLUR / steps[0], axis=0, output=distance, mode="nearest")
        distance *= solid
    return distance, steps


def glow(pixels: np.ndarray, distance: np.ndarray, radius: float, z_step: float) -> np.ndarray:
    """How far each voxel stands out from the background, as a float32 share of the objects' mean.

    It is taken from the channel of (depth, h, w, c) `pixels` that best follows the `distance`, be it bright
    or dark. It is 1 if no channel does, as with hollow objects. `radius` is that of the usual object.
    """
    inside = distance > 0
    if inside.all():
        return np.ones_like(distance)
    depths = distance[inside]
    depths -= depths.mean()
    best = None
    best_correlation = _FOLLOWS
    for channel in np.moveaxis(pixels, 3, 0):
        background = np.median(channel[~inside])
        contrast = channel[inside].mean(dtype=np.float64) - background
        if contrast == 0:
            continue
        shares = np.empty(inside.shape, np.float32)
        for plane, out in zip(channel, shares, strict=True):
            out[:] = blur((plane - background) / contrast, _GLOW_BLUR * radius)
        ndimage.gaussian_filter1d(shares, _GLOW_BLUR * radius / z_step, axis=0, output=shares, mode="nearest")
        values = shares[inside]
        spread = values.std() * depths.std()
        if spread > 0 and (correlation := (values * depths).mean() / spread) > best_correlation:
            best = np.maximum(shares, _DIMMEST, out=shares)
            best_correlation = correlation
    return np.ones_like(distance) if best is None else best


def _mean_height(inside: np.ndarray) -> float:
    """The length in planes of the unbroken run along z in which a voxel lies, averaged over the voxels."""
    so_far = np.zeros(inside.shape[1:], np.int32)
    total = 0
    for plane in inside:
        so_far = (so_far + 1) * plane
        total += int(so_far.sum())
    return 2 * total / np.count_nonzero(inside) - 1


def _distance_in_plane(inside: np.ndarray, steps: np.ndarray, out: np.ndarray) -> None:
    """Write the smoothed distance from the background to `out`, for one connected part at a time."""
    parts, _ = ndimage.label(inside, np.ones((3, 3)))
    for number, box in enumerate(ndimage.find_objects(parts), 1):
        box = tuple(slice(max(side.start - 1, 0), side.stop + 1) for side in box)
        solid = _without_holes(parts[box] == number, parts[box] > 0, steps)
        if solid.all():
            out[box] = max(solid.shape)
        else:
            smooth = ndimage.gaussian_filter(_edt(solid, steps), _BLUR / steps, mode="nearest")
            np.copyto(out[box], smooth, where=solid)


def _edt(solid: np.ndarray, steps: np.ndarray) -> np.ndarray:
    return ndimage.distance_transform_edt(solid, steps).astype(np.float32)


def _without_holes(part: np.ndarray, taken: np.ndarray, steps: np.ndarray) -> np.ndarray:
    """Fill pinholes, and the few holes of one round object; not gaps in a crowd, nor holes with objects."""
    gaps, count = ndimage.label(~part)
    holes = np.bincount(gaps[taken], minlength=count + 1) == 0
    holes[gaps[[0, -1]]] = holes[gaps[:, [0, -1]]] = False
    if not holes.any():
        return part
    if holes.sum() <= _FEW_HOLES:
        solid = part | holes[gaps]
        if solid.sum() < ROUND * np.pi * _edt(solid, steps).max() ** 2:
            return solid
    return part | (holes & (np.bincount(gaps.ravel()) < _PINHOLE * part.sum() / holes.sum()))[gaps]
