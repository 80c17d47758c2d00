from types import SimpleNamespace

import numpy as np
import pytest
import tifffile

from regionmetric.pipeline.diagnose.demo import generate
from regionmetric.pipeline.study.comparison import compare
from regionmetric.pipeline.study.crossval import plan_fits
from regionmetric.pipeline.study.design import Design, Trial
from regionmetric.settings.load import check
from tests.scenes import draw_scene, write_scenes
from tests.workflow_runs import in_process, table


def test_no_split_trains_on_a_group_that_it_tests_or_on_its_outer_fold():
    items = [
        SimpleNamespace(fingerprint=str(i), labels=("ab"[i % 2],) * (i < 36), group=f"p{i // 3}", fold=None)
        for i in range(40)
    ]
    settings = check({"job": "tag", "sweep.bags.k1": [1, 2], "repeats": 2}, "")

    def unit(point, method, split):
        return SimpleNamespace(key=repr((point, split)), seed=point.seed, split=split)

    splits = [(t.unit.seed, t.unit.split) for t in plan_fits(settings, items, unit, default_folds=4).trials]
    tested = {(seed, split.fold): set(split.test) for seed, split in splits if split.role == "outer"}
    for seed in (0, 1):
        assert sorted(i for (s, _), test in tested.items() if s == seed for i in test) == list(range(36))
    for seed, split in splits:
        assert not {items[i].group for i in split.train} & {items[i].group for i in split.test}
        if split.role == "inner":
            assert not tested[seed, split.fold] & {*split.train, *split.test}
    assert [split.test for _, split in splits if split.role == "final"] == [[36, 37, 38, 39]] * 2
    assert sum(split.role == "inner" for _, split in splits) == 2 * 2 * 4 * 3


def test_the_nested_score_of_pure_noise_stays_at_chance():
    folds, points = [str(fold) for fold in range(40)], 100
    noise = dict(zip(("outer", "inner"), np.random.default_rng(0).normal(size=(2, 40, points)), strict=True))
    outer, inner, unit = noise["outer"], noise["inner"], SimpleNamespace(failure=None)
    trials = [Trial(0, p, "m", role, f, [], unit) for p in range(points) for f in folds for role in noise]
    result = compare(
        Design(["m"], [0], [{"k": k} for k in range(points)], trials),
        "score",
        lambda chosen: {"score": np.mean([noise[t.role][int(t.fold), t.point] for t in chosen])},
    )
    best = {"all": outer.mean(axis=0).argmax()}
    assert result.choice("m") == dict(zip(folds, inner.argmax(axis=1), strict=True)) | best
    assert result.headline()["m"]["score"] == outer[range(len(folds)), inner.argmax(axis=1)].mean()
    assert result.headline()["m"]["score"] < outer.mean(axis=0).max()


def write_pages(path, photo, whole):
    """Pages 0, 1 and 2 show the same, but only a `whole` file has the last."""
    tifffile.imwrite(path, np.stack([photo] * (2 + whole)), photometric="rgb")


def test_a_point_that_fails_on_the_hard_photo_does_not_win(tmp_path):
    config, out = write_scenes(tmp_path, "abcd", methods=["nime-dp"], folds=2), tmp_path / "out"
    for seed, name in enumerate("abcd"):
        (tmp_path / "photos" / f"{name}.png").unlink()
        write_pages(
            tmp_path / "photos" / f"{name}.tif", draw_scene(seed)[0] * np.uint8(name != "d"), name != "d"
        )
    in_process(config | {"out": out, "sweep.photos.page": [2, 0]})
    partial, whole = table(out / "sweep.tsv")
    assert partial["photos"] == whole["photos"] == "4" and float(partial["iou"]) <= 0.75
    assert float(partial["iou"]) < float(whole["iou"]) and float(partial["error_all"]) >= 0.25


@pytest.mark.parametrize("job", ["diagnose", "diagnose without cells", "tag"])
def test_an_image_that_a_point_leaves_out_counts_against_it(tmp_path, job):
    lines = ["image,labels,fold" if job == "tag" else "image,label,fold"]
    for number in range(12):
        # The last two have the other kind's label, so leaving them out gives a perfect score.
        hard, photo = number >= 10, generate(number % 2, number, 96)[0]
        write_pages(tmp_path / f"{number}.tif", photo, not hard)
        if hard and job.endswith("cells"):
            tifffile.imwrite(
                tmp_path / f"{number}.tif", np.stack([photo, photo, photo * 0 + 255]), photometric="rgb"
            )
        lines.append(f"{number}.tif,{('benign', 'malignant')[number % 2 ^ hard]},{number // 2 % 2}")
    (tmp_path / "sheet.csv").write_text("\n".join(lines))
    config = {
        "job": job.split()[0],
        "input": tmp_path / "sheet.csv",
        "methods": ["pooled"],
        "out": tmp_path / "out",
    }
    in_process(config | {"sweep.photos.page": [2, 0]})
    score, worst = ("average_precision", 0.5) if job == "tag" else ("accuracy", 0)
    partial = float(table(tmp_path / "out" / "sweep.tsv")[0][score])
    assert 0.5 < partial <= (10 + 2 * worst) / 12 + 1e-6
    assert partial * 24 == pytest.approx(round(partial * 24), abs=1e-4)
