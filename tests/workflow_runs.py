"""Running the real command in tests, and reading what it left."""

import contextlib
import csv
import io
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from functools import cache
from graphlib import TopologicalSorter
from pathlib import Path
from unittest import mock

from regionmetric import cli
from regionmetric.command import run
from regionmetric.locations import PACKAGE, ROOT
from regionmetric.pipeline.engine import runner
from regionmetric.pipeline.engine.batches import Manifest, index_of
from regionmetric.pipeline.engine.locks import release
from regionmetric.pipeline.engine.summary import Summary
from regionmetric.pipeline.engine.task import Unit
from regionmetric.pipeline.planning import prepare
from tests.generated_bags import make_bags, table_rows, write_rows
from tests.generated_cells import QUICK, cohort, write_cohort
from tests.scenes import write_scenes

COMMAND = [sys.executable, "-m", "regionmetric"]


def regionmetric(*words, status=0, timeout=900, **options):
    """Run the command. It must end with `status`, and never with a traceback."""
    done = subprocess.run(
        [*COMMAND, *map(str, words)], capture_output=True, text=True, timeout=timeout, **options
    )
    assert "Traceback" not in done.stderr, done.stderr
    assert done.returncode == status, done.stdout + done.stderr
    return done


def without_snakemake(*words, status=0):
    """Run the command in this process, its jobs too. It must end with `status`; returns what it printed."""

    def run_jobs(work, program, stale, log_file, shows_output):
        return run_batches(work, stale)

    with mock.patch.object(run, "_run_jobs", run_jobs), contextlib.redirect_stdout(io.StringIO()) as printed:
        assert cli.main([str(word) for word in words]) == status, words
    return printed.getvalue()


def planned(config, forced=()):
    """Write the plan of dotted settings down."""
    try:
        return prepare(
            {key: str(v) if isinstance(v, Path) else v for key, v in config.items()}, "test", forced
        )
    finally:
        release()


def in_process(config):
    """Run dotted settings without Snakemake and its start-up, stage by stage; returns the run's summary."""
    plan = planned(config)
    assert run_batches(plan.work, plan.stale()) == 0
    return Summary.read(plan.work)


@cache
def rule_inputs():
    """The stages that each rule names as its inputs. Every run in a test checks them against its plan."""
    text = "".join(path.read_text() for path in PACKAGE.parent.glob("rules/*.smk"))
    return {
        name: set(re.findall(r"\w+", " ".join(re.findall(r"needs\(([^)]*)", body))))
        for name, body in re.findall(r"^rule (\w+):((?s:.*?))output:", text, re.MULTILINE)
    }


def run_batches(work, batches):
    """Run batches in order until one fails; returns its exit status, or 0."""
    upstream = {batch.name: batch.demand().upstream for batch in batches}
    for name, earlier in upstream.items():
        stage, stages = name.partition("/")[0], {one.partition("/")[0] for one in earlier}
        assert stage == "publish" or stages <= rule_inputs()[stage], f"the rule {stage} must name {stages}"
    order = TopologicalSorter(upstream).static_order()
    return next(filter(None, (run_batch(work, name) for name in order if name in upstream)), 0)


def run_batch(work, batch):
    """Run a batch's job in this process; returns its exit status."""
    entries = Manifest.current(work, batch).units
    settle = runner.Runner(work).settle
    if any(settle(Unit(entry.key, batch)) != "recorded" for entry in entries):
        return 1
    work.write(work.index(batch), index_of(entries))
    return 0


def table(path):
    """The rows of a TSV file, as dicts of text."""
    with Path(path).open(encoding="utf-8-sig", newline="") as stream:
        return list(csv.DictReader(stream, delimiter="\t"))


def outputs(out):
    """The content of every output, without the cache and the logs."""
    files = {path.relative_to(out): path for path in Path(out).rglob("*") if path.is_file()}
    files = {name: path for name, path in files.items() if name.parts[0] not in ("work", "logs")}
    notes = (".regionmetric.json", ".snakemake_timestamp")
    return {str(name): path.read_bytes() for name, path in files.items() if name.name not in notes}


def rerun(out, *words, **options):
    """Run the command into `out`; returns the sorted labels of the units that each stage computed."""
    before = {log: log.stat().st_mtime_ns for log in Path(out).glob("logs/*/*.log")}
    regionmetric(*words, "-o", out, **options)
    computed = {}
    for log in Path(out).glob("logs/*/*.log"):
        if before.get(log) != log.stat().st_mtime_ns:
            for line in log.read_text().splitlines():
                if line.startswith(("computed\t", "failed\t")):
                    computed.setdefault(log.parent.name, []).append(line.split("\t")[1])
    return {stage: sorted(labels) for stage, labels in computed.items()}


def recomputed(config):
    """The same for dotted settings that are run in this process."""
    with mock.patch.object(runner, "_attempt", wraps=runner._attempt) as attempt:
        in_process(config)
    computed = {}
    for *_, task in (call.args for call in attempt.call_args_list):
        computed.setdefault(task.stage, []).append(task.label)
    return {stage: sorted(labels) for stage, labels in computed.items()}


def as_words(config):
    """The command's words for dotted settings."""
    words = [config["job"], config["input"], *(["--seeds", config["seeds"]] if "seeds" in config else [])]
    others = {key: value for key, value in config.items() if key not in ("job", "input", "seeds")}
    return words + [f"--set={key}={json.dumps(value)}" for key, value in others.items()]


def fresh_outputs(config):
    """The outputs of `config` in a new folder."""
    with tempfile.TemporaryDirectory() as out:
        in_process(config | {"out": out})
        return outputs(out)


def copy_source(folder):
    """A copy of the package that can be edited, and the environment of a process that imports it."""
    for part in ("workflow", "config", "envs"):
        shutil.copytree(ROOT / part, folder / "copy" / part)
    path = os.pathsep.join([str(folder / "copy" / "workflow"), str(ROOT)])
    return folder / "copy" / "workflow" / "regionmetric", os.environ | {"PYTHONPATH": path}


def three_jobs(folder, *methods):
    """Small inputs of each job, and the dotted settings that run them with one of `methods` each."""
    cells, bags = write_cohort(folder / "cells", cohort(each=3)), folder / "bags.csv"
    write_rows(bags, table_rows(*make_bags(20)))
    configs = [write_scenes(folder, "ab"), {"job": "diagnose", "input": str(cells), "folds": 2, **QUICK}]
    configs.append({"job": "tag", "input": str(bags), "folds": 2})
    return [
        config | {"methods": names, "out": str(folder / config["job"])}
        for config, names in zip(configs, methods, strict=True)
    ]
