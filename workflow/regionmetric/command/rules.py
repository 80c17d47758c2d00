"""What the Snakefile asks of a plan: the paths, inputs and resources of its rules.

The plan is made when Snakemake first needs it, and written down only if Snakemake is about to run jobs.
"""

import math
import os
import shlex
import sys
import tempfile
import time
import uuid
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from snakemake.io import ancient, contains_wildcard, is_callable
from snakemake.settings.types import DeploymentMethod

from regionmetric.command import targets
from regionmetric.errors import InputError, RegionMetricError
from regionmetric.files.records import from_record
from regionmetric.locations import PACKAGE
from regionmetric.pipeline import planning
from regionmetric.pipeline.engine import retries
from regionmetric.pipeline.engine.batches import Demand
from regionmetric.pipeline.engine.plan import Plan, Schedule
from regionmetric.pipeline.engine.work import Work, read_sealed
from regionmetric.settings.load import check, flatten

_CLUSTER_CORES = 4  # of a job that trains a network
# A parent workflow reads the Snakefile again for each rule that it modifies.
_plans: dict[tuple[int, Path], Plan] = {}


class Rules:
    def __init__(self, config: Mapping[str, Any], workflow: Any, checkpoints: Any) -> None:
        """With the key `planned`, the command has written the plan, and Snakemake runs in `work`."""
        self._workflow, self._checkpoints = workflow, checkpoints
        self._planned, self._config = bool(config.get("planned")), _or_exit(flatten, config)
        if self._planned:
            self._work, self.given = Work(Path(read_sealed(Path("plan.json"))["out"])), {}
        else:
            settings = _or_exit(check, self._config, "config")
            self._work, self.given = Work(settings.out.absolute()), planning.given_paths(settings)
        self.work, self.out = self._work.root, self._work.out
        if self._work.root.resolve() == Path.cwd():
            self.work, self.out = Path(), Path(os.path.relpath(self.out.resolve()))
        if any(brace in str(self.out) for brace in "{}"):
            sys.exit(f"error: Snakemake cannot take the braces in {self.out}; choose another output folder")
        self.logs = self.out / "logs"
        self.finished = self.out / self._work.finished.relative_to(self._work.out)
        conda = DeploymentMethod.CONDA in workflow.deployment_settings.deployment_method
        python = "python" if conda else sys.executable
        self._launch = shlex.join([python, "-P", f"{PACKAGE}/pipeline/engine/launch.py"])

    def stage(self, name: str) -> "Stage":
        return Stage(self, name, self.logs / name / "{batch}.log", self.logs / name / "{batch}.benchmark.tsv")

    def launch(self, wildcards: Any, output: Any) -> str:
        """Starts a job. It takes `output` so that Snakemake does not track it as a changed param."""
        return self._launch

    def result(self, name: str) -> str:
        """The path of a result, as a user would type it."""
        path = self.out / name
        return str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)

    def any_of(self, names: Iterable[str]) -> str:
        """The constraint of a wildcard that stands for the path of one of these results."""
        return targets.pattern(self.out, names, self.given.values())

    def before_result(self, wildcards: Any) -> str:
        """The input of a result's rule: the output of `finish`, if this run writes that result."""
        name = Path(wildcards.result).name
        _or_exit(targets.keep_users_files, self._work.out / name)
        if name not in self.schedule.results:
            raise InputError(f"this run writes no {name}, only {', '.join(self.schedule.results)}")
        # Snakemake deletes the outputs of a job whose input is dated in the future.
        is_ahead = self.finished.exists() and self.finished.stat().st_mtime > time.time()
        if is_ahead and (self._runs or self._workflow.touch):
            self.finished.touch()
        return str(self.finished)

    def awaited(self, wildcards: Any) -> list[str]:
        """The inputs of the checkpoint, which runs whenever a parent workflow has yet to make one."""
        made = self._made_by_others()
        return [*made, self._trigger("inputs", due=not all(map(os.path.exists, made)))]

    def batches(self, wildcards: Any) -> list[str]:
        """The outputs of all batches."""
        return [str(self.work / f"{batch}.tsv") for batch in self.schedule.batches]

    def unfinished(self, wildcards: Any) -> list[str]:
        """An input that makes `summarise` run until the plan is finished, although the results exist."""
        if self._planned:
            return []
        due = bool(self._stale) or not self._work.finished.exists()
        if due and self._runs:
            # An output from 1970 is older than the trigger, whatever clock dated the results.
            page = self._work.root / "summarise" / "report.html"
            self._work.write(page, b"")
            os.utime(page, (1, 1))
        return [self._trigger("summarise", due)]

    def if_stale(self, batch: str) -> list[str]:
        """An input that makes a dry run show a stale batch. A real run has removed that batch's output."""
        return [_new_file()] if not self._runs and batch in self._stale else []

    @property
    def local_cores(self) -> int | None:
        """None on a cluster, where the sender and the job must agree on the job's threads."""
        workflow = self._workflow
        return workflow.cores if workflow.is_main_process and not workflow.non_local_exec else None

    @cached_property
    def batch_counts(self) -> Counter[str]:
        """By stage."""
        return Counter(batch.partition("/")[0] for batch in self.schedule.batches)

    @cached_property
    def schedule(self) -> Schedule:
        if self._plan:
            return self._plan.schedule()
        return from_record(Schedule, read_sealed(self._work.root / "plan.json"))

    @cached_property
    def _stale(self) -> set[str]:
        return {batch.name for batch in self._plan.stale()} if self._plan else set()

    @cached_property
    def _plan(self) -> Plan | None:
        """None if the command has planned, or in a cluster job, which must neither lock nor write."""
        if self._runs and self._planned:
            retries.allow(self._work, self._workflow.execution_settings.retries)
        if self._planned or not self._workflow.is_main_process:
            return None
        if self._made_by_others():
            self._checkpoints.inputs.get()
        if (key := (id(self._workflow), self._work.out)) not in _plans:
            if self._runs:
                _plans[key] = _or_exit(planning.prepare, self._config, "config", self._forced())
                retries.allow(self._work, self._workflow.execution_settings.retries)
            else:
                _plans[key] = _or_exit(planning.build, self._config, "config")
        return _plans[key]

    @property
    def _runs(self) -> bool:
        """Whether this process is about to start jobs, rather than to show something."""
        workflow = self._workflow
        executes = workflow.executor_plugin is not None and not (workflow.dryrun or workflow.touch)
        return executes and workflow.is_main_process

    def _trigger(self, rule: str, due: bool) -> str:
        """An input for `rule`. If that is `due`, the file is new, so Snakemake runs it and all after it."""
        path = self._work.root / "triggers" / rule / "due"
        if self._workflow.is_main_process and (due or not path.exists()):
            if not self._runs:
                return _new_file()
            _or_exit(planning.open_folder, self._config, "config")
            self._work.write(path, uuid.uuid4().bytes)
        return str(self.work / path.relative_to(self._work.root))

    def _forced(self) -> set[str]:
        """The stages and batches that Snakemake was told to run again."""
        asked = self._workflow.dag_settings
        if asked.forceall:
            return {"*"}
        names = {*asked.forcerun, *(asked.targets if asked.forcetargets else ())}
        outputs = [output for rule in self._workflow.rules if rule.name in names for output in rule.output]
        paths = (Path(name).absolute().with_suffix("") for name in (*names, *outputs))
        root = self.work.absolute()
        return {str(path.relative_to(root)).split("/{")[0] for path in paths if root in path.parents}

    def _made_by_others(self) -> list[str]:
        """The inputs, and the files in them, that the rules of a parent workflow make."""
        rules, given = self._workflow.rules, self.given.values()
        named = {str(name) for rule in rules for name in (*rule.input, *rule.output) if not is_callable(name)}
        named |= {form for path in given for form in (str(path), os.path.relpath(path))}
        results = {self._work.out / name for name in (*targets.FILES, *targets.FOLDERS)} - set(given)
        written = {self._work.root, self._work.finished, *results}
        paths = {name: Path(os.path.abspath(name)) for name in named if not contains_wildcard(name)}  # noqa: PTH100
        return sorted(
            name
            for name, path in paths.items()
            if any(path.is_relative_to(source) or source.is_relative_to(path) for source in given)
            and written.isdisjoint((path, *path.parents))
            and any(rule.is_producer(name) for rule in rules)
        )


@dataclass(frozen=True)
class Stage:
    """The functions with which a stage's rule looks up its batches."""

    rules: Rules
    name: str
    log: Path
    benchmark: Path

    def given(self, key: str) -> Callable[[Any], list[str]]:
        """The user's file or folder that the setting `key` names. Its content counts, and not its age."""
        path = self.rules.given.get(key)
        paths = [ancient(str(path))] if path and not {"{", "}"} & set(str(path)) else []
        return lambda wildcards: paths + self.rules.if_stale(f"{self.name}/{wildcards.batch}")

    def needs(self, *stages: str) -> Callable[[Any], list[str]]:
        """The outputs of the batches of `stages` (default: of all) that a batch builds on."""

        def outputs(wildcards: Any) -> list[str]:
            upstream = self._demand(wildcards).upstream
            batches = [batch for batch in upstream if not stages or batch.partition("/")[0] in stages]
            paths = [str(self.rules.work / f"{batch}.tsv") for batch in batches]
            return paths + self.rules.if_stale(f"{self.name}/{wildcards.batch}")

        return outputs

    def memory(self, base: float, per_mb: float = 0) -> Callable[..., int]:
        """Megabytes: `base`, and `per_mb` for each decoded MB behind the largest unit, up to 64 GB."""
        return self._doubling(lambda demand: min(base + per_mb * demand.largest_mb, 64_000))

    def minutes(self, per_mb: float = 0) -> Callable[..., int]:
        """Run time: ten minutes, and `per_mb` for each decoded MB behind each unit, up to a day.

        Training adds its CPU minutes in full, in case the job gets one core.
        """
        return self._doubling(
            lambda demand: min(10 + per_mb * demand.total_mb + demand.training_minutes, 24 * 60)
        )

    def threads(self, wildcards: Any) -> int:
        """Those of one unit. On this machine, a stage's jobs also share all cores among their units."""
        demand = self._demand(wildcards)
        if (cores := self.rules.local_cores) is None:
            return _CLUSTER_CORES if demand.training_minutes else demand.threads
        share = max(cores // self.rules.batch_counts[self.name], demand.threads)
        return min(share, demand.units * demand.threads, cores)

    def gpus(self, wildcards: Any) -> int:
        """One, if the batch runs a network and `deep.device` names a GPU."""
        return int(self._demand(wildcards).gpu)

    def _doubling(self, first: Callable[[Demand], float]) -> Callable[..., int]:
        return lambda wildcards, attempt: math.ceil(first(self._demand(wildcards)) * 2 ** (attempt - 1))

    def _demand(self, wildcards: Any) -> Demand:
        return self.rules.schedule.batches[f"{self.name}/{wildcards.batch}"]


@cache
def _scratch() -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory(prefix="regionmetric-")


def _new_file() -> str:
    """A file outside the output folder that is newer than all in it, and lasts as long as the process."""
    path = Path(_scratch().name, "due")
    path.touch()
    return str(path)


def _or_exit(function: Callable[..., Any], *arguments: Any) -> Any:
    try:
        return function(*arguments)
    except RegionMetricError as error:
        sys.exit(f"error: {error}")
