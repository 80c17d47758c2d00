"""The pixel steps of nime-plus: from labelled regions to a mask whose borders follow the photo's edges."""

import numpy as np
from numba import njit
from scipy import ndimage

from regionmetric.models.segment.methods.plus.band import cut_band, edge_scale
from regionmetric.models.segment.methods.plus.colour_models import RegionColours, colour_bins, histogram_costs
from regionmetric.models.segment.methods.plus.layout import layout_of
from regionmetric.models.segment.methods.plus.recipe import Recipe
from regionmetric.models.segment.region_marks import RegionMarks
from regionmetric.models.segment.result import confidence_of
from regionmetric.models.segment.scene import Scene

# A region whose class is less likely than this is reopened, even far from any border.
_SURE = 0.7


def cut_pixels(
    scene: Scene,
    labels: np.ndarray,
    scores: np.ndarray,
    marks: RegionMarks | None,
    recipe: Recipe,
    evidence: np.ndarray | None = None,
) -> tuple[np.ndarray, np.ndarray]:
    """Relabel the pixels of the regions that lie on a border or are in doubt.

    `labels` (n,) are the regions' classes 0..k-1 and `scores` (n, k) their log-odds. `evidence` (k, h, w)
    adds log-odds for each pixel. Returns the (h, w) classes and uint8 confidence, at the working size.
    """
    regions, classes = scene.regions.labels, scores.shape[1]
    painted = np.full(regions.shape, -1, np.int16) if marks is None else marks.pixels
    chosen = labels[:, None] == np.arange(classes)
    odds = np.exp(scores - scores.max(axis=1, keepdims=True))
    shares = odds / odds.sum(axis=1, keepdims=True)
    pixels = np.where(painted >= 0, painted, labels.astype(np.int16).take(regions))
    confidence = (confidence_of(scores) * (scores.argmax(axis=1) == labels)).take(regions)
    if not recipe.refine:
        return pixels, confidence

    near = chosen | (scene.neighbours @ chosen.astype(np.float32) > 0)
    if marks is not None:
        near |= marks.counts > 0
    banded = marks is not None and marks.banded
    reopened = (near.sum(axis=1) > 1) | (shares[chosen] < _SURE) | banded
    at = np.flatnonzero(reopened.take(regions) & (painted < 0))
    owners = regions.take(at)

    if "pixel colours" not in scene.cache:
        scene.cache["pixel colours"] = colour_bins(scene.lab), edge_scale(scene.lab)
    bins, scale = scene.cache["pixel colours"]
    belonging = ((shares + chosen) / 2).astype(np.float32)
    costs = recipe.global_colour * histogram_costs(bins, pixels, classes, at)
    costs += recipe.local_colour * RegionColours.of(scene).costs(scene, belonging, at)
    if recipe.loyalty:
        costs -= recipe.loyalty * belonging.take(owners, axis=0)
    if marks is not None:
        _add_distances(costs, marks, at, layout_of(scene).step, recipe)
    if evidence is not None:
        costs -= evidence.reshape(classes, -1)[:, at].T
    if classes > 2:
        # Only the classes of the regions around compete for a pixel, which keeps many classes quick.
        around = (scene.neighbours @ near.astype(np.float32) > 0) | near | (shares > 1 - _SURE)
        costs[~around[owners]] = np.inf
    pixels = cut_band(scene.lab, pixels, at, costs, recipe.pixel_smoothness, scale)
    if recipe.connected and marks is not None:
        _drop_strays(pixels, marks)

    both = scores.astype(np.float32).take(owners, axis=0) - costs
    confidence.put(at, confidence_of(both / 2) * (both.argmax(axis=1) == pixels.take(at)))
    return pixels, confidence


def _add_distances(
    costs: np.ndarray, marks: RegionMarks, at: np.ndarray, step: float, recipe: Recipe
) -> None:
    """A stroke speaks for the pixels right beside it; the border tends to run mid-way through a band."""
    for label in np.flatnonzero(~marks.unpainted):
        distance = chamfer_distance(marks.pixels == label).ravel()[at]
        if marks.banded:
            costs[:, label] += recipe.trimap_pull * np.log1p(distance)
        elif not marks.unpainted.any():
            costs[:, label] -= recipe.stroke_pull * np.exp(-2 * distance / step)


def _drop_strays(pixels: np.ndarray, marks: RegionMarks) -> None:
    if marks.object is None or len(marks.ids) != 2 or marks.boxed:
        return
    parts, count = ndimage.label(pixels == marks.object, np.ones((3, 3)))
    anchored = np.zeros(count + 1, bool)
    anchored[parts[marks.pixels == marks.object]] = True
    pixels[~anchored.take(parts)] = 1 - marks.object


def chamfer_distance(sources: np.ndarray) -> np.ndarray:
    """(h, w) float32 length of the shortest 8-connected path to a true pixel of `sources`, or inf."""
    distance = np.full((sources.shape[0] + 2, sources.shape[1] + 2), np.inf, np.float32)
    distance[1:-1, 1:-1][sources] = 0
    _sweep(distance.reshape(-1), distance.shape[1])
    return distance[1:-1, 1:-1]


@njit(cache=True, nogil=True)
def _sweep(distance: np.ndarray, width: int) -> None:
    straight, slanted = np.float32(1), np.float32(2**0.5)
    rows = len(distance) // width - 2
    for way in (1, -1):
        for row in range(rows):
            start = (row + 1) * width + 1 if way > 0 else (rows - row + 1) * width - 2
            last = np.float32(np.inf)
            for step in range(width - 2):
                here = start + way * step
                back = here - way * width
                above = min(distance[back] + straight, min(distance[back - 1], distance[back + 1]) + slanted)
                last = min(min(distance[here], above), last + straight)
                distance[here] = last
