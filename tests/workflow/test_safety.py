"""Kills, full disks, second runs and other people's files."""

import contextlib
import errno
import os
import shutil
import signal
import subprocess
import time

import psutil
import pytest

from regionmetric.errors import InputError, SetupError
from regionmetric.files import atomic
from regionmetric.pipeline.engine import runner
from tests.scenes import write_scene, write_scenes
from tests.workflow_runs import (
    COMMAND,
    as_words,
    fresh_outputs,
    in_process,
    outputs,
    planned,
    regionmetric,
    run_batch,
)


def wait_for(pattern, out, process):
    deadline = time.monotonic() + 300
    while not any(out.glob(pattern)):
        assert process.poll() is None and time.monotonic() < deadline
        time.sleep(0.02)


def test_kills_and_a_second_run(tmp_path):
    config, out = write_scenes(tmp_path), tmp_path / "out"
    words = [*as_words(config), "-o", str(out)]
    # First the command alone dies, then all its processes at once.
    for pattern, everything in (
        ("work/features/records/*/*.h5", False),
        ("work/segment_fit/records/*/*.h5", True),
    ):
        process = subprocess.Popen([*COMMAND, *words], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        wait_for(pattern, out, process)
        process.send_signal(signal.SIGSTOP)
        if not everything:
            assert "another run is using this folder" in regionmetric(*words, status=2).stderr
        children = psutil.Process(process.pid).children(recursive=True)
        process.kill()
        for child in children if everything else ():
            with contextlib.suppress(psutil.NoSuchProcess):
                child.kill()
        process.wait()
    regionmetric(*words)
    assert outputs(out) == fresh_outputs(config)


@pytest.mark.slow
def test_a_stop_before_any_write_is_recovered_from(tmp_path, monkeypatch):
    """Every file is written by a rename, so stopping before each write in turn covers every moment."""
    config = write_scenes(tmp_path, "ab", methods=["nearest-seed"])
    del config["truth"]
    out = tmp_path / "out"
    in_process(config | {"out": out})
    write_scene(tmp_path, "a", seed=5)
    (tmp_path / "photos" / "b.png").unlink()
    expected, start = (
        fresh_outputs(config),
        {path: path.read_bytes() for path in out.rglob("*") if path.is_file()},
    )

    class Stop(BaseException):
        pass

    def stop_after(writes):
        def fsync(descriptor):
            if next(writes, None) is None:
                raise Stop

        return fsync

    for allowed in range(100):
        for path in [path for path in out.rglob("*") if path.is_file() and path not in start]:
            path.unlink()
        for path, data in start.items():
            path.write_bytes(data)
        monkeypatch.setattr(atomic.os, "fsync", stop_after(iter(range(allowed))))
        try:
            in_process(config | {"out": out})
            break
        except Stop:
            monkeypatch.setattr(atomic.os, "fsync", lambda descriptor: None)
        in_process(config | {"out": out})
        assert outputs(out) == expected, f"after {allowed} writes"
    assert 20 < allowed < 99


@pytest.mark.system
def test_a_full_disk(tmp_path):
    config, disk = write_scenes(tmp_path), tmp_path / "disk"
    disk.mkdir()
    script = """
        mount -t tmpfs -o size=200k none "$DISK"
        "$@" 2> "$DISK/../first.txt" && exit 9
        mount -o remount,size=100m "$DISK"
        "$@" && cp -r "$DISK/out" "$DISK/../out"
    """
    command = [
        "unshare",
        "--mount",
        "bash",
        "-ec",
        script,
        "-",
        *COMMAND,
        *as_words(config),
        "-o",
        disk / "out",
    ]
    subprocess.run(command, env=os.environ | {"DISK": str(disk)}, check=True, timeout=600)
    message = (tmp_path / "first.txt").read_text()
    assert ("is full" in message or "No space left" in message) and "Traceback" not in message
    assert outputs(tmp_path / "out") == fresh_outputs(config)


@pytest.mark.parametrize("name", ["report.html", "masks/a.png", "work/thesis.txt", "logs/snakemake.log"])
def test_a_file_in_the_way_is_refused_before_any_work(tmp_path, name):
    out = tmp_path / "out"
    (out / name).parent.mkdir(parents=True)
    (out / name).write_text("mine")
    with pytest.raises(SetupError, match="not written by regionmetric"):
        in_process(write_scenes(tmp_path) | {"out": out})
    assert (out / name).read_text() == "mine"
    assert not any(out.rglob("*.h5"))


def test_edited_outputs_and_other_files_are_kept(tmp_path, capsys):
    config, out = write_scenes(tmp_path, methods=["nearest-seed"]), tmp_path / "out"
    in_process(config | {"out": out})
    mine = [out / "masks" / "b.png", out / "masks" / "mine.png", out / "notes.txt"]
    for path in mine:
        path.write_text("mine")
    (tmp_path / "photos" / "b.png").unlink()
    in_process(config | {"out": out})
    assert not (out / "cutouts" / "b.png").exists()

    mine.append(out / "masks" / "a.png")
    mine[-1].write_text("mine")
    write_scene(tmp_path, "a", seed=9)
    with pytest.raises(AssertionError):
        in_process(config | {"out": out})
    assert "a.png: in the way" in capsys.readouterr().err
    assert all(path.read_text() == "mine" for path in mine)


def test_an_input_that_changes_during_the_run_is_not_cached(tmp_path, capsys):
    plan = planned(write_scenes(tmp_path, "a") | {"out": str(tmp_path / "out")})
    write_scene(tmp_path, "a", seed=9)
    assert run_batch(plan.work, "features/shard-0") == 1
    assert "changed during the run" in capsys.readouterr().err
    assert not plan.work.stored("features")


def test_nothing_is_cached_from_code_that_changed_during_the_run(tmp_path, monkeypatch, capsys):
    plan = planned(write_scenes(tmp_path, "a") | {"out": str(tmp_path / "out")})
    copy = shutil.copytree(runner.PACKAGE, tmp_path / "copy", ignore=shutil.ignore_patterns("__pycache__"))
    with (copy / "regions" / "texture.py").open("a") as stream:
        stream.write("EDITED = True\n")
    monkeypatch.setattr(runner, "PACKAGE", copy)
    assert run_batch(plan.work, "features/shard-0") == 1
    assert "texture.py changed during the run" in capsys.readouterr().err
    assert not plan.work.stored("features")


def test_outputs_are_not_replaced_while_they_are_inputs(tmp_path):
    config = write_scenes(tmp_path, "a", methods=["nearest-seed"], out=tmp_path / "out")
    in_process(config)
    with pytest.raises(InputError, match="would replace its own input"):
        in_process(config | {"truth": tmp_path / "out" / "masks"})


def test_a_damaged_results_file_is_refused_by_name_and_not_called_up_to_date(tmp_path):
    config = write_scenes(tmp_path, "a", methods=["nearest-seed"], out=tmp_path / "out")
    in_process(config)
    path, before = tmp_path / "out" / "results.h5", outputs(tmp_path / "out")
    path.write_bytes(path.read_bytes()[:50])
    with pytest.raises(InputError, match=r"results\.h5: damaged"):
        in_process(config)
    path.unlink()
    in_process(config)
    assert outputs(tmp_path / "out") == before


@pytest.mark.parametrize("number", [errno.ENOLCK, errno.ENOSYS, 524])
def test_a_file_system_without_locks_works_and_is_pointed_out(tmp_path, monkeypatch, capsys, number):
    def flock(*_):
        raise OSError(number, "no locks")

    monkeypatch.setattr("fcntl.flock", flock)
    assert not in_process(write_scenes(tmp_path, "a", methods=["nearest-seed"], out=tmp_path / "out")).errors
    assert "has no file locks" in capsys.readouterr().err
