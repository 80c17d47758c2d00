"""Spreading the windows of a slide, or the frames of a time series, over units and jobs, for any model."""

import math
from collections import defaultdict
from itertools import pairwise
from typing import Any

from regionmetric.picture.spans import Span
from regionmetric.pipeline.engine.graph import Step
from regionmetric.pipeline.engine.task import R, Unit
from regionmetric.settings.run import Settings

Windows = list[dict[str, Any]]
"""The records of some `SlideWindow`s."""

_UNITS_IN_A_JOB = 12
_MOST_JOBS = 200


def plan_windows(
    step: Step[..., R],
    settings: Settings,
    slide: tuple[int, str],
    windows: Windows | None,
    side: float,
    most: int | None = None,
    **arguments: Any,
) -> list[Unit[R]]:
    """One unit for the `windows` that begin in each square of this `side`, by rows of squares.

    A square with more than `most` windows is shared evenly among several units.
    `slide` is its number in the run, and its id. The stage takes `windows` and the `arguments`. If the
    plan could not read the slide, `windows` is None: one unit then looks for them again, and names the fault.
    """
    number, name = slide
    squares: dict[tuple[float, float], Windows] = defaultdict(list)
    for window in windows or ():
        x, y = window["box"][:2]
        squares[y // side, x // side].append(window)
    parts: list[Windows | None] = [part for square in sorted(squares) for part in _cut(squares[square], most)]
    parts = parts or [windows]

    units = []
    for part, job in zip(parts, _jobs(len(parts), settings), strict=True):
        unit = step.add(f"slide-{number}-{job}", name, windows=part, **arguments)
        step.graph.nodes[unit.key].count = max(len(part or ()), 1)
        units.append(unit)
    return units


def _cut(windows: Windows, most: int | None) -> list[Windows]:
    count = math.ceil(len(windows) / most) if most else 1
    return [windows[span] for span in even_spans(len(windows), count)]


def even_spans(length: int, count: int) -> list[slice]:
    """`count` consecutive spans of about equal size."""
    ends = [length * (number + 1) // count for number in range(count)]
    return [slice(start, stop) for start, stop in pairwise([0, *ends])]


def plan_spans(
    step: Step[..., R], settings: Settings, name: str, spans: list[Span], **arguments: Any
) -> list[Unit[R]]:
    """One unit for each span of the time series with the id `name`. The stage takes `times` too."""
    graph = step.graph
    units = []
    for span, job in zip(spans, _jobs(len(spans), settings), strict=True):
        unit = step.add(f"{graph.shard(name)}-{job}", name, times=span, **arguments)
        node = graph.nodes[unit.key]
        node.size = sum(graph.files[path][1] for _, path in node.entry.files.values()) // len(spans)
        units.append(unit)
    return units


def _jobs(units: int, settings: Settings) -> list[int]:
    """The number of each unit's job."""
    jobs = settings.shards or min(max(units // _UNITS_IN_A_JOB, 2), _MOST_JOBS)
    return [place % jobs for place in range(units)]
