from dataclasses import replace

import numpy as np
import pytest
from threadpoolctl import threadpool_limits

from regionmetric.errors import InputError, InputWarning
from regionmetric.files import store
from regionmetric.models.diagnose import weights as weights_module
from regionmetric.models.diagnose.fitting import Case, fit_weights
from regionmetric.models.diagnose.methods import METHODS
from regionmetric.models.diagnose.stored import checked_weights
from regionmetric.pipeline.diagnose.scores import image_scores
from regionmetric.settings.load import check
from regionmetric.settings.subset import pick, restore
from tests.generated_cells import QUICK, cohort, tissue

CLASSES = ["benign", "malignant"]
SETTINGS = check(QUICK, "test")


def calls(model, cases):
    return [model.classes[model.predict(case.cells)[0].argmax()] for case in cases]


def typed(seed, tumour, count=40):
    """Stroma and immune cells, and `tumour` tumour cells."""
    kinds = np.where(np.arange(count) < tumour, 2, np.arange(count) % 2)
    return tissue(4.0 * kinds, seed, count, np.array(["stroma", "immune", "tumour"])[kinds])


@pytest.mark.parametrize("method", METHODS)
def test_a_method_learns_grades_from_its_own_settings_and_survives_storage(method, tmp_path):
    grades = ["g1", "g2", "g3"]
    model = fit_weights(
        method,
        cohort(grades, 10, 2.5),
        grades,
        restore(pick(SETTINGS, "cells.neighbours", *METHODS[method].reads)),
    )
    new = cohort(grades, 2, 2.5, seed=1)
    assert calls(model, new) == [case.label for case in new]
    store.write(tmp_path / "model.h5", model, "model")
    record = store.read(tmp_path / "model.h5", "model")
    loaded = checked_weights("model.h5", {"weights": record})
    for cells in (new[0].cells, tissue(1, 0, count=1), tissue(1, 0, count=3)):
        np.testing.assert_allclose(
            loaded.predict(cells)[0], model.predict(cells)[0], rtol=1e-5, equal_nan=False
        )


@pytest.mark.parametrize("method", METHODS)
def test_two_cells_with_constant_features_give_finite_scores(method):
    flat = replace(tissue(0, 0, count=1), values=np.ones((1, 6), np.float32))
    model = fit_weights(method, [Case(flat, label) for label in CLASSES], CLASSES, SETTINGS)
    assert np.isfinite(model.predict(tissue(5, 1))[0]).all()


@pytest.mark.parametrize("method", ["nime-plus", "nime-ck"])
def test_blocks_and_threads_change_nothing(method, monkeypatch):
    new = tissue(1, 9)
    with threadpool_limits(1):
        whole = fit_weights(method, cohort(), CLASSES, SETTINGS).predict(new)
    monkeypatch.setattr(weights_module, "_BLOCK", 7)
    with threadpool_limits(2):
        blocked = fit_weights(method, cohort(), CLASSES, SETTINGS).predict(new)
    for first, second in zip(whole, blocked, strict=True):
        np.testing.assert_allclose(first, second, atol=1e-3)


def test_labels_that_mean_nothing_give_an_auc_near_one_half():
    # Each image has a look of its own, which any leak would tie to its label.
    looks = np.random.default_rng(0).normal(0, 2, 120)
    cases = [Case(tissue(look, number, 10), CLASSES[number % 2]) for number, look in enumerate(looks)]
    halves = cases[:60], cases[60:]
    models = [fit_weights("nime-plus", half, CLASSES, SETTINGS) for half in halves[::-1]]
    scores = [
        model.predict(case.cells)[0] for model, half in zip(models, halves, strict=True) for case in half
    ]
    assert image_scores(np.arange(120) % 2, np.array(scores))["auc"] == pytest.approx(0.5, abs=0.12)


def test_the_threshold_moves_to_where_the_images_part():
    def mixed(seed, share):
        kinds = (np.arange(40) < share * 40).astype(int)
        return tissue(4.0 * kinds, seed, 40, np.array(CLASSES)[kinds])

    cases = [Case(mixed(seed, 0.05 + 0.2 * (seed % 2)), CLASSES[seed % 2]) for seed in range(12)]
    few, quarter, none = mixed(20, 0.05), mixed(21, 0.25), mixed(22, 0)
    pooled = fit_weights("lmca", cases, CLASSES, SETTINGS)
    assert [pooled.predict(cells)[0].argmax() for cells in (none, few, quarter)] == [0, 0, 1]
    paper = fit_weights("lmca", cases, CLASSES, check(QUICK | {"diagnose.rule": "any"}, "test"))
    assert [paper.predict(cells)[0].argmax() for cells in (none, few, quarter)] == [0, 1, 1]


@pytest.mark.parametrize("method", ["nime-plus", "nime-ck"])
def test_cell_classes_may_differ_from_the_images_labels(method):
    cases = [Case(typed(seed, 8 * (seed % 2)), CLASSES[seed % 2]) for seed in range(16)]
    cases[0] = cases[0]._replace(cells=replace(cases[0].cells, labels=None))
    cases[1].cells.labels[:3] = ["Tumour", "", ""]
    model = fit_weights(method, cases[:12], CLASSES, SETTINGS)
    assert model.cell_classes == ["immune", "stroma", "tumour"]
    assert calls(model, cases[12:]) == CLASSES * 2
    called = np.array(model.cell_classes)[model.predict(cases[13].cells)[1].argmax(axis=1)]
    assert (called == cases[13].cells.labels).mean() > 0.9
    with pytest.raises(InputError, match="needs cells of the class 'malignant'"):
        fit_weights(method, cases, CLASSES, check({"diagnose.rule": "any"}, "test"))


@pytest.mark.parametrize("present", [["g1", "g3"], ["g3"]])
def test_an_absent_class_warns_and_keeps_its_column(present):
    with pytest.warns(InputWarning, match="no training image with cells has the label .*g2"):
        model = fit_weights("nime-plus", cohort(present), ["g1", "g2", "g3"], SETTINGS)
    scores = model.predict(tissue(1.5, 0))[0]
    assert np.isfinite(scores).all() and scores[1] == scores.min() and scores.argmax() == 2


def test_gaps_and_wild_values_do_not_decide_an_image():
    cases = cohort()
    cases[0].cells.values[:5, 0] = np.nan
    model = fit_weights("nime-plus", cases, CLASSES, SETTINGS)
    new = tissue(0, 9)
    new.values[0, :2] = 1e20, np.nan
    assert model.predict(new)[0].argmax() == 0


def test_ids_in_the_label_column_are_refused():
    cases = [
        Case(tissue(0, n, 200, np.arange(200 * n, 200 * n + 200).astype(str)), CLASSES[n]) for n in (0, 1)
    ]
    with pytest.raises(InputError, match=r"400 different labels.*cells.labels=false"):
        fit_weights("nime-plus", cases, CLASSES, SETTINGS)


def test_the_object_numbers_of_a_small_tile_are_no_classes():
    small = Case(tissue(0, 0, 4, np.array(list("1234"))), "benign")
    with pytest.warns(InputWarning, match="taken as ids"):
        assert fit_weights("lmca", [*cohort(each=2), small], CLASSES, SETTINGS).cell_classes == CLASSES


@pytest.mark.parametrize("kinds", [["normal", "cancer"], ["benign", "tumour"]])
def test_of_two_cell_classes_the_positive_is_scored(kinds):
    cases = [Case(tissue(0, n, 6, np.array(kinds * 3)), CLASSES[n % 2]) for n in range(4)]
    assert fit_weights("lmca", cases, CLASSES, SETTINGS).cell_classes == kinds
