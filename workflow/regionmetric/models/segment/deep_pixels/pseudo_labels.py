"""The labels that the network is taught: the strokes, and what the pixel model is sure of.

A pixel that the pixel model doubts is not taught. An island that it doubts as a whole, such as a dark speck
between membranes, is taught as the class around it. Left out, it would be learned from its sure neighbours
of the same looks, and the network would repeat the mistake.
"""

from collections.abc import Sequence

import numpy as np
from skimage.measure import label

from regionmetric.limits import MAX_CLASSES

_SURE = 160  # a confidence, of 255
_SHARE_OF_USUAL = 0.8


def least_confidences(masks: Sequence[np.ndarray], confidences: Sequence[np.ndarray]) -> np.ndarray:
    """For each class id, the confidence from which a pixel is sure.

    It is lower for a class that the pixel model is seldom sure of, so that each class is taught.
    """
    sums, counts = np.zeros((2, MAX_CLASSES + 1))
    for mask, confidence in zip(masks, confidences, strict=True):
        sums += np.bincount(mask.ravel(), confidence.ravel(), len(sums))
        counts += np.bincount(mask.ravel(), minlength=len(counts))
    return np.minimum(_SHARE_OF_USUAL * sums / np.maximum(counts, 1), _SURE)


def pseudo_labels(
    mask: np.ndarray, confidence: np.ndarray, strokes: np.ndarray, least: np.ndarray
) -> np.ndarray:
    """The (h, w) class ids to teach for one plane, with 0 where none is. `least` is by class id."""
    labels = np.where(confidence >= least[mask], mask, 0)
    parts = label(mask, connectivity=2)
    areas = np.bincount(parts.ravel())
    classes = np.zeros(len(areas), np.uint8)
    classes[parts] = mask
    is_doubted = np.bincount(parts.ravel(), confidence.ravel()) < least[classes] * areas
    is_doubted[parts[strokes == mask]] = False
    around = _surrounding_classes(parts, classes, areas, is_doubted)[parts]
    labels = np.where(around > 0, around, labels)
    return np.where(strokes > 0, strokes, labels)


def _surrounding_classes(
    parts: np.ndarray, classes: np.ndarray, areas: np.ndarray, is_doubted: np.ndarray
) -> np.ndarray:
    """For each doubted part, the class around it; 0 for the others.

    All its neighbours must have that class, and one of them must be larger than it and not doubted.
    """
    sides = [(parts[1:], parts[:-1]), (parts[:, 1:], parts[:, :-1])]
    pairs = np.hstack([(first[first != second], second[first != second]) for first, second in sides])
    part, neighbour = np.hstack([pairs, pairs[::-1]])
    is_host = is_doubted[part] & ~is_doubted[neighbour] & (areas[neighbour] > areas[part])
    around = np.zeros_like(classes)
    around[part[is_host]] = classes[neighbour[is_host]]
    around[part[classes[neighbour] != around[part]]] = 0
    return around
