"""Progress by stage, read from the records as they appear, wherever the jobs run."""

import subprocess
from collections import Counter, deque

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

from regionmetric.engine.batches import Batch
from regionmetric.engine.work import Work


def follow(process: subprocess.Popen[bytes], work: Work, stale: list[Batch]) -> None:
    """Show bars on a terminal, or else a line for each finished stage, until `process` ends."""
    waiting = [
        (batch.stage, deque(node.entry.key for node in batch.missing)) for batch in stale if batch.missing
    ]
    totals: Counter[str] = Counter()
    for stage, units in waiting:
        totals[stage] += len(units)
    left, console = totals.copy(), Console(stderr=True)
    columns = (TextColumn("{task.description}"), BarColumn(), MofNCompleteColumn(), TimeElapsedColumn())
    with Progress(*columns, console=console, auto_refresh=False, disable=not console.is_terminal) as bars:
        rows = {stage: bars.add_task(stage.replace("_", " "), total=total) for stage, total in totals.items()}
        running = True
        while running:
            try:
                process.wait(0.25)
                running = False
            except subprocess.TimeoutExpired:
                pass
            for stage, units in waiting:
                while units and work.record(stage, units[0]).exists():
                    units.popleft()
                    bars.advance(rows[stage])
                    left[stage] -= 1
                    if not left[stage] and not console.is_terminal:
                        console.out(f"{stage.replace('_', ' ')}: {totals[stage]} computed")
            bars.refresh()
