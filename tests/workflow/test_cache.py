"""After each kind of change, only what it affects runs, and the outputs are those of a fresh run."""

import os
import random
import shutil
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

from regionmetric import cli
from regionmetric.command import run
from regionmetric.files.marks.masks import mask_png
from regionmetric.pipeline import planning
from regionmetric.pipeline.engine import hashes
from tests.scenes import write_scene, write_scenes
from tests.workflow_runs import (
    as_words,
    copy_source,
    fresh_outputs,
    in_process,
    outputs,
    planned,
    recomputed,
    rerun,
    run_batches,
    three_jobs,
    without_snakemake,
)

ENDING = {"segment_results": [""], "segment_report": [""], "publish": [""]}
LEARNING = ("segment_kernels", "segment_fit", "segment_score", "segment_draw")
PER_PHOTO = ("features", "graphs", *LEARNING)


@pytest.fixture
def done(tmp_path):
    config = write_scenes(tmp_path, shards=2)
    in_process(config | {"out": tmp_path / "out"})
    return config, tmp_path / "out"


def test_touching_files_reruns_nothing(done, tmp_path):
    config, out = done
    for path in [*tmp_path.glob("*/*.png"), *out.rglob("*.json")]:
        path.touch()
    assert "up to date" in without_snakemake(*as_words(config), "-o", out)


@pytest.mark.slow
def test_an_edited_an_added_and_a_removed_photo(done, tmp_path):
    config, out = done
    write_scene(tmp_path, "a", seed=7)
    write_scene(tmp_path, "d", seed=8)
    (tmp_path / "photos" / "b.png").unlink()
    computed = rerun(out, *as_words(config), "--profile", "local")
    assert computed == {stage: ["a", "d"] for stage in PER_PHOTO} | ENDING
    assert outputs(out) == fresh_outputs(config)
    assert sorted(path.name for path in (out / "masks").iterdir()) == ["a.png", "c.png", "d.png"]


def test_changed_strokes_with_an_older_mtime(done, tmp_path):
    config, out = done
    path = tmp_path / "seeds" / "b.png"
    strokes = np.array(Image.open(path))
    strokes[-6:-3, 3:20] = 1
    path.write_bytes(mask_png(strokes))
    os.utime(path, (1e9, 1e9))

    status = without_snakemake("status", out)
    assert "segment_kernels: seeds file changed: b" in status
    assert "features:" not in status
    assert recomputed(config | {"out": out}) == {stage: ["b"] for stage in LEARNING} | ENDING
    assert outputs(out) == fresh_outputs(config)
    assert (np.array(Image.open(out / "masks" / "b.png"))[-6:-3, 3:20] == 1).all()


def test_a_changed_setting_going_back_and_pruning(done):
    config, out = done
    before, changed = outputs(out), config | {"nime.lambda": 0.3}
    assert recomputed(changed | {"out": out}) == {stage: list("abc") for stage in LEARNING[1:]} | ENDING
    assert outputs(out) == fresh_outputs(changed) != before

    records = set(out.glob("work/segment_fit/records/*/*.h5"))
    in_process(config | {"out": out})
    assert outputs(out) == before
    assert set(out.glob("work/segment_fit/records/*/*.h5")) == records

    (mine := next(iter(records)).with_name("notes.txt")).write_text("mine")
    without_snakemake("prune", out)
    assert len(list(out.glob("work/segment_fit/records/*/*.h5"))) == len(records) / 2
    assert mine.exists()
    status = without_snakemake("status", out)
    assert "up to date" in status and "would free 0.0 MB" in status


@pytest.mark.slow
def test_changed_library_code(tmp_path):
    config, out = write_scenes(tmp_path, methods=["nearest-seed"]), tmp_path / "out"
    in_process(config | {"out": out})
    package, environment = copy_source(tmp_path)
    module = package / "regions" / "objects" / "measure.py"
    module.write_text(module.read_text().replace('"area"', '"pixels"'))
    before = outputs(out)
    assert rerun(out, *as_words(config), env=environment) == {"segment_draw": list("abc")} | ENDING
    assert b"pixels" not in before["objects.tsv"] and b"\tpixels\t" in outputs(out)["objects.tsv"]


def test_a_change_that_leaves_no_job_fresh(tmp_path):
    config, out = write_scenes(tmp_path, methods=["nearest-seed"]), tmp_path / "out"
    del config["truth"]
    in_process(config | {"out": out})
    computed = rerun(out, *as_words(config | {"superpixels.count": 77}))
    assert computed["features"] == computed["segment_draw"] == list("abc")


def test_deleted_outputs_and_records_come_back(done):
    config, out = done
    before = outputs(out)
    (out / "masks" / "a.png").unlink()
    next(out.glob("work/features/records/*/*.h5")).unlink()
    in_process(config | {"out": out})
    assert outputs(out) == before
    shutil.rmtree(out / "work")
    in_process(config | {"out": out})
    assert outputs(out) == before


def test_moved_inputs_are_not_computed_again(done, tmp_path):
    config, out = done
    records = set(out.glob("work/segment_draw/records/*/*.h5"))
    moved = (tmp_path / "photos").rename(tmp_path / "pictures")
    in_process(config | {"out": out, "input": moved})
    assert set(out.glob("work/segment_draw/records/*/*.h5")) == records


def test_an_edit_makes_stale_only_what_uses_it(tmp_path):
    methods = ["nime-dp", "graph-cut", "gmmrf"], ["pooled", "two-step"], ["rb2c", "c2b"]
    configs, (package, environment) = three_jobs(tmp_path, *methods), copy_source(tmp_path)
    script = f"""
from regionmetric.pipeline.planning import build
for config in {configs!r}:
    for node in build(config, "").graph.nodes.values():
        print(node.entry.key, node.step.stage, node.entry.arguments.get("method", ""))
"""

    def units():
        lines = subprocess.check_output(
            [sys.executable, "-c", script], env=environment, text=True
        ).splitlines()
        return {line[:32]: line[33:].strip() for line in lines}

    def stale_after(name, old, new):
        text = (package / name).read_text()
        assert old in text
        (package / name).write_text(text.replace(old, new, 1))
        found = {what for key, what in units().items() if key not in before}
        (package / name).write_text(text)
        return {
            what
            for what in found
            if not what.endswith(("_choice", "_results", "_draw", "_report", "publish"))
        }

    before, comment = units(), ('"""', '# An edit.\n"""')
    assert stale_after("settings/tag.py", *comment) == {"tag_fit rb2c"}
    assert stale_after("limits.py", "MAX_TAGS = 2_000", "MAX_TAGS = 3_000") == set()
    assert stale_after("limits.py", "INSTANCES = 100_000", "INSTANCES = 99_000") == {
        *("tag_bags", "tag_search", "tag_fit rb2c", "tag_fit c2b")
    }
    assert stale_after("models/segment/methods/gmmrf.py", *comment) == {"segment_fit gmmrf", "segment_score"}
    assert stale_after("models/diagnose/methods/two_step.py", *comment) == {"diagnose_fit two-step"}
    assert stale_after("models/tag/methods/__init__.py", '"c2b:rank"', '"c2b:rank_learned"') == {
        "tag_fit c2b"
    }
    assert stale_after("models/tag/methods/tuning.py", *comment) == {"tag_fit c2b"}


@pytest.mark.parametrize("damage", ["empty", "cut", "flipped", "foreign", "gone"])
def test_damaged_cache_files_heal_in_one_run(tmp_path, damage):
    config, out = write_scenes(tmp_path, methods=["nime-dp"]), tmp_path / "out"
    (tmp_path / "photos" / "c.png").write_text("no picture")
    before = in_process(config | {"out": out})
    for path in sorted(out.glob("work/**/*.*")):
        data = path.read_bytes()
        if damage == "gone" and path.suffix == ".json":
            path.unlink()
        elif damage == "flipped" and data:
            at = data.index(b"values") if path.suffix == ".h5" else random.Random(0).randrange(len(data))
            path.write_bytes(data[:at] + bytes([data[at] ^ 1]) + data[at + 1 :])
        else:
            path.write_bytes(
                {"empty": b"", "cut": data[: len(data) // 2], "foreign": b"[1]"}.get(damage, data)
            )
    changed = config | {"nime.lambda": 0.3}
    assert in_process(changed | {"out": out}).errors == before.errors != []
    assert outputs(out) == fresh_outputs(changed)
    assert planned(changed | {"out": out}).stale() == []


def test_forcing_a_stage_computes_it_and_what_follows_again(done):
    config, out = done
    before = outputs(out)
    plan = planned(config | {"out": out}, ["segment_score"])
    assert {batch.stage for batch in plan.stale()} == {"segment_score", "segment_draw", *ENDING}
    assert not plan.work.stored("segment_score") and len(plan.work.stored("segment_fit")) == 3
    assert run_batches(plan.work, plan.stale()) == 0 and outputs(out) == before


CHANGES = {
    "a new photo in a new folder": lambda at: (at / "photos" / "more").mkdir(),
    "a new photo": lambda at: write_scene(at, "d", 9),
    "an edited photo": lambda at: (at / "photos" / "a.png").write_bytes(b""),
    "a removed truth": lambda at: (at / "truth" / "a.png").unlink(),
    "a new legend": lambda at: (at / "seeds" / "legend.json").write_text("{}"),
    "a removed output": lambda at: (at / "out" / "masks" / "a.png").unlink(),
    "a removed record": lambda at: next(at.glob("out/work/graphs/records/*/*.h5")).unlink(),
    "a damaged plan": lambda at: (at / "out" / "work" / "plan.json").write_text("{"),
    "a damaged summary": lambda at: (at / "out" / "work" / "publish" / "summary.json").write_text("{"),
}


@pytest.mark.parametrize("change", CHANGES)
def test_planning_is_skipped_only_while_nothing_changed(tmp_path, monkeypatch, change):
    monkeypatch.setattr(hashes, "_SETTLED_NS", 0)
    monkeypatch.setattr(
        run, "_run_jobs", lambda work, program, stale, log_file, shows_output: run_batches(work, stale)
    )
    config, plans, real = write_scenes(tmp_path, "ab", methods=["nearest-seed"]), [], planning.build
    monkeypatch.setattr(planning, "build", lambda *a, **k: plans.append(a) or real(*a, **k))
    words = [*as_words(config), "-o", str(tmp_path / "out")]
    assert cli.main(words) == cli.main(words) == 0 and len(plans) == 1
    CHANGES[change](tmp_path)
    cli.main(words)
    assert len(plans) == 2
    cli.main([*words, "--set", "seed=1"])
    assert len(plans) == 3
