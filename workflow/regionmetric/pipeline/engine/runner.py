"""Computing a unit, and writing its record.

A refusal of the input fails its unit alone, and is cached like any result. Lack of memory, a bug or a
faulty disk also fails one unit, but provisionally: the next run computes it and all that builds on it again.
Only what would stop every unit, such as a full disk, fails the job.
"""

import errno
import sys
import time
import traceback
import warnings
from collections.abc import Callable
from functools import cache
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, get_type_hints

from regionmetric.errors import InputError, InputWarning, SetupError, cause_of, machine_trouble
from regionmetric.files import store
from regionmetric.files.records import convert, from_record, to_record
from regionmetric.locations import PACKAGE
from regionmetric.pipeline.engine.batches import Manifest
from regionmetric.pipeline.engine.graph import Entry, Recipe
from regionmetric.pipeline.engine.hashes import Hashes, status
from regionmetric.pipeline.engine.locks import check_still_wanted
from regionmetric.pipeline.engine.task import Notes, R, Task, Unit
from regionmetric.pipeline.engine.work import Work, read_sealed, sealed
from regionmetric.pipeline.engine.worker import Outcome
from regionmetric.settings.subset import restore

_DISK_FULL = (errno.ENOSPC, errno.EDQUOT)
_LARGE = 50e6  # bytes of a file that a job does not hash again, if it is as the plan saw it


class _Outdated(BaseException):
    """An upstream unit was computed again, and has other notes than it seemed to have."""


class Runner:
    """The cache as a job sees it. An upstream record that is damaged is computed again on the spot."""

    def __init__(self, work: Work) -> None:
        self.work, self._hashes = work, Hashes()
        self._notes: dict[str, Notes] = {}
        self.manifest = cache(self._manifest)

    def settle(self, unit: Unit[Any], death: str = "", last_attempt: bool = True) -> Outcome:
        """Give the unit a record, or print why it gets none.

        death: how a worker died on the unit, which then fails without being run.
        last_attempt: whether Snakemake would not run the job again, with more memory, if it failed.
        """
        try:
            check_still_wanted(self.work)
            if self.work.record(unit.stage, unit.key).exists():
                return "recorded"
            if not (trouble := death or self._trouble_with(unit)):
                return "recorded"
            if last_attempt and unit.stage != "publish":
                self.compute(unit, trouble)
                return "recorded"
            label = self.manifest(unit.batch)[1][unit.key].label
            print(f"error: {unit.stage} {label}".strip(), trouble, sep=": ", file=sys.stderr, flush=True)
            return "retry"
        except (SetupError, OSError) as error:
            print(f"error: {error}", file=sys.stderr, flush=True)
            return "stop"

    def _trouble_with(self, unit: Unit[Any]) -> str:
        """Compute a unit. Returns what went wrong that was not the input's fault, or else empty text."""
        try:
            self.compute(unit)
        except SetupError:
            raise
        except Exception as error:
            if isinstance(error, OSError) and error.errno in _DISK_FULL:
                raise
            traceback.print_exc()
            return f"{cause_of(error)}; the details are in logs/{unit.stage}"
        return ""

    def load(self, unit: Unit[Any], read: Callable[..., R]) -> R:
        path = self.work.record(unit.stage, unit.key)
        try:
            return read(path)
        except InputError:
            before = self.notes(unit)
        if self.compute(unit) != before:
            raise _Outdated
        try:
            return read(path)
        except InputError as error:
            raise RuntimeError(f"{error}, even when computed again") from error

    def notes(self, unit: Unit[Any]) -> Notes:
        """They lie beside the record; a unit without any has no such file."""
        if unit.key not in self._notes:
            path = self.work.record(unit.stage, unit.key).with_suffix(".json")
            found = read_sealed(path) if path.exists() else {}
            self._notes[unit.key] = self.compute(unit) if found is None else from_record(Notes, found)
        return self._notes[unit.key]

    def compute(self, unit: Unit[Any], trouble: str = "") -> Notes:
        """Write the unit's record. With `trouble`, the unit is not run, and fails provisionally for that."""
        started, (steps, entries) = time.perf_counter(), self.manifest(unit.batch)
        entry = entries[unit.key]
        recipe = steps[entry.step]
        needs = {key: Unit[Any](key, batch, self) for key, batch in entry.needs.items()}
        upstream = [self.notes(needed) for needed in needs.values()]
        notes = Notes(
            any(one.failed for one in upstream) and not recipe.tolerant,
            [error for one in upstream for error in one.errors],
            [warning for one in upstream for warning in one.warnings],
            any(one.provisional for one in upstream),
        )
        if trouble := trouble or entry.trouble:
            notes.provisional = True
        if cause := trouble or entry.refusal:
            notes.failed = True
            notes.errors.append(_note(entry, cause))
        _drop_repeats(notes)
        task = Task(
            self.work, unit.stage, unit.key, entry.label, restore(recipe.settings), notes, set(entry.outputs)
        )
        try:
            record = {} if notes.failed else _attempt(recipe, entry, needs, task)
        except _Outdated:
            return self.compute(unit)
        inputs = [(path, name.partition("/")[0]) for name, (_, path) in entry.files.items()]
        for source, content in [*inputs, *((f"{PACKAGE}/{name}", c) for name, c in recipe.sources.items())]:
            if not self._hashes.remembered and status(source)[1] > _LARGE:
                self._hashes.remembered = (read_sealed(self.work.root / "memory.json") or {}).get(
                    "hashes", {}
                )
            if self._hashes(source)[0] != content:
                self.work.checkpoint(unit.stage, unit.key).unlink(missing_ok=True)
                raise SetupError(f"{source} changed during the run; run the same command again")
        path = self.work.record(unit.stage, unit.key)
        if notes == Notes():
            path.with_suffix(".json").unlink(missing_ok=True)
        else:
            self.work.write(path.with_suffix(".json"), sealed(vars(notes)))
        if notes.provisional:
            self.work.write(self.work.retry_mark(unit.stage, unit.key), b"")
        # A failed unit's record is of another kind, so that it is no result even if its notes are lost.
        store.write(path, record, "failure" if notes.failed else unit.stage, self.work.scratch)
        if not notes.provisional:
            self.work.retry_mark(unit.stage, unit.key).unlink(missing_ok=True)
            self.work.checkpoint(unit.stage, unit.key).unlink(missing_ok=True)
        self.work.progress(unit.stage, unit.key).unlink(missing_ok=True)
        outcome = "failed" if notes.failed else "computed"
        print(f"{outcome}\t{entry.label}\t{time.perf_counter() - started:.2f} s", file=sys.stderr, flush=True)
        self._notes[unit.key] = notes
        return notes

    def _manifest(self, batch: str) -> tuple[dict[str, Recipe], dict[str, Entry]]:
        manifest = Manifest.current(self.work, batch)
        return manifest.steps, {entry.key: entry for entry in manifest.units}


@cache
def _stage(name: str) -> tuple[Callable[..., Any], dict[str, Any]]:
    function = resolve_name(name)
    return function, get_type_hints(function)


def _note(entry: Entry, message: object) -> tuple[str, str]:
    """A cached message outlives a move of the input folder, so it names a file by its role and name."""
    text = str(message)
    for role, path in entry.files.values():
        text = text.replace(path, f"{role} file {Path(path).name}")
    return entry.label, text


def _attempt(recipe: Recipe, entry: Entry, needs: dict[str, Unit[Any]], task: Task) -> store.Record:
    function, hints = _stage(recipe.function)
    readers: dict[type, Any] = {Unit: needs.__getitem__, Path: lambda name: Path(entry.files[name][1])}
    arguments = {name: convert(hints[name], value, readers) for name, value in entry.arguments.items()}
    record: store.Record = {}
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", InputWarning)
        try:
            record = to_record(function(task, **arguments)) or {}
            if task.digests:
                record |= {"published": task.published, "digests": task.digests}
        except InputError as error:
            if machine_trouble(error):
                raise
            task.notes.failed = True
            task.notes.errors.append(_note(entry, error))
    for warning in caught:
        print(f"warning\t{task.label}\t{warning.message}", file=sys.stderr)
        if issubclass(warning.category, InputWarning):
            task.notes.warnings.append(_note(entry, warning.message))
    _drop_repeats(task.notes)
    return record


def _drop_repeats(notes: Notes) -> None:
    notes.errors, notes.warnings = list(dict.fromkeys(notes.errors)), list(dict.fromkeys(notes.warnings))
