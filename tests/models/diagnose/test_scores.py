import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics

from regionmetric.pipeline.diagnose.scores import cell_scores, image_estimates, image_scores
from regionmetric.pipeline.study.intervals import interval


def two_columns(scores):
    return np.column_stack([np.negative(scores), scores]).astype(float)


@given(st.lists(st.tuples(st.integers(0, 1), st.integers(-3, 3)), max_size=20))
def test_two_classes_agree_with_scikit_learn(rows):
    truth, scores = np.array([(0, 1), (1, 1), *rows]).T
    called = scores > 0
    assert image_scores(truth, two_columns(scores)) == pytest.approx(
        {
            "accuracy": metrics.accuracy_score(truth, called),
            "sensitivity": metrics.recall_score(truth, called),
            "specificity": metrics.recall_score(1 - truth, ~called),
            "f1": metrics.f1_score(truth, called),
            "auc": metrics.roc_auc_score(truth, scores),
        }
    )


def test_grades_are_averaged_over_the_classes():
    rng = np.random.default_rng(0)
    truth, scores = rng.integers(3, size=50), rng.dirichlet(np.ones(3), 50)
    found = image_scores(truth, scores)
    assert found["auc"] == pytest.approx(metrics.roc_auc_score(truth, scores, multi_class="ovr"))
    assert found["f1"] == pytest.approx(metrics.f1_score(truth, scores.argmax(axis=1), average="macro"))


@pytest.mark.parametrize("classes", [2, 3])
def test_what_is_undefined_is_nan(classes):
    one_class = image_scores(np.zeros(3, int), np.eye(classes)[[0, 0, 1]])
    assert one_class["accuracy"] == pytest.approx(2 / 3) and np.isnan(one_class["auc"])
    assert np.isnan(list(image_scores(np.zeros(0, int), np.zeros((0, classes))).values())).all()


def test_copies_of_a_patients_images_do_not_narrow_the_interval():
    truth, scores = (
        np.arange(100) % 2,
        two_columns((np.arange(100) % 2 - 0.5) * np.where(np.arange(100) < 80, 1, -1)),
    )
    single = interval(image_estimates(truth, scores, np.arange(100))["accuracy"])
    assert single == pytest.approx([0.708, 0.873], abs=0.01)  # Clopper and Pearson's, for 80 of 100
    copied = image_estimates(np.tile(truth, 4), np.tile(scores, (4, 1)), np.tile(np.arange(100), 4))
    assert interval(copied["accuracy"]) == pytest.approx(single)


def test_cell_scores_by_hand():
    assert cell_scores(np.array([[3, 1], [0, 4]])) == pytest.approx(
        {"cell_accuracy": 7 / 8, "cell_f1": (6 / 7 + 8 / 9) / 2}
    )
