"""Units of work, each named by a hash of all that its result depends on."""

import ast
import inspect
import json
import math
import os
import sys
import warnings
import zlib
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from pkgutil import resolve_name
from types import SimpleNamespace
from typing import Any, Concatenate, Generic, ParamSpec

from regionmetric.errors import InputError, SetupError, cause_of, machine_trouble
from regionmetric.files.digests import digest
from regionmetric.files.pictures.sets import Scene
from regionmetric.files.records import to_record
from regionmetric.limits import MAX_NAME_BYTES
from regionmetric.models.method import Method
from regionmetric.pipeline.engine.code import code_of
from regionmetric.pipeline.engine.hashes import Hashes
from regionmetric.pipeline.engine.task import R, Task, Unit
from regionmetric.settings.load import NETWORK_KEYS
from regionmetric.settings.run import Settings
from regionmetric.settings.subset import modules_of, pick

P = ParamSpec("P")
NETWORK_THREADS = 4
"""For a unit that runs a pretrained network. Each worker holds a copy of that, so there are few of them."""


def stage_modules(package: str) -> dict[str, str]:
    """The module of each stage of a package, as the imports in its `__init__.py` name it."""
    tree = ast.parse(inspect.getsource(sys.modules[package]))
    imports = [node for node in ast.walk(tree) if isinstance(node, ast.ImportFrom)]
    modules = {alias.name: str(node.module) for node in imports for alias in node.names}
    return {name: module for name, module in modules.items() if module.startswith(f"{package}.")}


def unloaded(package: str) -> Callable[[str], Any]:
    """The `__getattr__` of a package of stages: it names a stage for a plan, and its job imports it."""
    modules = stage_modules(package)

    def find(name: str) -> Any:
        if name not in modules:
            raise AttributeError(f"{package} imports no stage {name}")
        return SimpleNamespace(__name__=name, __module__=modules[name])

    return find


@dataclass
class Entry:
    """A unit as its batch's manifest lists it."""

    key: str
    label: str
    step: str
    arguments: dict[str, Any]
    """As JSON, with a unit as its key and a file as its digest and name."""
    files: dict[str, tuple[str, str]]
    """The role and path of each of those files."""
    needs: dict[str, str]
    """The batch of each of those units."""
    outputs: Sequence[str] = ()
    refusal: str = ""
    """Why the unit fails without being run, if its item cannot be done."""
    trouble: str = ""
    """Why the unit fails in this run, if planning could not look into one of its files."""


@dataclass
class Node:
    """A unit as planning knows it."""

    unit: Unit[Any]
    entry: Entry
    step: "Step[..., Any]"
    size: int
    """Bytes of decoded input behind the unit, from which memory and time are estimated."""
    count: int = 1
    """How many things it does, as progress shows them."""


class Graph:
    """The units of a run, each after those that it needs. Equal units are one, so sweep points share them."""

    def __init__(self, memory: dict[str, Any] | None = None) -> None:
        """`memory` is what `memory()` last returned in the same folder."""
        self._before = memory or {}
        self._hashes = Hashes(self._before.get("hashes"))
        self._scans: dict[str, Any] = {}
        self.troubles: dict[str, str] = {}
        """By path, why a scan failed through no fault of the file."""
        self.refusals: dict[str, str] = {}
        """By item, why it cannot be done."""
        self.files: dict[str, tuple[str, int]] = {}
        """The digest and size of every input file so far."""
        self.shards: int = self._before.get("shards", 1)
        self.nodes: dict[str, Node] = {}
        self.warnings: list[str] = []
        """The InputWarnings of planning."""

    def file(self, path: Path) -> tuple[str, int]:
        """Count a file among the inputs; returns its digest and size."""
        if (text := os.fspath(path)) not in self.files:
            self.files[text] = self._hashes(text)
        return self.files[text]

    def weigh(self, path: Path, size: int) -> None:
        """Give the size of a file once it is decoded."""
        self.files[os.fspath(path)] = self.file(path)[0], size

    def publishes(self, unit: Unit[R], *outputs: str) -> Unit[R]:
        """Declare the paths within the output folder that a unit may publish."""
        self.nodes[unit.key].entry.outputs = [name for name in outputs if not _excess(name)]
        return unit

    def check_names(self, item: str, patterns: Iterable[str]) -> None:
        """Fail the units of `item` that are declared from now on, if an output's name would be too long.

        `patterns` are the paths of its outputs, with `{}` for the item.
        """
        if excess := max((_excess(pattern.format(item)) for pattern in patterns), default=0):
            self.refusals[item] = (
                f"its name is too long: a file's name has at most {MAX_NAME_BYTES} bytes, and that of an "
                f"output would have {MAX_NAME_BYTES + excess}. Shorten it"
            )

    def choose_shards(self, items: int, settings: Settings) -> None:
        """Set the number of batches of each per-item stage. Each is a job that costs seconds to start."""
        wanted = math.ceil(math.sqrt(items) / 4) or 1
        pinned = self._before.get("shards", 0)
        self.shards = settings.shards or (pinned if wanted <= 2 * pinned else wanted)

    def shard(self, item: str) -> str:
        """The batch of an item in the per-item stages."""
        return f"shard-{zlib.crc32(item.encode(errors='surrogateescape')) % self.shards}"

    def scanner(self, function: str, *arguments: Any) -> Callable[[Path | tuple[Path, ...]], Any]:
        """Gives the JSON result of "module:function" on files, remembered by content; None if it is refused.

        The stage that reads a refused file reports it, as the failure of that item alone. It also gives
        the warnings, which a remembered scan could not. Any other error gives None too, is not remembered,
        and fails the item in this run.
        """
        name = f"{function} {code_of(function.partition(':')[0]).fingerprint} {arguments!r}"
        before = self._before.get("scans", {})

        def scan(path: Path | tuple[Path, ...]) -> Any:
            paths = path if isinstance(path, tuple) else (path,)
            scene = f"#{path.place}" if isinstance(path, Scene) else ""
            key = digest(name + scene + "".join(self.file(one)[0] + one.suffix for one in paths))
            if key in before:
                self._scans[key] = before[key]
            elif key not in self._scans:
                try:
                    with warnings.catch_warnings(action="ignore"):
                        self._scans[key] = json.loads(json.dumps(resolve_name(function)(path, *arguments)))
                except SetupError:
                    raise
                except Exception as error:
                    if machine_trouble(error) or not isinstance(error, InputError):
                        self.troubles |= dict.fromkeys(map(os.fspath, paths), cause_of(error))
                        return None
                    self._scans[key] = None
            return self._scans[key]

        return scan

    def memory(self) -> dict[str, Any]:
        """What the next run in the same folder need not work out again."""
        return {"hashes": self._hashes.seen, "scans": self._scans, "shards": self.shards}


def _excess(output: str) -> int:
    """By how many bytes the longest name in a path is too long; 0 if all fit."""
    return max(max(map(len, os.fsencode(output).split(b"/"))) - MAX_NAME_BYTES, 0)


@dataclass
class Recipe:
    """What the units of a step share."""

    function: str
    code: str
    settings: dict[str, Any]
    tolerant: bool
    sources: dict[str, str] = field(default_factory=dict)
    threads: int = 1


class Step(Generic[P, R]):
    """A stage with the settings that it reads: dotted `keys`, or whole sections by name.

    method: the one that the stage runs; its line, its code and the settings that it reads count too.
    tolerant: run although upstream units failed. Otherwise a unit fails with them.
    keeps: about the most bytes of a record, if that is small whatever the size of the input.
    training_minutes: the CPU minutes of a unit that trains a network, whatever the size of the input.
    threads: how many a unit can use. One that trains a network takes all. No result depends on them.
    """

    def __init__(
        self,
        graph: Graph,
        stage: Callable[Concatenate[Task, P], R],
        settings: Settings | None = None,
        *keys: str,
        method: Method | None = None,
        tolerant: bool = False,
        keeps: float = math.inf,
        training_minutes: float = 0,
        threads: int = 1,
    ) -> None:
        self.graph, self.stage, self.keeps = graph, stage.__name__, keeps
        self.training_minutes = training_minutes
        picked = pick(settings, *keys, *(method.reads if method else ())) if settings else {}
        code = code_of(stage.__module__, *modules_of(picked), *(method.modules if method else ()))
        function = f"{stage.__module__}:{self.stage}"
        self.recipe = Recipe(function, digest(f"{code.fingerprint} {method}"), picked, tolerant, code.sources)
        self.recipe.threads = sys.maxsize if training_minutes else threads
        # A network in a local folder counts by its content; one on a hub, by its name.
        folders = [Path(picked[key]) for key in NETWORK_KEYS if key in picked]
        weights = [sorted(folder.glob("*.*")) for folder in folders if folder.is_absolute()]
        networks = [graph.file(path)[0] for paths in weights for path in paths]
        self.key = digest(json.dumps([function, self.recipe.code, picked, tolerant, networks]))

    def add(self, batch: str, label: str, /, *_: P.args, **arguments: P.kwargs) -> Unit[R]:
        """Declare a unit. The stage's `arguments` go by name; paths and units may be anywhere within them.

        batch: the units of a stage with the same batch are one Snakemake job. It is part of a file name, so
            it never holds users' text.
        label: the item or fold, as messages name it.
        """
        # A tolerant unit may serve several items, and must not fail with one of them.
        return self._declare(batch, label, arguments, of_one_item=not self.recipe.tolerant)

    def each(self, item: str, /, *_: P.args, **arguments: P.kwargs) -> Unit[R]:
        """Declare the unit of one item, in that item's shard."""
        return self._declare(self.graph.shard(item), item, arguments, of_one_item=True)

    def _declare(self, batch: str, label: str, arguments: dict[str, Any], of_one_item: bool) -> Unit[R]:
        graph, entry = self.graph, Entry("", label, self.key, {}, {}, {})
        files: dict[str, int] = {}
        items: dict[str, int] = {}

        def refer(value: Unit[Any] | Path, role: str) -> str:
            if isinstance(value, Unit):
                node, entry.needs[value.key] = graph.nodes[value.key], value.batch
                item = node.entry.label
                items[item] = max(items.get(item, 0), int(min(node.size, node.step.keeps)))
                return value.key
            content, size = graph.file(value)
            name = f"{content}/{value.name}"
            # Equal files may stand for different folders, as the heads of two Zarr pictures do.
            if name in entry.files and entry.files[name][1] != os.fspath(value):
                name += f"/{len(entry.files)}"
            entry.files[name], files[name] = (role, os.fspath(value)), size
            return name

        entry.arguments = {role: to_record(value, refer, role) for role, value in arguments.items()}
        if of_one_item:
            entry.refusal = graph.refusals.get(label, "")
            troubles = (graph.troubles[path] for _, path in entry.files.values() if path in graph.troubles)
            entry.trouble = next(troubles, "")
        entry.key = key = digest(json.dumps([self.key, label, entry.arguments, entry.refusal]))
        if key not in graph.nodes:
            size = max(sum(files.values()), sum(items.values()))
            graph.nodes[key] = Node(Unit(key, f"{self.stage}/{batch}"), entry, self, size)
        return graph.nodes[key].unit
