"""What every segmentation method returns."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import TypeVar

import numpy as np

from regionmetric.models.warning import ResultWarning
from regionmetric.picture.gaps import gaps_in
from regionmetric.picture.picture import Picture


@dataclass(frozen=True)
class Result:
    """A mask, and what the method learned on the way. What a method does not have is None or empty."""

    mask: np.ndarray
    """(H, W) or (planes, H, W) uint8 class ids, 0 if unscanned. `run_method` enlarges a smaller one."""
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
    instances: np.ndarray | None = None
    """The int32 id of each object, if touching ones are told apart. They count from 1 in each time point."""
    warnings: tuple[ResultWarning, ...] = ()
    """Why this picture's mask may be wrong."""
    frame_warnings: dict[int, ResultWarning] = field(default_factory=dict)
    """By the place of their time point in the mask, the warnings that `warnings` sums up."""


AnyResult = TypeVar("AnyResult", bound=Result)


def without_gaps(result: AnyResult, picture: Picture, planes: Sequence[int]) -> AnyResult:
    """The result for these planes, with no class and no object where nothing was scanned."""
    gaps = gaps_in(picture, planes)
    if gaps is None:
        return result
    gaps = gaps.reshape(result.mask.shape)
    result = replace(result, mask=result.mask * ~gaps)
    if result.instances is not None:
        ids = result.instances * ~gaps.reshape(result.instances.shape)
        frames = ids.reshape(max(len(planes) // picture.depth, 1), -1)
        # Objects that lay wholly in a gap leave no hole in the count.
        counted = [np.searchsorted(np.union1d(frame, [0]), frame) for frame in frames]
        result = replace(result, instances=np.array(counted, np.int32).reshape(ids.shape))
    if result.confidence is not None and result.confidence.shape == gaps.shape:
        result = replace(result, confidence=np.where(gaps, np.uint8(255), result.confidence))
    return result


def exposure_warnings(detail: str | None) -> tuple[ResultWarning, ...]:
    return (ResultWarning("exposure", detail),) if detail else ()


def stacked(planes: Iterator[Result], count: int, depth: int) -> Result:
    """One result from those of `count` planes, of which `depth` make a time point."""
    if count == 1:
        result = next(planes)
        mask = result.mask.astype(np.uint8, copy=False)
        return replace(result, mask=mask, frame_warnings=dict(enumerate(result.warnings[:1])))
    types = {"mask": np.uint8, "confidence": np.uint8, "instances": np.int32}
    stacks: dict[str, np.ndarray] = {}
    warned: dict[int, ResultWarning] = {}
    for plane, result in enumerate(planes):
        for name, dtype in types.items():
            if (array := getattr(result, name)) is not None:
                if name not in stacks:
                    stacks[name] = np.empty((count, *array.shape), dtype)
                stacks[name][plane] = array
        if result.warnings:
            warned[plane // depth] = result.warnings[0]
    return Result(
        stacks["mask"],
        stacks.get("confidence"),
        instances=stacks.get("instances"),
        warnings=summed_up(warned, count // depth),
        frame_warnings=warned,
    )


def summed_up(warned: dict[int, ResultWarning], times: int) -> tuple[ResultWarning, ...]:
    """The first of the warnings of some time points, which says how many of all `times` have one."""
    if not warned:
        return ()
    first = warned[min(warned)]
    if times == 1:
        return (first,)
    when = f"in {len(warned)} of its {times} frames, first at t = {min(warned)}"
    return (replace(first, detail=f"{when}, {first.detail}"),)


def confidence_of(scores: np.ndarray) -> np.ndarray:
    """uint8 lead in probability of the best class over the second, from (..., classes) log-odds."""
    by_class = np.ascontiguousarray(np.moveaxis(scores, -1, 0))  # numpy is slow along a short last axis
    odds = np.exp(by_class - by_class.max(axis=0))
    best, second = odds[0], np.zeros_like(odds[0])
    for other in odds[1:]:
        best, second = np.maximum(best, other), np.maximum(second, np.minimum(best, other))
    return np.rint(255 * (1 - second) / odds.sum(axis=0)).astype(np.uint8)
