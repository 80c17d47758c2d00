"""`regionmetric status` and `regionmetric prune`."""

import json
import os
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from regionmetric.errors import InputError
from regionmetric.files.ledger import LEDGER_NAME
from regionmetric.pipeline.engine.batches import Manifest
from regionmetric.pipeline.engine.graph import Entry, Node, Recipe
from regionmetric.pipeline.engine.locks import hold, release
from regionmetric.pipeline.engine.plan import Plan
from regionmetric.pipeline.engine.summary import Summary
from regionmetric.pipeline.engine.work import Work, read_sealed
from regionmetric.pipeline.planning import build
from regionmetric.text import listed

_RECORD = re.compile(r"([0-9a-f]{32})\.(h5|json|retry|checkpoint|progress|[0-9a-f]{8})")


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


def _unneeded(plan: Plan, last: "LastRun") -> Iterator[Path]:
    for path in plan.work.root.glob("*/records/?/*"):
        name = _RECORD.fullmatch(path.name)
        if name and name[1] not in plan.graph.nodes and name[1] not in last.keys:
            yield path


def _size(folder: Path) -> int:
    return sum(Path(parent, name).lstat().st_size for parent, _, names in os.walk(folder) for name in names)


def _megabytes(size: int) -> str:
    return f"{size / 1e6:,.1f} MB"


class LastRun:
    """The units that the manifests in a folder list: how a unit differs from these says why it is stale."""

    def __init__(self, work: Work) -> None:
        self._work = work
        self.keys: set[str] = set()
        self._alike: dict[tuple[str, str], list[tuple[Entry, Recipe]]] = defaultdict(list)
        for batch in (read_sealed(work.root / "plan.json") or {}).get("batches", ()):
            manifest = Manifest.read(work, batch) or Manifest("", {}, [])
            for entry in manifest.units:
                self.keys.add(entry.key)
                self._alike[batch.partition("/")[0], entry.label].append((entry, manifest.steps[entry.step]))

    def reason(self, node: Node) -> str:
        if self._work.retry_mark(node.step.stage, node.entry.key).exists():
            return "to be tried again, after a failure that was not the input's fault"
        if node.entry.key in self.keys:
            return "not finished, or its files were deleted"
        differences = [_differences(node, *old) for old in self._alike[node.step.stage, node.entry.label]]
        return ", ".join(sorted(differences, key=len)[0]) if differences else "new"


def _differences(node: Node, old: Entry, recipe: Recipe) -> list[str]:
    new, settings = node.entry, node.step.recipe.settings
    found = ["code or libraries changed"] if node.step.recipe.code != recipe.code else []
    found += sorted({f"{role} file changed" for key, (role, _) in new.files.items() if key not in old.files})
    found += [f"{key} changed" for key, value in settings.items() if value != recipe.settings.get(key, value)]
    if not found and new.needs.keys() != old.needs.keys():
        found.append("an earlier stage changed")
    keys = [key for key, value in new.arguments.items() if value != old.arguments.get(key)]
    return found or [f"{' and '.join(keys) or 'its settings'} changed"]
