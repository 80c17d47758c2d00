"""From a mask at the working size to one at the photo's, with its borders cut again on the full pixels."""

import numpy as np
from scipy import ndimage

from regionmetric.models.segment.methods.plus.band import cut_band, edge_scale
from regionmetric.models.segment.methods.plus.colour_models import colour_bins, histogram_costs
from regionmetric.picture.resize import resample
from regionmetric.picture.windows import tiles
from regionmetric.regions.colour import to_lab

# In pixels of the working size.
_TILE, _MARGIN, _PLAY = 64, 8, 2
_SMOOTHNESS = 2.0
_LOYALTY = 0.3


def enlarge(photo: np.ndarray, mask: np.ndarray, painted: np.ndarray | None = None) -> np.ndarray:
    """`mask` (h, w) uint8 at the size of `photo` (H, W, 3). `painted` (H, W) holds pixels where it is not 0.

    A border may move by two pixels of the working size. The photo is taken in overlapping tiles, only where
    there is a border, so memory does not grow with it; each tile has its own colour histograms.
    """
    if mask.shape == photo.shape[:2]:
        return mask
    width = 2 * _PLAY + 1
    loose = ndimage.maximum_filter(mask, width) != ndimage.minimum_filter(mask, width)
    large = resample(mask, photo.shape)
    for tile in tiles(mask.shape, _TILE, _MARGIN, merge_rest=False):
        if not loose[tile.kept].any():
            continue
        outer, inner = (_scaled(part, mask.shape, photo.shape) for part in (tile.read, tile.kept))
        held = None if painted is None else painted[outer]
        cut = _cut_tile(photo[outer], mask[tile.read], loose[tile.read], held)
        within = tuple(slice(i.start - o.start, i.stop - o.start) for i, o in zip(inner, outer, strict=True))
        large[inner] = cut[within]
    return large


def _scaled(part: tuple[slice, ...], small: tuple[int, ...], large: tuple[int, ...]) -> tuple[slice, ...]:
    return tuple(
        slice(round(side.start * full / size), round(side.stop * full / size))
        for side, size, full in zip(part, small, large, strict=False)
    )


def _cut_tile(
    photo: np.ndarray, mask: np.ndarray, loose: np.ndarray, painted: np.ndarray | None
) -> np.ndarray:
    ids, small = np.unique(mask, return_inverse=True)
    labels, free = resample(small.astype(np.uint8), photo.shape), resample(loose, photo.shape)
    if painted is not None:
        position = np.full(256, -1, np.int16)
        position[ids] = np.arange(len(ids))
        held = np.where(painted > 0, position[painted], -1)
        labels, free = np.where(held >= 0, held, labels), free & (held < 0)
    at = np.flatnonzero(free)
    lab = to_lab(photo)
    costs = histogram_costs(colour_bins(lab), labels, len(ids), at)
    zoom = np.divide(labels.shape, mask.shape)[:, None]
    place = (np.array(np.unravel_index(at, labels.shape)) + 0.5) / zoom - 0.5
    for label in range(len(ids)):
        share = ndimage.gaussian_filter((small == label).astype(np.float32), 0.7)
        share = ndimage.map_coordinates(share, place, order=1, mode="nearest")
        costs[:, label] -= _LOYALTY * np.log(share + 0.01)
    return ids[cut_band(lab, labels, at, costs, _SMOOTHNESS * float(zoom.mean()) ** 0.5, edge_scale(lab))]
