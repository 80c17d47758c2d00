import numpy as np
import pytest

from regionmetric import LMCA, LMNN, NIME, InputError

POINTS = np.random.default_rng(0).normal(size=(122, 4))
CODES = np.repeat([0, 1, 2], [60, 60, 2])
POINTS[:, :2] += np.array([(0, 0), (6, 0), (3, 4)])[CODES]


@pytest.mark.parametrize(
    "model", [NIME(kernel="dp", push=0.1, n_landmarks=20), LMCA(push=0.1), LMNN(push=0.1)]
)
def test_a_class_of_two_is_predicted(model):
    assert model.fit(POINTS, CODES).predict(POINTS[-2:]).tolist() == [2, 2]


@pytest.mark.parametrize("form", [list, np.array, lambda labels: np.array(labels, object)])
@pytest.mark.parametrize(("names", "mark"), [((0, 1), np.nan), ("ab", np.nan), ("ab", -1), ("ab", "")])
def test_any_mark_of_no_label(form, names, mark):
    labels = form([mark if row % 3 == 0 else names[code] for row, code in enumerate(CODES[:120])])
    model = NIME(kernel="dp", push=0.1, unlabelled=mark).fit(POINTS[:120], labels)
    assert model.classes_.tolist() == list(names)
    assert model.score(POINTS[:120], labels) > 0.95


def test_none_among_the_labels_needs_a_mark():
    labels = ["a", "b", None] * 10
    with pytest.raises(InputError, match="unlabelled"):
        NIME().fit(POINTS[:30], labels)
    assert NIME(kernel="dp", push=0.1, unlabelled=np.nan).fit(POINTS[:30], labels).classes_.tolist() == [
        "a",
        "b",
    ]
