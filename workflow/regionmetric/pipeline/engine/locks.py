"""Keeping a second run out of an output folder, and clearing up after one that was killed."""

import errno
import fcntl
import sys
from pathlib import Path
from typing import IO

from regionmetric.errors import SetupError
from regionmetric.files.atomic import remove_temporaries
from regionmetric.files.ledger import Ledger, claim
from regionmetric.pipeline.engine.work import Work

# 524 is the kernel's own ENOTSUPP, which some parallel file systems let through.
_NO_LOCKS = (errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP, errno.EINVAL, 524)
_held: dict[Path, IO[bytes]] = {}


def hold(work: Work) -> None:
    """Make `work.out` an output folder, and lock it until `release` or the end of the process."""
    if work.out in _held:
        return
    claim(work.out)
    # A link may lead to scratch space that was purged.
    work.root.resolve().joinpath(work.scratch.name).mkdir(parents=True, exist_ok=True)
    try:
        _held[work.out] = _lock(work.root / "run.lock", fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        raise SetupError(
            f"{work.out}: another run is using this folder; wait for it to end, or choose another folder"
        ) from None
    # The jobs of a killed run may live on. Each ends after the unit that it is working on.
    (work.root / "stop").touch()
    _lock(work.root / "jobs.lock", fcntl.LOCK_EX).close()
    (work.root / "stop").unlink()
    ledger = Ledger.read(work.out)
    interrupted = set() if ledger.complete else {(work.out / name).parent for name in ledger.files}
    for folder in (work.scratch, work.out, *interrupted):
        remove_temporaries(folder)


def release() -> None:
    """Unlock the folders that this process holds."""
    while _held:
        _held.popitem()[1].close()


def lock_job(work: Work) -> IO[bytes]:
    """Mark a job as alive, until the returned file is closed or the process ends."""
    return _lock(work.root / "jobs.lock", fcntl.LOCK_SH)


def check_still_wanted(work: Work) -> None:
    if (work.root / "stop").exists():
        raise SetupError("a new run has taken over the folder")


def _lock(path: Path, how: int) -> IO[bytes]:
    stream = path.open("a+b")
    try:
        fcntl.flock(stream, how)
    except OSError as error:
        if error.errno not in _NO_LOCKS:
            stream.close()
            raise
        if how & fcntl.LOCK_NB:
            print(f"warning: {path.parent} has no file locks; start no second run in it", file=sys.stderr)
    return stream
