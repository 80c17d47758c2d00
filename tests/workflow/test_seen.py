"""No score comes from what a model has learned from, and a model gives neither names nor photos away."""

import shutil

import numpy as np
import pytest
import tifffile
from PIL import Image

from regionmetric.errors import InputError
from regionmetric.files import store
from regionmetric.files.digests import file_digest
from regionmetric.files.ledger import Ledger
from regionmetric.pipeline.diagnose.demo import generate
from tests.generated_bags import make_bags, table_rows, write_rows
from tests.workflow_runs import in_process, planned, table

LABELS = ("benign", "malignant")


def write_sheet(path, rows):
    """Each row is a file, the seed of its picture, and a patient."""
    for name, seed, _ in rows:
        Image.fromarray(generate(seed % 2, seed, 96)[0]).save(path.parent / name)
    lines = [[name, LABELS[seed % 2], patient] for name, seed, patient in rows]
    return write_rows(path, [["image", "label", "patient"], *lines])


def train(job, sheet, out, **settings):
    config = {"job": job, "input": sheet, "folds": 2, "methods": ["pooled"], "bags.regions": 4, "out": out}
    summary = in_process(config | settings)
    assert not summary.errors
    return summary


def predict(model, sheet, out):
    summary = in_process({"job": "predict", "model": model, "input": sheet, "out": out})
    items = table(out / "items.tsv")
    assert {item["status"] for item in items} == {"done"}
    return summary, {item["id"] for item in items if item["seen_in_training"] == "1"}


@pytest.fixture(scope="module", params=["diagnose", "tag"])
def trained(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp(request.param)
    rows = [(f"biopsy{seed}.png", seed, f"Name{seed // 2}") for seed in range(8)]
    method = {"diagnose": "pooled", "tag": "rb2c"}[request.param]
    train(request.param, write_sheet(folder / "sheet.csv", rows), folder / "out", methods=[method])
    return folder


def test_patients_stay_in_one_fold_and_the_report_says_so(trained):
    folds = [item["fold"] for item in table(trained / "out/items.tsv")]
    assert folds[::2] == folds[1::2]
    assert "is used as the group" in (trained / "out/report.html").read_text()


def test_the_training_images_get_calls_but_no_scores(trained, tmp_path):
    summary, seen = predict(trained / "out/model.h5", trained / "sheet.csv", tmp_path)
    assert len(seen) == 8 and not summary.scores and not table(tmp_path / "metrics.tsv")
    assert "were seen in training" in (tmp_path / "report.html").read_text()


def test_copies_and_their_patients_are_left_out_of_the_scores(trained, tmp_path):
    new = [("new0.png", 20, "a"), ("new1.png", 21, "b")]
    known = [("copy.tif", 0, "c"), ("sibling.png", 23, "c"), ("namesake.png", 24, "name1")]
    model = trained / "out/model.h5"
    alone, _ = predict(model, write_sheet(tmp_path / "new.csv", new), tmp_path / "out")
    mixed, seen = predict(model, write_sheet(tmp_path / "all.csv", new + known), tmp_path / "out")
    assert seen == {"copy", "sibling", "namesake"}
    ((method, scores),) = alone.scores.items()
    assert mixed.scores[method] == scores | {"seen_in_training": 3}

    # The patients' names stay behind when the model is passed on.
    assert predict(shutil.copy(model, tmp_path), tmp_path / "all.csv", tmp_path / "out")[1] == {
        "copy",
        "sibling",
    }


def test_a_model_holds_no_names_paths_or_photos(trained):
    model = repr(store.read(trained / "out/model.h5", "model"))
    for private in ("biopsy", "Name", str(trained), "JFIF"):
        assert private not in model
    assert "image/jpeg" in (trained / "out/report.html").read_text()


def test_photos_and_ids_are_shared_on_request(tmp_path):
    sheet = write_sheet(tmp_path / "sheet.csv", [(f"t{seed}.png", seed, "") for seed in range(4)])
    train("tag", sheet, tmp_path / "out", **{"tag.share_photos": True})
    weights = store.read(tmp_path / "out/model.h5", "model")["weights"]
    assert weights["catalogue"]["ids"][0] == "t0" and b"JFIF" in weights["thumbnails"]["picture"]["content"]


def test_a_model_without_fingerprints_knows_its_images_from_its_results(tmp_path):
    rows = [(f"t{seed}.png", seed, "") for seed in range(4)]
    out = tmp_path / "out"
    train("diagnose", write_sheet(tmp_path / "sheet.csv", rows), out)
    model = store.read(out / "model.h5", "model")
    store.write(out / "model.h5", model | {"fingerprints": []}, "model")
    Ledger(Ledger.read(out).files | {"model.h5": [file_digest(out / "model.h5")]}).write(out)
    sheet = write_sheet(tmp_path / "new.csv", [("copy.png", 0, ""), ("new.png", 9, "")])
    assert predict(out / "model.h5", sheet, tmp_path / "said")[1] == {"copy"}
    summary, _ = predict(shutil.copy(out / "model.h5", tmp_path), sheet, tmp_path / "said")
    assert any("cannot recognise its training images" in text for _, text in summary.warnings)


@pytest.mark.parametrize("job", ["diagnose", "tag"])
def test_copies_in_one_sheet_share_a_fold(job, tmp_path):
    rows = [(f"{seed}{copy}", seed, "") for seed in range(6) for copy in ("a.png", "b.tif")]
    summary = train(job, write_sheet(tmp_path / "sheet.csv", rows), tmp_path / "out", folds=3)
    folds = [item["fold"] for item in table(tmp_path / "out/items.tsv")]
    assert folds[::2] == folds[1::2] and any("0a = 0b" in text for _, text in summary.warnings)


def test_bags_are_recognised_under_other_ids_and_in_another_order(tmp_path):
    (bags, y), (new, new_y) = make_bags(20), make_bags(3, seed=1)
    train("tag", write_rows(tmp_path / "bags.csv", table_rows(bags, y)), tmp_path / "out")
    rows = table_rows([*new, bags[7][::-1]], np.vstack([new_y, y[7]]))
    assert predict(tmp_path / "out/model.h5", write_rows(tmp_path / "new.csv", rows), tmp_path / "said")[
        1
    ] == {"b4"}


def test_a_test_set_is_not_scored_by_its_copies_in_the_training_set(tmp_path):
    bags, y = make_bags(20)
    training = write_rows(tmp_path / "train.csv", table_rows(bags, y))
    test = write_rows(tmp_path / "test.csv", table_rows(bags[:5], y[:5]))
    train("tag", training, tmp_path / "out", methods=["rb2c"], **{"tag.test": test})
    nearest = {row["nearest_id"] for row in table(tmp_path / "out/explanations.tsv")}
    assert nearest and nearest.isdisjoint(f"b{number}" for number in range(1, 6))
    with pytest.raises(InputError, match="nothing to learn from"):
        planned({"job": "tag", "input": training, "tag.test": training, "out": tmp_path / "out"})


def test_a_bag_tables_patient_is_a_group_and_no_feature(tmp_path):
    header, *rows = table_rows(*make_bags(20))
    rows = [[*header, "patient"], *([*row, str(int(row[0][1:]) // 4)] for row in rows)]
    train("tag", write_rows(tmp_path / "bags.csv", rows), tmp_path / "out")
    assert len({(item["group"], item["fold"]) for item in table(tmp_path / "out/items.tsv")}) == 6
    assert "patient" not in store.read(tmp_path / "out/model.h5", "model")["weights"]["columns"]


def test_a_picture_of_8_bits_is_not_tagged_by_its_values_among_16_bit_ones(tmp_path):
    lines = [["image", "labels"]]
    for seed in range(5):
        pixels = np.random.default_rng(seed).integers(0, 250, (40, 40)).astype("u2" if seed else "u1")
        tifffile.imwrite(tmp_path / f"{seed}.tif", pixels)
        lines.append([f"{seed}.tif", LABELS[seed % 2]])
    train("tag", write_rows(tmp_path / "sheet.csv", [lines[0], *lines[2:]]), tmp_path / "out")
    config = {
        "job": "predict",
        "model": tmp_path / "out/model.h5",
        "input": write_rows(tmp_path / "new.csv", lines),
    }
    ((item, message),) = in_process(config | {"out": tmp_path / "said"}).errors
    assert item == "0" and "uint8, and cannot be compared with the uint16" in message
