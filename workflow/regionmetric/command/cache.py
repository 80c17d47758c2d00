"""`regionmetric status` and `regionmetric prune`."""

import json
import os
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from regionmetric.engine.locks import hold, release
from regionmetric.engine.plan import Plan
from regionmetric.engine.staleness import LastRun
from regionmetric.engine.summary import Summary
from regionmetric.engine.work import Work
from regionmetric.errors import InputError
from regionmetric.files.ledger import LEDGER_NAME
from regionmetric.files.text import listed
from regionmetric.jobs.planning import build

_RECORD = re.compile(r"([0-9a-f]{32})\.(h5|json)")


def status(out: Path) -> int:
    """Compare the folder with its last settings and today's inputs and code. Nothing is computed."""
    plan = _plan(_existing(out))
    work, last = plan.work, LastRun(plan.work)
    counts: dict[str, list[int]] = defaultdict(lambda: [0, 0])
    stale: dict[tuple[str, str], list[str]] = defaultdict(list)
    for batch in plan.batches:
        counts[batch.stage][0] += len(batch.nodes) - len(batch.missing)
        counts[batch.stage][1] += len(batch.missing)
        for node in batch.missing:
            stale[batch.stage, last.reason(node)].append(node.entry.label)
    print(f"{'stage':<20}{'fresh':>8}{'stale':>8}{'disk':>12}")
    for stage, (fresh, missing) in counts.items():
        print(f"{stage:<20}{fresh:>8,}{missing:>8,}{_megabytes(_size(work.root / stage)):>12}")
    print("\nStale:" if stale else "\nEverything is up to date.")
    for (stage, reason), labels in stale.items():
        named = [label for label in dict.fromkeys(labels) if label]
        print(f"  {stage}: {reason}" + (f": {listed(named)}" if named else ""))
    if not stale and (summary := Summary.read(work)) and summary.errors:
        print("These failed, and are tried again when their input changes:")
        print(*(f"  {item}: {message}" for item, message in summary.errors), sep="\n")
    unneeded = sum(path.stat().st_size for path in _unneeded(plan, last))
    cache = _size(work.root)
    print(
        f"Disk: {_megabytes(_size(work.out) + cache * work.root.is_symlink())} in all, "
        f"{_megabytes(cache)} of it cache; "
        f"`regionmetric prune` would free {_megabytes(unneeded)}."
    )
    return 0


def prune(out: Path) -> int:
    """Delete the records that neither the last run needed nor the next one would."""
    work = _existing(out)
    try:
        hold(work)
        paths = list(_unneeded(_plan(work), LastRun(work)))
        freed = sum(path.stat().st_size for path in paths)
        for path in paths:
            path.unlink()
    finally:
        release()
    print(f"Deleted {len(paths):,} cached files, {_megabytes(freed)}.")
    return 0


def _existing(out: Path) -> Work:
    work = Work(out.absolute())
    if not ((work.out / LEDGER_NAME).exists() and (work.root / "config.json").exists()):
        raise InputError(f"{out}: not an output folder of regionmetric, or its folder `work` is gone")
    return work


def _plan(work: Work) -> Plan:
    saved = work.root / "config.json"
    try:
        config = dict(json.loads(saved.read_bytes()))
    except (ValueError, TypeError):
        raise InputError(f"{saved}: damaged. The next run into {work.out} writes it again") from None
    return build(config | {"out": str(work.out)}, str(saved))


def _unneeded(plan: Plan, last: LastRun) -> Iterator[Path]:
    for path in plan.work.root.glob("*/records/?/*"):
        name = _RECORD.fullmatch(path.name)
        if name and name[1] not in plan.graph.nodes and name[1] not in last.keys:
            yield path


def _size(folder: Path) -> int:
    return sum(Path(parent, name).lstat().st_size for parent, _, names in os.walk(folder) for name in names)


def _megabytes(size: int) -> str:
    return f"{size / 1e6:,.1f} MB"
