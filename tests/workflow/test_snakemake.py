"""The workflow as Snakemake's own users run it."""

import base64
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time

import pytest
from PIL import Image

from regionmetric.command import run, targets
from regionmetric.locations import ROOT
from regionmetric.pipeline.planning import build
from tests.scenes import write_scene, write_scenes
from tests.workflow_runs import (
    as_words,
    fresh_outputs,
    in_process,
    outputs,
    regionmetric,
    rerun,
    table,
    three_jobs,
    without_snakemake,
)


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
    for look in ("--dag", "--lint"):
        snakemake(*configured(tmp_path, changed | {"out": "out"}), look, folder=tmp_path)
    assert "up to date" in without_snakemake("status", out)
    assert everything(out) == before


@pytest.mark.slow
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


def configured(folder, config):
    (folder / "config.json").write_text(json.dumps(config))
    return "--configfile", folder / "config.json"


def test_forcing_one_rule_and_the_report_of_a_run_with_a_failed_item(tmp_path):
    config = write_scenes(tmp_path, "ab", methods=["nearest-seed"], out=str(out := tmp_path / "out"))
    (tmp_path / "photos" / "b.png").write_text("no picture")
    in_process(config)
    (out / "masks" / "mine.txt").write_text("mine")
    before, files, words = records(out), outputs(out), ("out/masks", *configured(tmp_path, config))
    error = "error: b: photo file b.png"
    assert error in snakemake(*words, "-R", "segment_report", folder=tmp_path, status=1)
    again = {path.parts[-4] for path, age in records(out).items() if age != before[path]}
    assert {"segment_report", "publish"} == again
    # The folder that is asked for exists, yet the run is still no success.
    assert error in snakemake(*words, folder=tmp_path, status=1)
    assert outputs(out) == files
    snakemake(*words[1:], "--report", tmp_path / "snakemake.html", folder=tmp_path)
    assert "metrics.tsv" in (tmp_path / "snakemake.html").read_text()


def test_results_are_asked_for_by_path_and_snakemake_deletes_nothing_of_the_users(tmp_path):
    config = write_scenes(tmp_path, "ab", methods=["nearest-seed"], out=str(out := tmp_path / "out"))
    in_process(config)
    for name in ("masks/mine.txt", "masks/a.png", "report.html"):
        (out / name).write_text("mine")
    expected, words = outputs(out), configured(tmp_path, config)
    (out / "items.tsv").unlink()
    (out / "masks" / "b.png").unlink()
    # As if the folder came from a machine whose clock is a day ahead.
    tomorrow = (time.time() + 86_400,) * 2
    for path in out.iterdir():
        os.utime(path, tomorrow)
    shown = snakemake("./out/masks/", out / "report.html", "out/items.tsv", *words, folder=tmp_path)
    assert "rule result_folder" in shown and "rule result_file" in shown
    assert outputs(out) == expected
    (finished := out / "logs" / "finished.txt").write_text("tomorrow")
    os.utime(finished, tomorrow)
    assert "rule result_folder" in snakemake("out/masks", *words, folder=tmp_path)
    assert outputs(out) == expected

    shown = snakemake("out/masks", *words, "--delete-all-output", folder=tmp_path, status=1)
    assert "mine.txt: not written by regionmetric" in shown and outputs(out) == expected
    assert "this run writes no model.h5" in snakemake("out/model.h5", *words, "-n", folder=tmp_path, status=1)


def test_every_output_can_be_asked_for(tmp_path):
    names = {*targets.FILES, *targets.FOLDERS}
    for config in three_jobs(tmp_path, ["nearest-seed"], ["pooled"], ["pooled"]):
        assert {"report.html"} < set(build(config, "test").schedule().results) <= names
    rows = re.findall(r"^\| (`.*?) \|", (ROOT / "docs/reference/outputs.md").read_text(), re.MULTILINE)
    assert set(re.findall(r"`([\w.]+)[^`]*`", " ".join(rows))) - {"work", "logs"} == names


def test_an_input_is_not_taken_for_a_result_of_the_same_name(tmp_path):
    pattern = targets.pattern(tmp_path, targets.FOLDERS, [tmp_path / "tiles"])
    assert re.fullmatch(pattern, f"{tmp_path}/masks") and not re.fullmatch(pattern, f"{tmp_path}/tiles")


def test_the_command_ignores_snakemakes_incomplete_marks_and_learns_of_its_retries(tmp_path):
    config, out = write_scenes(tmp_path, "a", methods=["nearest-seed"]), tmp_path / "out"
    in_process(config | {"out": out})
    marks = out / "work" / ".snakemake" / "incomplete"
    marks.mkdir(parents=True)
    (marks / base64.urlsafe_b64encode(b"features/shard-0.tsv").decode()).write_text("{}")
    (profile := tmp_path / "profile").mkdir()
    (profile / "config.yaml").write_text("cores: 1\nretries: 2\n")
    # No other unit needs this one's record, so only the plan knows that it is missing.
    next(out.glob("work/segment_report/records/*/*.h5")).unlink()
    assert rerun(out, *as_words(config), "--profile", profile) == {"segment_report": [""]}
    assert (out / "work" / "retries" / "allowed").read_text() == "2"
    assert not (out / "logs" / "features").exists()


def module(name, config):
    return f"""
module {name}:
    snakefile: {str(ROOT / "workflow" / "Snakefile")!r}
    config: {config!r}

use rule * from {name} as {name}_*
"""


def parent(folder, *parts):
    (folder / "Snakefile").write_text("".join(parts))
    return "--snakefile", folder / "Snakefile"


def test_the_command_repeats_what_snakemake_says_of_a_job_that_left_no_log(tmp_path):
    (tmp_path / "Snakefile").write_text('rule silent:\n    shell: "exit 3"\n')
    log = tmp_path / "snakemake.log"
    log.write_text(snakemake("--snakefile", tmp_path / "Snakefile", folder=tmp_path, status=1))
    causes = run._causes_of_run(log)
    assert "error: Error in rule silent:" in causes and any("exit status 3" in cause for cause in causes)


def test_a_module_is_the_default_target_only_if_the_parent_has_none(tmp_path):
    ours = module("regionmetric", write_scenes(tmp_path, "a", out="cut"))
    mine = 'rule mine:\n    output: touch("mine.txt")\n'
    for parts in ((mine, ours), (ours, mine, "    default_target: True\n")):
        shown = snakemake(*parent(tmp_path, *parts), "-n", folder=tmp_path)
        assert "rule mine" in shown and "regionmetric_" not in shown
    assert "rule regionmetric_features" in snakemake(*parent(tmp_path, ours), "-n", folder=tmp_path)


@pytest.mark.slow
def test_a_parents_rules_make_the_inputs_and_follow_the_results(tmp_path):
    config = write_scenes(tmp_path / "raw", "ab", methods=["nearest-seed"])
    config |= {"input": str(tmp_path / "photos"), "seeds": str(tmp_path / "seeds")}
    del config["truth"]
    rules = """
rule join:
    default_target: True
    input: "cut/overlays", expand("seeds/{name}.png", name=["a", "b"])
    output: "joined"
    shell: "cat cut/overlays/* > {output}"

rule photos:
    input: "raw/photos/a.png"
    output: directory("photos")
    shell: "cp -r raw/photos {output}"

rule seeds:
    output: "seeds/{name}.png"
    shell: "cp raw/{output} {output}"
"""
    words, seen = parent(tmp_path, module("regionmetric", config | {"out": "cut"}), rules), set()

    def follows():
        snakemake(*words, folder=tmp_path)
        expected = fresh_outputs(config)
        assert outputs(tmp_path / "cut") == expected
        joined = expected["overlays/a.jpg"] + expected["overlays/b.jpg"]
        assert (tmp_path / "joined").read_bytes() == joined and joined not in seen
        seen.add(joined)

    follows()
    assert "Nothing to be done" in snakemake(*words, folder=tmp_path)
    write_scene(tmp_path / "raw", "a", 7)
    shutil.rmtree(tmp_path / "seeds")
    follows()
    # No rule of the parent has to run here, and the results change outside Snakemake.
    write_scene(tmp_path / "other", "a", 8)
    shutil.copy(tmp_path / "other/photos/a.png", tmp_path / "photos/a.png")
    in_process(config | {"out": tmp_path / "cut"})
    follows()


@pytest.mark.slow
def test_one_module_predicts_with_the_model_of_another(tmp_path):
    *_, tag = three_jobs(tmp_path, [], [], ["pooled"])
    predict = {"job": "predict", "model": "tag/model.h5", "input": tag["input"], "out": "new"}
    in_process(tag)
    (tmp_path / "tag" / "model.h5").unlink()
    words = parent(tmp_path, module("train", tag), module("apply", predict))
    snakemake("new/predictions.tsv", *words, folder=tmp_path)
    assert len({row["id"] for row in table(tmp_path / "new" / "predictions.tsv")}) == 20
    assert "Nothing to be done" in snakemake("new/predictions.tsv", *words, folder=tmp_path)


@pytest.mark.system
@pytest.mark.skipif(not shutil.which("conda"), reason="needs conda")
def test_the_conda_environment(tmp_path):
    (tmp_path / "config.json").write_text(json.dumps(write_scenes(tmp_path)))
    Image.open(photo := tmp_path / "photos/a.png").save(photo.with_suffix(".avif"))
    photo.unlink()
    log = snakemake("--configfile", tmp_path / "config.json", "--sdm", "conda", folder=tmp_path)
    assert "Activating conda environment" in log
    assert all(float(row["iou"]) > 0.7 for row in table(tmp_path / "results" / "items.tsv"))
