"""How far a run is. That is read from the records as they appear, wherever the jobs run."""

import subprocess
import time
from collections import Counter, deque
from datetime import timedelta

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

from regionmetric.pipeline.engine.batches import Batch
from regionmetric.pipeline.engine.work import Work

_QUIET = 20  # seconds between two lines on one stage


def follow(process: subprocess.Popen[bytes], work: Work, stale: list[Batch]) -> None:
    """Until `process` ends, show bars on a terminal. Elsewhere, write a line now and then."""
    waiting = [(one.stage, deque(one.missing)) for one in stale if one.missing]
    totals: Counter[str] = Counter()
    for stage, nodes in waiting:
        totals[stage] += sum(node.count for node in nodes)
    console, said = Console(stderr=True), dict[str, float]()
    left = TimeRemainingColumn(elapsed_when_finished=True)
    columns = TextColumn("{task.description}"), BarColumn(), MofNCompleteColumn(), left
    with Progress(
        *columns,
        console=console,
        auto_refresh=False,
        speed_estimate_period=300,
        disable=not console.is_terminal,
    ) as bars:
        rows = {stage: bars.add_task(stage.replace("_", " "), total=total) for stage, total in totals.items()}
        running = True
        while running:
            try:
                process.wait(0.25)
                running = False
            except subprocess.TimeoutExpired:
                pass
            for stage, nodes in waiting:
                while nodes and work.record(stage, nodes[0].entry.key).exists():
                    bars.advance(rows[stage], nodes.popleft().count)
                    row, now = bars.tasks[rows[stage]], time.monotonic()
                    if row.finished and not console.is_terminal:
                        console.out(f"{row.description}: {totals[stage]} computed")
                    elif now - said.setdefault(stage, now) > _QUIET and not console.is_terminal:
                        said[stage], rest = now, timedelta(seconds=round(row.time_remaining or 0))
                        console.out(f"{row.description}: {row.completed:.0f} of {totals[stage]}, {rest} left")
            bars.refresh()
