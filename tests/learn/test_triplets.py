"""The loss, its solvers, the annealed weights and the SVM."""

import os
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import approx_fprime
from scipy.optimize import minimize as scipy_minimise
from sklearn.svm import LinearSVC

from regionmetric.learn.kernel_metric import anneal, weight_loss
from regionmetric.learn.svm import LinearSVM
from regionmetric.learn.training import minimise
from regionmetric.learn.triplets import Triplets
from regionmetric.settings.learn import NimeSettings
from tests.reference.nime import triplet_loss


def problem(sizes, width=3, targets=2, seed=0):
    codes = np.repeat(np.arange(len(sizes)), sizes)
    points = np.random.default_rng(seed).normal(size=(len(codes), width)).astype(np.float32)
    points[:, -1] += codes
    return points, codes, Triplets.nearest(points, codes, targets)


def test_the_run_that_compiles_the_loss_gives_the_gradient_of_later_runs(tmp_path):
    program = """
import numpy as np
from regionmetric.learn.triplets import Triplets
points = np.random.default_rng(0).normal(size=(300, 3)).astype(np.float32)
print(Triplets.nearest(points, np.arange(300) // 150, 3).loss(points.T.copy(), 0.1)[1].tolist())
"""
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    compiled = subprocess.check_output([sys.executable, "-c", program], env=environment)
    assert compiled == subprocess.check_output([sys.executable, "-c", program], env=environment)


def test_loss_worked_by_hand():
    points = np.array([[0], [1], [1.25]], np.float32)
    triplets = Triplets.nearest(points, np.array([0, 0, 1]), 3)
    # Both pairs pull with 1. The impostor is 7/16 inside the margin of sample 0, and 31/16 inside that of 1.
    expected = (2 + 4 * ((7 / 16) ** 2 / 2 + 31 / 16 - 1 / 2)) / 2
    assert triplets.loss(points.T.copy(), 4)[0] == pytest.approx(expected)


def test_targets_are_the_nearest_of_the_class_and_shrink_with_it():
    points = np.array([[0], [1], [5], [5], [2], [3], [9]], np.float32)
    triplets = Triplets.nearest(points, np.array([0, 0, 0, 0, 1, 1, 2]), 2)
    assert triplets.targets.tolist() == [[1, 2], [0, 2], [3, 1], [2, 1], [5, -1], [4, -1], [-1, -1]]


@given(st.lists(st.integers(1, 12), min_size=2, max_size=4), st.floats(0.01, 10), st.integers(0, 999))
def test_loss_equals_the_equation(sizes, push, seed):
    points, codes, triplets = problem(sizes, seed=seed)
    expected = triplet_loss(points, codes, triplets.targets, push)
    assert triplets.loss(points.T.copy(), push)[0] == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize(("sizes", "width"), [([5, 1, 11], 2), ([3, 1, 4], 7)])
def test_gradient_equals_finite_differences(sizes, width):
    points, codes, triplets = problem(sizes, width)
    expected = approx_fprime(
        points.ravel().astype(float),
        lambda z: triplet_loss(z.reshape(-1, width), codes, triplets.targets, 0.7),
        1e-7,
    )
    np.testing.assert_allclose(triplets.loss(points.T.copy(), 0.7)[1].T.ravel(), expected, atol=1e-4)


@pytest.mark.parametrize(("solver", "slack"), [("batch", 1e-3), ("stochastic", 0.03)])
def test_solvers_descend_to_the_minimum_that_scipy_finds(solver, slack):
    points, codes, triplets = problem([6, 5], width=2)
    start = np.eye(2, dtype=np.float32)
    best = scipy_minimise(
        lambda flat: triplet_loss(points @ flat.reshape(2, 2).T, codes, triplets.targets, 0.5),
        np.eye(2).ravel(),
        tol=1e-3,
    )
    solution = minimise(points, triplets, start, 0.5, NimeSettings(solver=solver, tolerance=1e-6), 0)
    assert solution.converged
    assert (np.diff(solution.objective) < 0).all()
    assert solution.objective[-1] == pytest.approx(best.fun, rel=slack)
    reached = triplet_loss(points @ solution.mapping.T, codes, triplets.targets, 0.5)
    assert solution.objective[-1] == pytest.approx(reached, rel=1e-4)


def test_the_quadratic_forms_give_the_loss_of_the_mixed_kernel():
    _, codes, triplets = problem([6, 9, 2])
    parts = np.random.default_rng(1).normal(size=(3, 17, 4)).astype(np.float32)
    weights = np.array([0.2, 0.5, 0.3])
    expected = triplet_loss(np.tensordot(weights, parts, 1), codes, triplets.targets, 2)
    assert weight_loss(parts, triplets, 2)(weights) == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize("best", [(0.6, 0.1, 0.3), (0, 0, 1)])
def test_annealing_finds_the_best_point_of_the_simplex(best):
    found = anneal(lambda w: np.square(w - best).sum(), np.full(3, 1 / 3), np.random.default_rng(0))
    np.testing.assert_allclose(found, best, atol=0.03)
    assert found.min() >= 0
    assert found.sum() == pytest.approx(1)


@pytest.mark.parametrize("sizes", [[30, 10], [20, 1, 25, 9]])
def test_svm_equals_liblinear(sizes):
    points, codes, _ = problem(sizes)
    scaled = (points - points.mean(axis=0)) / np.sqrt(points.var(axis=0).sum())
    expected = LinearSVC(tol=1e-9).fit(scaled, codes).decision_function(scaled)
    found = LinearSVM.fit(points, codes).decision(points)
    np.testing.assert_allclose(
        found, np.column_stack([-expected, expected]) if len(sizes) == 2 else expected, atol=1e-4
    )
