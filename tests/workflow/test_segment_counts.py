"""What a segment run chooses, counts and scores."""

import json
import shutil

import numpy as np
import pytest
import tifffile
from scipy import ndimage

from regionmetric.files.marks.classes import Classes
from regionmetric.files.pictures.photos import outline
from regionmetric.picture.channel_names import common_names
from regionmetric.pipeline.segment.kinds import CUT_OUT, PIXEL_MODEL, algorithm_of
from regionmetric.pipeline.study.pictures import Outline
from regionmetric.settings.run import Settings
from tests.blobs import balls, glowing
from tests.workflow_runs import in_process, table

CENTRES = [(y, x) for y in (14, 40, 66) for x in (14, 40, 66)]
MODEL = {"segment.model": True}


def nuclei(count=9):
    return balls((80, 80), CENTRES[:count], 7) if count else np.zeros((80, 80), np.int32)


def write(path, array, axes=None, **metadata):
    path.parent.mkdir(exist_ok=True)
    tifffile.imwrite(path, array, photometric="minisblack", metadata={"axes": axes or "YX", **metadata})


def write_nuclei(folder, name, count=9, seed=0, channels=None):
    pixels = np.moveaxis(glowing(nuclei(count), seed, 2), -1, 0)
    names = {"Channel": {"Name": channels}} if channels else {}
    write(folder / "images" / f"{name}.ome.tif", pixels, "CYX", **names)


def painted(folder, nucleus=1, ground=2, **options):
    """The settings of a run in which three of the nine nuclei of `painted` have strokes."""
    write_nuclei(folder, "painted", **options)
    strokes = np.uint8(nucleus) * ndimage.binary_erosion(nuclei(3), iterations=2)
    strokes[[2, 27, 53, 77]] = ground
    write(folder / "seeds" / "painted.tif", strokes)
    return {"job": "segment", "input": folder / "images", "seeds": folder / "seeds", "out": folder / "out"}


def items(out):
    return {row["id"].removesuffix(".ome"): row for row in table(out / "items.tsv")}


@pytest.mark.parametrize(
    ("name", "shape", "options", "expected"),
    [
        ("grey.tif", (8, 8), {}, CUT_OUT),
        ("colour.tif", (8, 8, 3), {"photometric": "rgb", "resolution": (600, 600)}, CUT_OUT),
        ("alpha.tif", (8, 8, 4), {"photometric": "rgb"}, CUT_OUT),
        ("grey.ome.tif", (8, 8), {}, PIXEL_MODEL),
        (
            "calibrated.tif",
            (8, 8),
            {"imagej": True, "resolution": (2, 2), "metadata": {"unit": "um"}},
            PIXEL_MODEL,
        ),
        ("two.tif", (2, 8, 8), {"imagej": True, "metadata": {"axes": "CYX"}}, PIXEL_MODEL),
        ("three.tif", (3, 8, 8), {"imagej": True, "metadata": {"axes": "CYX"}}, PIXEL_MODEL),
        ("stack.tif", (2, 8, 8), {"imagej": True, "metadata": {"axes": "ZYX"}}, PIXEL_MODEL),
    ],
)
def test_the_kind_of_picture_picks_the_algorithm(tmp_path, name, shape, options, expected):
    tifffile.imwrite(tmp_path / name, np.zeros(shape, np.uint16), **options)
    picture = Outline.of(outline(tmp_path / name), (tmp_path / name,))
    chosen = [
        algorithm_of("nime-plus", picture, False, Settings.model_validate({"segment": {"kind": kind}}))
        for kind in ("auto", "micrograph", "photo")
    ]
    assert chosen == [expected, PIXEL_MODEL, PIXEL_MODEL if name == "stack.tif" else CUT_OUT]


def test_the_run_says_which_algorithm_it_chose_and_gives_the_other(tmp_path):
    config, out = painted(tmp_path), tmp_path / "out"
    (remark,) = in_process(config).remarks
    assert "The pixel model" in remark and "segment.kind=photo" in remark
    assert remark in (out / "report.html").read_text()
    assert [items(out)["painted"][name] for name in ("algorithm", "count")] == [PIXEL_MODEL, "9"]
    assert "segment.kind=micrograph" in in_process(config | {"segment.kind": "photo"}).remarks[0]
    assert items(out)["painted"]["algorithm"] == CUT_OUT and int(items(out)["painted"]["count"]) < 9


def test_a_time_series_is_counted_in_each_frame(tmp_path):
    config, out = painted(tmp_path) | MODEL | {"segment.split": True}, tmp_path / "out"
    truth = np.stack([nuclei(count) for count in (9, 7, 0, 8)])
    film = np.moveaxis(glowing(truth, 1, 2), -1, 1)
    write(tmp_path / "images" / "film.ome.tif", film, "TCYX", TimeIncrement=2.5)
    write(tmp_path / "truth" / "film.tif", truth.astype(np.uint16), "TYX")
    in_process(config | {"truth": tmp_path / "truth"})
    expected = {"count": "6", "true_count": "6", "frames": "4", "frame_counts": "9 7 0 8"}
    assert {name: items(out)["film"][name] for name in expected} == expected
    frames = [row for row in table(out / "frames.tsv") if row["id"].startswith("film")]
    assert [(float(row["time_s"]), int(row["count"])) for row in frames] == [
        (0, 9),
        (2.5, 7),
        (5, 0),
        (7.5, 8),
    ]
    objects = [row for row in table(out / "objects.tsv") if row["id"].startswith("film")]
    assert [int(row["object"]) for row in objects] == list(range(1, 25))
    assert float(objects[-1]["time_s"]) == 7.5
    labels = tifffile.imread(next(out.glob("objects/film*.tif")))
    assert np.unique(labels[3]).tolist() == [0, *range(17, 25)]
    features = json.loads(next(out.glob("objects/film*.geojson")).read_text())["features"]
    assert len({feature["properties"]["name"] for feature in features}) == 24
    assert "6 objects a frame, in 4 frames" in (out / "report.html").read_text()


def test_a_channel_has_one_name():
    assert common_names([("Dapi", "gfp"), ("GFP", "DAPI"), ("DAPI", "GFP", "Cy5"), ("grey",)]) == [
        ("DAPI", "GFP"),
        ("GFP", "DAPI"),
        ("DAPI", "GFP", "Cy5"),
        ("grey",),
    ]
    assert common_names([("dapi",), ("dapi",), ("grey",)], trained=["DAPI"]) == [("DAPI",)] * 3
    assert common_names([("dapi",), ("grey",)], trained=["grey"]) == [("dapi",)] * 2


def test_overall_scores_are_of_unseen_pictures_and_a_channel_has_one_column(tmp_path):
    config = painted(tmp_path, channels=["DAPI", "GFP"]) | MODEL | {"truth": tmp_path / "truth"}
    write_nuclei(tmp_path, "later", 6, seed=1, channels=["Dapi", "gfp"])
    shutil.copy(tmp_path / "images" / "painted.ome.tif", tmp_path / "images" / "copy.ome.tif")
    for name in ("painted", "copy"):
        write(tmp_path / "truth" / f"{name}.tif", np.uint8(255) * (nuclei() > 0))
    summary = in_process(config)
    assert not summary.scores and "no overall scores" in summary.warnings[0][1]
    assert float(items(tmp_path / "out")["painted"]["iou"]) > 0.7
    objects = table(tmp_path / "out" / "objects.tsv")
    assert [name for name in objects[0] if name.startswith("mean_")] == ["mean_DAPI", "mean_GFP"]
    assert all(row["mean_GFP"] for row in objects)

    write(tmp_path / "truth" / "later.tif", np.uint8(255) * (nuclei(3) > 0))
    again = {"job": "predict", "model": tmp_path / "out" / "model.h5", "out": tmp_path / "again"}
    for run in (config, again | {key: config[key] for key in ("input", "truth")}):
        scores, rows = in_process(run).scores["nime-plus"], items(run["out"])
        assert [row["seen_in_training"] for row in rows.values()] == ["1", "0", "1"]
        assert scores["photos"] == 1 and scores["iou"] == pytest.approx(float(rows["later"]["iou"]))


@pytest.mark.parametrize(
    ("settings", "expected"), [({}, "9"), (MODEL, "9"), (MODEL | {"segment.object": 1}, "1")]
)
def test_a_background_with_the_lower_id_is_not_counted(tmp_path, settings, expected):
    in_process(painted(tmp_path, nucleus=2, ground=1) | settings)
    assert items(tmp_path / "out")["painted"]["count"] == expected


def test_a_close_up_stays_the_object():
    mask = np.ones((40, 40), np.uint8)
    mask[:8, :8] = 2
    assert Classes([1, 2], {}, {}, 1, {}, None, is_settled=False).settled([mask]).object_id == 1
