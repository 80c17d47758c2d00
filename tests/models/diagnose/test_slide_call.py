import numpy as np
import pytest

from regionmetric.models.diagnose.labels import order_classes
from regionmetric.models.diagnose.slide_call import slide_scores

BOXES = np.array([(100 * x, 100 * y, 100, 100) for y in range(10) for x in range(10)], float)
CORNER = [10 * y + x for y in range(5) for x in range(5)]
TWO = ["benign", "malignant"]


def call(classes, tiles=None, warned=(), damaged=(), cells=None):
    """`tiles` gives the places of each class but the first, which has all others."""
    codes = np.zeros(100, int)
    for label, places in (tiles or {}).items():
        codes[list(places)] = classes.index(label)
    scores = np.where(np.eye(len(classes))[codes], 3.0, -3.0)
    scores[list(damaged)] = np.nan
    leads = slide_scores(scores, BOXES, np.isin(np.arange(100), [*warned, *damaged]), classes, cells)
    return "undecided" if np.isnan(leads).all() else classes[leads.argmax()]


def test_a_tumour_of_warned_tiles_does_not_vanish():
    assert call(TWO, {"malignant": CORNER}, warned=CORNER) == "undecided"
    assert call(TWO, {"malignant": CORNER}) == "malignant"


def test_warned_tiles_that_change_nothing_leave_the_call():
    assert call(TWO, warned=CORNER) == "benign"
    assert call(TWO, {"malignant": [99]}, warned=[99]) == "benign"
    assert call(TWO, {"malignant": CORNER}, warned=range(50, 100)) == "malignant"


def test_a_slide_of_mostly_warned_tiles_is_called_only_for_a_lesion_in_the_others():
    assert call(TWO, warned=range(60)) == call(TWO, warned=range(100)) == "undecided"
    assert call(TWO, {"malignant": range(100)}, warned=range(98)) == "undecided"
    assert call(TWO, {"malignant": range(80, 100)}, warned=range(60)) == "malignant"
    assert call(TWO, warned=range(60), cells=np.repeat([5, 200], [60, 40])) == "benign"


def test_damaged_tiles_that_could_hide_a_lesion():
    assert call(TWO, damaged=[0, 1, 10, 11]) == call(TWO, damaged=range(100)) == "undecided"
    assert call(TWO, damaged=[55]) == "benign"
    assert call(TWO, {"malignant": CORNER}, damaged=range(80, 100)) == "malignant"


def test_more_than_two_labels():
    grades, kinds = ["normal", "low", "high"], ["a", "b", "c"]
    assert call(grades, {"high": CORNER}, warned=CORNER) == "undecided"
    assert call(grades, {"high": CORNER}, warned=[99]) == "high"
    assert call(kinds, {"b": range(60)}, warned=range(30)) == "undecided"
    assert call(kinds, {"b": range(90)}, warned=range(30)) == "b"


@pytest.mark.parametrize("labels", [("healthy", "cancer"), ("non-tumour", "lesion"), ("stroma", "carcinoma")])
def test_the_lesion_is_the_positive_label_whatever_the_alphabet_says(labels):
    assert order_classes(labels * 2, None, "sheet.csv") == list(labels)


def test_a_lesion_is_sought_also_where_benign_is_the_positive_label():
    assert call(["malignant", "benign"], {"benign": range(25, 100)}) == "malignant"
