"""Compare found objects with true ones (Kirillov et al. 2019), in any number of dimensions."""

from dataclasses import dataclass

import numpy as np

from regionmetric.errors import InputError


@dataclass(frozen=True)
class ObjectScores:
    """Two objects match where their IoU is over 0.5, so each has one match at most."""

    true_count: int
    count: int
    matches: int
    f1: float
    """1 if there is nothing to find and nothing was found."""
    panoptic_quality: float
    """F1 times the mean IoU of the matches."""
    count_error: float
    """(count - true_count) / true_count, with its sign; without true objects, the count."""


def score_objects(found: np.ndarray, truth: np.ndarray) -> ObjectScores:
    """Score two label images of one shape, in which 0 is the background and the ids may have gaps."""
    if found.shape != truth.shape:
        raise InputError(f"The true objects have the shape {truth.shape}, but those found {found.shape}.")
    ids, areas = np.unique(found[found > 0], return_counts=True)
    true_ids, true_areas = np.unique(truth[truth > 0], return_counts=True)
    both = (found > 0) & (truth > 0)
    pairs = np.searchsorted(ids, found[both]) * len(true_ids) + np.searchsorted(true_ids, truth[both])
    pairs, shared = np.unique(pairs, return_counts=True)
    one, other = np.divmod(pairs, max(len(true_ids), 1))
    iou = shared / (areas[one] + true_areas[other] - shared)
    iou = iou[iou > 0.5]
    half = (len(ids) + len(true_ids)) / 2
    return ObjectScores(
        true_count=len(true_ids),
        count=len(ids),
        matches=len(iou),
        f1=len(iou) / half if half else 1.0,
        panoptic_quality=float(iou.sum()) / half if half else 1.0,
        count_error=(len(ids) - len(true_ids)) / max(len(true_ids), 1),
    )
