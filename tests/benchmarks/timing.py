"""What the rows of the speed benchmark share."""

import os
import statistics
import subprocess
import sys
import time
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple


@dataclass(frozen=True)
class Row:
    """One piece of work beside its peer. The target is `at_most` times the peer's time, or `faster` times."""

    work: str
    peer: str
    seconds: float
    peer_seconds: float
    agrees: bool
    agreement: str
    at_most: float | None = None
    faster: float | None = None
    note: str = ""

    @property
    def met(self):
        return self.seconds / self.peer_seconds <= (self.at_most or 1 / self.faster)


def race(ours, peer, repeats, clock=time.process_time):
    """(our seconds, the peer's, our answer, the peer's): medians of warm, alternating calls."""
    answers = ours(), peer()
    times = [], []
    for _ in range(repeats):
        for call, spent in zip((ours, peer), times, strict=True):
            start = clock()
            call()
            spent.append(clock() - start)
    return *map(statistics.median, times), *answers


@contextmanager
def threads(count):
    """Run numba, and the BLAS and OpenMP libraries that are loaded by now, on `count` threads."""
    import numba
    from threadpoolctl import threadpool_limits

    before = numba.get_num_threads()
    numba.set_num_threads(count)
    try:
        with threadpool_limits(count):
            yield
    finally:
        numba.set_num_threads(before)


def data_folder():
    if "REGIONMETRIC_DATA" not in os.environ:
        raise SystemExit("Set REGIONMETRIC_DATA to the folder that holds the benchmark data.")
    return Path(os.environ["REGIONMETRIC_DATA"])


class Usage(NamedTuple):
    wall: float
    cpu: float
    peak_mb: float
    """Of the largest process."""


# A process starts with its parent's peak memory, so a small one stands between.
_MEASURE = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
usage = resource.getrusage(resource.RUSAGE_CHILDREN)
print(time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)
"""


def python_usage(*words, folder=None):
    """What a new Python with these arguments takes, with all its processes."""
    command = [sys.executable, "-c", _MEASURE, sys.executable, *map(str, words)]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return Usage(*map(float, done.stdout.split()))


def command_usage(*words, cores=1, folder=None):
    return python_usage("-m", "regionmetric", *words, "--cores", cores, folder=folder)
