"""The Slurm profile on a real Slurm."""

import subprocess
import tempfile
from pathlib import Path

import numpy as np
import pytest
import yaml

from regionmetric.locations import PROFILES
from tests.mosaics import write_mosaic
from tests.workflow.test_other_labs import tile, write_sheet
from tests.workflow_runs import COMMAND, fresh_outputs, in_process, outputs

# What a cluster without accounting needs, and shorter waits.
TEST_CLUSTER = {
    "slurm-status-command": "squeue",
    "slurm-no-account": True,
    "slurm-init-seconds-before-status-checks": 2,
    "seconds-between-status-checks": 1,
}


pytestmark = pytest.mark.system


def on_slurm(tmp_path, *words):
    """Run the command into the folder `slurm`; returns each job's state, memory and time limit."""
    profile = yaml.safe_load((PROFILES / "slurm" / "config.yaml").read_text()) | TEST_CLUSTER
    (tmp_path / "profile").mkdir()
    (tmp_path / "profile" / "config.yaml").write_text(yaml.safe_dump(profile))
    # A socket's path must be short.
    with tempfile.TemporaryDirectory() as scratch:
        command = ["unshare", "--net", "--mount", "--pid", "--fork", "--kill-child", "--mount-proc"]
        command += ["bash", Path(__file__).with_name("one_node_slurm.sh"), scratch]
        command += [*COMMAND, *words, "--profile", tmp_path / "profile", "-o", tmp_path / "slurm"]
        subprocess.run(command, check=True, timeout=800)
        return [line.split() for line in Path(scratch, "jobs.txt").read_text().splitlines()]


def test_one_slide_is_spread_over_slurm_jobs_and_gives_the_outputs_of_a_local_run(tmp_path):
    in_process(write_sheet(tmp_path, 4))
    grid, slide, model = np.full((12, 12), -1), tmp_path / "slide.svs", tmp_path / "out/model.h5"
    grid[0, 0], grid[11, 11] = 0, 1
    write_mosaic(slide, [np.array(tile(number)) for number in (20, 21)], grid, 256, 0.5)
    jobs = on_slurm(tmp_path, "predict", model, slide)
    logs = [path.read_text() for path in tmp_path.glob("slurm/logs/diagnose_tiles/*.log")]
    assert [text.count("computed") for text in logs] == [1, 1]
    assert len(jobs) == len(list(tmp_path.glob("slurm/work/*/*.tsv"))) - 1  # summarise is a local rule
    assert {state for state, _, _ in jobs} == {"COMPLETED"}
    assert len({memory for _, memory, _ in jobs}) > 3
    assert outputs(tmp_path / "slurm") == fresh_outputs({"job": "predict", "model": model, "input": slide})
