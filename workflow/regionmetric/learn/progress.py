"""How far a training is, and the checkpoint from which it carries on after a kill."""

import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path

import numpy as np

from regionmetric.errors import InputError
from regionmetric.files import store

State = dict[str, np.ndarray]
"""All that a trainer needs to carry on, its step included."""

_FIRST_LINE = 5  # seconds of training before the first line on stderr
_BETWEEN_LINES = 30
_BETWEEN_REPORTS = 1
_BETWEEN_CHECKPOINTS = 20


class Progress:
    """What a trainer tells of its steps. This one is silent and keeps nothing."""

    def resume(self) -> State | None:
        """The state that was last kept, if there is one. A trainer calls this before its first step."""
        return None

    def advance(self, done: int, total: int, state: Callable[[], State]) -> None:
        """A trainer calls this after each step. `state` is called only when it is time to keep it."""


@dataclass(frozen=True)
class Checkpoint:
    """The file that holds a trainer's state. Its name must change with all that the training depends on."""

    path: Path
    scratch: Path | None = None
    """The folder in which the file is written before it is renamed."""

    def read(self) -> State | None:
        """None if the file is missing or damaged."""
        try:
            return store.read(self.path, "checkpoint")
        except InputError:
            return None

    def write(self, state: State) -> None:
        arrays = {name: np.asarray(value) for name, value in state.items()}
        store.write(self.path, arrays, "checkpoint", self.scratch)


class TimedProgress(Progress):
    """Writes a line on stderr now and then, once a training has lasted a few seconds.

    report: is given the steps done, their total and the seconds left, about once a second.
    """

    def __init__(
        self,
        checkpoint: Checkpoint | None = None,
        report: Callable[[int, int, float], None] | None = None,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self._checkpoint = checkpoint
        self._report = report
        self._clock = clock
        self._done: int | None = None
        self._next_report = self._next_line = self._next_checkpoint = 0.0

    def resume(self) -> State | None:
        self._done = None
        state = self._checkpoint.read() if self._checkpoint else None
        if state is not None:
            print("training: carrying on from a checkpoint", file=sys.stderr, flush=True)
        return state

    def advance(self, done: int, total: int, state: Callable[[], State]) -> None:
        now = self._clock()
        is_first_step = self._done is None or done <= self._done
        self._done = done
        if is_first_step:
            self._start(done, now)
            return
        seconds_left = (total - done) * (now - self._started) / (done - self._first_step)
        if self._report and (now >= self._next_report or done == total):
            self._report(done, total, seconds_left)
            self._next_report = now + _BETWEEN_REPORTS
        if now >= self._next_line:
            left = timedelta(seconds=round(seconds_left))
            print(f"training: step {done} of {total}, {left} left", file=sys.stderr, flush=True)
            self._next_line = now + _BETWEEN_LINES
        if self._checkpoint and now >= self._next_checkpoint:
            self._checkpoint.write(state())
            self._next_checkpoint = self._clock() + _BETWEEN_CHECKPOINTS

    def _start(self, done: int, now: float) -> None:
        """The pace is measured from the end of the first step, which may include compiling."""
        self._first_step = done
        self._started = now
        self._next_report = now + _BETWEEN_REPORTS
        self._next_line = now + _FIRST_LINE
        self._next_checkpoint = now + _BETWEEN_CHECKPOINTS
