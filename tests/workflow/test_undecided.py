"""Images that give no ground for a call, and whether the others' confidence holds."""

import json

import numpy as np
import pytest
from PIL import Image, ImageDraw

import regionmetric as rm
from regionmetric.models.diagnose.fitting import Case
from regionmetric.pipeline.diagnose.scores import confidence_of, image_scores
from regionmetric.report.calibration import calibration
from tests.generated_cells import cohort, tissue, write_cohort
from tests.workflow.test_diagnose import by_id, diagnose, pooled, predict
from tests.workflow.test_other_labs import SIDE, tile, trained_once
from tests.workflow_runs import table


def test_an_undecided_image_is_called_nowhere_and_counts_as_wrong(tmp_path_factory, tmp_path):
    model = trained_once(tmp_path_factory.getbasetemp()) / "model.h5"
    marked = tile(21)
    ImageDraw.Draw(marked).line([0, 60, SIDE, 90], (30, 130, 90), 45)
    images = {
        "marked": (marked, "malignant"),
        "benign": (tile(20), "benign"),
        "malignant": (tile(21), "malignant"),
        "blank": (Image.new("RGB", (90, 60), "white"), "malignant"),
    }
    for name, (image, _) in images.items():
        image.save(tmp_path / f"{name}.png")
    rows = [f"{name}.png,{label}\n" for name, (_, label) in images.items()]
    (tmp_path / "sheet.csv").write_text("image,label\n" + "".join(rows))
    out = tmp_path / "out"
    summary = predict(model, tmp_path / "sheet.csv", out)

    call = by_id(out)["marked"]
    assert (call["predicted"], call["score"]) == ("undecided", "") and "pen marks" in call["warning"]
    assert {(row["predicted"], row["score"]) for row in table(out / "cells/marked.tsv")} == {
        ("undecided", "")
    }
    features = json.loads((out / "cells/marked.geojson").read_text())["features"]
    assert {feature["properties"]["classification"]["name"] for feature in features} == {"undecided"}
    assert set(rm.load(model).predict(tmp_path / "marked.png").cells["predicted"]) == {"undecided"}
    bands = [np.array(Image.open(out / f"overlays/{name}.jpg"))[1].mean() for name in ("marked", "malignant")]
    assert bands[0] < 60 < bands[1]

    expected = {"accuracy": 2 / 3, "sensitivity": 0.5, "specificity": 1, "f1": 2 / 3, "auc": 0.5}
    expected |= {"undecided": 1, "unscored": 1, "wrong_without_warning": 0}
    assert {name: float(pooled(out)[name]) for name in expected} == pytest.approx(expected)
    page = (out / "report.html").read_text()
    for sentence in ("1 image is undecided", "counted as wrong, the accuracy is 0.500"):
        assert sentence in page and sentence in " ".join(summary.remarks)
    assert "Of 2 calls, " in page


def test_the_cells_of_an_undecided_image_count_as_wrong_and_unwarned_errors_are_counted(tmp_path):
    def case(shift, seed, label):
        return Case(tissue(shift, seed, labels=np.full(30, f"{label} cell")), label)

    cases = [case(1.5 * (number % 2), number, ("benign", "malignant")[number % 2]) for number in range(16)]
    diagnose(write_cohort(tmp_path / "first", cases), tmp_path / "model")
    assert pooled(tmp_path / "model")["undecided"] == "0"
    new = [case(1.5, 20, "malignant"), case(1.5, 21, "benign"), case(40, 22, "malignant")]
    predict(tmp_path / "model/model.h5", write_cohort(tmp_path / "new", new), tmp_path / "out")
    metrics = pooled(tmp_path / "out")
    assert (metrics["undecided"], metrics["wrong_without_warning"]) == ("1", "1")
    cells = [row for path in (tmp_path / "out/cells").glob("*.tsv") for row in table(path)]
    right = sum(row["label"] == row["predicted"] for row in cells)
    assert float(metrics["cell_accuracy"]) == pytest.approx(right / 90)


def test_the_rule_any_has_no_calibration(tmp_path):
    diagnose(write_cohort(tmp_path / "in", cohort(each=3)), tmp_path / "out", **{"diagnose.rule": "any"})
    page = (tmp_path / "out/report.html").read_text()
    assert "ROC curves" in page and "Calibration" not in page


def test_no_call_is_wrong_for_each_of_three_labels():
    scores = np.vstack([np.eye(3), np.full((3, 3), np.nan)])
    expected = {"accuracy": 0.5, "sensitivity": 0.5, "specificity": 0.5, "f1": 0.4, "auc": 0.25}
    assert image_scores(np.arange(6) % 3, scores) == pytest.approx(expected)


def test_leads_imply_the_confidence_that_the_report_checks():
    assert confidence_of(np.log([1 / 9, 9])) == pytest.approx(0.9)
    assert confidence_of(np.log([0.1 / 0.6, 0.6 / 0.3, 0.3 / 0.6])) == pytest.approx(0.6)
    shown = calibration(np.array([0.6, 0.9, 0.95, 0.99]), np.array([True, True, False, True]))
    assert shown.sentence.startswith("Of 4 calls, 3 were made at 90% or more, and 2 of those were right.")
