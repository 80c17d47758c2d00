"""Units spread over the cores, by the command itself or by Snakemake."""

import re
import subprocess
import sys

from regionmetric.pipeline.engine.summary import Summary
from tests.scenes import write_scenes
from tests.workflow_runs import as_words, fresh_outputs, outputs, planned, regionmetric, table


def test_the_number_of_cores_changes_no_result_and_recomputes_nothing(tmp_path):
    config, out = write_scenes(tmp_path, methods=["nearest-seed"]), tmp_path / "out"
    words = [*as_words(config), "-o", out]
    regionmetric(*words, "--cores", 3)
    assert outputs(out) == fresh_outputs(config)
    assert "Everything is up to date" in regionmetric(*words, "--cores", 1).stdout
    assert len((out / "logs/features/shard-0.log").read_text().splitlines()) == 3
    (usage,) = table(out / "logs/features/shard-0.benchmark.tsv")
    assert float(usage["s"]) > 0 and float(usage["cpu_time"]) > 0 and 20 < float(usage["max_rss"]) < 2000


def test_snakemake_gives_a_job_a_core_for_each_of_its_units(tmp_path):
    words = [*as_words(write_scenes(tmp_path, methods=["nearest-seed"])), "-o", tmp_path / "out"]
    shown = regionmetric(*words, "--cores", 16, "--", "--dry-run").stdout
    threads = dict(
        re.findall(r"^(?:local)?rule (\w+):\n(?:    .*\n)*?    threads: (\d+)", shown, re.MULTILINE)
    )
    assert threads["features"] == "3" and "segment_report" not in threads


# The features of `a` and `b` wait for each other, so they end only if two workers have them at once. Then `b`
# is killed, but only while it shares the machine.
TOGETHER = """
import os, sys, time
from pathlib import Path
from regionmetric.pipeline.engine import local, runner
real, marks = runner._attempt, Path(sys.argv[2])
def attempt(recipe, entry, needs, task):
    if task.stage == "features" and not (marks / entry.label).exists():
        (marks / entry.label).touch()
        while not ((marks / "a").exists() and (marks / "b").exists()):
            time.sleep(0.01)
        if entry.label == "b":
            os.kill(os.getpid(), 9)
    return real(recipe, entry, needs, task)
runner._attempt = attempt
sys.exit(local.main(Path(sys.argv[1]), 2))
"""


def test_units_run_side_by_side_and_one_that_is_killed_there_is_run_again_alone(tmp_path):
    config = write_scenes(tmp_path, "ab", methods=["nearest-seed"])
    work = planned(config | {"out": tmp_path / "out"}).work
    subprocess.run(
        [sys.executable, "-c", TOGETHER, work.root / "plan.json", tmp_path], check=True, timeout=300
    )
    assert not Summary.read(work).errors
    assert outputs(tmp_path / "out") == fresh_outputs(config)
