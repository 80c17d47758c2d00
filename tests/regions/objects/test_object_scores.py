import numpy as np
import pytest

from regionmetric.errors import InputError
from regionmetric.regions.objects.scores import score_objects


@pytest.mark.parametrize("shape", [(2, 6), (2, 2, 3)])
def test_case_worked_by_hand(shape):
    """IoUs of 3/4, 1 and exactly 1/2, which is no match; one object found where there is none."""
    truth = np.array([1, 1, 1, 1, 0, 70_000, 70_000, 0, 5, 5, 0, 0]).reshape(shape)
    found = np.array([9, 9, 9, 0, 0, 2, 2, 0, 3, 0, 0, 4]).reshape(shape)
    scores = score_objects(found, truth)
    assert (scores.true_count, scores.count, scores.matches) == (3, 4, 2)
    assert scores.f1 == pytest.approx(4 / 7)
    assert scores.panoptic_quality == pytest.approx(4 / 7 * 0.875)
    assert scores.count_error == pytest.approx(1 / 3)


def test_without_objects():
    none, one = np.zeros((2, 2), int), np.ones((2, 2), int)
    assert score_objects(none, none).f1 == score_objects(none, none).panoptic_quality == 1
    assert (score_objects(none, one).f1, score_objects(none, one).count_error) == (0, -1)
    assert (score_objects(one, none).f1, score_objects(one, none).count_error) == (0, 1)
    with pytest.raises(InputError, match="shape"):
        score_objects(one, one[:1])
