"""A process that computes the units that it is sent, one after another."""

import multiprocessing
import os
import resource
import signal
import sys
import time
from collections.abc import Iterable
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, Literal, NamedTuple

from regionmetric.pipeline.engine.task import Unit
from regionmetric.pipeline.engine.work import Work

_UNITS_IN_MB = 2**20 if sys.platform == "darwin" else 2**10

Outcome = Literal["recorded", "retry", "stop"]
"""A unit has its record, or waits for the job's next attempt, or met what would stop every unit."""


class Order(NamedTuple):
    unit: Unit[Any]
    death: str
    """How an earlier worker died on this unit, which then fails without being run."""
    last_attempt: bool
    log: Path | None
    """The file for what the unit prints, if that is not the job's standard error."""


class Reply(NamedTuple):
    outcome: Outcome
    cpu_seconds: float
    peak_mb: float
    """Of the worker so far."""


class Worker:
    """Libraries read their number of threads as they are imported, so a worker keeps its number."""

    def __init__(self, work: Work, threads: int, others: Iterable["Worker"]) -> None:
        self.threads = threads
        self.connection, theirs = multiprocessing.Pipe()
        ours = [self.connection, *(other.connection for other in others)]
        self._process = multiprocessing.get_context("fork").Process(
            target=_serve, args=(work, threads, theirs, ours)
        )
        self._process.start()
        theirs.close()

    def dismiss(self) -> None:
        """It ends once it has done its unit."""
        self.connection.close()

    def wait(self) -> None:
        self._process.join()

    def cause_of_death(self) -> str:
        self.wait()
        status = self._process.exitcode or 0
        if status == -signal.SIGKILL:
            return "its process was killed, most likely for running out of memory or past a limit on time"
        if status < 0:
            return f"its process was ended by signal {-status} ({signal.strsignal(-status)})"
        return f"a library ended its process with status {status}, perhaps for lack of memory"


def _serve(work: Work, threads: int, connection: Connection, inherited: list[Connection]) -> None:
    # While this process holds the supervisor's end of a pipe, the worker at its other end waits for ever.
    for end in inherited:
        end.close()
    for library in ("OMP", "OPENBLAS", "MKL", "NUMBA"):
        os.environ[f"{library}_NUM_THREADS"] = str(threads)
    # Scientific libraries start threads, so they are imported after the fork.
    from regionmetric.pipeline.engine.runner import Runner

    runner = Runner(work)
    spent = 0.0
    while True:
        try:
            order = connection.recv()
        except EOFError:
            return
        if order.log:
            with order.log.open("ab") as log:
                os.dup2(log.fileno(), sys.stderr.fileno())
        outcome = runner.settle(order.unit, order.death, order.last_attempt)
        before, spent = spent, time.process_time()
        peak_mb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / _UNITS_IN_MB
        connection.send(Reply(outcome, spent - before, peak_mb))
