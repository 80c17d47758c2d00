"""How many tags, and where they are."""

import time

import numpy as np
import pytest
from PIL import Image

from regionmetric.files import store
from regionmetric.files.marks.legend import read_legend
from regionmetric.files.marks.seeds import read_seeds
from regionmetric.learn.bags import Bags, Training
from regionmetric.learn.super_bags import search_training
from regionmetric.pipeline.tag.scores import mask_ious, tagging_scores
from regionmetric.pipeline.tag.stages.draw import overlaps
from regionmetric.pipeline.tag.stages.fit import Fitted
from regionmetric.settings.run import Settings
from tests.workflow_runs import in_process, table

COLOURS = {"grass": (60, 150, 60), "cow": (140, 80, 40), "天空": (90, 150, 230)}


def test_scores_by_hand():
    y, given = np.array([[1, 1], [1, 0], [0, 1]], bool), np.array([[1, 0], [1, 1], [1, 1]], bool)
    scores = tagging_scores(y, given * 1.0, given)
    assert (scores["micro_f1"], scores["macro_f1"]) == pytest.approx((6 / 9, (4 / 5 + 2 / 4) / 2))
    assert mask_ious(overlaps(np.array([1, 1, 2, 2]), np.array([1, 2, 2, 0]), 3)) == [0.5, 0.5, None]


def test_chances_are_calibrated_and_the_count_varies():
    random = np.random.default_rng(0)
    y = random.random((900, 5)) < 0.3
    y = y[y.any(axis=1)]
    bags = Bags.pack(random.normal(2 * np.eye(5)[np.resize(np.flatnonzero(row), 6)], 1.6) for row in y)
    train, test = np.arange(300), np.arange(300, len(y))
    known = Training(bags.take(train), y[train], train)
    fitted = Fitted.fit("rb2c-plus", known, Settings(), search_training(known.bags, known.y, 5))
    tags, fixed = (fitted.tag(bags.take(test), test, fixed_count=fixed) for fixed in (False, True))
    for low, high in ((0, 0.2), (0.2, 0.6), (0.6, 1)):
        within = (tags.scores >= low) & (tags.scores <= high)
        assert y[test][within].mean() == pytest.approx(tags.scores[within].mean(), abs=0.07)
    assert len(set(tags.predicted.sum(axis=1))) > 1 == len(set(fixed.predicted.sum(axis=1)))


def test_a_bag_is_not_compared_with_itself():
    random, spent = np.random.default_rng(0), []
    for size in (100, 60_000):
        bags, started = Bags.pack([random.random((size, 8)), *random.random((4, 5, 8))]), time.process_time()
        found = search_training(bags, np.ones((5, 1), bool), 3)
        spent.append(time.process_time() - started)
        assert found.rows[:size].min() >= size
    assert spent[1] < 5  # all its pairs would take minutes


def test_masks_from_tags_alone(tmp_path):
    random, lines, names = np.random.default_rng(0), ["image,labels"], list(COLOURS)
    for folder in ("photos", "truth"):
        (tmp_path / folder).mkdir()
    for number in range(25):
        truth = np.ones((60, 80), np.uint8)
        truth[:20] = 3 if number % 3 else 1
        left = random.integers(40)
        truth[28:52, left : left + 36] = 2 if number % 2 == 0 else 1
        pixels = random.normal(np.array([*COLOURS.values()])[truth - 1], 6).astype(np.uint8)
        Image.fromarray(pixels).save(tmp_path / f"photos/{number}.png")
        Image.fromarray(truth).save(tmp_path / f"truth/{number}.png")
        lines.append(
            f"photos/{number}.png,{'|'.join(names[key - 1] for key in np.unique(truth)) * (number < 24)}"
        )
    (tmp_path / "sheet.csv").write_text("\n".join(lines))
    (tmp_path / "classes.csv").write_text(
        "value,label\n" + "\n".join(f"{n},{x}" for n, x in enumerate(names, 1))
    )
    out, new, truth = tmp_path / "out", tmp_path / "new", {"truth": tmp_path / "truth"}
    config = {"job": "tag", "input": tmp_path / "sheet.csv", "folds": 2, "tag.share_photos": False}
    assert not in_process(config | truth | {"out": out}).errors
    assert np.mean([float(row["mask_iou"]) for row in table(out / "labels.tsv")]) > 0.65
    legend = read_legend(out / "masks")
    labels = read_seeds(out / "masks/24.png", (60, 80), need_two=False).labels
    assert {legend.names[key] for key in np.unique(labels)} == {"grass", "cow"}
    assert np.mean([float(row["support"]) for row in table(out / "explanations.tsv")]) > 0.8
    assert not store.read(out / "model.h5", "model")["pictures"]["picture"]["content"]
    assert "image/jpeg" not in (out / "report.html").read_text()

    config = {"job": "predict", "model": out / "model.h5", "input": tmp_path / "photos", "out": new}
    assert not in_process(config | truth).errors
    assert (new / "masks/24.png").read_bytes() == (out / "masks/24.png").read_bytes()
    # Only the photo without labels is new to the model, so only its tags are scored.
    assert {row["label"] for row in table(new / "labels.tsv") if row["mask_iou"]} == {"grass", "cow"}
    masks, truths = (
        np.array([Image.open(folder / f"{number}.png") for number in range(25)])
        for folder in (new / "masks", tmp_path / "truth")
    )
    pairs = [(masks == key, truths == names.index(name) + 1) for key, name in legend.names.items()]
    assert np.mean([(mask & true).sum() / (mask | true).sum() for mask, true in pairs]) > 0.65
