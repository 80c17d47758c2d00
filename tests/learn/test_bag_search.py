import numba
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

from regionmetric.learn.bag_search import search
from regionmetric.learn.bags import Bags
from regionmetric.learn.super_bags import SuperBags, search_training

KINDS = {
    "normal": lambda rng, shape: rng.normal(size=shape),
    "heavy tails": lambda rng, shape: rng.standard_cauchy(shape),
    "ties": lambda rng, shape: rng.integers(0, 3, shape),
    "unscaled": lambda rng, shape: rng.normal(size=shape) * np.logspace(-4, 6, shape[1]),
    "finer than the grid": lambda rng, shape: rng.integers(0, 2, (shape[0], 1)) + 1e-3 * rng.random(shape),
    "constant": lambda rng, shape: np.ones(shape),
    "tiny": lambda rng, shape: rng.normal(size=shape) * 1e-30,
    "huge": lambda rng, shape: rng.normal(size=shape) * 1e28,
}


@pytest.mark.parametrize("kind", KINDS)
@settings(max_examples=20)
@given(
    seed=st.integers(0, 999),
    queries=st.sampled_from([1, 64, 70]),
    references=st.sampled_from([1, 3, 64, 129, 700]),
    width=st.sampled_from([1, 7, 64, 65, 200]),
    k1=st.integers(1, 6),
)
def test_the_search_is_exact(kind, seed, queries, references, width, k1):
    rng = np.random.default_rng(seed)
    points = KINDS[kind](rng, (queries + references, width)).astype(np.float32)
    members = rng.random((references, 3)) < [0.9, 0.3, 0.01]
    found = search(points[:queries], points[queries:], members, k1)
    every = cdist(points[:queries], points[queries:], "cityblock")
    for label in range(3):
        padded = np.hstack([every[:, members[:, label]], np.full((queries, k1), np.inf)])
        expected = np.sort(padded, axis=1)[:, :k1]
        rows = found.rows[:, label]
        np.testing.assert_allclose(found.distances[:, label], expected, rtol=1e-5)
        np.testing.assert_allclose(
            np.where(rows < 0, np.inf, np.take_along_axis(every, rows, 1)), expected, rtol=1e-5
        )
        assert members[rows[rows >= 0], label].all()


def test_ties_go_to_the_earlier_row_and_a_deeper_search_holds_a_shallower():
    rng = np.random.default_rng(0)
    points, members = rng.integers(0, 2, (300, 4)), np.ones((300, 1), bool)
    expected = np.argsort(cdist(points, points, "cityblock"), axis=1, kind="stable")
    assert (search(points, points, members, 3).rows[:, 0] == expected[:, :3]).all()
    assert (search(points, points, members, 40).take(slice(None), 3).rows[:, 0] == expected[:, :3]).all()


def test_a_training_bag_never_matches_itself_or_its_group():
    bags = Bags.pack([[[0.0], [1.0]], [[10.0]], [[100.0]]])
    y = np.array([[True, True], [True, False], [True, False]])
    classes = SuperBags(bags, y, k1=1, k2=2)
    alone = search_training(bags, y, 1)
    assert classes.distances(bags, alone).tolist() == [[9.5, np.inf], [9, 9], [90, 99]]
    grouped = search_training(bags, y, 1, np.array([0, 0, 1]))
    assert classes.distances(bags, grouped).tolist() == [[99.5, np.inf], [90, np.inf], [90, 99]]


def test_threads_do_not_change_the_result(monkeypatch):
    rng = np.random.default_rng(0)
    points, members = rng.normal(size=(5000, 6)), rng.random((5000, 4)) < 0.4
    results = []
    for count in 1, 2:
        monkeypatch.setattr(numba, "get_num_threads", lambda count=count: count)
        results.append(search(points[:500], points, members, 5))
    assert all(np.array_equal(one, two) for one, two in zip(*results, strict=True))
