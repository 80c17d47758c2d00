"""The diagnose job and its predictions, from files to files."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import tifffile
from PIL import Image

from regionmetric.errors import InputError
from regionmetric.files import store
from regionmetric.files.marks.cells import read_cells
from regionmetric.models.diagnose.fitting import Case
from regionmetric.pipeline.diagnose.demo import generate
from tests.generated_cells import NAMES, QUICK, cohort, tissue, write_cells, write_cohort
from tests.workflow_runs import in_process, table

FORMAT_1 = Path(__file__).parents[1] / "data" / "format-1"


def diagnose(sheet, out, **settings):
    return in_process(
        {"job": "diagnose", "input": str(sheet), "out": str(out), "folds": 2} | QUICK | settings
    )


def predict(model, source, out, **settings):
    return in_process(
        {"job": "predict", "model": str(model), "input": str(source), "out": str(out)} | settings
    )


def by_id(out, name="predictions.tsv"):
    return {row["id"]: row for row in table(out / name)}


def pooled(out):
    return {row["metric"]: row["value"] for row in table(out / "metrics.tsv") if row["fold"] == "all"}


def messages(notes):
    return "\n".join(" ".join(note) for note in notes)


@pytest.fixture(scope="module")
def slides(tmp_path_factory):
    """A run on generated tiles, with a blank tile, a broken file and a row without a label."""
    folder = tmp_path_factory.mktemp("slides")
    lines = ["image,label,group"]
    for number in range(13):
        Image.fromarray(generate(number % 2, number, 128)[0]).save(folder / f"s{number}.png")
        lines.append(
            f"s{number}.png,{('benign', 'malignant')[number % 2] if number < 12 else ''},p{number // 2}"
        )
    Image.new("RGB", (90, 60), "white").save(folder / "blank.png")
    (folder / "broken.png").write_text("not an image")
    (folder / "sheet.csv").write_text("\n".join([*lines, "blank.png,malignant,p0", "broken.png,benign,p1"]))
    notes = diagnose(folder / "sheet.csv", folder / "out", **{"diagnose.landmarks": 60})
    assert [item for item, _ in notes.errors] == ["broken"]
    return folder


def test_each_image_is_called_once_out_of_fold(slides):
    rows = table(slides / "out" / "predictions.tsv")
    assert list(rows[0]) == ["id", "method", "fold", "label", "predicted", "score", "warning"]
    calls = by_id(slides / "out")
    assert len(rows) == len(calls) == 14
    for number in range(13):
        call = calls[f"s{number}"]
        assert (call["predicted"] == "malignant") == (float(call["score"]) > 0) == bool(number % 2)
        assert call["fold"] == calls[f"s{number // 2 * 2}"]["fold"]
    assert calls["s12"]["fold"] == "" and {calls[f"s{n}"]["fold"] for n in range(12)} == {"0", "1"}
    assert float(pooled(slides / "out")["auc"]) == 1
    # Six patients, all right.
    assert float(pooled(slides / "out")["accuracy_low"]) == pytest.approx(0.025 ** (1 / 6))


def test_a_blank_tile_has_no_cells_and_a_broken_one_fails_alone(slides):
    out = slides / "out"
    assert [by_id(out)["blank"][key] for key in ("predicted", "score")] == ["no cells", ""]
    items = by_id(out, "items.tsv")
    assert [items[name]["status"] for name in ("s0", "blank", "broken")] == ["done", "no cells", "failed"]
    assert table(out / "cells" / "blank.tsv") == []
    page = (out / "report.html").read_text()
    assert (
        "not for the diagnosis of patients" in page and "No cell was found" in page and "ROC curves" in page
    )


def test_cells_go_out_as_a_table_geojson_and_an_overlay(slides):
    out = slides / "out"
    rows, shapes = table(out / "cells" / "s1.tsv"), read_cells(out / "cells" / "s1.geojson")
    assert len(rows) == int(by_id(out, "items.tsv")["s1"]["cells"]) > 10
    assert shapes.labels == [row["predicted"] for row in rows]
    assert shapes.select(["score"]).ravel().tolist() == [float(row["score"]) for row in rows]
    np.testing.assert_allclose(shapes.xy, [[float(row["x"]), float(row["y"])] for row in rows], atol=4)
    assert Image.open(out / "overlays" / "s1.jpg").size == (128, 128)


def test_predicting_a_folder_repeats_the_final_fit_also_in_16_bits(slides, tmp_path):
    (tmp_path / "new").mkdir()
    shutil.copy(slides / "s12.png", tmp_path / "new")
    tifffile.imwrite(
        tmp_path / "new" / "deep.tif", np.asarray(Image.open(slides / "s12.png")) * np.uint16(257)
    )
    assert not predict(slides / "out" / "model.h5", tmp_path / "new", tmp_path / "out").errors
    calls = by_id(tmp_path / "out")
    assert calls["s12"] == by_id(slides / "out")["s12"] == calls["deep"] | {"id": "s12"}
    assert table(tmp_path / "out" / "metrics.tsv") == []


def test_a_model_of_images_asks_for_images(slides, tmp_path):
    with pytest.raises(InputError, match="features come from the images, but rows 2, 3 have none"):
        predict(slides / "out" / "model.h5", write_cohort(tmp_path, cohort(each=1)), tmp_path / "out")


def test_predict_refuses_another_rule_and_an_incomplete_model(slides, tmp_path):
    model = slides / "out" / "model.h5"
    with pytest.raises(InputError, match=r"diagnose\.rule 'pooled'; predict cannot change"):
        predict(model, slides / "s1.png", tmp_path / "out", **{"diagnose.rule": "any"})
    store.write(tmp_path / "cut.h5", store.read(model, "model", ["job", "settings", "spec"]), "model")
    with pytest.raises(InputError, match=r"cut\.h5: not a complete model of diagnose"):
        predict(tmp_path / "cut.h5", slides / "s1.png", tmp_path / "out")


def test_a_model_of_given_cells_warns_when_it_has_to_detect_them(slides, tmp_path):
    model = store.read(slides / "out" / "model.h5", "model")
    assert not model["weights"]["own_cells"]
    model["weights"]["own_cells"] = True
    store.write(tmp_path / "model.h5", model, "model")
    notes = predict(tmp_path / "model.h5", slides / "blank.png", tmp_path / "out")
    assert "nuclei are detected instead" in messages(notes.warnings)
    assert by_id(tmp_path / "out")["blank"]["predicted"] == "no cells"


def test_qupath_centroids_need_a_pixel_size(slides, tmp_path):
    rows = [f"{x / 2}\t{y / 2}" for x, y in generate(1, 1, 128)[1]]
    (tmp_path / "q.tsv").write_text("\n".join(["Centroid X µm\tCentroid Y µm", *rows]), encoding="utf-8")
    (tmp_path / "sheet.csv").write_text(f"image,cells\n{slides / 's1.png'},q.tsv\n")
    where = slides / "out" / "model.h5", tmp_path / "sheet.csv", tmp_path / "out"
    assert "cells.pixel_size" in messages(predict(*where).errors)
    assert not predict(*where, **{"cells.pixel_size": 0.5}).errors
    assert by_id(tmp_path / "out")["s1"]["predicted"] == "malignant"


def test_a_folds_scores_do_not_depend_on_its_own_labels_or_its_other_images(tmp_path):
    def run(name, flip):
        (tmp_path / name).mkdir()
        lines = ["cells,label,fold"]
        for number in range(18):
            kind, fold = number % 2, number % 3
            said = kind ^ (flip and fold == 0)
            shift = 50 if flip and number == 0 else kind
            write_cells(
                tmp_path / name / f"{number}.csv", tissue(shift, number, labels=np.full(30, f"c{said}"))
            )
            lines.append(f"{number}.csv,{said},{fold}")
        (tmp_path / name / "sheet.csv").write_text("\n".join(lines))
        diagnose(tmp_path / name / "sheet.csv", tmp_path / name / "out", methods=["nime-plus", "nime-ck"])
        return [row for row in table(tmp_path / name / "out" / "predictions.tsv") if row["id"] != "0"]

    for before, after in zip(run("true", False), run("flipped", True), strict=True):
        assert (before["score"] == after["score"]) == (before["fold"] == "0")
    assert float(pooled(tmp_path / "true" / "out")["cell_accuracy"]) > 0.8


def test_a_sheet_from_a_spreadsheet_gives_the_same_calls(tmp_path):
    sheet = write_cohort(tmp_path / "in", cohort())
    diagnose(sheet, tmp_path / "clean")
    rows = [
        line.replace("\t", ";").replace(";benign", "; Benign", n % 3 == 0)
        for n, line in enumerate(sheet.read_text().splitlines()[1:])
    ]
    sheet.write_bytes("\r\n".join(["\ufeffMy study", "Cells; Label;Group", *rows[::-1], ";;"]).encode())
    for path in sheet.parent.glob("*.csv"):
        header, *cells = path.read_text().replace(",", ";").splitlines()
        path.write_text("\n".join([header, *(line.replace(".", ",") for line in cells[::-1])]))
    diagnose(sheet, tmp_path / "messy")
    assert by_id(tmp_path / "messy") == by_id(tmp_path / "clean")


def test_the_faults_of_a_sheet_are_refused_together_before_any_work(tmp_path):
    write_cohort(tmp_path, cohort(each=2))
    rows = [
        "cells,label,group,fold",
        "t00.csv,0,ann,1",
        "t01.csv,1,ann,2",
        "t01.csv,0,bo,1",
        "gone.csv,1,cy,2",
    ]
    (tmp_path / "bad.csv").write_text("\n".join(rows))
    with pytest.raises(InputError) as refused:
        diagnose(tmp_path / "bad.csv", tmp_path / "out")
    for fault in (
        "'ann' is in fold 1 (row 2) and fold 2 (row 3)",
        "rows 3, 4: the id",
        "row 5: the cells file",
    ):
        assert fault in str(refused.value)
    assert not list((tmp_path / "out").rglob("*.h5"))


def test_grades_with_odd_names_few_cells_and_a_faulty_table(tmp_path):
    cases = [*cohort(["g1", "<script>", "=1+1"], 4, 2.5), Case(tissue(9, 0, count=2), "lone")]
    cases += [Case(tissue(0, 0, count=0), "g1"), Case(tissue(0, 1), "g1")]
    names = ["007", "7", "NA", "a b,{é}&", "<i>", *"fghijklm", "empty", "faulty"]
    sheet = write_cohort(tmp_path / "in", cases, names)
    faulty = sheet.with_name("faulty.csv")
    faulty.write_text(faulty.read_text() + "1,1,0,0,oops,0,0,0\n")
    notes = diagnose(sheet, tmp_path / "out")
    assert [item for item, _ in notes.errors] == ["faulty"] and "row 32, column 'stain.a'" in notes.errors[0][
        1
    ]
    assert "only one image has the label lone" in messages(notes.warnings)
    assert "'lone' is absent from fold" in messages(notes.warnings)
    calls = by_id(tmp_path / "out")
    assert set(calls) == set(names[:-1]) and calls["empty"]["predicted"] == "no cells"
    assert calls["l"]["label"] == calls["l"]["predicted"] == "'=1+1"
    assert float(calls["m"]["score_lone"]) < 0 < float(calls["007"]["score_g1"])
    lone, other = (table(tmp_path / "out" / "cells" / f"{name}.tsv")[0] for name in ("m", "007"))
    assert list(lone) == list(other) and float(lone["score_lone"]) == 0
    page = (tmp_path / "out" / "report.html").read_text()
    assert "<script>" not in page and "<i>" not in page and "&lt;script&gt;" in page
    assert len(json.loads((tmp_path / "out" / "cells" / "a b,{é}&.geojson").read_text())["features"]) == 30


def test_a_sweep_calls_each_image_once(tmp_path):
    sheet = write_cohort(tmp_path / "in", cohort(each=8, step=0.8))
    sweep = {"sweep.diagnose.rule": ["any", "pooled"], "methods": ["lmca", "pooled"], "repeats": 2}
    write_cells(sheet.with_name("t03.csv"), tissue(0, 3), NAMES[1:])
    notes = diagnose(sheet, tmp_path / "out", **sweep, **{"sweep.bags.k1": [1, 2]})
    assert not notes.errors
    assert "'bags.k1' changes nothing" in messages(notes.warnings) and "rule" not in messages(notes.warnings)
    assert "the cells of t03 have no number for some of them: shape.a" in messages(notes.warnings)
    assert len(table(tmp_path / "out" / "predictions.tsv")) == 2 * 16
    assert len(table(tmp_path / "out" / "sweep.tsv")) == 4 * 2 * 2


def test_a_model_of_format_1_matches_columns_by_name_and_lists_the_missing(tmp_path):
    sheet = write_cohort(tmp_path / "in", cohort(each=2, seed=5))
    cells = tissue(1.5, (5, 1, 0), labels=np.full(30, "stroma"))
    write_cells(tmp_path / "in" / "turned.csv", cells, NAMES[::-1])
    write_cells(tmp_path / "in" / "short.csv", cells, NAMES[2:])
    sheet.write_text(sheet.read_text() + "turned.csv\tMalignant\t\nshort.csv\t\t\n")
    notes = predict(FORMAT_1 / "diagnose-model.h5", sheet, tmp_path / "out")
    assert [item for item, _ in notes.errors] == ["short"] and "'shape.a', 'shape.b'" in notes.errors[0][1]
    calls = by_id(tmp_path / "out")
    assert calls["turned"]["score"] == calls["t02"]["score"]
    assert float(calls["t02"]["score"]) == pytest.approx(2.7884, abs=1e-3)
    assert float(pooled(tmp_path / "out")["accuracy"]) == 1
    assert "cell_accuracy" not in pooled(tmp_path / "out")  # the model knows no stroma


def test_results_of_format_1_open():
    results = store.read(FORMAT_1 / "diagnose-results.h5", "results")
    assert results["classes"] == ["benign", "malignant"]
    assert len(results["tables"]["predictions"]["score"]) == 12


@pytest.mark.deep
@pytest.mark.slow
def test_dinov2_features_train_and_predict(slides, tmp_path):
    pytest.importorskip("transformers")
    notes = diagnose(slides / "sheet.csv", tmp_path / "out", features="dinov2")
    assert [item for item, _ in notes.errors] == ["broken"]
    assert "dinov2.383" in store.read(tmp_path / "out" / "model.h5", "model")["weights"]["names"]
    assert float(pooled(tmp_path / "out")["auc"]) > 0.9
    predict(tmp_path / "out" / "model.h5", slides / "s12.png", tmp_path / "new")
    assert by_id(tmp_path / "new")["s12"] == by_id(tmp_path / "out")["s12"]


def test_a_method_that_scores_no_cells_gives_them_the_images_call(slides, tmp_path):
    diagnose(slides / "sheet.csv", tmp_path, methods=["pooled"], folds=2)
    assert {(row["predicted"], row["score"]) for row in table(tmp_path / "cells/s1.tsv")} == {
        ("malignant", "")
    }
