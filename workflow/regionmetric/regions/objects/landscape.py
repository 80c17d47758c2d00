"""The landscape whose hills are the objects of a mask: the distance to their edge, and their glow.

The distance is taken within each plane. A microscope blurs and samples z too coarsely to place an edge there,
and the ragged first and last planes of an object would otherwise decide its depth in all the others.
"""

from collections.abc import Sequence

import numpy as np
from numba import njit
from scipy import ndimage

from regionmetric.picture.filters import blur
from regionmetric.regions.objects.distance import distances, smooth_each_part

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
    deviation = depths.std()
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
        covariance, spread = _covariance_and_deviation(shares, inside, depths)
        if spread * deviation > 0 and (correlation := covariance / (spread * deviation)) > best_correlation:
            best = np.maximum(shares, _DIMMEST, out=shares)
            best_correlation = correlation
    return np.ones_like(distance) if best is None else best


def _covariance_and_deviation(
    shares: np.ndarray, inside: np.ndarray, depths: np.ndarray
) -> tuple[float, float]:
    """Of the `shares` that lie `inside`: their covariance with the centred `depths`, and their deviation."""
    values = shares[inside]
    values -= values.mean()
    covariance, variance = (np.einsum("i,i", values, other, dtype=np.float64) for other in (depths, values))
    return covariance / len(values), np.sqrt(variance / len(values))


def _mean_height(inside: np.ndarray) -> float:
    """The length in planes of the unbroken run along z in which a voxel lies, averaged over the voxels."""
    so_far = np.zeros(inside.shape[1:], np.int32)
    total = 0
    for plane in inside:
        so_far = (so_far + 1) * plane
        total += int(so_far.sum())
    return 2 * total / np.count_nonzero(inside) - 1


def _distance_in_plane(inside: np.ndarray, steps: np.ndarray, out: np.ndarray) -> None:
    """Write the distance from the background to `out`, smoothed within each connected part."""
    parts = _parts_without_holes(inside, steps)
    if parts.all():
        out[:] = max(parts.shape)
    else:
        smooth_each_part(distances(parts, steps), parts, _BLUR / steps, out)


def _parts_without_holes(inside: np.ndarray, steps: np.ndarray) -> np.ndarray:
    """The ids of the connected parts, which take their pinholes, and the few holes of one round object.

    Gaps in a crowd stay open, as do holes with objects in them.
    """
    parts, count = ndimage.label(inside, np.ones((3, 3)))
    gaps, gap_count = ndimage.label(~inside)
    owners = _owners(parts, gaps, gap_count + 1)
    if not owners.any():
        return parts
    holes = np.bincount(owners, minlength=count + 1)
    sizes = _sizes(parts, count + 1)
    gap_sizes = _sizes(gaps, gap_count + 1)
    is_pinhole = gap_sizes < _PINHOLE * sizes[owners] / holes[owners]
    is_doubtful = (owners > 0) & ~is_pinhole & (holes[owners] <= _FEW_HOLES)
    _fill(parts, gaps, owners * (is_pinhole | is_doubtful))
    if is_doubtful.any():
        radii = _highest(distances(parts, steps), parts, count + 1)
        is_round = sizes + np.bincount(owners, gap_sizes, count + 1) < ROUND * np.pi * radii**2
        _fill(parts, gaps, owners * (is_pinhole | (is_doubtful & is_round[owners])))
    return parts


@njit(cache=True, nogil=True)
def _owners(parts: np.ndarray, gaps: np.ndarray, count: int) -> np.ndarray:
    """For each gap, the part around it; 0 if it touches several parts, or the edge of the plane."""
    height, width = parts.shape
    owners = np.full(count, -1, np.int32)
    owners[0] = 0
    for y in range(height):
        for x in range(width):
            gap = gaps[y, x]
            if y == 0 or x == 0 or y == height - 1 or x == width - 1:
                owners[gap] = 0
            elif owners[gap]:
                for part in (parts[y - 1, x], parts[y + 1, x], parts[y, x - 1], parts[y, x + 1]):
                    if part and part != owners[gap]:
                        owners[gap] = part if owners[gap] < 0 else 0
    return owners


@njit(cache=True, nogil=True)
def _fill(parts: np.ndarray, gaps: np.ndarray, ids: np.ndarray) -> None:
    """Give the pixels of each gap its one of the `ids`."""
    for y, x in np.ndindex(parts.shape):
        if gaps[y, x]:
            parts[y, x] = ids[gaps[y, x]]


@njit(cache=True, nogil=True)
def _sizes(ids: np.ndarray, count: int) -> np.ndarray:
    """`np.bincount`, without its copy of the `ids` in 64 bits."""
    sizes = np.zeros(count, np.int64)
    for key in ids.flat:
        sizes[key] += 1
    return sizes


@njit(cache=True, nogil=True)
def _highest(values: np.ndarray, ids: np.ndarray, count: int) -> np.ndarray:
    highest = np.zeros(count)
    for y, x in np.ndindex(ids.shape):
        highest[ids[y, x]] = max(highest[ids[y, x]], values[y, x])
    return highest
