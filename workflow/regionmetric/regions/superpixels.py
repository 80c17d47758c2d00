"""SLIC superpixels (Achanta et al. 2012).

One departure: a stray fragment joins the adjacent region closest to it in colour, not the one met first in
the scan. That follows thin structures better, and noise does not collapse into one region.
"""

import numpy as np
from numba import njit

from regionmetric.regions.colour import to_lab
from regionmetric.regions.graphs import borders
from regionmetric.settings.superpixels import SuperpixelSettings

_ITERATIONS = 6
_SMALLEST_SHARE = 0.3


def superpixels(photo: np.ndarray, settings: SuperpixelSettings) -> np.ndarray:
    """Cut an (h, w, 3) uint8 photo into about `settings.count` connected regions.

    Returns (h, w) int32 labels 0..n-1, every one of them used.
    """
    height, width = photo.shape[:2]
    count = min(settings.count, height * width)
    if settings.algorithm == "scikit-image":
        from skimage.segmentation import slic

        labels = slic(photo, n_segments=count, compactness=settings.compactness, start_label=0)
        return np.unique(labels, return_inverse=True)[1].reshape(height, width).astype(np.int32)

    lab = to_lab(photo)
    step = np.sqrt(height * width / count)
    rows = int(np.clip(round(height / step), 1, min(height, count)))
    columns = int(np.clip(round(count / rows), 1, width))
    cell_y, cell_x = np.arange(height) * rows // height, np.arange(width) * columns // width
    labels = np.add.outer(cell_y * columns, cell_x).astype(np.int32)
    reach = -(-height // rows), -(-width // columns)
    for _ in range(_ITERATIONS):
        centres, sizes = _centres(lab, labels, rows * columns)
        weight = np.float32((settings.compactness / step) ** 2)
        _assign(lab, centres[sizes > 0], reach, weight, labels)
    return _connect(lab, labels, _SMALLEST_SHARE * height * width / (rows * columns))


def _centres(lab: np.ndarray, labels: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The mean (L, a, b, y, x) of each label, (count, 5) float32, and its number of pixels."""
    sums = np.zeros((count, 6))
    _add_up(lab, labels, sums)
    return (sums[:, :5] / np.maximum(sums[:, 5:], 1)).astype(np.float32), sums[:, 5].copy()


def _connect(lab: np.ndarray, labels: np.ndarray, smallest: float) -> np.ndarray:
    """Split labels into connected pieces, and merge those below `smallest` pixels, most alike first."""
    parent = np.arange(labels.size, dtype=np.int32)
    pieces = np.empty_like(labels)
    count = _pieces(labels, parent, pieces)
    centres, sizes = _centres(lab, pieces, count)
    pairs, _ = borders(pieces)
    difference = centres[pairs[:, 0], :3] - centres[pairs[:, 1], :3]
    order = np.argsort(np.einsum("ij,ij->i", difference, difference), kind="stable")
    parent = np.arange(count, dtype=np.int32)
    _merge_small(pairs[order], sizes, smallest, parent)
    return np.unique(parent, return_inverse=True)[1].astype(np.int32)[pieces]


@njit(cache=True, nogil=True)
def _add_up(lab: np.ndarray, labels: np.ndarray, sums: np.ndarray) -> None:
    for y in range(labels.shape[0]):
        for x in range(labels.shape[1]):
            label = np.uint32(labels[y, x])
            sums[label, 0] += lab[0, y, x]
            sums[label, 1] += lab[1, y, x]
            sums[label, 2] += lab[2, y, x]
            sums[label, 3] += y
            sums[label, 4] += x
            sums[label, 5] += 1


@njit(cache=True, nogil=True)
def _assign(
    lab: np.ndarray, centres: np.ndarray, reach: tuple, weight: np.float32, labels: np.ndarray
) -> None:
    """Give each pixel to the centre within reach of least |colour|^2 + weight |position|^2 difference."""
    (height, width), (reach_y, reach_x) = labels.shape, reach
    closest = np.full((height, width), np.inf, np.float32)
    for k in range(len(centres)):
        light, green_red, blue_yellow = centres[k, 0], centres[k, 1], centres[k, 2]
        centre_y, centre_x = centres[k, 3], centres[k, 4]
        # Unsigned indices spare the checks for negative ones, so that the inner loop vectorises.
        left = np.uint32(max(int(centre_x) - reach_x, 0))
        right = np.uint32(min(int(centre_x) + reach_x + 2, width))
        for y in range(max(int(centre_y) - reach_y, 0), min(int(centre_y) + reach_y + 2, height)):
            down = np.float32(y) - centre_y
            for x in range(left, right):
                across = np.float32(x) - centre_x
                one, two, three = lab[0, y, x] - light, lab[1, y, x] - green_red, lab[2, y, x] - blue_yellow
                distance = one * one + two * two + three * three + weight * (down * down + across * across)
                best, label = closest[y, x], labels[y, x]
                closest[y, x] = distance if distance < best else best
                labels[y, x] = np.int32(k) if distance < best else label


@njit(cache=True, nogil=True)
def _root(parent: np.ndarray, node: int) -> int:
    while parent[node] != node:
        parent[node] = parent[parent[node]]
        node = parent[node]
    return node


@njit(cache=True, nogil=True)
def _pieces(labels: np.ndarray, parent: np.ndarray, pieces: np.ndarray) -> int:
    """Number the 4-connected pieces of `labels` in scan order; returns how many there are."""
    height, width = labels.shape
    for y in range(height):
        for x in range(width):
            here = y * width + x
            joins_left = x > 0 and labels[y, x - 1] == labels[y, x]
            if joins_left:
                parent[here] = parent[here - 1]
            if y > 0 and labels[y - 1, x] == labels[y, x]:
                if joins_left and labels[y - 1, x - 1] == labels[y, x]:
                    continue
                one, other = _root(parent, here), _root(parent, here - width)
                parent[max(one, other)] = min(one, other)
    count = 0
    for y in range(height):
        for x in range(width):
            here = y * width + x
            # A parent precedes its child, so its entry already holds the number of the piece.
            if parent[here] == here:
                parent[here] = count
                count += 1
            else:
                parent[here] = parent[parent[here]]
            pieces[y, x] = parent[here]
    return count


@njit(cache=True, nogil=True)
def _merge_small(pairs: np.ndarray, sizes: np.ndarray, smallest: float, parent: np.ndarray) -> None:
    for edge in range(len(pairs)):
        one, other = _root(parent, pairs[edge, 0]), _root(parent, pairs[edge, 1])
        if one != other and min(sizes[one], sizes[other]) < smallest:
            parent[max(one, other)] = min(one, other)
            sizes[min(one, other)] = sizes[one] + sizes[other]
    for node in range(len(parent)):
        parent[node] = _root(parent, node)
