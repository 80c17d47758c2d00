"""Paint, segment, count and measure: channels, stacks and objects through the segment job."""

import json

import numpy as np
import pytest
import tifffile
from PIL import Image

from regionmetric.errors import InputError
from regionmetric.files.marks.masks import mask_png
from regionmetric.models.segment.objects import training
from regionmetric.pipeline.segment.demo_micrographs import generate, strokes_on
from regionmetric.regions.objects.scores import score_objects
from tests.workflow.test_pictures import NAMES, write_channels
from tests.workflow_runs import in_process, regionmetric, table


def folders(root, *names):
    for name in names:
        (root / name).mkdir()
    return [root / name for name in names]


@pytest.mark.slow
def test_the_demo_counts_and_measures_in_the_files_units(tmp_path):
    out = tmp_path / "out"
    regionmetric("demo", "micrographs", "-o", out)
    items = table(out / "items.tsv")
    assert len(items) == 8 and np.mean([float(row["object_f1"]) for row in items[2:]]) > 0.9
    ids, pixels = tifffile.imread(out / "objects/field-5.tif"), generate(4)[0]
    rows = [row for row in table(out / "objects.tsv") if row["id"] == "field-5"]
    assert len(rows) == ids.max() == int(items[4]["count"])
    assert len(json.loads((out / "objects/field-5.geojson").read_text())["features"]) == len(rows)
    for row in rows:
        inside = ids == int(row["object"])
        assert float(row["area_um2"]) == pytest.approx(inside.sum() * 0.65**2)
        assert int(row["total_marker"]) == pixels[inside, 1].sum()
        assert float(row["mean_DNA"]) == pytest.approx(pixels[inside, 0].mean())
    assert f"{len(table(out / 'objects.tsv'))} objects" in (out / "report.html").read_text()

    images = out / "work/demo/micrographs/images"
    in_process({"job": "predict", "model": out / "model.h5", "input": images, "out": tmp_path / "again"})
    assert np.array_equal(tifffile.imread(tmp_path / "again/objects/field-5.tif"), ids)


@pytest.mark.parametrize("shared", [True, False])
def test_60_counts_in_the_fifth_channel_are_learned_and_other_channels_refused(tmp_path, shared):
    images, seeds = folders(tmp_path, "images", "seeds")
    disc = np.hypot(*np.indices((64, 64)) - 30) < 18
    for number in range(2):
        pixels = np.random.default_rng(number).normal(3000, [200, 200, 200, 200, 15], (64, 64, 5))
        pixels[disc, 4] += 60
        pixels[3, 7, 4] = 65535
        write_channels(images / f"{number}.tif", pixels.astype(np.uint16))
    write_channels(images / "other.tif", pixels.astype(np.uint16), [*NAMES[:4], "YFP"])
    strokes = np.zeros((64, 64), np.uint8)
    strokes[28:32, 18:42], strokes[54:58, 4:60] = 1, 2
    (seeds / "0.png").write_bytes(mask_png(strokes))
    config = {"input": images, "seeds": seeds, "segment.model": shared, "out": tmp_path / "out"}
    errors = dict(in_process(config).errors)
    mask = np.array(Image.open(tmp_path / f"out/masks/{int(shared)}.png"))
    assert ((mask == 1) == disc).mean() > 0.95
    assert ("Cy7" in errors["other"] and "YFP" in errors["other"]) if shared else not errors


def test_a_stack_keeps_its_axes_and_its_objects_continue_through_the_planes(tmp_path):
    images, seeds = folders(tmp_path, "images", "seeds")
    z, y, x = np.indices((9, 64, 80))
    balls = [np.sqrt((2.5 * (z - 4)) ** 2 + (y - 32) ** 2 + (x - at) ** 2) < 10 for at in (20, 38, 64)]
    inside = np.any(balls, axis=0)
    pixels = np.random.default_rng(0).normal(500 + 400 * inside, 40).astype(np.uint16)
    metadata = {"axes": "ZYX", "unit": "um", "spacing": 1.25}
    tifffile.imwrite(images / "a.tif", pixels, imagej=True, resolution=(2, 2), metadata=metadata)
    strokes = np.zeros(inside.shape, np.uint8)
    strokes[4, 31:34, 14:26], strokes[4, 8:11, 4:76] = 1, 2
    tifffile.imwrite(seeds / "a.tif", strokes, imagej=True, metadata={"axes": "ZYX"})
    out = tmp_path / "out"
    config = {"input": images, "seeds": seeds, "segment.model": True, "segment.split": True, "out": out}
    assert not in_process(config).errors
    with tifffile.TiffFile(out / "masks/a.tif") as file:
        assert file.series[0].axes == "ZYX" and file.imagej_metadata["spacing"] == 1.25
        assert file.pages[0].resolution == (2, 2) and ((file.asarray() == 1) == inside).mean() > 0.98
    rows = table(out / "objects.tsv")
    assert len(rows) == 3
    for row in rows:
        assert float(row["volume_um3"]) == pytest.approx(balls[2].sum() * 0.25 * 1.25, rel=0.3)


def test_one_file_a_channel_and_the_rival_forest(tmp_path):
    images, seeds, truth = folders(tmp_path, "images", "seeds", "truth")
    for number in range(2):
        pixels, ids = generate(number, 160)
        for channel in range(2):
            tifffile.imwrite(images / f"w{number}_d{channel}.tif", pixels[..., channel])
        tifffile.imwrite(truth / f"w{number}.tif", (ids > 0).astype(np.uint8))
    (seeds / "w0.png").write_bytes(mask_png(strokes_on(generate(0, 160)[1])))
    config = {"input": images, "seeds": seeds, "truth": truth, "segment.model": True, "out": tmp_path / "out"}
    config |= {"photos.channel_files": ["d0", "d1"], "methods": ["nime-plus", "pixel-forest"]}
    scores = in_process(config).scores
    assert scores["nime-plus"]["iou"] > 0.8 and scores["pixel-forest"]["iou"] > 0.6
    assert {"mean_d0", "total_d1"} <= set(table(tmp_path / "out/objects.tsv")[0])


def test_objects_are_learned_from_outlines(tmp_path, monkeypatch):
    monkeypatch.setattr(training, "QUICK", training.Recipe((16, 16, 32), steps=800, batch=4, views=2))
    images, outlines, new = folders(tmp_path, "images", "outlines", "new")
    for number, folder in enumerate([images, images, new]):
        pixels, ids = generate(number, 160)
        write_channels(folder / f"{number}.tif", pixels, NAMES[:2])
        tifffile.imwrite(outlines / f"{number}.tif", ids)
    assert not in_process({"input": images, "objects": outlines, "out": tmp_path / "out"}).errors
    config = {"job": "predict", "model": tmp_path / "out/model.h5", "input": new, "truth": outlines}
    scores = in_process(config | {"out": tmp_path / "again"}).scores["objects"]
    found = score_objects(tifffile.imread(tmp_path / "again/objects/2.tif"), ids)
    assert scores["panoptic_quality"] == pytest.approx(found.panoptic_quality) and found.f1 > 0.85
    with pytest.raises(InputError, match="nime-ck learns from strokes"):
        in_process({"input": images, "objects": outlines, "methods": "nime-ck", "out": tmp_path / "out"})
