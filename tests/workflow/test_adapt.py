"""Adapting a model of diagnose to another lab, from files to files."""

import shutil

import pytest

import regionmetric as rm
from regionmetric.errors import InputError
from regionmetric.models.diagnose.fitting import Case
from tests.generated_cells import cohort, tissue, write_cohort
from tests.workflow.test_diagnose import FORMAT_1, by_id, diagnose, messages, pooled, predict
from tests.workflow_runs import in_process, table, without_snakemake

LABELS = ("benign", "malignant")


def other_lab(each, seed=7):
    """Its benign cells look nearly like the first lab's malignant ones."""
    return [
        Case(tissue(1.1 + 1.2 * grade, (seed, grade, number)), label)
        for grade, label in enumerate(LABELS)
        for number in range(each)
    ]


def adapt(model, sheet, out):
    return in_process({"job": "adapt", "model": model, "input": sheet, "out": out})


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("first lab")
    diagnose(write_cohort(folder / "in", cohort()), folder / "out")
    return folder / "out/model.h5"


def test_the_adapted_model_suits_the_other_lab_and_knows_the_images_of_both(model, tmp_path):
    before = model.read_bytes()
    new = [Case(case.cells, "") for case in other_lab(3, seed=8)]
    sheet = write_cohort(tmp_path / "in", [*other_lab(5), *new, cohort()[0]])
    without_snakemake("adapt", model, sheet, "-o", tmp_path / "out")
    assert model.read_bytes() == before
    first, adapted = rm.load(model), rm.load(tmp_path / "out")
    assert set(first.fingerprints) < set(adapted.fingerprints)
    assert len(adapted.fingerprints) == 12 + 10

    calls = by_id(tmp_path / "out")
    for number, label in enumerate(["benign"] * 3 + ["malignant"] * 3, 10):
        diagnosis = adapted.predict(None, cells=sheet.with_name(f"t{number}.csv"))
        assert diagnosis.label == calls[f"t{number}"]["predicted"] == label
        assert diagnosis.scores["malignant"] == pytest.approx(float(calls[f"t{number}"]["score"]), abs=1e-5)
    assert first.predict(None, cells=sheet.with_name("t10.csv")).label != "benign"
    assert [name for name, call in calls.items() if call["seen_in_training"] == "1"] == ["t16"]
    assert pooled(tmp_path / "out")["seen_in_training"] == "1"
    assert "This is an adapted model" in (tmp_path / "out/report.html").read_text()

    # A labelled image's score is that of a model which was adapted without its fold.
    others = [call for call in calls.values() if call["fold"] not in ("", calls["t00"]["fold"])]
    files = [sheet.with_name(f"{call['id']}.csv") for call in others]
    without = first.adapt([None] * len(files), [call["label"] for call in others], cells=files)
    score = without.predict(None, cells=sheet.with_name("t00.csv")).scores["malignant"]
    assert float(calls["t00"]["score"]) == pytest.approx(score, abs=1e-4)


def test_one_image_of_each_label_gives_a_model_of_format_1_no_scores_but_a_model(tmp_path):
    sheet = write_cohort(tmp_path / "in", other_lab(1))
    notes = adapt(FORMAT_1 / "diagnose-model.h5", sheet, tmp_path / "out")
    assert not notes.errors and "the adapted model is not scored" in messages(notes.warnings)
    assert table(tmp_path / "out/metrics.tsv") == []
    assert {row["seen_in_training"] for row in table(tmp_path / "out/items.tsv")} == {"1"}
    assert rm.load(tmp_path / "out").fitted_weights.correction.any()
    assert "2 of the 2 items were seen" in messages(
        predict(tmp_path / "out/model.h5", sheet, tmp_path / "new").warnings
    )


def test_a_fold_that_lacks_a_label_for_want_of_cells_does_not_cost_the_model(model, tmp_path):
    cases = [*other_lab(2)[:3], Case(tissue(0, 0, count=0), "malignant")]
    notes = adapt(model, write_cohort(tmp_path / "in", cases), tmp_path / "out")
    assert "as it was before adapting" in messages(notes.warnings)
    assert (tmp_path / "out/model.h5").exists()


def test_what_cannot_be_adapted_is_refused_before_any_work(model, tmp_path):
    sheet = write_cohort(tmp_path / "in", other_lab(1))
    (tmp_path / "link").symlink_to(model.parent)
    shutil.copy(model, tmp_path / "copy.h5")
    for source, out in ((model, model.parent), (model, tmp_path / "link"), (tmp_path / "copy.h5", tmp_path)):
        with pytest.raises(InputError, match="this folder holds the model to adapt"):
            adapt(source, sheet, out)
    with pytest.raises(InputError, match="a model of tag; only one of diagnose"):
        adapt(FORMAT_1 / "tag-model.h5", sheet, tmp_path / "out")
    for labels, message in (
        (["Benign", "benign"], "none is malignant"),
        ([*LABELS, "odd"], "cannot learn odd"),
    ):
        with pytest.raises(InputError, match=message):
            adapt(model, write_cohort(tmp_path / "bad", cohort(labels, each=1)), tmp_path / "out")
    assert not list((tmp_path / "out").rglob("*.h5"))
