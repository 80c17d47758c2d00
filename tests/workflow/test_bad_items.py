"""One bad item never stops a run."""

import errno
import pkgutil
import shutil
import signal
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

from regionmetric.command import run
from regionmetric.files.pictures import decode
from regionmetric.pipeline.diagnose.demo import generate
from regionmetric.pipeline.engine import retries
from regionmetric.pipeline.engine.summary import Summary
from tests.scenes import draw_scene, write_scenes
from tests.workflow_runs import fresh_outputs, in_process, outputs, planned, run_batch, run_batches, table

DESCRIBE = "regionmetric.pipeline.segment.stages.superpixels.describe"
JOBS = ["segment", "diagnose", "tag"]


def write_job(folder, job, name="bad"):
    """The settings of a small run of `job` in which one item has this `name`."""
    if job == "segment":
        config = write_scenes(folder, "ab", methods=["nearest-seed"]) | {"segment.split": True}
        for part in ("photos", "seeds", "truth"):
            (folder / part / "b.png").rename(folder / part / f"{name}.png")
        return config | {"out": folder / "out"}
    (folder / "photos").mkdir()
    rows = [f"image,{'label' if job == 'diagnose' else 'labels'}"]
    for number, stem in enumerate([*"abcdef", name]):
        pixels = generate(number % 2, number, 96)[0] if job == "diagnose" else draw_scene(number)[0]
        Image.fromarray(pixels).save(folder / "photos" / f"{stem}.png")
        rows.append(f"photos/{stem}.png,{('benign', 'malignant')[number % 2]}")
    (folder / "sheet.csv").write_text("\n".join(rows))
    return {
        "job": job,
        "input": folder / "sheet.csv",
        "folds": 2,
        "methods": ["pooled"],
        "out": folder / "out",
    }


def assert_fails_alone(config, summary, name, cause):
    out = config["out"]
    assert [item for item, message in summary.errors if cause in message] == [name]
    assert len(summary.errors) == 1
    rows = {row["id"]: row for row in table(out / "items.tsv")}
    failed = rows.pop(name)
    assert failed["status"] == "failed" and cause in failed["message"]
    assert {row["status"] for row in rows.values()} == {"done"}
    assert (out / "overlays" / "a.jpg").exists()
    assert cause in (out / "report.html").read_text()


@pytest.mark.parametrize("job", JOBS)
def test_an_item_that_runs_out_of_memory_fails_alone_and_is_tried_again(tmp_path, monkeypatch, job):
    real = decode.Series.read

    def read(series, *arguments):
        raster = real(series, *arguments)
        if np.array_equal(raster.pixels, bad):
            raise MemoryError("Unable to allocate 90 GiB")
        return raster

    config = write_job(tmp_path, job)
    bad = np.asarray(Image.open(tmp_path / "photos" / "bad.png"))
    with monkeypatch.context() as patch:
        patch.setattr(decode.Series, "read", read)
        assert_fails_alone(config, in_process(config), "bad", "out of memory (Unable to allocate 90 GiB)")
    assert "a" not in {node.entry.label for batch in planned(config).stale() for node in batch.missing}
    assert not in_process(config).errors
    assert {row["status"] for row in table(tmp_path / "out" / "items.tsv")} == {"done"}
    assert planned(config).stale() == []


def test_a_reader_that_fails_while_the_run_is_planned_fails_its_item(tmp_path, monkeypatch):
    real = pkgutil.resolve_name("regionmetric.files.pictures.photos:outline")

    def outline(paths, settings):
        return 1 / 0 if paths[0].stem == "bad" else real(paths, settings)

    config = write_job(tmp_path, "segment")
    with monkeypatch.context() as patch:
        patch.setattr("regionmetric.files.pictures.photos.outline", outline)
        assert_fails_alone(config, in_process(config), "bad", "unexpected ZeroDivisionError")
    # The outputs of the failed run are replaced even if the cache is gone.
    shutil.rmtree(tmp_path / "out" / "work")
    in_process(config)
    assert outputs(tmp_path / "out") == fresh_outputs(config)


@pytest.mark.parametrize(("job", "name"), [("segment", "L" * 248), ("diagnose", "é" * 124)])
def test_a_name_that_is_too_long_for_an_output_fails_alone(tmp_path, job, name):
    config = write_job(tmp_path, job, name)
    assert_fails_alone(config, in_process(config), name, "its name is too long")
    assert planned(config).stale() == []


def test_a_long_name_is_done_where_its_outputs_fit(tmp_path):
    config = write_job(tmp_path, "segment", "L" * 251) | {"segment.split": False}
    assert not in_process(config).errors
    assert (tmp_path / "out" / "masks" / f"{'L' * 251}.png").exists()


@pytest.mark.parametrize(
    ("target", "trouble", "message"),
    [
        ("PIL.ImageFile.ImageFile.load", MemoryError(), "a.png: there is not enough memory"),
        ("PIL.ImageFile.ImageFile.load", OSError("out of memory when reading image file"), "out of memory"),
        ("PIL.ImageFile.ImageFile.load", OSError(errno.ESTALE, "Stale file handle"), "Stale file handle"),
        ("pathlib.Path.open", OSError(errno.EIO, "Input/output error"), "Input/output error"),
        (DESCRIBE, RuntimeError("DefaultCPUAllocator: can't allocate memory"), "out of memory"),
        (DESCRIBE, ZeroDivisionError("a bug"), "unexpected ZeroDivisionError"),
    ],
)
def test_trouble_that_is_not_the_inputs_is_named_and_not_cached(
    tmp_path, monkeypatch, target, trouble, message
):
    real = pkgutil.resolve_name(target)

    def troubled(first, *others, **options):
        if target.endswith("open") and first.suffix != ".png":
            return real(first, *others, **options)
        raise trouble

    config = write_scenes(tmp_path, "a", methods=["nearest-seed"], out=str(tmp_path / "out"))
    plan = planned(config)
    with monkeypatch.context() as patch:
        patch.setattr(target, troubled)
        assert run_batch(plan.work, "features/shard-0") == 0
    assert not plan.work.stored("features")
    assert run_batches(plan.work, plan.batches) == 0
    [(item, cause)] = Summary.read(plan.work).errors
    assert item == "a" and message in cause
    assert not in_process(config).errors


def test_a_full_disk_fails_the_job_and_the_terminal_says_so(tmp_path, monkeypatch, capsys):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    plan = planned(write_job(tmp_path, "segment"))
    monkeypatch.setattr(DESCRIBE, full)
    assert run_batch(plan.work, "features/shard-0") == 1
    log = plan.work.log("features/shard-0")
    log.parent.mkdir(parents=True)
    log.write_text(capsys.readouterr().err + "computed\tb\t0.1 s\n")
    run._explain_failure(plan.work, plan.stale(), log)
    assert "No space left on device" in capsys.readouterr().err


# The job's own program, but the stage `graphs` is killed on the item `bad`, as the kernel would kill it.
DYING = """
import os, sys
from regionmetric.pipeline.engine import runner
real = runner._attempt
def attempt(recipe, entry, *others):
    if entry.label == "bad":
        os.kill(os.getpid(), int(sys.argv[2]))
    return real(recipe, entry, *others)
runner._attempt = attempt
from pathlib import Path
from regionmetric.pipeline.engine import supervisor
sys.exit(supervisor.main(Path(sys.argv[1]), 2))
"""


def dying_job(plan, number):
    command = [sys.executable, "-c", DYING, plan.work.index("graphs/shard-0"), str(int(number))]
    return subprocess.run(command, capture_output=True, text=True, timeout=120)


def test_a_killed_worker_fails_its_item_once_the_retries_are_used_up(tmp_path):
    config = write_job(tmp_path, "segment")
    plan = planned(config)
    assert run_batch(plan.work, "features/shard-0") == 0
    retries.allow(plan.work, 1)
    first = dying_job(plan, signal.SIGTERM)
    assert first.returncode == 1 and "error: graphs bad: its process was ended by signal 15" in first.stderr
    assert dying_job(plan, signal.SIGKILL).returncode == 0
    assert run_batches(plan.work, plan.batches) == 0
    assert_fails_alone(config, Summary.read(plan.work), "bad", "its process was killed")
    assert not in_process(config).errors
