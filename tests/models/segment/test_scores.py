import numpy as np
import pytest
from sklearn.metrics import mutual_info_score

from regionmetric.pipeline.segment.scores import informative_plane, mask_scores, mutual_information


def test_scores_worked_by_hand():
    truth = np.uint8([[1, 1, 1, 0, 2, 2, 2, 2]])
    mask = np.uint8([[1, 1, 2, 1, 1, 1, 2, 2]])
    unknown = np.array([[0, 1, 1, 1, 1, 1, 1, 0]], bool)
    scores = mask_scores(mask, truth, unknown, target=1)
    assert [scores[name] for name in ("iou", "dice", "error_unknown", "error_all")] == [
        2 / 5,
        4 / 7,
        3 / 5,
        3 / 7,
    ]
    assert mask_scores(truth * 0 + 2, truth * 0 + 2, unknown & False, target=1) == dict.fromkeys(scores) | {
        "error_all": 0
    }


def test_several_classes_are_averaged():
    scores = mask_scores(np.uint8([[1, 1, 2, 5]]), np.uint8([[1, 2, 2, 5]]), np.ones((1, 4), bool))
    assert scores["iou"] == pytest.approx((1 / 2 + 1 / 2 + 1) / 3)


def test_boundaries_match_within_the_tolerance():
    def halves(at):
        return np.where(np.indices((300, 400))[1] < at, 1, 2).astype(np.uint8)

    def score(mask):
        return mask_scores(mask, halves(200), mask > 0, target=1)["boundary_f"]

    # The diagonal is 500, so the tolerance is 4 pixels.
    assert (score(halves(204)), score(halves(205))) == (1, 0)
    striped = halves(200)
    striped[:, :50] = 2
    assert score(striped) == pytest.approx(2 / 3)


def test_the_plane_has_the_informative_dimensions():
    random = np.random.default_rng(0)
    classes = random.integers(1, 3, 600).astype(np.uint8)
    embedding = random.normal(size=(600, 5)) + classes[:, None] * [0, 2, 0, 5, 0]
    np.testing.assert_allclose(informative_plane(embedding, classes), embedding[:, [3, 1]], rtol=1e-6)
    bins = embedding[:, 1].argsort().argsort() // 50
    assert mutual_information(embedding[:, 1], classes) == pytest.approx(mutual_info_score(bins, classes))
