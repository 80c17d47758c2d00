"""Objects as maps that can be learned pixel by pixel, and the way back.

A pixel's depth is its distance from its object's edge in its plane, as a share of that object's greatest.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import ndimage

from regionmetric.regions.hills import Hills
from regionmetric.regions.objects.scores import score_objects

_CORE = 0.35
_INSIDES = (0.45, 0.5, 0.55, 0.4, 0.6, 0.3)
_DIPS = (0.15, 0.1, 0.2, 0.06, 0.3, 0.03, 0.4)
# None is higher, because a model is surer of its examples than of new pictures.
_SUMMITS = (0.45, 0.5, 0.4, 0.3, 0.2)
_WORTH = 0.004  # of panoptic quality; a smaller gain does not move a threshold


@dataclass(frozen=True)
class Thresholds:
    """What turns maps into objects."""

    least_area: int
    inside: float = _INSIDES[0]
    """Pixels with a lower chance are background."""
    dip: float = _DIPS[0]
    """Two summits of depth are two objects if the pass between them lies this far below both."""
    summit: float = _SUMMITS[0]
    """An object whose depth stays below this is too doubtful to keep."""


def true_maps(objects: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Maps of (depth, h, w) ids, and each object's inner radius.

    The (depth, h, w, 3) uint8 maps are 255 times: inside an object, the depth, and inside its core.
    """
    distance = np.zeros(objects.shape, np.float32)
    for z, plane in enumerate(objects):
        around = np.pad(plane, 1, "edge")
        inner = (plane == around[:-2, 1:-1]) & (plane == around[2:, 1:-1])
        inner &= (plane == around[1:-1, :-2]) & (plane == around[1:-1, 2:])
        if plane.any():
            distance[z] = (ndimage.distance_transform_edt(inner) + 0.5) * (plane > 0)
    radii = np.zeros(objects.max() + 1, np.float32)
    np.maximum.at(radii, objects.ravel(), distance.ravel())
    depth = distance / np.maximum(radii, 0.5)[objects]
    stacked = (objects[1:] != objects[:-1]) & (objects[1:] > 0) & (objects[:-1] > 0)
    depth[1:][stacked] *= 0.5
    depth[:-1][stacked] *= 0.5
    maps = np.stack([objects > 0, depth, depth > _CORE], axis=-1, dtype=np.float32)
    return np.rint(255 * maps).astype(np.uint8), radii[radii > 0]


def objects_of(inside: np.ndarray, depth: np.ndarray, thresholds: Thresholds) -> np.ndarray:
    """int32 ids from two (depth, h, w) maps: the chance to be inside as uint8, and the float32 depth."""
    height = _height(inside, depth, thresholds.inside)
    return _objects(Hills.of(height), height.ravel(), thresholds)


def best_thresholds(
    cases: Sequence[tuple[np.ndarray, np.ndarray, np.ndarray]], least_area: int
) -> Thresholds:
    """Those with the best panoptic quality on cases of two maps and the truth, one threshold at a time."""
    best, quality = Thresholds(least_area), -1.0
    changes: list[dict[str, Any]] = [{"dip": dip} for dip in _DIPS]
    changes += [{"summit": summit} for summit in _SUMMITS[1:]]
    for level in _INSIDES:
        heights = [_height(inside, depth, level) for inside, depth, _ in cases]
        hills = [Hills.of(height) for height in heights]
        for change in changes if level == _INSIDES[0] else [{"inside": level}]:
            trial = replace(best, **change)
            scores = [
                score_objects(_objects(one, height.ravel(), trial), truth).panoptic_quality
                for one, height, (_, _, truth) in zip(hills, heights, cases, strict=True)
            ]
            if np.mean(scores) > quality + _WORTH:
                best, quality = trial, float(np.mean(scores))
    return best


def _height(inside: np.ndarray, depth: np.ndarray, level: float) -> np.ndarray:
    height = depth + np.float32(1e-6)
    height *= inside > 255 * level
    return height


def _objects(hills: Hills, height: np.ndarray, thresholds: Thresholds) -> np.ndarray:
    groups = hills.groups(height[hills.lower] - height[hills.passes] < thresholds.dip)
    tall = np.bincount(groups, height[hills.summits] > thresholds.summit) > 0
    return hills.numbered(groups, tall & (np.bincount(groups, hills.areas()) >= thresholds.least_area))
