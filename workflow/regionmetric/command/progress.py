"""How far a run is. That is read from the records as they appear, wherever the jobs run."""

import subprocess
import time
from collections import Counter, deque
from collections.abc import Callable
from datetime import timedelta

from rich.console import Console
from rich.progress import (
    BarColumn,
    MofNCompleteColumn,
    Progress,
    Task,
    TaskID,
    TextColumn,
    TimeRemainingColumn,
)
from rich.text import Text

from regionmetric.pipeline.engine.batches import Batch
from regionmetric.pipeline.engine.graph import Node
from regionmetric.pipeline.engine.work import Work, read_sealed

_QUIET = 20  # seconds between two lines on one stage


def follow(process: subprocess.Popen[bytes], work: Work, stale: list[Batch]) -> None:
    """Show the progress until `process` ends."""
    display = Display(work, stale, Console(stderr=True))
    with display.bars:
        running = True
        while running:
            try:
                process.wait(0.25)
                running = False
            except subprocess.TimeoutExpired:
                pass
            display.update()


class Display:
    """On a terminal, a bar for each stage and each running training. Elsewhere, a line now and then."""

    def __init__(
        self, work: Work, stale: list[Batch], console: Console, clock: Callable[[], float] = time.monotonic
    ) -> None:
        self._work = work
        self._console = console
        self._clock = clock
        self._waiting = [(batch.stage, deque(batch.missing)) for batch in stale if batch.missing]
        totals: Counter[str] = Counter()
        for stage, nodes in self._waiting:
            totals[stage] += sum(node.count for node in nodes)
        self.bars = Progress(
            TextColumn("{task.description}"),
            BarColumn(),
            MofNCompleteColumn(),
            _TimeLeftColumn(elapsed_when_finished=True),
            console=console,
            auto_refresh=False,
            speed_estimate_period=300,
            disable=not console.is_terminal,
        )
        self._stage_rows = {
            stage: self.bars.add_task(stage.replace("_", " "), total=total) for stage, total in totals.items()
        }
        self._training_rows: dict[str, TaskID] = {}
        self._last_lines: dict[TaskID, float] = {}

    def update(self) -> None:
        for stage, nodes in self._waiting:
            while nodes and self._work.record(stage, nodes[0].entry.key).exists():
                self._count(stage, nodes.popleft())
            if nodes and nodes[0].step.training_minutes:
                self._show_training(stage, nodes[0].entry.key)
        self.bars.refresh()

    def _count(self, stage: str, node: Node) -> None:
        if node.entry.key in self._training_rows:
            self.bars.update(self._training_rows[node.entry.key], visible=False)
        self.bars.advance(self._stage_rows[stage], node.count)
        row = self.bars.tasks[self._stage_rows[stage]]
        if not row.finished:
            self._write_line(row)
        elif not self._console.is_terminal:
            self._console.out(f"{row.description}: {row.total} computed")

    def _show_training(self, stage: str, key: str) -> None:
        if (report := read_sealed(self._work.progress(stage, key))) is None:
            return
        done, total, seconds_left = report
        if key not in self._training_rows:
            self._training_rows[key] = self.bars.add_task("training", total=total, visible=False)
        row = self._training_rows[key]
        self.bars.update(row, completed=done, total=total, visible=True, seconds_left=seconds_left)
        self._write_line(self.bars.tasks[row])

    def _write_line(self, row: Task) -> None:
        now = self._clock()
        if now - self._last_lines.setdefault(row.id, now) > _QUIET and not self._console.is_terminal:
            self._last_lines[row.id] = now
            self._console.out(
                f"{row.description}: {row.completed:.0f} of {row.total}, {_time_left(row)} left"
            )


class _TimeLeftColumn(TimeRemainingColumn):
    def render(self, task: Task) -> Text:
        if "seconds_left" in task.fields:
            return Text(str(_time_left(task)), style="progress.remaining")
        return super().render(task)


def _time_left(row: Task) -> timedelta:
    """A training gives its own estimate. That of a stage follows from the pace of its records."""
    return timedelta(seconds=round(row.fields.get("seconds_left", row.time_remaining) or 0))
