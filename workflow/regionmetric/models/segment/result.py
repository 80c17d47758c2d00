"""What every segmentation method returns."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np


@dataclass(frozen=True)
class Result:
    """A mask, and what the method learned on the way. What a method does not have is None or empty."""

    mask: np.ndarray
    """(H, W) or (planes, H, W) uint8 class ids. `run_method` enlarges one of the working size."""
    confidence: np.ndarray | None = None
    """uint8, perhaps at the working size: 0 where two classes tie, 255 where it is certain or painted."""
    embedding: np.ndarray | None = None
    """(n, d) float32: the regions in the learned space."""
    objective: np.ndarray | None = None
    """The loss at each iteration of the metric learning."""
    weights: dict[str, float] = field(default_factory=dict)
    """The weight of each kernel."""
    chosen: dict[str, float] = field(default_factory=dict)
    """Settings that were chosen from the seeds."""
    objects: np.ndarray | None = None
    """The int32 id of each object, in the mask's shape. They count from 1 in each time point."""
    warnings: tuple[str, ...] = ()
    """Sentences that say why this picture's mask may be wrong."""


def first_warning(by_time: Sequence[str | None]) -> tuple[str, ...]:
    """One sentence for a picture, from the warning or None of each of its time points."""
    warned = [time for time, warning in enumerate(by_time) if warning]
    if not warned:
        return ()
    if len(by_time) == 1:
        return (f"{by_time[0]}",)
    return (f"in {len(warned)} of its {len(by_time)} frames, first at t = {warned[0]}, {by_time[warned[0]]}",)


def confidence_of(scores: np.ndarray) -> np.ndarray:
    """uint8 lead in probability of the best class over the second, from (..., classes) log-odds."""
    by_class = np.ascontiguousarray(np.moveaxis(scores, -1, 0))  # numpy is slow along a short last axis
    odds = np.exp(by_class - by_class.max(axis=0))
    best, second = odds[0], np.zeros_like(odds[0])
    for other in odds[1:]:
        best, second = np.maximum(best, other), np.maximum(second, np.minimum(best, other))
    return np.rint(255 * (1 - second) / odds.sum(axis=0)).astype(np.uint8)
