"""The measure job, from files to its tables."""

import json
import shutil

import numpy as np
import pytest
import tifffile
from PIL import Image

from regionmetric import load
from regionmetric.command import targets
from regionmetric.errors import InputError
from regionmetric.pipeline.measure.demo import generate, write_demo
from tests.workflow_runs import in_process, planned, recomputed, table

THRESHOLD = {"measure.classify": "mean_marker", "measure.thresholds": [450]}


def write_wells(folder, names=("a", "b")):
    """One file a channel, and the nuclei as Cellpose names them. Returns the settings, and the positives."""
    for part in ("images", "nuclei"):
        (folder / part).mkdir()
    positives = {}
    for seed, name in enumerate(names):
        channels, labels, _, positives[name] = generate(0.4, seed)
        for channel, pixels in zip(("dna", "marker"), channels, strict=True):
            tifffile.imwrite(folder / "images" / f"{name}_{channel}.tif", pixels)
        tifffile.imwrite(folder / "nuclei" / f"{name}_dna_cp_masks.tif", labels)
    config = {"job": "measure", "input": folder / "images", "objects": folder / "nuclei"}
    return config | {"photos.channel_files": ["dna", "marker"], "out": folder / "out"}, positives


def test_clicks_give_classes_and_a_model_that_predicts_the_same(tmp_path):
    config = {"job": "measure", **write_demo(tmp_path), "out": tmp_path / "out"}
    summary = in_process(config)
    assert not summary.errors
    assert set(planned(config).schedule().results) <= {*targets.FILES, *targets.FOLDERS}
    assert [scores["accuracy"] > 0.9 for scores in summary.scores.values()] == [True]
    objects = table(tmp_path / "out/objects.tsv")
    truth = np.concatenate([generate((0.2, 0.6)[number % 2], number)[3] for number in range(8)])
    assert np.mean([row["predicted"] == "positive" for row in objects] == truth) > 0.97
    control, drug = (
        row for row in table(tmp_path / "out/conditions.tsv") if row["quantity"] == "share_positive"
    )
    assert (control["treatment"], drug["against"], drug["units"]) == ("control", "control", "4")
    assert 0 < float(drug["difference_low"]) < 0.4 < float(drug["difference_high"])

    with (tmp_path / "clicks/generated-0.csv").open("a") as clicks:
        clicks.write("900,900,positive\n")
    assert "measure_objects" not in recomputed(config)
    assert "Of 33 clicks in 4 images, 1 missed" in (tmp_path / "out/report.html").read_text()

    new = {"job": "predict", "model": tmp_path / "out/model.h5", "out": tmp_path / "new"}
    new["input"] = tmp_path / "images/generated-7.tif"
    with pytest.raises(InputError, match="--objects"):
        planned(new)
    assert not in_process(new | {"objects": tmp_path / "nuclei"}).errors
    expected = [(row["predicted"], row["score"]) for row in objects if row["id"] == "generated-7"]
    assert [(row["predicted"], row["score"]) for row in table(tmp_path / "new/objects.tsv")] == expected


def test_a_sheet_is_carried_as_text_and_changes_no_measurement(tmp_path):
    config, positives = write_wells(tmp_path)
    sheet = tmp_path / "sheet.csv"
    sheet.write_text(
        "image,Area,dose,note\nimages/a_dna.tif,cortex,007,=1+1\nimages/b_marker.tif,pons,1e3,\n"
    )
    config |= {"input": sheet, **THRESHOLD}
    assert not in_process(config).errors
    first = table(tmp_path / "out/objects.tsv")[0]
    assert (first["id"], first["sheet_Area"], first["dose"], first["note"]) == ("a", "cortex", "007", "'=1+1")
    channels, labels, _, _ = generate(0.4, 0)
    assert float(first["area"]) == np.count_nonzero(labels == 1)
    assert float(first["mean_marker"]) == pytest.approx(channels[1][labels == 1].mean(), rel=1e-6)
    counts = {row["id"]: int(row["count_positive"]) for row in table(tmp_path / "out/items.tsv")}
    assert counts == {name: positive.sum() for name, positive in positives.items()}

    sheet.write_text(sheet.read_text().replace("pons", "medulla"))
    changed = {"measure.by": ["area"], "measure.thresholds": [450, 5000, 6000]}
    assert "measure_objects" not in recomputed(config | changed)
    scores = [float(row["h_score"]) for row in table(tmp_path / "out/items.tsv")]
    assert scores == pytest.approx([100 * positive.mean() for positive in positives.values()])
    assert "only one image of cortex; medulla" in (tmp_path / "out/report.html").read_text()


def test_a_missing_or_bad_file_fails_alone_and_an_empty_one_counts_zero(tmp_path):
    config, positives = write_wells(tmp_path, "abcd")
    (tmp_path / "nuclei/b_dna_cp_masks.tif").unlink()
    (tmp_path / "images/c_marker.tif").write_bytes(b"cut")
    tifffile.imwrite(tmp_path / "nuclei/d_dna_cp_masks.tif", np.zeros((192, 192), np.uint16))
    summary = in_process(config | THRESHOLD)
    assert sorted(item for item, _ in summary.errors) == ["b", "c"]
    items = [(row["status"], row["count"]) for row in table(tmp_path / "out/items.tsv")]
    assert items == [("done", str(len(positives["a"]))), ("failed", ""), ("failed", ""), ("done", "0")]
    (share,) = (row for row in table(tmp_path / "out/conditions.tsv") if row["quantity"] == "share_positive")
    assert (share["units"], float(share["mean"])) == ("1", pytest.approx(positives["a"].mean()))


def test_cellpose_may_have_saved_beside_the_images(tmp_path):
    config, positives = write_wells(tmp_path, "a")
    shutil.move(tmp_path / "nuclei/a_dna_cp_masks.tif", tmp_path / "images")
    Image.new("RGB", (192, 192)).save(tmp_path / "images/a_dna_outlines.png")
    assert not in_process(config | {"objects": tmp_path / "images"}).errors
    items = [(row["id"], int(row["count"])) for row in table(tmp_path / "out/items.tsv")]
    assert items == [("a", len(positives["a"]))]


def test_children_in_a_time_series_of_stacks(tmp_path):
    nuclei = np.zeros((2, 3, 40, 40), np.uint16)
    nuclei[:, :, 5:15, 5:15] = 1
    nuclei[1, :, 20:30, 20:30] = 2
    nuclei[0, :, 35:37, 35:37] = 3
    foci = np.zeros_like(nuclei)
    foci[1, 1, 22, 22] = 1
    foci[1, 1, 26, 26] = 2
    for name, pixels in (("film", 100 * nuclei), ("nuclei", nuclei), ("foci", foci)):
        tifffile.imwrite(tmp_path / f"{name}.tif", pixels, imagej=True, metadata={"axes": "TZYX"})
    config = {"job": "measure", "input": tmp_path / "film.tif", "objects": tmp_path / "nuclei.tif"}
    config |= {"children": tmp_path / "foci.tif", "measure.min_area": 20, "out": tmp_path / "out"}
    assert not in_process(config).errors
    assert [row["children"] for row in table(tmp_path / "out/objects.tsv")] == ["0", "0", "2"]
    assert [row["parent"] for row in table(tmp_path / "out/children.tsv")] == ["2", "2"]
    means = {row["quantity"]: float(row["mean"]) for row in table(tmp_path / "out/conditions.tsv")}
    assert (means["count"], means["mean_children"]) == pytest.approx((1.5, 2 / 3))
    assert "Left out: 1 too small." in (tmp_path / "out/report.html").read_text()


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"sweep.measure.ring": [2, 3]}, "no `sweep`"),
        ({"measure.by": ["dose"]}, "no column 'dose'"),
        ({"measure.pattern": "{well}_s{site}"}, "does not fit a, b"),
    ],
)
def test_what_cannot_be_done_is_refused_before_any_work(tmp_path, settings, cause):
    with pytest.raises(InputError, match=cause):
        planned(write_wells(tmp_path)[0] | settings)


def test_a_slide_counts_each_object_of_its_regions_once(tmp_path):
    labels = np.zeros((600, 4400), np.uint16)
    for number, left in enumerate(range(20, 4380, 27), 1):
        labels[300:320, left : left + 20] = number
    with tifffile.TiffWriter(tmp_path / "slide.svs") as file:
        photo = np.repeat(np.where(labels, 90, 240).astype(np.uint8)[..., None], 3, axis=2)
        file.write(photo, tile=(256, 256), subifds=1, photometric="rgb")
        file.write(photo[::4, ::4], tile=(256, 256), subfiletype=1, photometric="rgb")
    tifffile.imwrite(tmp_path / "nuclei.tif", labels, tile=(256, 256))
    ring = [[[1000, 0], [4400, 0], [4400, 600], [1000, 600], [1000, 0]]]
    feature = {"type": "Feature", "geometry": {"type": "Polygon", "coordinates": ring}, "properties": {}}
    (tmp_path / "regions.geojson").write_text(json.dumps(feature))
    (tmp_path / "sheet.csv").write_text("image,regions\nslide.svs,regions.geojson\n")
    config = {"job": "measure", "input": tmp_path / "sheet.csv", "objects": tmp_path / "nuclei.tif"}
    assert "measure_windows" in recomputed(config | {"out": tmp_path / "out"})
    objects = table(tmp_path / "out/objects.tsv")
    assert sorted(int(row["object"]) for row in objects) == list(range(37, labels.max() + 1))
    assert {float(row["area"]) for row in objects} == {400}


def test_an_image_of_another_number_type_is_not_classified_by_its_intensity(tmp_path):
    config, _ = write_wells(tmp_path, "abc")
    for path in (tmp_path / "images").glob("c_*"):
        tifffile.imwrite(path, (tifffile.imread(path) // 16).astype(np.uint8))
    in_process(config | THRESHOLD)
    items = table(tmp_path / "out/items.tsv")
    assert [row["status"] == "done" for row in items] == [True, True, False]
    assert "uint8" in items[2]["message"]
    model = load(tmp_path / "out")
    with pytest.raises(InputError, match="another scale"):
        model.predict(np.zeros((9, 9, 2), np.uint8), np.eye(9, dtype=int))
