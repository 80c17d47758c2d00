import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import approx_fprime, minimize
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV

from regionmetric import RB2C, InputError
from regionmetric.learn import class_metrics, super_bags
from regionmetric.learn.ranking import label_correlations
from tests.generated_bags import make_bags
from tests.reference import rb2c as literal


def test_a_case_worked_by_hand():
    bags = [np.array([[0.0, 0], [4, 0]]), np.array([[0.0, 2]]), np.array([[9.0, 9]])]
    model = RB2C(k1=2, k2=1, metric="none").fit(bags, [[1, 0, 0], [1, 0, 0], [0, 1, 0]])
    query = [np.array([[1.0, 0], [8, 8]])]
    # (1, 0) lies 1 and 3 from its two nearest of label 0; (8, 8) lies 2 from the only instance of label 1.
    assert model.decision_function(query)[0, :2] == pytest.approx([-2, -2])
    assert -np.inf < model.decision_function(query)[0, 2] < -2
    assert model.predict([np.array([[9.0, 8]])]).tolist() == [[0, 1, 0]]


@settings(max_examples=15)
@given(seed=st.integers(0, 99), k1=st.integers(1, 30), k2=st.integers(1, 8), offset=st.sampled_from([0, 1e6]))
def test_distances_equal_the_literal_equations(seed, k1, k2, offset):
    bags, y = make_bags(20, seed=seed)
    bags = [bag + offset + np.random.default_rng(seed).random(bag.shape) for bag in bags]
    for metric in "none", "correlated":
        model = RB2C(k1, k2, metric, c=100).fit(bags[4:], y[4:])
        expected = literal.distances(bags[:4], bags[4:], y[4:], k1, k2, model.weights_)
        known = np.isfinite(expected)
        np.testing.assert_allclose(-model.decision_function(bags[:4])[known], expected[known], atol=1e-4)


@pytest.mark.parametrize("metric", ["class", "correlated"])
def test_the_metrics_solve_the_literal_problem_with_each_bag_left_out(metric):
    bags, y = make_bags(24, labels=3, width=2, noise=1.5)
    vectors = [
        [literal.distance_vector(bag, bags, y, label, 2, 2, {i}) for label in range(3)]
        for i, bag in enumerate(bags)
    ]
    p = label_correlations(y) if metric == "correlated" else np.eye(3)

    def value(weights):
        return literal.op2(weights.reshape(3, 2), vectors, y, p.T @ p, 30)

    weights = RB2C(2, 2, metric, c=30).fit(bags, y).weights_
    best = minimize(value, np.ones(6), method="SLSQP", bounds=[(0, None)] * 6)
    assert weights.min() >= 0
    assert value(weights) < 1.02 * best.fun < value(np.ones(6))


def test_the_gradient_matches_finite_differences():
    rng = np.random.default_rng(0)
    vectors, signs = rng.random((9, 4, 3)).astype(np.float32), rng.integers(-1, 2, (9, 4)).astype(np.int8)
    weights, precision = 3 * rng.random((4, 3)), np.eye(4) + 0.2

    def objective(flat):
        problem = class_metrics.Constraints(vectors, signs, precision)
        return class_metrics.objective(flat.reshape(4, 3), problem, np.arange(9), 50)

    expected = approx_fprime(weights.ravel(), lambda flat: objective(flat)[0], 1e-7)
    np.testing.assert_allclose(objective(weights)[1].ravel(), expected, atol=1e-4)


def test_correlations_are_jaccard_indices():
    y = np.array([[1, 1, 0], [1, 0, 0], [1, 1, 0]], bool)
    np.testing.assert_allclose(label_correlations(y), [[1, 2 / 3, 0], [2 / 3, 1, 0], [0, 0, 1]])


@pytest.mark.parametrize("metric", ["class", "correlated"])
def test_each_label_learns_the_feature_that_marks_it(metric):
    rng = np.random.default_rng(0)
    y, points = np.eye(4, dtype=bool)[np.arange(240) % 4], rng.normal(size=(240, 4))
    points[y] = rng.normal(0, 0.01, 240)
    bags = list(points[:, None])
    model = RB2C(3, 1, metric).fit(bags[:120], y[:120])
    assert model.c_ in class_metrics.C_GRID
    assert model.weights_.argmax(axis=1).tolist() == [0, 1, 2, 3]
    plain = RB2C(3, 1, "none").fit(bags[:120], y[:120])
    assert model.score(bags[120:], y[120:]) > plain.score(bags[120:], y[120:]) + 0.1


def test_labels_that_always_coincide_or_have_one_bag_or_none():
    bags, y = make_bags(30)
    y = np.column_stack([y, y[:, 0], np.arange(30) == 0, np.zeros(30, bool)])
    scores = RB2C(metric="correlated").fit(bags, y).decision_function(bags)
    assert np.isfinite(scores).all()
    assert (scores.argmin(axis=1) == 6).all()
    np.testing.assert_allclose(scores[:, 0], scores[:, 4], rtol=1e-3)
    assert RB2C().fit(bags[:2], np.eye(2)).predict(bags[:2]).tolist() == [[1, 0], [0, 1]]


def test_the_order_of_bags_and_the_size_of_blocks_do_not_matter(monkeypatch):
    (bags, y), (new, _) = make_bags(40), make_bags(10, seed=1)
    expected = RB2C().fit(bags, y).decision_function(new)
    monkeypatch.setattr(super_bags, "BLOCK_VALUES", 500)
    turned = RB2C().fit([bag[::-1] for bag in bags[::-1]], y[::-1]).decision_function(new)
    np.testing.assert_allclose(turned, expected, atol=1e-4)


def test_it_warns_when_it_does_not_converge(monkeypatch):
    monkeypatch.setattr(class_metrics, "MAX_ITERATIONS", 2)
    with pytest.warns(UserWarning, match="did not converge"):
        RB2C(c=1e4).fit(*make_bags(30, useless=3))


def test_it_works_in_a_search_and_leaves_its_input_alone():
    bags, y = make_bags(45)
    before = [bag.copy() for bag in bags]
    search = GridSearchCV(RB2C(metric="none"), {"k2": [1, 8]}, cv=3, error_score="raise").fit(
        bags, y.astype(int)
    )
    assert search.best_score_ > 0.9
    assert all(map(np.array_equal, bags, before))
    with pytest.raises(NotFittedError):
        clone(search.best_estimator_).predict(bags)


@pytest.mark.parametrize(
    ("options", "bags", "y", "message"),
    [
        ({}, [[[1.0]], [[np.nan]]], [[1], [1]], "Bag 1 holds NaN"),
        ({}, [[[1.0]], np.empty((0, 1))], [[1], [1]], r"Bag 1 has shape \(0, 1\)"),
        ({}, [[[1.0]], [[1.0, 2.0]]], [[1], [1]], "Bag 1 has 2 features"),
        ({}, [[[1.0]], [[2.0]]], [0, 1], "y must be a matrix"),
        ({}, [[[1.0]], [[2.0]]], [[0], [0]], "No bag has a label"),
        ({}, [], [], "no bags"),
        ({"k1": 0}, [[[1.0]]], [[1]], "k1 must be"),
        ({"metric": "l2"}, [[[1.0]]], [[1]], "metric must be"),
        ({"c": -1}, [[[1.0]]], [[1]], "c must be"),
    ],
)
def test_bad_input_is_named(options, bags, y, message):
    with pytest.raises(InputError, match=message):
        RB2C(**options).fit(bags, y)
