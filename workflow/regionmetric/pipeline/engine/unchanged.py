"""Telling that a run has nothing to do without planning it, which takes seconds for many thousand items.

A plan is a function of the settings, the code and the input files. So it is the last one again if none of
those files, and no folder that was searched for them, has changed.
"""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from regionmetric.files.digests import digest, file_digest
from regionmetric.files.ledger import Ledger
from regionmetric.pipeline.engine.hashes import status
from regionmetric.pipeline.engine.plan import Plan, edited
from regionmetric.pipeline.engine.publish import is_published
from regionmetric.pipeline.engine.work import Work, read_sealed, sealed


def remember(plan: Plan, stamp: str, given: Iterable[Path], cache: dict[str, str], started: int) -> None:
    """`stamp` stands for settings and code, `cache` is from `Plan.write`, and planning began at `started`."""
    paths = {*plan.graph.files, *(found for path in given for found in _folders(str(path), plan.work, set()))}
    paths |= {os.path.dirname(path) for path in paths if not os.path.isdir(path)}  # noqa: PTH112, PTH120
    statuses = [status(path, started)[0] for path in sorted(paths)]
    known = [stamp, plan.last.key, sorted(paths), digest(repr(statuses)), cache] if all(statuses) else None
    plan.work.write(plan.work.root / "inputs.json", sealed(known))


def is_unchanged(work: Work, stamp: str) -> bool:
    """Whether the last plan still holds, and all of it is done."""
    known = read_sealed(work.root / "inputs.json")
    if not known or known[0] != stamp:
        return False
    _, last, paths, statuses, cache = known
    if digest(repr([status(path)[0] for path in paths])) != statuses:
        return False
    if any(file_digest(work.root / name) != content for name, content in cache.items()):
        return False
    indexes = [work.root / name for name in cache if name.endswith(".tsv")]
    stored = {key for stage in {path.parent.name for path in indexes} for key in work.stored(stage)}
    keys = (line[:32].decode() for path in indexes for line in path.read_bytes().splitlines())
    ledger = Ledger.read(work.out)
    return stored.issuperset(keys) and is_published(work, ledger, last) and not edited(work, ledger)


def _folders(path: str, work: Work, seen: set[str]) -> Iterator[str]:
    """`path`, and the folders below it but for the run's own."""
    yield path
    if os.path.isdir(path) and (real := os.path.realpath(path)) not in seen:  # noqa: PTH112
        seen.add(real)
        for entry in list(os.scandir(path)):
            if entry.is_dir() and not entry.name.startswith(".") and entry.path != str(work.out):
                yield from _folders(entry.path, work, seen)
