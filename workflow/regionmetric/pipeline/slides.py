"""Spreading the windows of a slide over units and jobs, for any model."""

from collections import defaultdict
from typing import Any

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
    **arguments: Any,
) -> list[Unit[R]]:
    """One unit for the `windows` that begin in each square of this `side`, by rows of squares.

    `slide` is its number in the run, and its id. The stage takes `windows` and the `arguments`. If the
    plan could not read the slide, `windows` is None: one unit then looks for them again, and names the fault.
    """
    number, name = slide
    squares: dict[tuple[float, float], Windows] = defaultdict(list)
    for window in windows or ():
        x, y = window["box"][:2]
        squares[y // side, x // side].append(window)
    parts: list[Windows | None] = [squares[square] for square in sorted(squares)] or [windows]
    jobs = settings.shards or min(max(len(parts) // _UNITS_IN_A_JOB, 2), _MOST_JOBS)
    units = []
    for place, part in enumerate(parts):
        unit = step.add(f"slide-{number}-{place % jobs}", name, windows=part, **arguments)
        step.graph.nodes[unit.key].count = max(len(part or ()), 1)
        units.append(unit)
    return units
