"""What a stage is given. A stage is a function `(task, typed arguments) -> record`, named as its rule."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO, Generic, Protocol, TypeVar

from regionmetric.errors import InputError
from regionmetric.files.atomic import writing
from regionmetric.files.digests import digest, file_digest
from regionmetric.pipeline.engine.work import Work, sealed
from regionmetric.settings.run import Settings

R = TypeVar("R")


@dataclass
class Notes:
    """What went wrong in a unit and in all that it builds on, as (item, message) pairs."""

    failed: bool = False
    errors: list[tuple[str, str]] = field(default_factory=list)
    warnings: list[tuple[str, str]] = field(default_factory=list)
    provisional: bool = False
    """Whether one of the errors is not the input's fault, so that the next run computes the unit again."""


class Cache(Protocol):
    def load(self, unit: "Unit[Any]", read: Callable[..., R]) -> R: ...
    def notes(self, unit: "Unit[Any]") -> Notes: ...


class Unit(Generic[R]):
    """One call of a stage, whose record is an R. A plan hands it to later stages, which can load that."""

    __slots__ = ("_cache", "batch", "key")

    def __init__(self, key: str, batch: str, cache: Cache | None = None) -> None:
        self.key, self.batch, self._cache = key, batch, cache

    if not TYPE_CHECKING:
        # So that planning can name a record's type without importing it.
        __class_getitem__ = classmethod(lambda cls, _: cls)

    @property
    def stage(self) -> str:
        return self.batch.partition("/")[0]

    @property
    def failure(self) -> str | None:
        """Why the unit failed, or None. Only tolerant stages meet failures."""
        assert self._cache is not None
        notes = self._cache.notes(self)
        return "; ".join(dict.fromkeys(message for _, message in notes.errors)) if notes.failed else None

    @property
    def provisional(self) -> bool:
        """Whether the next run computes the unit again, perhaps with another result."""
        assert self._cache is not None
        return self._cache.notes(self).provisional

    def load(self, kind: type[R], *only: str) -> R:
        """The record, or one that has `only` some fields, so that the others stay on disk."""
        from regionmetric.files import store

        assert self._cache is not None
        return self._cache.load(self, lambda path: store.load(path, self.stage, kind, only or None))

    def attachment(self, path: Path, content: str) -> Path:
        """`path`, once it holds the `content` that the unit published."""

        def check(_: Path) -> Path:
            if file_digest(path) != content:
                raise InputError(f"{path}: damaged")
            return path

        assert self._cache is not None
        return self._cache.load(self, check)

    def get(self, kind: type[R], *only: str) -> R | None:
        """The same, or None if the unit failed."""
        return None if self.failure else self.load(kind, *only)


@dataclass(frozen=True)
class Published:
    """The part of any record that holds the files for the output folder, by path."""

    published: dict[str, bytes] = field(default_factory=dict)
    digests: dict[str, str] = field(default_factory=dict)


@dataclass
class Task:
    """The unit that is being computed."""

    work: Work
    stage: str
    key: str
    label: str
    settings: Settings
    """Only the keys that the unit's step names."""
    notes: Notes
    outputs: set[str]
    published: dict[str, bytes] = field(default_factory=dict)
    digests: dict[str, str] = field(default_factory=dict)

    def publish(self, path: str, data: bytes) -> None:
        """Have `data` appear at `path` in the output folder. The plan must have declared the path."""
        self._check(path)
        self.published[path], self.digests[path] = data, digest(data)

    @contextmanager
    def publishing(self, path: str) -> Iterator[BinaryIO]:
        """The same for a file that is too large to be held in memory."""
        self._check(path)
        kept = self.work.attachment(self.stage, self.key, path)
        with writing(kept, self.work.scratch) as stream:
            yield stream
        self.digests[path] = file_digest(kept)

    @property
    def checkpoint(self) -> Path | None:
        """Where the unit may keep its state until it has a record.

        None if it builds on a provisional failure, since the next run may give the same key other inputs.
        """
        return None if self.notes.provisional else self.work.checkpoint(self.stage, self.key)

    def report_progress(self, done: int, total: int, seconds_left: float) -> None:
        """Tell the command how far a training is."""
        self.work.write(self.work.progress(self.stage, self.key), sealed([done, total, seconds_left]))

    def _check(self, path: str) -> None:
        if path not in self.outputs:
            raise KeyError(f"{path} is not among the outputs that the plan declared")
