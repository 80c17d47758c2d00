"""The tag job and its predictions, from files to outputs."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from matplotlib.figure import Figure
from PIL import Image
from sklearn.base import clone
from sklearn.metrics import label_ranking_average_precision_score

from regionmetric import RB2CPlus, load
from regionmetric.errors import InputError
from regionmetric.files import store
from regionmetric.models.tag import choices
from regionmetric.pipeline.tag.demo import write_demo
from tests.generated_bags import make_bags, table_rows, write_rows
from tests.workflow_runs import in_process, outputs, planned, regionmetric, table, without_snakemake

FORMAT_1 = Path(__file__).parents[1] / "data" / "format-1"
BAGS, Y = make_bags(36)
FOLDS = [number % 3 for number in range(36)]


def run(source, out, **settings):
    dotted = {key.replace("__", "."): value for key, value in settings.items()}
    return in_process({"job": "tag", "input": source, "out": out} | dotted)


def predict(model, source, out, **settings):
    return run(source, out, job="predict", model=model, **settings)


def scores(out, method="rb2c-plus"):
    rows = [row for row in table(out / "predictions.tsv") if row["method"] == method]
    found = {(row["id"], row["label"]): float(row["score"]) for row in rows}
    assert len(found) == len(rows)
    return found


def metric(out, name, method="rb2c-plus", fold="all"):
    rows = table(out / "metrics.tsv")
    return next(
        float(r["value"]) for r in rows if (r["method"], r["fold"], r["metric"]) == (method, fold, name)
    )


def records(out, stage):
    return len(list(out.glob(f"work/{stage}/records/*/*.h5")))


@pytest.fixture(scope="module")
def bags(tmp_path_factory):
    """A run on a bag table whose last six bags have no labels."""
    folder = tmp_path_factory.mktemp("bags")
    write_rows(folder / "bags.csv", table_rows(BAGS, Y & (np.arange(36) < 30)[:, None], FOLDS))
    run(folder / "bags.csv", folder / "out", methods=["rb2c-plus", "rb2c", "2pknn"])
    return folder


@pytest.fixture(scope="module")
def images(tmp_path_factory):
    """Some of the demo's collages, one without labels and one damaged."""
    folder = tmp_path_factory.mktemp("images")
    lines = (
        Path(write_demo(folder)["input"])
        .read_text()
        .replace("retina", "<script>")
        .replace("cat", "=1+1")
        .split()
    )
    (folder / "sheet.csv").write_text("\n".join([*lines[:31], lines[-1]]))
    (folder / "collage-03.png").write_text("not an image")
    return folder, run(folder / "sheet.csv", folder / "out", folds=2, tag__share_photos=True)


def test_every_bag_is_scored_once_in_its_fold_and_the_metrics_follow(bags):
    out, rows = bags / "out", table(bags / "out" / "predictions.tsv")
    assert list(rows[0]) == ["id", "method", "fold", "label", "score", "predicted"]
    assert {(r["id"], r["fold"]) for r in rows} == {(f"b{i + 1}", str(i % 3) * (i < 30)) for i in range(36)}
    for method in "rb2c-plus", "rb2c", "2pknn":
        found = scores(out, method)
        matrix = [[found[f"b{i + 1}", label] for label in "abcd"] for i in range(36)]
        expected = label_ranking_average_precision_score(Y[:30], matrix[:30])
        assert metric(out, "average_precision", method) == pytest.approx(expected, abs=1e-6)
    assert metric(out, "average_precision") > 0.9
    assert [int(row["true"]) for row in table(out / "labels.tsv")[:4]] == Y[:30].sum(axis=0).tolist()
    assert store.read(out / "results.h5", "results")["fits"]["rb2c-plus"][0]["metrics"]["weights"].shape == (
        4,
        5,
    )


def test_explanations_name_the_nearest_instance_of_another_fold_with_that_label(bags):
    rows = table(bags / "out" / "explanations.tsv")
    tags = {
        (r["id"], r["label"]) for r in table(bags / "out" / "predictions.tsv")[:144] if r["predicted"] == "1"
    }
    assert {(row["id"], row["label"]) for row in rows} == tags
    gaps = []
    for row in rows:
        own, other = int(row["id"][1:]) - 1, int(row["nearest_id"][1:]) - 1
        assert Y[other, "abcd".index(row["label"])]
        assert own >= 30 or own % 3 != other % 3
        gaps.append(
            np.abs(BAGS[own][int(row["region"]) - 1] - BAGS[other][int(row["nearest_region"]) - 1]).mean()
        )
    assert np.median(gaps) < 0.5


def test_row_order_changes_nothing_and_a_folds_own_labels_do_not_reach_its_scores(bags, tmp_path):
    header, *rows = table_rows(BAGS, Y & (np.arange(36) < 30)[:, None], FOLDS)
    run(write_rows(tmp_path / "turned.csv", [header, *rows[::-1]]), tmp_path / "turned")
    expected = scores(bags / "out")
    assert scores(tmp_path / "turned") == expected
    changed = [[row[0], "d" if row[2] == "0" and row[1] else row[1], *row[2:]] for row in rows]
    run(write_rows(tmp_path / "changed.csv", [header, *changed]), tmp_path / "changed")
    found = scores(tmp_path / "changed")
    assert {key[0] for key in found if found[key] == expected[key]} == {f"b{i + 1}" for i in range(0, 30, 3)}


def test_predict_matches_columns_by_name_and_scores_given_labels(bags, tmp_path):
    model, rows = bags / "out" / "model.h5", table_rows(BAGS, Y)
    new = write_rows(tmp_path / "new.csv", [row[::-1] for row in rows])
    predict(model, new, tmp_path / "new")
    found, expected = scores(tmp_path / "new"), scores(bags / "out")
    for key in ((f"b{number}", label) for number in range(31, 37) for label in "abcd"):
        assert found[key] == pytest.approx(expected[key], abs=1e-4)
    assert metric(tmp_path / "new", "average_precision") > 0.9
    with pytest.raises(InputError, match="missing: 'f4', 'f5'"):
        predict(model, write_rows(tmp_path / "few.csv", [row[:-2] for row in rows]), tmp_path / "few")
    with pytest.raises(InputError, match=r"bags\.k1 5; predict cannot change"):
        predict(model, new, tmp_path / "k1", bags__k1=3)


def test_the_estimator_and_the_loaded_model_give_the_scores_of_the_run(bags):
    rows = [row for row in table(bags / "out" / "predictions.tsv")[: 36 * 4] if not row["fold"]]
    expected = np.reshape([float(row["score"]) for row in rows], (6, 4))
    given = np.reshape([int(row["predicted"]) for row in rows], (6, 4))
    by_id = sorted(range(36), key=lambda number: f"b{number + 1}")
    estimator = clone(RB2CPlus()).fit([BAGS[n] for n in by_id], [Y[n] & (n < 30) for n in by_id])
    assert estimator.predict_proba(BAGS[30:]) == pytest.approx(expected, abs=1e-4)
    assert np.array_equal(estimator.predict(BAGS[30:]), given)
    with pytest.raises(InputError, match=r"RB2CPlus: bags\.k1 is 0"):
        RB2CPlus(k1=0).fit(BAGS, Y)

    model = load(bags / "out" / "model.h5")
    result = model.predict(BAGS[30])
    assert list(result.scores.values()) == pytest.approx(expected[0], abs=1e-4)
    assert sorted(result.tags) == np.array(model.labels)[given[0] == 1].tolist()
    assert result.mask is None
    assert len(result.plot(Figure().subplots()).patches) == 4
    with pytest.raises(InputError, match=r"ready-made bags.*shape \(8, 8, 3\)"):
        model.predict(np.zeros((8, 8, 3)))
    with pytest.raises(InputError, match="have 4 features, the model's had 5"):
        model.predict(BAGS[30][:, :4])
    pandas = pytest.importorskip("pandas")
    turned = pandas.DataFrame(BAGS[30], columns=model.weights.columns).iloc[:, ::-1]
    assert model.predict(turned).scores == result.scores


def test_the_commands_tag_and_predict(tmp_path):
    source = write_rows(tmp_path / "bags.csv", table_rows(BAGS, Y, ["train", "test"] * 18))
    assert "average_precision" in without_snakemake("tag", source, "-o", tmp_path / "out")
    regionmetric("predict", tmp_path / "out" / "model.h5", source, "-o", tmp_path / "new")
    assert (len(scores(tmp_path / "out")), len(scores(tmp_path / "new"))) == (18 * 4, 36 * 4)


def test_a_sweep_shares_the_search_and_a_new_value_adds_only_its_fits(tmp_path):
    source, out = write_rows(tmp_path / "bags.csv", table_rows(BAGS, Y, [0, 1] * 18)), tmp_path / "out"
    run(source, out, methods=["rb2c"], sweep__bags__k1=[1, 3])
    splits = 2 * (1 + 3) + 1
    assert (records(out, "tag_search"), records(out, "tag_fit")) == (splits, 2 * splits)
    run(source, out, methods=["rb2c"], sweep__bags__k1=[1, 3, 10])
    assert (records(out, "tag_search"), records(out, "tag_fit")) == (splits, 3 * splits)
    assert len(scores(out, "rb2c")) == 36 * 4
    assert len({row["average_precision"] for row in table(out / "sweep.tsv")}) == 3


def test_a_given_split_as_two_files_or_as_folds_and_a_rival_as_the_model(tmp_path):
    train = write_rows(tmp_path / "train.csv", table_rows(BAGS[:24], Y[:24]))
    test = write_rows(tmp_path / "test.csv", table_rows(BAGS[24:], Y[24:]))
    both = write_rows(tmp_path / "both.csv", table_rows(BAGS, Y, ["train"] * 24 + ["Test"] * 12))
    run(train, tmp_path / "two", tag__test=test, methods=["c2b"])
    run(both, tmp_path / "one", methods=["c2b"])
    two, one = scores(tmp_path / "two", "c2b"), scores(tmp_path / "one", "c2b")
    renamed = {(f"b{int(name[6:]) + 24}", label): value for (name, label), value in two.items()}
    assert renamed == pytest.approx(one, rel=1e-4)
    assert len(one) == 12 * 4
    predict(tmp_path / "two" / "model.h5", test, tmp_path / "new")
    assert len(scores(tmp_path / "new", "c2b")) == 12 * 4


def test_rare_labels_keep_their_column_or_are_dropped_and_counted(tmp_path):
    y = np.column_stack([Y, np.zeros(36, bool)])
    y[0] = [0, 0, 0, 0, 1]
    constant = [np.column_stack([bag, np.ones(len(bag))]) for bag in BAGS]
    source = write_rows(tmp_path / "bags.csv", table_rows(constant, y, FOLDS))
    notes = run(source, tmp_path / "all")
    assert "rank last there: e" in notes.warnings[0][1]
    found = scores(tmp_path / "all")
    assert min("abcde", key=lambda label: found["b1", label]) == "e"
    run(source, tmp_path / "four", tag__labels=4, methods=["rb2c"])
    assert {label for _, label in scores(tmp_path / "four", "rb2c")} == set("abcd")
    assert metric(tmp_path / "four", "unscored", "rb2c") == 1


@pytest.mark.parametrize(
    ("text", "settings", "message"),
    [
        ("bag,labels,x\n1,a,1\n2,b,nan\n", {}, r"in\.csv.*row 3, column 'x'"),
        ("image,labels\na.png,a\nb.png,b\n", {}, r"(?s)in\.csv.*row 2.*a\.png.*row 3.*b\.png"),
        (
            "bag,labels,group,fold,x\n1,a,p,0,1\n2,b,p,1,2\n",
            {},
            r"'p' is in fold 0 \(row 2\) and fold 1 \(row 3\)",
        ),
        ("bag,labels,x\n1,a,1\n2,b,2\n", {}, r"fewer labelled rows \(2\) than folds \(5\)"),
        ("bag,labels,x\n1,a,1\n2,a,2\n", {"folds": 2}, "the only label is 'a'"),
        ("bag,labels,x\n1,a,1\n2,b,2\n", {"folds": 2, "tag__holdout": "test"}, "the seeded ones are 0, 1"),
        ("bag,labels,x\n1,a|b|c,1\n2,d,2\n", {"folds": 2}, r"4 labels, and the limit is 3.*tag\.labels"),
        ("bag,labels,x\n1,a,1\n2,b,2\n", {"folds": 2, "bags__k1": 30}, "30 neighbours exceed the limit"),
    ],
)
def test_bad_input_is_refused_before_any_work(text, settings, message, tmp_path, monkeypatch):
    monkeypatch.setattr(choices, "MAX_TAGS", 3)
    monkeypatch.setattr(choices, "MAX_BAG_NEIGHBOURS", 100)
    (tmp_path / "in.csv").write_text(text)
    with pytest.raises(InputError, match=message):
        run(tmp_path / "in.csv", tmp_path / "out", **settings)
    assert not list(tmp_path.glob("out/work/*/records"))


def test_a_damaged_image_fails_alone_and_the_rest_are_tagged_and_drawn(images):
    folder, notes = images
    assert [name for name, _ in notes.errors] == ["collage-03"]
    status = {row["id"]: row["status"] for row in table(folder / "out" / "items.tsv")}
    assert status.pop("collage-03") == "failed"
    assert set(status.values()) == {"done"}
    assert {path.stem for path in (folder / "out" / "overlays").iterdir()} == set(status)
    assert metric(folder / "out", "average_precision") > 0.7  # chance gives 0.47


def test_labels_stay_text(images):
    page = (images[0] / "out" / "report.html").read_text()
    assert "<script>" not in page
    assert "&lt;script&gt;" in page
    doubted = {row["id"] for row in table(images[0] / "out" / "suspects.tsv")}
    assert page.count("An item whose labels may be wrong") == len(doubted) > 0
    assert "'=1+1" in {row["label"] for row in table(images[0] / "out" / "predictions.tsv")}


def test_predict_takes_a_folder_in_any_form_and_draws_the_same_explanation(images, bags, tmp_path):
    folder, new = images[0], tmp_path / "new"
    new.mkdir()
    Image.open(folder / "collage-74.png").convert("RGBA").save(new / "collage-74.tif")
    Image.new("L", (1, 1)).save(new / "dot, {1}.PNG")
    assert not predict(folder / "out" / "model.h5", new, tmp_path / "out").errors
    found, expected = scores(tmp_path / "out"), scores(folder / "out")
    assert np.isfinite(list(found.values())).all()
    assert len(found) == 2 * 7
    assert all(
        found[key] == pytest.approx(expected[key], abs=1e-4) for key in found if key[0] == "collage-74"
    )
    assert (
        outputs(tmp_path / "out")["overlays/collage-74.jpg"]
        == outputs(folder / "out")["overlays/collage-74.jpg"]
    )
    with pytest.raises(InputError, match="was trained on images"):
        predict(folder / "out" / "model.h5", bags / "bags.csv", tmp_path / "wrong")
    with pytest.raises(InputError, match="was trained on ready-made bags"):
        predict(bags / "out" / "model.h5", new, tmp_path / "wrong")


def test_a_changed_label_describes_no_image_again(images, tmp_path):
    folder = shutil.copytree(images[0], tmp_path / "copy")
    config = {"job": "tag", "input": folder / "sheet.csv", "out": folder / "out", "folds": 2}

    def stale_stages():
        return {batch.name.partition("/")[0] for batch in planned(config).stale()}

    assert "tag_fit" not in stale_stages()
    (folder / "sheet.csv").write_text((folder / "sheet.csv").read_text().replace("|brick", "", 1))
    assert stale_stages() & {"tag_regions", "tag_fit"} == {"tag_fit"}


@pytest.mark.deep
@pytest.mark.slow
def test_dinov2_features(images, tmp_path):
    pytest.importorskip("transformers")
    lines = (images[0] / "sheet.csv").read_text().split()
    sheet = images[0] / "few.csv"
    sheet.write_text("\n".join([lines[0], *lines[4:18]]))
    assert not run(sheet, tmp_path / "out", features="dinov2", folds=2).errors
    assert load(tmp_path / "out" / "model.h5").weights.ranker.width == 384
    assert not predict(tmp_path / "out" / "model.h5", images[0] / "collage-04.png", tmp_path / "new").errors
    assert table(tmp_path / "new" / "items.tsv")[0]["tags"].lstrip("'").split("|")[0] in lines[4]


def test_files_of_format_1_still_open_and_predict(tmp_path):
    """They come from `make_bags(12, width=2)` as a bag table, with its first bag again as `new`."""
    stored = store.read(FORMAT_1 / "tag-results.h5", "results")["tables"]["predictions"]
    new = write_rows(tmp_path / "new.csv", table_rows(*make_bags(1, width=2)))
    predict(FORMAT_1 / "tag-model.h5", new, tmp_path / "out")
    assert list(scores(tmp_path / "out").values()) == pytest.approx(
        stored["score"][stored["id"] == "new"], abs=1e-4
    )
    (tmp_path / "cut.h5").write_bytes((FORMAT_1 / "tag-model.h5").read_bytes()[:5000])
    for wrong in tmp_path / "cut.h5", FORMAT_1 / "tag-results.h5":
        with pytest.raises(InputError, match=wrong.name):
            predict(wrong, new, tmp_path / "wrong")
