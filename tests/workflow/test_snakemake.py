"""The workflow as Snakemake's own users run it."""

import json
import os
import shutil
import subprocess
import sys
import tempfile

import pytest
from PIL import Image

from regionmetric.locations import ROOT
from tests.scenes import write_scene, write_scenes
from tests.workflow_runs import as_words, fresh_outputs, in_process, outputs, regionmetric, table


def snakemake(*words, folder, status=0):
    command = [sys.executable, "-m", "snakemake", "--cores", "2", "--directory", folder, *words]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, timeout=1800)
    assert done.returncode == status, done.stdout + done.stderr
    return done.stdout + done.stderr


def test_the_demo_and_its_snakemake_report(tmp_path):
    assert "report.html" in snakemake(folder=tmp_path)
    assert {row["status"] for row in table(tmp_path / "results" / "items.tsv")} == {"done"}
    assert len(list(tmp_path.glob("results/cutouts/*.png"))) == 3
    assert (tmp_path / "results" / "logs" / "segment_fit" / "shard-0.benchmark.tsv").exists()
    assert "Nothing to be done" in snakemake(folder=tmp_path)
    snakemake("--report", tmp_path / "snakemake.html", folder=tmp_path)
    assert "metrics.tsv" in (tmp_path / "snakemake.html").read_text()


def everything(out):
    """Every file's content and age, but for Snakemake's own notes."""
    paths = [path for path in out.rglob("*") if path.is_file() and ".snakemake" not in path.parts]
    return {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in paths}


def records(out):
    return {path: path.stat().st_mtime_ns for path in out.glob("work/*/records/*/*.h5")}


def test_looking_changes_nothing(tmp_path):
    config, out = write_scenes(tmp_path, "a", methods=["nearest-seed"]), tmp_path / "out"
    assert "rule features" in regionmetric("demo", "-o", out, "--", "-n").stdout and not out.exists()
    in_process(config | {"out": out})
    before, changed = everything(out), config | {"segment.truth": "object"}
    shown = regionmetric(*as_words(changed), "-o", out, "--", "-n").stdout
    assert "rule segment_score" in shown and "rule segment_fit" not in shown
    (tmp_path / "config.json").write_text(json.dumps(changed | {"out": "out"}))
    for look in ("--dag", "--lint"):
        snakemake("--configfile", tmp_path / "config.json", look, folder=tmp_path)
    assert "up to date" in regionmetric("status", out).stdout
    assert everything(out) == before


def test_forcing_with_the_cache_on_another_disk(tmp_path):
    config, out = write_scenes(tmp_path, "a", methods=["nearest-seed"]), tmp_path / "out"
    out.mkdir()
    with tempfile.TemporaryDirectory(dir="/dev/shm" if os.access("/dev/shm", os.W_OK) else None) as scratch:
        (out / "work").symlink_to(f"{scratch}/purged")
        in_process(config | {"out": out})
        before = records(out)
        regionmetric(*as_words(config), "-o", out, "--", "--forceall")
        assert before.keys() == records(out).keys() and not before.items() & records(out).items()
        assert outputs(out) == fresh_outputs(config) and os.listdir(scratch) == ["purged"]  # noqa: PTH208
        assert (out / "logs" / "features" / "shard-0.log").exists()


def test_forcing_one_rule_and_the_report_of_a_run_with_a_failed_item(tmp_path):
    config = write_scenes(tmp_path, "ab", methods=["nearest-seed"], out=str(out := tmp_path / "out"))
    (tmp_path / "photos" / "b.png").write_text("no picture")
    (tmp_path / "config.json").write_text(json.dumps(config))
    in_process(config)
    before, words = records(out), ("--configfile", tmp_path / "config.json")
    assert "error: b: photo file b.png" in snakemake(
        *words, "-R", "segment_report", folder=tmp_path, status=1
    )
    again = {path.parts[-4] for path, time in records(out).items() if time != before[path]}
    assert {"segment_report", "publish"} == again
    snakemake(*words, "--report", tmp_path / "snakemake.html", folder=tmp_path)
    assert "metrics.tsv" in (tmp_path / "snakemake.html").read_text()


def parent(folder, config, before="", after=""):
    (folder / "Snakefile").write_text(f"""{before}
module regionmetric:
    snakefile: {str(ROOT / "workflow" / "Snakefile")!r}
    config: {config!r}

use rule * from regionmetric as regionmetric_*
{after}""")
    return "--snakefile", folder / "Snakefile"


def test_a_module_leaves_the_default_target_alone(tmp_path):
    config = write_scenes(tmp_path, "a", out="cut")
    mine = 'rule mine:\n    output: touch("mine.txt")\n'
    for before, after in ((mine, ""), ("", mine)):
        shown = snakemake(*parent(tmp_path, config, before, after), "-n", folder=tmp_path)
        assert "rule mine" in shown and "regionmetric_" not in shown
    assert "rule regionmetric_features" in snakemake(*parent(tmp_path, config), "-n", folder=tmp_path)


def test_a_parents_rules_make_the_inputs_and_use_the_outputs_in_one_call(tmp_path):
    config = write_scenes(tmp_path / "raw", "ab", methods=["nearest-seed"])
    config |= {"input": str(tmp_path / "photos"), "seeds": str(tmp_path / "seeds")}
    words = parent(
        tmp_path,
        config | {"out": "cut"},
        after="""
rule count:
    input: rules.regionmetric_all.input, expand("seeds/{name}.png", name=["a", "b"])
    output: "count.txt"
    shell: "ls cut/masks | wc -l > {output}"

rule photos:
    input: "raw/photos/a.png"
    output: directory("photos")
    shell: "cp -r raw/photos {output}"

rule seeds:
    output: "seeds/{name}.png"
    shell: "cp raw/{output} {output}"
""",
    )
    snakemake(*words, folder=tmp_path)
    assert (tmp_path / "count.txt").read_text().strip() == "2"
    assert "Nothing to be done" in snakemake(*words, folder=tmp_path)
    write_scene(tmp_path / "raw", "a", 7)
    snakemake(*words, folder=tmp_path)
    assert outputs(tmp_path / "cut") == fresh_outputs(config)


@pytest.mark.system
@pytest.mark.skipif(not shutil.which("conda"), reason="needs conda")
def test_the_conda_environment(tmp_path):
    (tmp_path / "config.json").write_text(json.dumps(write_scenes(tmp_path)))
    Image.open(photo := tmp_path / "photos/a.png").save(photo.with_suffix(".avif"))
    photo.unlink()
    log = snakemake("--configfile", tmp_path / "config.json", "--sdm", "conda", folder=tmp_path)
    assert "Activating conda environment" in log
    assert all(float(row["iou"]) > 0.7 for row in table(tmp_path / "results" / "items.tsv"))
