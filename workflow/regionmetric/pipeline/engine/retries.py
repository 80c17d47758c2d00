"""Counting a job's attempts. Snakemake gives a retry more memory and time, so only the last one gives up."""

import shutil

from regionmetric.pipeline.engine.work import Work, content_of


def allow(work: Work, retries: int) -> None:
    """Start a run in which Snakemake repeats a failed job `retries` times."""
    shutil.rmtree(work.root / "retries", ignore_errors=True)
    if retries:
        work.write(work.root / "retries" / "allowed", b"%d" % retries)


def count_attempt(work: Work, batch: str) -> bool:
    """Note that the job of `batch` has started. Returns whether this is its last attempt."""
    allowed = int(content_of(work.root / "retries" / "allowed") or 0)
    if not allowed:
        return True
    counter = work.root / "retries" / batch
    earlier = int(content_of(counter) or 0)
    work.write(counter, b"%d" % (earlier + 1))
    return earlier >= allowed
