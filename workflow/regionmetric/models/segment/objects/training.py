"""Training the network that finds objects, from outlines that need not be complete.

At first all that is not outlined is taught as background. A few times early in the training, the network
looks at its own pictures. What it finds there as surely as it finds outlined objects was left out by the
user. It then counts as background so faintly that outlined objects outweigh it, unless the network can tell
it from them.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import ndimage

from regionmetric.learn.backends import Backend
from regionmetric.learn.progress import Progress
from regionmetric.learn.threads import workers
from regionmetric.learn.unet import UNet
from regionmetric.learn.unet_training import Crop, DrawCrop, fit_unet
from regionmetric.models.segment.network_input import NetworkInput
from regionmetric.models.segment.objects.examples import spread
from regionmetric.models.segment.objects.finder import (
    ACROSS,
    DOWN,
    GREATEST_ZOOM,
    INSIDE,
    LATER,
    FlowFinder,
    candidates,
    chances_of,
    largest_sections,
    scores_of,
)
from regionmetric.picture.scale import ids_at, resized, zoomed
from regionmetric.regions.crops import RandomCrops
from regionmetric.regions.flows import flows_between_planes, true_flows

_TAUGHT, _OUTLINED = 4, 5  # further maps of a crop, which weigh the inside and the flows
_RADII = (4, 14)  # pictures are zoomed until the usual object's inner radius lies between these
_TRAINING_PIXELS, _TRAINING_VALUES = 16_000_000, 150_000_000
_FLOW_WEIGHT = 3
_ENOUGH_OBJECTS, _LEAST_SHARE = 80, 0.15  # fewer outlines take their share of the steps
_REVIEW_PIXELS, _REVIEW_STEPS = 4_000_000, 100  # reviewing these takes the time of those, which go
_REVIEWS = (0.1, 0.2, 0.4)  # as shares of the steps
# An object without an outline must come near the chance of those at this quantile of the outlined ones.
_SURE_QUANTILE, _NEARLY = 0.3, 0.9
_LEFT_OUT_WEIGHT = 0.2  # at most; together they weigh no more than this share of the outlined objects
_SCORE_SHARE = 0.55  # of the usual outlined object's score, below which an object is dropped
_AREA_SHARE = 1 / 3  # the same for the area of the smallest twentieth of them
_SCORED_VOXELS = 4_000_000


@dataclass(frozen=True)
class Recipe:
    widths: tuple[int, ...]
    steps: int
    batch: int
    views: int
    """As many as take under a CPU second for a megapixel."""
    side: int = 64
    """Of the crops. Larger ones show more of an object's surroundings, but make a step dearer."""


QUICK = Recipe((16, 32, 48, 64), steps=3500, batch=8, views=2, side=80)
DEEP = Recipe((16, 48, 80, 112), steps=8500, batch=8, views=2, side=96)


@dataclass(frozen=True)
class _Patch:
    """At the network's scale."""

    seen: NetworkInput
    ids: np.ndarray
    image: np.ndarray
    """(depth, h, w, c)."""
    maps: np.ndarray
    """(depth, h, w, 6) uint8."""


def fit_finder(
    outlined: list[tuple[NetworkInput, np.ndarray]],
    recipe: Recipe,
    seed: int,
    backend: Backend,
    progress: Progress,
) -> FlowFinder:
    """From pictures and their (depth, h, w) ids, of which the first has objects."""
    radii = np.concatenate([_inner_radii(ids) for _, ids in outlined])
    radius = float(np.median(radii))
    zoom = min(float(np.clip(radius, *_RADII)) / radius, GREATEST_ZOOM)
    budget = min(_TRAINING_PIXELS, _TRAINING_VALUES // len(outlined[0][0].picture.channels))
    outlined = spread(outlined, sum(ids.size for _, ids in outlined), int(budget / zoom**2))
    patches = [_patch(seen, ids, zoom) for seen, ids in outlined]
    reach = outlined[0][0].reach
    steps = recipe.steps - _REVIEW_STEPS * (sum(patch.ids.size for patch in patches) // _REVIEW_PIXELS)
    steps = math.ceil(steps * np.clip(len(radii) / _ENOUGH_OBJECTS, _LEAST_SHARE, 1))

    def crops(network: UNet | None) -> DrawCrop:
        if network:
            _discount_left_out(network, patches)
        return _drawer(patches, reach, recipe.side)

    network = UNet.random(patches[0].image.shape[3] * (2 * reach + 1), 4, recipe.widths, seed)
    reviews = [int(share * steps) for share in _REVIEWS]
    network = fit_unet(
        network, crops, steps, recipe.batch, seed, reviews=reviews, backend=backend, progress=progress
    )
    areas = np.concatenate([largest_sections(ids) for _, ids in outlined]) * zoom**2
    return FlowFinder(
        network,
        zoom,
        views=int(np.clip(recipe.views / zoom**2, 1, 8)),
        least_area=float(_AREA_SHARE * np.quantile(areas[areas > 0], 0.05)),
        least_score=_SCORE_SHARE * _usual_score(network, patches),
    )


def _usual_score(network: UNet, patches: list[_Patch]) -> float:
    some = spread(patches, sum(patch.ids.size for patch in patches), _SCORED_VOXELS)
    pairs = zip((patch.ids for patch in some), _all_maps(network, some), strict=True)
    scores = [scores_of(ids, maps)[np.unique(ids[ids > 0])] for ids, maps in pairs]
    return float(np.median(np.concatenate(scores)))


def _patch(seen: NetworkInput, ids: np.ndarray, zoom: float) -> _Patch:
    seen = replace(seen, picture=zoomed(seen.picture, zoom))
    small = ids_at(ids, seen.picture.shape)
    maps = np.full((*small.shape, 6), 255, np.uint8)
    maps[..., INSIDE] = resized(np.uint8(255) * (ids > 0), seen.picture.shape)
    for z, plane in enumerate(small):
        maps[z, ..., DOWN : ACROSS + 1] = 128 + 127.5 * true_flows(plane)
    maps[..., LATER] = 128 + 127.5 * flows_between_planes(small)
    maps[..., _OUTLINED] *= small > 0
    return _Patch(seen, small, np.stack([seen.plane(z) for z in range(len(ids))]), maps)


def _drawer(patches: Sequence[_Patch], reach: int, side: int) -> DrawCrop:
    images, maps = [patch.image for patch in patches], [patch.maps for patch in patches]
    crops = RandomCrops(images, maps, [patch.ids > 0 for patch in patches], reach, side)

    def draw(random: np.random.Generator) -> Crop:
        crop = crops.draw(random)
        targets = crop.maps[..., :4].copy()
        back = np.linalg.inv(crop.turn) * np.sqrt(abs(np.linalg.det(crop.turn)))
        flows = targets[..., DOWN : ACROSS + 1].reshape(-1, 2) - 0.5
        flows = (flows @ back.T.astype(np.float32) + 0.5).clip(0, 1)
        targets[..., DOWN : ACROSS + 1] = flows.reshape(side, side, 2)
        if crop.is_upside_down:
            targets[..., LATER] = 1 - targets[..., LATER]
        weights = np.empty_like(targets)
        weights[..., INSIDE] = crop.maps[..., _TAUGHT]
        weights[..., DOWN] = weights[..., ACROSS] = _FLOW_WEIGHT * crop.maps[..., _OUTLINED]
        weights[..., LATER] = crop.maps[..., _OUTLINED] if reach else 0
        return Crop(crop.image, targets, weights)

    return draw


def _discount_left_out(network: UNet, patches: Sequence[_Patch]) -> None:
    """Lower the weight of the objects that the network finds, and that have little or no outline."""
    all_maps = _all_maps(network, patches)
    pairs = zip((patch.ids for patch in patches), all_maps, strict=True)
    chances = np.concatenate([chances_of(ids, maps)[np.unique(ids[ids > 0])] for ids, maps in pairs])
    # Where half of the objects are taught as background, even a clear one has a chance of one half.
    least_chance = float(np.median(chances)) / 2
    sure = _NEARLY * np.quantile(chances, _SURE_QUANTILE)
    discounted = []
    for patch, maps in zip(patches, all_maps, strict=True):
        found = candidates(maps, least_chance)
        sizes = np.bincount(found.ravel())
        overlaps = np.bincount(found[patch.ids > 0], minlength=len(sizes))
        is_left_out = (chances_of(found, maps) > sure) & (3 * overlaps < sizes)
        is_discounted = ndimage.maximum_filter(is_left_out[found], 7, axes=(1, 2)) & (patch.ids == 0)
        discounted.append(is_discounted)
    ratio = sum(np.count_nonzero(patch.ids) for patch in patches) / max(
        sum(map(np.count_nonzero, discounted)), 1
    )
    weight = round(255 * _LEFT_OUT_WEIGHT * min(ratio, 1))
    for patch, is_discounted in zip(patches, discounted, strict=True):
        patch.maps[..., _TAUGHT] = np.where(is_discounted, weight, 255)


def _all_maps(network: UNet, patches: Sequence[_Patch]) -> list[np.ndarray]:
    """The (4, depth, h, w) maps of each patch."""
    maps = [np.empty((4, *patch.ids.shape), np.uint8) for patch in patches]
    planes = [(number, z) for number, patch in enumerate(patches) for z in range(len(patch.ids))]

    def work(plane: int) -> None:
        number, z = planes[plane]
        maps[number][:, z] = next(patches[number].seen.maps(network, [z], views=1))

    with workers() as run:
        run(work, range(len(planes)))
    return maps


def _inner_radii(ids: np.ndarray) -> np.ndarray:
    """For each object, the radius of the largest disc that fits into one of its sections."""
    radii = np.zeros(ids.max() + 1, np.float32)
    for plane in ids:
        for key, box in enumerate(ndimage.find_objects(plane), 1):
            if box is not None:
                distances = ndimage.distance_transform_edt(np.pad(plane[box] == key, 1))
                radii[key] = max(radii[key], distances.max())
    return radii[radii > 0]
