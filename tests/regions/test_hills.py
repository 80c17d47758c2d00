import numpy as np

from regionmetric.regions.hills import Hills


def test_case_worked_by_hand():
    hills = Hills.of(np.array([[[1, 5, 2, 3, 2.5, 4, 0, 1, 1]]], np.float32))
    assert hills.labels.ravel().tolist() == [1, 1, 1, 2, 3, 3, 0, 4, 4]
    assert (hills.pairs.tolist(), hills.passes.tolist()) == ([[2, 3], [1, 2]], [4, 2])
    assert hills.lower.tolist() == [3, 5]
    groups = hills.groups(np.array([True, False]))
    kept = np.bincount(groups, hills.areas()) > 2
    assert hills.numbered(groups, kept).ravel().tolist() == [1, 1, 1, 2, 2, 2, 0, 0, 0]
