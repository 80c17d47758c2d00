from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from regionmetric.errors import InputWarning
from regionmetric.learn.folds import make_folds
from regionmetric.pipeline.study.folds import repeat_folds


def test_labels_are_spread_evenly():
    labels = [("a",)] * 32 + [("b",)] * 26
    folds = make_folds(labels, [None] * 58, 10, seed=0)
    counts = Counter(zip(folds, labels, strict=True))
    assert {counts[fold, ("a",)] for fold in range(10)} == {3, 4}
    assert {counts[fold, ("b",)] for fold in range(10)} == {2, 3}
    assert set(Counter(folds).values()) == {5, 6}
    assert folds == make_folds(labels, [None] * 58, 10, seed=0) != make_folds(labels, [None] * 58, 10, seed=1)


@given(
    st.lists(st.tuples(st.sets(st.sampled_from("abc")), st.sampled_from("pqrstu")), min_size=1),
    st.integers(2, 8),
)
def test_groups_stay_together_and_no_fold_is_needlessly_empty(items, count):
    groups = [group for _, group in items]
    folds = make_folds([sorted(labels) for labels, _ in items], groups, count, seed=0)
    assert len(set(zip(groups, folds, strict=True))) == len(set(groups))
    assert set(folds) == set(range(min(count, len(set(groups)))))


@pytest.mark.parametrize("sizes", [range(2, 14), [200, 50, 30, 10, 3, 1]])
def test_repeats_deal_groups_of_different_sizes_in_other_ways(sizes):
    groups = [f"p{group}" for group, size in enumerate(sizes) for _ in range(size)]
    labels = [("ab"[index % 2],) for index in range(len(groups))]
    drawn = repeat_folds(labels, groups, 3, range(5))
    parts = [
        {frozenset(g for g, f in zip(groups, folds, strict=True) if f == n) for n in range(3)}
        for folds in drawn
    ]
    assert len(set(map(frozenset, parts))) == 5
    assert all(sum(map(len, part)) == len(sizes) for part in parts)
    assert drawn[0] == make_folds(labels, groups, 3, 0)
    if len(sizes) > 6:
        assert all(max(Counter(folds).values()) < 1.4 * len(groups) / 3 for folds in drawn)


def test_repeats_that_cannot_differ_are_pointed_out():
    with pytest.warns(InputWarning, match="same folds"):
        repeat_folds([("a",)] * 6, list("ppqqrr"), 3, [0, 1])
