"""Hands the units of some batches to worker processes, and outlives a worker that is killed.

It is the program of a Snakemake job, which has one batch. A unit starts once those that it needs are done.
The kernel kills the process that uses the most memory, and a decoder can crash on a damaged file. Either
costs the run only the unit that the worker was on.
"""

import heapq
import sys
from collections import Counter, defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from multiprocessing.connection import wait
from pathlib import Path
from typing import Any

from regionmetric.errors import SetupError
from regionmetric.pipeline.engine import retries
from regionmetric.pipeline.engine.batches import Manifest, index_of
from regionmetric.pipeline.engine.locks import lock_job
from regionmetric.pipeline.engine.task import Unit
from regionmetric.pipeline.engine.work import Work, work_of
from regionmetric.pipeline.engine.worker import Order, Reply, Worker


def main(index: Path, cores: int) -> int:
    """Run the batch whose output is `index`. Returns the job's exit status."""
    batch = f"{index.parent.name}/{index.stem}"
    try:
        work = work_of(index)
        return Supervisor(work, [batch], cores, retries.count_attempt(work, batch)).run()
    except (SetupError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 1


@dataclass(order=True)
class Pending:
    """A unit without a record. The earlier in the plan, the sooner it starts."""

    place: int
    unit: Unit[Any] = field(compare=False)
    label: str = field(compare=False)
    threads: int = field(compare=False)
    needs: set[str] = field(compare=False)
    """The keys of the pending units that it waits for."""
    alone: bool = field(default=False, compare=False)
    """Whether a worker died on it, so that it runs in a fresh one, with nothing beside it."""
    death: str = field(default="", compare=False)
    """How that worker died too."""


class Supervisor:
    """`last_attempt` is false if Snakemake would run a failed job again, with more memory."""

    def __init__(self, work: Work, batches: Sequence[str], cores: int, last_attempt: bool = True) -> None:
        self.work = work
        self._cores = cores
        self._last_attempt = last_attempt
        self._indices: dict[str, bytes] = {}
        pending: dict[str, Pending] = {}
        for batch in batches:
            manifest = Manifest.current(work, batch)
            self._indices[batch] = index_of(manifest.units)
            for entry in manifest.units:
                unit = Unit[Any](entry.key, batch)
                if not work.record(unit.stage, unit.key).exists():
                    threads = min(manifest.steps[entry.step].threads, cores)
                    pending[unit.key] = Pending(len(pending), unit, entry.label, threads, set(entry.needs))
        self._later: dict[str, list[Pending]] = defaultdict(list)
        for waiting in pending.values():
            waiting.needs = {key for key in waiting.needs if key in pending}
            for key in waiting.needs:
                self._later[key].append(waiting)
        self._ready = [waiting for waiting in pending.values() if not waiting.needs]
        self._left = Counter(waiting.unit.batch for waiting in pending.values())
        self._stopped: set[str] = set()
        self._idle: list[Worker] = []
        self._busy: dict[Worker, Pending] = {}

    def run(self) -> int:
        """Returns 0 if every batch got its output, and 1 otherwise."""
        with lock_job(self.work):
            try:
                for batch in self._indices:
                    self._write_index_if_done(batch)
                while self._start_ready():
                    answered = wait([worker.connection for worker in self._busy])
                    for worker in [worker for worker in self._busy if worker.connection in answered]:
                        self._hear(worker)
            finally:
                self._dismiss([*self._idle, *self._busy])
        return int(any(self._left.values()))

    def starting(self, batch: str) -> Path | None:
        """A unit of this batch starts. Returns the file for what it prints; None is standard error."""
        return None

    def ended(self, batch: str, reply: Reply) -> None:
        """A unit of this batch has ended."""

    def _start_ready(self) -> bool:
        """Fill the free cores. Returns whether any unit is running."""
        while self._ready and self._has_room_for(self._ready[0]):
            pending = heapq.heappop(self._ready)
            if pending.unit.batch not in self._stopped:
                self._start(pending)
        return bool(self._busy)

    def _has_room_for(self, pending: Pending) -> bool:
        if not self._busy:
            return True
        together = [pending, *self._busy.values()]
        return not any(one.alone for one in together) and sum(one.threads for one in together) <= self._cores

    def _start(self, pending: Pending) -> None:
        # The worker that was busy last is likeliest to have imported what the unit needs.
        suitable = [worker for worker in self._idle if worker.threads == pending.threads]
        if suitable and not pending.alone:
            worker = suitable[-1]
            self._idle.remove(worker)
        else:
            # Idle workers would only hold on to their memory.
            self._dismiss(self._idle)
            self._idle = []
            worker = Worker(self.work, pending.threads, self._busy)
        log = self.starting(pending.unit.batch)
        self._busy[worker] = pending
        # If the worker has died, `_hear` finds out.
        with suppress(ConnectionError):
            worker.connection.send(Order(pending.unit, pending.death, self._last_attempt, log))

    def _hear(self, worker: Worker) -> None:
        pending = self._busy.pop(worker)
        batch = pending.unit.batch
        try:
            reply = worker.connection.recv()
        except (EOFError, ConnectionError):
            self._bury(worker, pending)
            return
        self._idle.append(worker)
        self.ended(batch, reply)
        if reply.outcome == "stop":
            self._stopped.add(batch)
        elif reply.outcome == "recorded":
            self._left[batch] -= 1
            self._write_index_if_done(batch)
            for later in self._later.pop(pending.unit.key, ()):
                later.needs.remove(pending.unit.key)
                if not later.needs:
                    heapq.heappush(self._ready, later)

    def _bury(self, worker: Worker, pending: Pending) -> None:
        cause = worker.cause_of_death()
        if pending.death or not self._last_attempt:
            print(f"error: {pending.unit.stage} {pending.label}".strip(), cause, sep=": ", file=sys.stderr)
            self._stopped.add(pending.unit.batch)
            return
        # Other units may have used up the memory or the time, so a unit is blamed only if it ran by itself.
        if pending.alone:
            pending.death = cause
        elif self._busy:
            self._cores = max(1, self._cores // 2)
        pending.alone = True
        heapq.heappush(self._ready, pending)

    def _write_index_if_done(self, batch: str) -> None:
        if not self._left[batch]:
            self.work.write(self.work.index(batch), self._indices[batch])

    @staticmethod
    def _dismiss(workers: Sequence[Worker]) -> None:
        for worker in workers:
            worker.dismiss()
        for worker in workers:
            worker.wait()
