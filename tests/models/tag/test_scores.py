import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics

from regionmetric.learn.ranking import top_labels, usual_count
from regionmetric.pipeline.tag.scores import label_scores, tagging_scores


def test_a_case_worked_by_hand():
    y = np.array([[1, 0, 1, 0], [0, 1, 0, 0], [0, 0, 0, 0]], bool)
    scores = np.array([[4.0, 3, 2, 1], [4, 3, 2, 1], [1, 2, 3, 4]])
    predicted = top_labels(scores, usual_count(y[:2]))
    assert tagging_scores(y, scores, predicted) == pytest.approx(
        {
            "average_precision": ((1 + 2 / 3) / 2 + 1 / 2) / 2,
            "micro_f1": 4 / 7,
            "macro_f1": (2 / 3 + 2 / 3 + 0) / 3,
            "hamming_loss": 3 / 8,
            "one_error": 1 / 2,
            "coverage": (2 + 1) / 2,
            "ranking_loss": (1 / 4 + 1 / 3) / 2,
            "unscored": 1,
        }
    )
    assert label_scores(y, predicted) == [(1, 2, 0.5, 1), (1, 2, 0.5, 1), (1, 0, None, 0), (0, 0, None, None)]
    assert tagging_scores(y[2:], scores[2:], predicted[2:])["average_precision"] is None


@given(seed=st.integers(0, 9999), labels=st.integers(2, 7), levels=st.sampled_from([1, 3, 1000]))
def test_the_measures_equal_scikit_learns_also_with_ties(seed, labels, levels):
    rng = np.random.default_rng(seed)
    y = rng.random((12, labels)) < 0.4
    y[:, 0] |= ~y.any(axis=1)
    scores = rng.integers(0, levels, y.shape).astype(float)
    ours = tagging_scores(y, scores, top_labels(scores, 2))
    assert ours["average_precision"] == pytest.approx(
        metrics.label_ranking_average_precision_score(y, scores)
    )
    assert ours["coverage"] == pytest.approx(metrics.coverage_error(y, scores) - 1)
    assert ours["ranking_loss"] == pytest.approx(metrics.label_ranking_loss(y, scores))
    assert ours["hamming_loss"] == pytest.approx(metrics.hamming_loss(y, top_labels(scores, 2)))
