"""Running the workflow: plan, run what is stale, and sum up."""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
from collections.abc import Mapping
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from regionmetric import TEMPORARY_CACHE
from regionmetric.command.progress import follow
from regionmetric.errors import InputError, SetupError
from regionmetric.locations import PACKAGE, PROFILES, SNAKEFILE
from regionmetric.pipeline import planning
from regionmetric.pipeline.engine.batches import Batch
from regionmetric.pipeline.engine.summary import Summary
from regionmetric.pipeline.engine.unchanged import is_unchanged
from regionmetric.pipeline.engine.work import Work

# Snakemake's options with which it runs no job.
_LOOKS = re.compile(
    r"dryrun|touch|lint|(rule|file|d3)?(dag|graph)|(detailed_)?summary|report(er)?|list_.*|print_compilation"
    r"|containerize|archive|unlock|(conda_|container_)?cleanup_(?!scripts|containers|pkgs).*|conda_create_envs_only"
)
_JOB_FAILURE = re.compile(r"^Error in rule |^message: (?!None)|died with|returned non-zero exit status")
_MOST_CAUSES = 10
# The folder has a lock of its own, and every output of a job appears whole or not at all.
_ALWAYS = ["--snakefile", str(SNAKEFILE), "--nolock", "--ignore-incomplete"]
_ALWAYS += ["--rerun-triggers", "mtime", "--scheduler", "greedy"]

# Otherwise glibc hands each freed image back to the kernel, which must clear its pages for the next one.
_ALLOCATOR = {"MALLOC_MMAP_THRESHOLD_": str(32 * 2**20), "MALLOC_TRIM_THRESHOLD_": str(128 * 2**20)}


def run(
    config: Mapping[str, Any], source: str, cores: int | None, profile: str | None, extra: list[str]
) -> int:
    """Bring the output folder of `config` up to date; returns the exit status."""
    options, forced = _options(cores, profile) + extra, set()
    if extra:
        from snakemake.cli import get_argument_parser

        asked = get_argument_parser().parse_known_args(extra)[0]
        looks = any(value for name, value in vars(asked).items() if _LOOKS.fullmatch(name))
        if (looks and not asked.report_after_run) or asked.executor in ("dryrun", "touch"):
            return _look(config, source, options)
        forced = {"*"} if asked.forceall else {name.removesuffix(".tsv") for name in asked.forcerun or ()}
    work = planning.open_folder(config, source)
    known = not extra and is_unchanged(work, planning.stamp(config, source))
    plan = None if known else planning.prepare(config, source, forced)
    stale = plan.stale() if plan else []
    if not (stale or extra):
        print("Everything is up to date.")
    else:
        if profile or extra:
            # The folder is locked and planned already. Working inside it keeps users' paths out of the rules.
            program = ["snakemake", "summarise", "--config", "planned=1", *_ALWAYS, *options]
        else:
            program = ["local", "plan.json", str(cores or _all_cores())]
        log = work.out / "logs" / f"{program[0]}.log"
        if _run_jobs(work, program, stale, log, shows_output=bool(extra)) != 0:
            _explain_failure(work, stale, log)
            return 1
    summary = Summary.read(work)
    # Snakemake may have been told to stop early.
    stopped = plan and not work.record("publish", plan.last.key).exists()
    return summary.show(work) if summary and not stopped else 0


def _look(config: Mapping[str, Any], source: str, options: list[str]) -> int:
    """Let Snakemake show something, such as a dry run. The Snakefile then plans without writing."""
    plan = planning.build(config, source)
    with tempfile.TemporaryDirectory() as folder:
        saved = Path(folder, "config.json")
        saved.write_text(json.dumps({**plan.config, "out": str(plan.work.out)}))
        command = [sys.executable, "-P", "-m", "snakemake", "--configfile", str(saved), *_ALWAYS, *options]
        within = plan.work.root if plan.work.scratch.exists() else folder
        return subprocess.call(command, cwd=within, env=_environment(Path(folder)))


def _environment(folder: Path) -> dict[str, str]:
    """Snakemake needs a user's cache. If the home folder is read-only, it and numba get one in `folder`."""
    own = _ALLOCATOR | dict(os.environ)
    home = Path.home()
    if TEMPORARY_CACHE:
        own.pop("NUMBA_CACHE_DIR", None)
    if not (own.get("XDG_CACHE_HOME") or os.access(home, os.W_OK)):
        (folder / "cache").mkdir(exist_ok=True)
        own = {"HF_HOME": str(home / ".cache/huggingface"), **own, "XDG_CACHE_HOME": str(folder / "cache")}
    return own


def _options(cores: int | None, profile: str | None) -> list[str]:
    options = ["--cores", str(cores)] if cores else []
    if profile == "slurm" and find_spec("snakemake_executor_plugin_slurm") is None:
        raise SetupError(
            '--profile slurm needs the extra: run pip install ".[slurm]" in the regionmetric folder'
        )
    if profile is None or (PROFILES / profile).is_dir():
        profile = str(PROFILES / (profile or "local"))
    elif Path(profile).exists():
        profile = str(Path(profile).absolute())
    elif not any(Path(base, "snakemake", profile).expanduser().exists() for base in _profile_homes()):
        raise InputError(f"--profile {profile}: no such profile; use local, slurm, or the folder of your own")
    return ["--profile", profile, *options, "--keep-going"]


def _profile_homes() -> list[str]:
    shared = os.environ.get("XDG_CONFIG_DIRS", "/etc/xdg").split(":")
    return [os.environ.get("XDG_CONFIG_HOME", "~/.config"), *shared]


def _all_cores() -> int:
    """Those that this process may use, which within a cluster's job are not all of the machine's."""
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


def _run_jobs(work: Work, program: list[str], stale: list[Batch], log_file: Path, shows_output: bool) -> int:
    command = [sys.executable, "-P", str(PACKAGE / "command" / "supervised.py"), *program]
    log_file.parent.mkdir(exist_ok=True)
    with (
        log_file.open("wb") as log,
        subprocess.Popen(
            command,
            cwd=work.root,
            env=_environment(work.root),
            stdin=subprocess.PIPE,
            stdout=None if shows_output else log,
            stderr=log,
            start_new_session=True,
        ) as process,
    ):
        try:
            follow(process, work, stale)
        except KeyboardInterrupt:
            # Snakemake cancels its cluster jobs on an interrupt.
            os.killpg(process.pid, signal.SIGINT)
            process.wait()
            raise
        return process.returncode


def _explain_failure(work: Work, stale: list[Batch], run_log: Path) -> None:
    logs = [work.log(batch.name) for batch in stale if not work.index(batch.name).exists()]
    causes = [cause for log in logs if log.exists() for cause in _causes_in(log)]
    if not causes:
        # No job said why: Snakemake refused an option, a profile or the cluster, or a job was cancelled.
        causes = _causes_of_run(run_log)
    if shutil.disk_usage(work.out).free < 2**20:
        causes.insert(0, f"error: the disk that holds {work.out} is full")
    for cause in list(dict.fromkeys(causes))[:_MOST_CAUSES]:
        print(cause, file=sys.stderr)
    print(
        f"The run did not finish; its log is {run_log}.\n"
        "What was computed is kept, and the same command carries on from there.",
        file=sys.stderr,
    )


def _causes_in(log: Path) -> list[str]:
    """The errors in the log of a job that did not finish, or else its last words."""
    lines = log.read_text(errors="replace").strip().splitlines()
    if errors := [line for line in lines if line.startswith("error: ")]:
        return errors
    if lines and not lines[-1].startswith(("computed\t", "failed\t", "warning\t", "training: ")):
        return [f"error: {log.parent.name}: {lines[-1]}; the details are in {log}"]
    return []


def _causes_of_run(log: Path) -> list[str]:
    """What Snakemake says of the jobs that failed, such as Slurm's TIMEOUT, or else the log's last words."""
    lines = [line.strip() for line in log.read_text(errors="replace").strip().splitlines()]
    return [f"error: {line}" for line in lines if _JOB_FAILURE.search(line)] or lines[-1:]
