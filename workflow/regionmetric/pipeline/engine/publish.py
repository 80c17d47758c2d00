"""Copying the outputs from their records into the output folder, and removing those that are past."""

import os
import shutil
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any

from regionmetric.files.atomic import write_atomically, writing
from regionmetric.files.digests import file_digest
from regionmetric.files.ledger import Ledger, refuse
from regionmetric.pipeline.engine.summary import Headline, Summary
from regionmetric.pipeline.engine.task import Published, Task, Unit
from regionmetric.pipeline.engine.work import Work

_WRITERS = 12


def publish(task: Task, units: list[Unit[Any]]) -> None:
    out, ledger = task.work.out, Ledger.read(task.work.out)
    listed = {unit.key: ledger.units[unit.key] for unit in units if unit.key in ledger.units}
    kept = {key: names for key, names in listed.items() if all(os.path.lexists(out / n) for n in names)}
    new = {u: u.load(Published, "digests").digests for u in units if u.key not in kept and not u.failure}
    wanted = {name: content for digests in new.values() for name, content in digests.items()}
    present = {name: file_digest(out / name) for name in wanted if os.path.lexists(out / name)}
    refuse(out / name for name in present if present[name] not in (wanted[name], *ledger.files.get(name, ())))

    # Claim each new content before writing it: after a kill, a file may hold the old or the new.
    for name, content in wanted.items():
        ledger.files[name] = list(dict.fromkeys([*ledger.files.get(name, ()), content]))
    ledger.units, ledger.complete = kept, ""
    ledger.write(out)
    # Most of the time goes on waiting for the disk to confirm each file, so several are written at once.
    contents = _contents(task.work, new, present)
    with ThreadPoolExecutor(_WRITERS) as writers:
        while writes := [
            writers.submit(_write, out / name, data) for name, data in islice(contents, _WRITERS)
        ]:
            for write in writes:
                write.result()
    for unit, digests in new.items():
        ledger.files |= {name: [content] for name, content in digests.items()}
        ledger.units[unit.key] = list(digests)
    current = {name for names in ledger.units.values() for name in names}
    for name in ledger.files.keys() - current:
        _remove(out, name, ledger.files.pop(name))
    for unit in new:
        if unit.provisional:
            del ledger.units[unit.key]
    headlines = (unit.get(Headline) for unit in units if unit.stage.endswith("_results"))
    headline = next(filter(None, headlines), Headline({}))
    notes = task.notes
    Summary(task.key, headline.summary, notes.errors, notes.warnings, headline.remarks).write(task.work)
    ledger.complete = task.key
    ledger.write(out)


def _contents(
    work: Work, units: Iterable[Unit[Any]], present: dict[str, str]
) -> Iterator[tuple[str, bytes | Path]]:
    """The name of each output that is not `present`, and its content or the file that holds that."""
    for unit in units:
        files = unit.load(Published)
        for name, content in files.digests.items():
            if present.get(name) == content:
                continue
            if name in files.published:
                yield name, files.published[name]
            else:
                yield name, unit.attachment(work.attachment(unit.stage, unit.key, name), content)


def _write(path: Path, content: bytes | Path) -> None:
    if isinstance(content, bytes):
        write_atomically(path, content)
    else:
        with content.open("rb") as source, writing(path) as target:
            shutil.copyfileobj(source, target)


def is_published(work: Work, ledger: Ledger, key: str) -> bool:
    """Whether the publishing unit `key` was the last to run, and its files are still there."""
    out, summary = f"{work.out}/", Summary.read(work)
    finished = summary is not None and summary.key == ledger.complete == key
    return finished and all(os.path.lexists(out + name) for name in ledger.files)


def _remove(out: Path, name: str, ours: list[str]) -> None:
    """Remove a past output and the folders that this empties. One that was edited since is the user's."""
    if file_digest(out / name) in ours:
        (out / name).unlink()
        with suppress(OSError):
            for folder in Path(name).parents[:-1]:
                (out / folder).rmdir()
