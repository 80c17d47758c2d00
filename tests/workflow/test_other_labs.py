"""A diagnose model on images of another scale, stain or kind: the same call, or a warning."""

import json
import re
from functools import cache

import numpy as np
import pytest
import shapely
import tifffile
from PIL import Image, ImageDraw, ImageFilter
from skimage import data

import regionmetric as rm
from regionmetric.files import store
from regionmetric.models.segment.objects.training import Recipe
from regionmetric.pipeline.diagnose.demo import generate
from tests.generated_cells import QUICK
from tests.workflow_runs import in_process, table

SIDE = 192


def tile(number):
    return Image.fromarray(generate(number % 2, number, SIDE)[0])


def write_sheet(folder, count=10):
    for number in range(count):
        tile(number).save(folder / f"t{number}.png")
    rows = [
        f"t{number}.png,{('benign', 'malignant')[number % 2]},{number // 2},0.5\n" for number in range(count)
    ]
    (folder / "sheet.csv").write_text("image,label,group,Pixel size (µm)\n" + "".join(rows))
    return {"job": "diagnose", "input": folder / "sheet.csv", "folds": 2, "out": folder / "out", **QUICK}


@cache
def trained_once(base):
    """The output folder of a run, which the tests of slides share."""
    (base / "trained-once").mkdir()
    config = write_sheet(base / "trained-once")
    assert not in_process(config).errors
    return config["out"]


@pytest.fixture
def trained(tmp_path_factory):
    return trained_once(tmp_path_factory.getbasetemp())


def predict(trained, folder, images, sizes=None, **settings):
    for name, image in images.items():
        image.save(folder / f"{name}.png")
    rows = [f"{name}.png,{(sizes or {}).get(name, '')}\n" for name in images]
    (folder / "new.csv").write_text("image,pixel_size\n" + "".join(rows))
    config = {
        "job": "predict",
        "model": trained / "model.h5",
        "input": folder / "new.csv",
        "out": folder / "said",
    }
    summary = in_process(config | settings)
    return {row["id"]: row for row in table(folder / "said/items.tsv")}, summary


def centres(path):
    return np.array([[float(row["x"]), float(row["y"])] for row in table(path)])


@pytest.mark.parametrize("number", [20, 21])
def test_another_magnification_gives_the_same_call_in_the_files_own_pixels(trained, tmp_path, number):
    images = {
        name: tile(number).resize((round(SIDE * zoom),) * 2)
        for name, zoom in (("a", 1), ("b", 2), ("c", 0.5))
    }
    items, _ = predict(trained, tmp_path, images, {"b": 0.25, "c": 1})
    assert {(row["predicted"], row["warning"]) for row in items.values()} == {
        (("benign", "malignant")[number % 2], "")
    }
    own, doubled = (centres(tmp_path / f"said/cells/{name}.tsv") for name in "ab")
    assert np.median(np.linalg.norm(own[:, None] - doubled / 2, axis=2).min(axis=1)) < 0.5
    areas = [
        np.median([float(row["area_um2"]) for row in table(tmp_path / f"said/cells/{name}.tsv")])
        for name in "bc"
    ]
    assert areas == pytest.approx([np.pi * (4.85 * 4, 6.5 * 4.75)[number % 2] / 4] * 2, rel=0.3)


def test_each_kind_of_stranger_is_named(trained, tmp_path):
    marked = tile(20)
    ImageDraw.Draw(marked).line([0, 60, SIDE, 90], (30, 130, 90), 45)
    images = {
        "scale": tile(20).resize((2 * SIDE,) * 2),
        "focus": tile(20).filter(ImageFilter.GaussianBlur(2.5)),
        "stain": tile(20).point(lambda value: 255 * (value / 255) ** 0.4),
        "not H&E": Image.fromarray(data.rocket()),
        "pen marks": marked,
        "too few cells": tile(20).crop((0, 0, 48, 48)),
    }
    items, summary = predict(trained, tmp_path, images)
    page = (tmp_path / "said/report.html").read_text()
    for kind, row in items.items():
        assert f"{kind}:" in row["warning"] and (kind, row["warning"]) in map(tuple, summary.warnings)
    undecided = {kind for kind, row in items.items() if row["predicted"] == "undecided"}
    assert {"not H&E", "pen marks"} <= undecided and not {"scale", "stain"} & undecided
    assert f"{len(undecided)} images are undecided" in page
    assert f"{6 - len(undecided)} of the calls have a warning" in page


@pytest.mark.parametrize("ground", [(0, 0, 0, 0), (0, 0, 0, 255), (90, 20, 120, 0)])
def test_what_was_not_scanned_is_no_tissue(trained, tmp_path, ground):
    padded = Image.new("RGBA", (400, 300), ground)
    padded.paste(tile(20), (100, 50))
    items, _ = predict(trained, tmp_path, {"padded": padded, "whole": tile(20)})
    assert float(items["padded"]["score"]) == pytest.approx(float(items["whole"]["score"]), abs=1e-3)
    moved = centres(tmp_path / "said/cells/padded.tsv") - centres(tmp_path / "said/cells/whole.tsv")
    np.testing.assert_allclose(moved, np.tile([100, 50], (len(moved), 1)), atol=0.01)


def test_a_level_of_a_pyramid_gives_positions_in_level_0(trained, tmp_path):
    with tifffile.TiffWriter(tmp_path / "a.ome.tif") as file:
        size = {"PhysicalSizeX": 0.25, "PhysicalSizeY": 0.25}
        file.write(np.array(tile(21).resize((2 * SIDE,) * 2)), subifds=1, tile=(64, 64), metadata=size)
        file.write(np.array(tile(21)), subfiletype=1, tile=(64, 64))
    config = {
        "job": "predict",
        "model": trained / "model.h5",
        "input": tmp_path / "a.ome.tif",
        "photos.level": 1,
    }
    in_process(config | {"out": tmp_path / "level"})
    predict(trained, tmp_path, {"a": tile(21)})
    np.testing.assert_allclose(
        centres(tmp_path / "level/cells/a.ome.tsv"), 2 * centres(tmp_path / "said/cells/a.tsv"), atol=0.01
    )


def test_the_outputs_say_what_was_measured_and_what_drives_the_calls(trained):
    features = json.loads((trained / "cells/t1.geojson").read_text())["features"]
    for feature, row in zip(features, table(trained / "cells/t1.tsv"), strict=True):
        polygon = shapely.geometry.shape(feature["geometry"])
        assert polygon.is_valid and feature["properties"]["measurements"]["area_um2"] == float(
            row["area_um2"]
        )
        assert polygon.area * 0.25 == pytest.approx(float(row["area_um2"]), rel=0.35)
    page = (trained / "report.html").read_text()
    assert "Most typical of malignant" in page and "Least like any training cell" in page
    assert re.search("drive the calls.*unevenness of the chromatin", page, re.DOTALL)
    drivers = rm.load(trained).fitted_weights.drivers
    assert {trait: highest for trait, _, highest in drivers}["nuclear size"] == "malignant"


@pytest.mark.slow
def test_an_object_model_finds_the_cells_and_travels_with_the_model(tmp_path):
    config, outlines = write_sheet(tmp_path, 4), tmp_path / "outlines"
    outlines.mkdir()
    # The lab counts only the large nuclei.
    for number in (1, 3):
        _, points, atypical = generate(1, number, SIDE)
        distances = np.linalg.norm(
            np.moveaxis(np.indices((SIDE, SIDE))[::-1], 0, 2)[:, :, None] + 0.5 - points[atypical], axis=3
        )
        tifffile.imwrite(
            outlines / f"t{number}.tif",
            ((distances.argmin(axis=2) + 1) * (distances.min(axis=2) < 4)).astype("u2"),
        )
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("regionmetric.models.segment.objects.training.QUICK", Recipe((16, 16, 32), 300, 4, 2))
        in_process({"input": tmp_path, "objects": outlines, "out": tmp_path / "detector"})
    detector = tmp_path / "detector/model.h5"
    in_process(config | {"cells.detector": detector, "methods": "pooled"})
    found = tifffile.imread(tmp_path / "detector/objects/t1.tif").max()
    detector.unlink()
    assert store.read(tmp_path / "out/model.h5", "model")["detector"]
    items, _ = predict(
        tmp_path / "out",
        tmp_path,
        {"same": tile(1), "large": tile(1).resize((2 * SIDE,) * 2)},
        {"large": 0.25},
    )
    assert int(items["same"]["cells"]) == found == pytest.approx(int(items["large"]["cells"]), rel=0.15)
