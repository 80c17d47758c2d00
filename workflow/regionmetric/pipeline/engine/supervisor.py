"""The program of a batch's job. It runs the batch in a worker process, and outlives that if it is killed.

The kernel kills the process that uses the most memory, and a decoder can crash on a damaged file. Either
costs the run only the unit that the worker was on.
"""

import multiprocessing
import signal
import sys
from pathlib import Path

from regionmetric.errors import SetupError
from regionmetric.pipeline.engine import retries
from regionmetric.pipeline.engine.batches import Manifest
from regionmetric.pipeline.engine.graph import Entry
from regionmetric.pipeline.engine.locks import lock_job
from regionmetric.pipeline.engine.work import Work, work_of

_EXPLAINED = 75  # the exit status of a worker that has said why it failed; libraries that give up use 1


def main(index: Path) -> int:
    """Run the batch whose output is `index`. Returns the job's exit status."""
    try:
        work = work_of(index)
        with lock_job(work):
            return _supervise(work, index)
    except (SetupError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 1


def _supervise(work: Work, index: Path) -> int:
    stage = index.parent.name
    batch = f"{stage}/{index.stem}"
    entries = Manifest.current(work, batch).units
    last_attempt = retries.count_attempt(work, batch)
    killed: dict[str, str] = {}

    def next_unit() -> Entry | None:
        return next((entry for entry in entries if not work.record(stage, entry.key).exists()), None)

    while True:
        first = next_unit()
        worker = multiprocessing.get_context("fork").Process(target=_work, args=(index, killed, last_attempt))
        worker.start()
        worker.join()
        if not worker.exitcode:
            return 0
        if worker.exitcode == _EXPLAINED:
            return 1
        current = next_unit()
        cause = _cause_of_death(worker.exitcode)
        if current is None or current.key in killed or not last_attempt:
            name = stage if current is None else f"{stage} {current.label}".strip()
            print(f"error: {name}: {cause}", file=sys.stderr)
            return 1
        # Earlier units may have used up the memory or the time, so a unit is blamed only if it came first.
        if current is first:
            killed[current.key] = cause


def _work(index: Path, killed: dict[str, str], last_attempt: bool) -> None:
    # Scientific libraries start threads, so they are imported after the fork.
    from regionmetric.pipeline.engine import runner

    if runner.main(index, killed, last_attempt):
        sys.exit(_EXPLAINED)


def _cause_of_death(status: int) -> str:
    if status == -signal.SIGKILL:
        return "its process was killed, most likely for running out of memory or past a limit on time"
    if status < 0:
        return f"its process was ended by signal {-status} ({signal.strsignal(-status)})"
    return f"a library ended its process with status {status}, perhaps for lack of memory"
