"""What the Snakefile asks of a plan: the paths, inputs and resources of its rules.

The plan is made when Snakemake first needs it, and written down only if Snakemake is about to run jobs.
"""

import math
import os
import shlex
import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from snakemake.io import ancient, contains_wildcard, is_callable
from snakemake.settings.types import DeploymentMethod

from regionmetric.errors import RegionMetricError
from regionmetric.files.records import from_record
from regionmetric.locations import PACKAGE
from regionmetric.pipeline import planning
from regionmetric.pipeline.engine import retries
from regionmetric.pipeline.engine.batches import Demand
from regionmetric.pipeline.engine.plan import Schedule
from regionmetric.pipeline.engine.work import Work, read_sealed
from regionmetric.settings.load import check, flatten

# A parent workflow reads the Snakefile again for each rule that it modifies.
_schedules: dict[tuple[int, Path], Schedule] = {}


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
        self.work, self.logs = self._work.root, self._work.out / "logs"
        if self._work.root.resolve() == Path.cwd():
            self.work, self.logs = Path(), Path(os.path.relpath(self.logs.resolve()))
        if any(brace in str(self.logs) for brace in "{}"):
            sys.exit(f"error: Snakemake cannot take the braces in {self.logs}; choose another output folder")
        conda = DeploymentMethod.CONDA in workflow.deployment_settings.deployment_method
        python = "python" if conda else sys.executable
        self._launch = shlex.join([python, "-P", f"{PACKAGE}/pipeline/engine/launch.py"])

    def stage(self, name: str) -> "Stage":
        return Stage(self, name, self.logs / name / "{batch}.log", self.logs / name / "{batch}.benchmark.tsv")

    def launch(self, wildcards: Any, output: Any) -> str:
        """Starts a job. It takes `output` so that Snakemake does not track it as a changed param."""
        return self._launch

    def made_by_others(self, wildcards: Any = None) -> list[str]:
        """The inputs, and the files in them, that the rules of a parent workflow make."""
        rules = [r for r in self._workflow.rules if not any(self._batch_of(name) for name in r.output)]
        named = {str(name) for rule in rules for name in (*rule.input, *rule.output) if not is_callable(name)}
        named |= {form for path in self.given.values() for form in (str(path), os.path.relpath(path))}
        paths = {name: Path(name).absolute() for name in named if not contains_wildcard(name)}
        return sorted(
            name
            for name, path in paths.items()
            if any(path.is_relative_to(one) or one.is_relative_to(path) for one in self.given.values())
            and any(rule.is_producer(name) for rule in rules)
        )

    def published(self, wildcards: Any) -> str:
        """The output of the rule `publish`, once there is a plan."""
        self.schedule  # noqa: B018
        return str(self.work / "publish/all.tsv")

    @cached_property
    def schedule(self) -> Schedule:
        workflow = self._workflow
        # Each cluster job reads the Snakefile again, and must neither lock nor write.
        if self._planned or not workflow.is_main_process:
            if workflow.is_main_process:
                retries.allow(self._work, workflow.execution_settings.retries)
            return from_record(Schedule, read_sealed(self._work.root / "plan.json"))
        runs = workflow.executor_plugin is not None and not (workflow.dryrun or workflow.touch)
        if made := self.made_by_others():
            if runs:
                _or_exit(planning.open_folder, self._config, "config")
            if not all(map(os.path.exists, made)):
                workflow.dag.forcefiles.add(str(self.work / "inputs/ready"))
            self._checkpoints.inputs.get()
        if (key := (id(workflow), self._work.out)) not in _schedules:
            outputs = (name for rule in workflow.dag.forcerules for name in rule.output)
            forced = {self._batch_of(name).split("/{")[0] for name in (*workflow.dag.forcefiles, *outputs)}
            arguments = (planning.prepare, self._config, "config", forced)
            plan = _or_exit(*arguments) if runs else _or_exit(planning.build, self._config, "config")
            if runs:
                retries.allow(self._work, workflow.execution_settings.retries)
            workflow.dag.forcefiles.update(str(self.work / f"{batch.name}.tsv") for batch in plan.stale())
            _schedules[key] = plan.schedule()
        return _schedules[key]

    def _batch_of(self, output: str) -> str:
        """`stage/name` for a file in the folder `work`, and else empty."""
        path, root = Path(output).absolute(), self.work.absolute()
        return str(path.relative_to(root).with_suffix("")) if root in path.parents else ""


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
        return lambda _: [ancient(str(path))] if path and not {"{", "}"} & set(str(path)) else []

    def needs(self, *stages: str) -> Callable[[Any], list[str]]:
        """The outputs of the batches of `stages` (default: of all) that a batch builds on."""
        return lambda wildcards: [
            str(self.rules.work / f"{batch}.tsv")
            for batch in self._demand(wildcards).upstream
            if not stages or batch.partition("/")[0] in stages
        ]

    def memory(self, base: float, per_mb: float = 0) -> Callable[..., int]:
        """Megabytes: `base`, and `per_mb` for each decoded MB behind the largest unit, up to 64 GB."""
        return self._doubling(lambda demand: min(base + per_mb * demand.largest_mb, 64_000))

    def minutes(self, per_mb: float = 0) -> Callable[..., int]:
        """Run time: ten minutes, and `per_mb` for each decoded MB behind each unit, up to a day."""
        return self._doubling(lambda demand: min(10 + per_mb * demand.total_mb, 24 * 60))

    def gpus(self, wildcards: Any) -> int:
        """One, if the batch runs a network and `deep.device` names a GPU."""
        return int(self._demand(wildcards).gpu)

    def _doubling(self, first: Callable[[Demand], float]) -> Callable[..., int]:
        return lambda wildcards, attempt: math.ceil(first(self._demand(wildcards)) * 2 ** (attempt - 1))

    def _demand(self, wildcards: Any) -> Demand:
        return self.rules.schedule.batches[f"{self.name}/{wildcards.batch}"]


class FallbackTarget(str):
    """A default target that gives way to any later rule, since Snakemake takes it for none."""

    def __bool__(self) -> bool:
        return False


def _or_exit(function: Callable[..., Any], *arguments: Any) -> Any:
    try:
        return function(*arguments)
    except RegionMetricError as error:
        sys.exit(f"error: {error}")
