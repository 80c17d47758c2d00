"""What each release stored opens whole, and its models predict what they did."""

import shutil
from pathlib import Path

import h5py
import numpy as np
import pytest
from PIL import Image

from regionmetric.files import store
from regionmetric.files.marks.legend import Legend, read_legend
from regionmetric.files.marks.owners import Owner, read_owners
from regionmetric.picture.picture import Picture
from tests.release.archives import MODELS, RUNS, needs_network
from tests.scenes import read_seeds
from tests.workflow_runs import fresh_outputs, in_process, outputs, regionmetric, table

SEGMENT = {"job": "segment", "input": "photos", "seeds": "seeds", "truth": "truth", "superpixels.count": 40}


def assert_same(expected, found):
    """Up to the rounding of another processor. A later release may add columns."""
    if expected.suffix == ".png":
        old, new = (np.asarray(Image.open(path).convert("RGB")) for path in (expected, found))
        assert (old != new).any(axis=2).mean() < 0.002
        return
    for old, new in zip(table(expected), table(found), strict=True):
        for column, value in old.items():
            if new[column] != value:
                assert float(new[column]) == pytest.approx(float(value), abs=2e-3, rel=2e-3), column


def assert_same_cells(expected, found):
    """The calls are the same, and the cells lie where they did."""
    calls = [[row["predicted"] for row in table(out / "predictions.tsv")] for out in (expected, found)]
    assert calls[0] == calls[1]
    for path in expected.glob("cells/*.tsv"):
        old, new = (
            np.array([[float(row["x"]), float(row["y"])] for row in table(one)])
            for one in (path, found / "cells" / path.name)
        )
        assert len(old) == len(new)
        assert np.abs(old[:, None] - new).max(axis=2).min(axis=1).max() < 1


@pytest.mark.parametrize(("release", "name"), MODELS, indirect=["release"])
def test_a_model_predicts_what_it_did(release, name, tmp_path):
    if needs_network(name):
        pytest.importorskip("transformers")
    assert not in_process(RUNS[release][name] | {"out": tmp_path}).errors
    pinned = [path for path in Path("models", name).rglob("*.*") if path.suffix != ".h5"]
    assert pinned
    if name == "diagnose-detector":
        assert_same_cells(Path("models", name), tmp_path)
        return
    for path in pinned:
        assert_same(path, tmp_path / path.relative_to(Path("models", name)))


def arrays_in(value):
    parts = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return isinstance(value, np.ndarray | bytes) + sum(map(arrays_in, parts))


def test_every_model_and_results_file_opens_whole(release):
    paths = [*Path("models").glob("*/*.h5"), Path("out/results.h5")]
    assert len(paths) == len(RUNS[release]) + 3
    for path in paths:
        names = []
        with h5py.File(path) as file:
            file.visit(names.append)
            stored = sum(isinstance(file[name], h5py.Dataset) for name in names)
        assert arrays_in(store.read(path, path.stem)) == stored - 1, path
    items = store.read("out/results.h5", "results")["tables"]["items"]
    assert items["iou"] == pytest.approx([float(row["iou"]) for row in table("out/items.tsv")])


def test_the_strokes_open_whole_and_give_the_same_masks(release, tmp_path):
    colours = {2: (18, 52, 86), 5: (250, 240, 0)}
    boxes, keep = {"c": (14, 8, 62, 58)}, {5: False} if release > 1 else {}
    box_classes = {"c": (2, 5)} if release > 2 else {}
    assert read_legend(Path("seeds")) == Legend({2: "disc", 5: "ground"}, colours, boxes, keep, box_classes)
    assert read_owners(Path("seeds")) == ({"c": Owner("../photos/c.png")} if release > 1 else {})
    in_process(SEGMENT | {"out": tmp_path})
    for name in "abc":
        assert_same(Path(f"out/masks/{name}.png"), tmp_path / f"masks/{name}.png")
    assert [row["name"] for row in table(tmp_path / "objects.tsv")] == ["disc"] * 3
    for name in ("items.tsv", "objects.tsv", "metrics.tsv", "sweep.tsv"):
        assert set(table(Path("out", name))[0]) <= set(table(tmp_path / name)[0])


@pytest.mark.parametrize("release", ["2-more"], indirect=True)
def test_the_strokes_of_a_stack_and_of_a_coloured_layer_open_whole(release):
    painted = np.load("strokes/labels.npz")["arr_0"]
    assert np.array_equal(read_seeds(Path("strokes/layer/a.png"), painted.shape).labels, painted)
    stack = read_seeds(Path("strokes/stack/a.tif"), Picture.of(np.zeros((3, *painted.shape, 2)))).labels
    assert np.array_equal(stack, [0 * painted, painted, 0 * painted])


def test_a_run_into_the_old_output_folder(release, tmp_path):
    out = shutil.copytree("out", tmp_path / "out")
    config = out / "work" / "config.json"
    config.write_text(config.read_text().replace("/tmp/study", str(Path.cwd())))
    assert "features" in regionmetric("status", out).stdout
    changed = SEGMENT | {"input": "photos/a.png", "superpixels.count": 50}
    in_process(changed | {"out": out})
    assert outputs(out) == fresh_outputs(changed)
    regionmetric("prune", out)
    assert len(list(out.glob("work/features/records/*/*.h5"))) == 1
