import ast
import os
import subprocess
import sys
import time
from types import SimpleNamespace

from PIL import Image

from regionmetric.command.rules import Stage
from regionmetric.locations import PACKAGE
from regionmetric.pipeline.engine.hashes import Hashes
from regionmetric.pipeline.planning import build
from tests.scenes import write_scenes


def test_new_content_of_the_same_size_and_mtime_is_noticed(tmp_path, monkeypatch):
    monkeypatch.setattr(time, "time_ns", lambda: 2**63)
    path, first = tmp_path / "x", Hashes()
    path.write_text("one")
    before, status = first(str(path)), path.stat()
    time.sleep(0.02)
    path.write_text("two")
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert Hashes(first.seen)(str(path)) != before


def test_help_and_planning_again_import_no_scientific_library(tmp_path):
    config = write_scenes(tmp_path) | {"out": str(tmp_path / "out")}
    script = f"""
import sys, regionmetric.cli
regionmetric.cli.parser()
assert not {{"pydantic", "yaml", "rich"}} & set(sys.modules)
from regionmetric.pipeline.planning import prepare
prepare({config!r}, "")
print(sorted({{"numpy", "scipy", "numba", "h5py", "PIL", "snakemake"}} & set(sys.modules)))
"""
    subprocess.check_output([sys.executable, "-c", script])
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "[]"


def stage_of(config, name):
    return Stage(SimpleNamespace(schedule=build(config, "test").schedule()), name, None, None)


def test_resources_follow_the_decoded_size_and_double_on_a_retry(tmp_path):
    config, batch = write_scenes(tmp_path, "ab", out=str(tmp_path / "out")), SimpleNamespace(batch="shard-0")
    Image.new("RGB", (4000, 2500)).save(tmp_path / "photos" / "a.png")
    assert (tmp_path / "photos" / "a.png").stat().st_size < 100_000
    stage = stage_of(config, "features")
    memory, minutes = stage.memory(500, per_mb=10), stage.minutes(per_mb=0.5)
    assert [memory(batch, 1), memory(batch, 2), minutes(batch, 1)] == [800, 1600, 26]
    assert stage_of(config, "segment_score").memory(0, per_mb=1)(batch, 1) in (30, 31)


def test_only_the_rules_that_run_a_network_ask_for_a_gpu(tmp_path, monkeypatch):
    monkeypatch.setattr("regionmetric.pipeline.planning.require_extra", lambda features: None)
    config = write_scenes(tmp_path, "a", methods=["nime-plus"], out=str(tmp_path / "out"))

    def asking(features, device):
        batches = build(config | {"features": features, "deep.device": device}, "test").schedule().batches
        return {name.partition("/")[0] for name, demand in batches.items() if demand.gpu}

    assert asking("dinov2", "cuda") == {"segment_deep"}
    assert asking("sam2", "cuda:0") == {"segment_deep", "segment_fit"}
    assert asking("dinov2", "auto") == asking("handcrafted", "cuda") == set()


def test_no_package_file_holds_logic_which_fingerprints_would_miss():
    for path in PACKAGE.glob("*/**/__init__.py"):
        kinds = {type(node) for node in ast.walk(ast.parse(path.read_text()))}
        assert not kinds & {ast.FunctionDef, ast.ClassDef, ast.Lambda}, path
