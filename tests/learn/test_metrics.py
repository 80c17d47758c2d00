"""The kernel metric and the linear metric, on arrays."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from regionmetric import InputError
from regionmetric.files import store
from regionmetric.learn import training
from regionmetric.learn.kernel_metric import KernelMetric, fit_metric
from regionmetric.learn.kernels import bandwidths, kernel_columns
from regionmetric.learn.linear_metric import LinearMetric, fit_linear
from regionmetric.settings.learn import NimeSettings
from regionmetric.settings.load import check


def rings(count, seed=0):
    random = np.random.default_rng(seed)
    y, angle = np.arange(count) % 3, random.uniform(0, 2 * np.pi, count)
    return (1 + y + random.normal(0, 0.08, count))[:, None] * np.column_stack(
        [np.cos(angle), np.sin(angle)]
    ), y


def rbf(features, count):
    return kernel_columns(features, None, np.arange(count), *bandwidths(features, 0.6), ["rbf"])


@pytest.mark.parametrize("solver", ["batch", "stochastic"])
@pytest.mark.parametrize("landmarks", [120, 50])
def test_three_rings_are_told_apart(solver, landmarks):
    features, y = rings(400)
    columns = rbf(features, landmarks)
    metric = fit_metric(
        columns[:, :120], columns[:, :landmarks], y[:120] * 3 + 2, NimeSettings(solver=solver)
    )
    assert np.mean(metric.classes[metric.decision(columns).argmax(axis=1)] == y * 3 + 2) > 0.97
    assert metric.objective[-1] < 0.5 * metric.objective[0]


def test_weight_moves_away_from_a_kernel_of_noise():
    features, y = rings(300)
    noise = np.random.default_rng(1).normal(size=(300, 2))
    columns = np.concatenate([rbf(noise, 30), rbf(features, 30)])
    metric = fit_metric(columns, columns[:, :30], y, NimeSettings(lambda_=0.1, rounds=5))
    assert metric.weights[1] > 0.6
    assert metric.weights.sum() == pytest.approx(1)
    assert fit_metric(columns, columns[:, :30], y, NimeSettings(rounds=1)).weights.tolist() == [0.5, 0.5]


def test_negative_eigenvalues_are_dropped():
    features, y = rings(90)
    kernel = rbf(features, 90)
    direction = np.linalg.eigh(kernel[0])[1][:, 0]
    kernel -= 5 * np.outer(direction, direction)
    metric = fit_metric(kernel, kernel, y, NimeSettings())
    assert np.mean(metric.decision(kernel).argmax(axis=1) == y) > 0.97
    assert np.abs(metric.omega @ direction).max() < 0.02 * np.abs(metric.omega).max()


def test_lmnn_finds_the_one_feature_that_matters():
    random = np.random.default_rng(0)
    y = np.arange(200) % 2
    features = np.column_stack([random.normal(0, 3, (200, 3)), y + random.normal(0, 0.1, 200)])
    strength = np.linalg.norm(fit_linear(features, y, NimeSettings(tolerance=1e-5)).components, axis=0)
    assert strength[3] > 10 * strength[:3].max()


def test_row_order_does_not_matter():
    features, y = rings(90)
    order = np.random.default_rng(2).permutation(90)
    columns, groups = rbf(features, 40), np.arange(90) // 9
    fits = [
        fit_metric(columns[:, o], columns[:, :40], y[o], NimeSettings(), 0, groups[o])
        for o in (order, np.sort(order))
    ]
    np.testing.assert_array_equal(fits[0].omega, fits[1].omega)
    np.testing.assert_array_equal(
        fit_linear(features, y, NimeSettings()).components,
        fit_linear(features[order], y[order], NimeSettings()).components,
    )


@pytest.mark.filterwarnings("error")
@given(st.lists(st.integers(1, 11), min_size=2, max_size=4), st.sampled_from([1, 2, 99]), st.booleans())
def test_tiny_and_repeated_samples_give_finite_scores(sizes, distinct, stochastic):
    y = np.repeat(np.arange(len(sizes)), sizes)
    features = np.random.default_rng(0).normal(size=(99, 3))[np.arange(len(y)) % distinct]
    settings = NimeSettings(solver="stochastic" if stochastic else "batch")
    columns = kernel_columns(features, np.eye(len(y), k=1), np.arange(len(y)), *bandwidths(features))
    for scores in (
        fit_metric(columns, columns, y, settings).decision(columns),
        fit_linear(features, y, settings).decision(features),
    ):
        assert scores.shape == (len(y), len(sizes))
        assert np.isfinite(scores).all()


def test_lambda_is_given_chosen_or_the_default(monkeypatch):
    # Without any push, the map shrinks onto the feature along which targets differ least, which is noise.
    monkeypatch.setattr(training, "LAMBDAS", (1e-12, 1.0))
    y, random = np.arange(150) % 2, np.random.default_rng(0)
    features = np.column_stack([y + random.normal(0, 0.1, 150), random.integers(2, size=150) * 0.8])
    assert fit_linear(features, y, NimeSettings(), dimensions=1).lambda_ == 1
    columns = rbf(features, 150)
    assert fit_metric(columns, columns, y, check({"nime.lambda": 7}, "test").nime).lambda_ == 7
    few = columns[:, :16, :16]
    assert fit_metric(few, few, y[:16], NimeSettings()).lambda_ == training.DEFAULT_LAMBDA


def test_inner_folds_are_stratified_and_keep_groups_whole():
    codes = np.repeat([0, 1], [30, 12])
    assert np.bincount(training.inner_folds(codes, None, 0)[codes == 1]).tolist() == [4, 4, 4]
    folds = training.inner_folds(codes, np.arange(42) // 3, 0)
    assert not np.ptp(folds.reshape(-1, 3), axis=1).any()
    assert set(folds[codes == 1]) == {0, 1, 2}
    assert training.inner_folds(codes, codes, 0) is None


def test_records_survive_the_store(tmp_path):
    features, y = rings(30)
    names, columns = np.array(["a", "b", "é"])[y], rbf(features, 30)
    for kind, metric, given_input in [
        (KernelMetric, fit_metric(columns, columns, names, NimeSettings()), columns),
        (LinearMetric, fit_linear(features, names, NimeSettings()), features),
    ]:
        store.write(tmp_path / "metric.h5", metric, "metric")
        again = store.load(tmp_path / "metric.h5", "metric", kind)
        np.testing.assert_array_equal(again.decision(given_input), metric.decision(given_input))
        assert again.classes.tolist() == ["a", "b", "é"]


def test_a_capped_solver_warns_and_one_class_is_refused():
    features, y = rings(60)
    with pytest.warns(RuntimeWarning, match="did not converge in 2 iterations"):
        fit_linear(features, y, NimeSettings(iterations=2))
    with pytest.raises(InputError, match="two classes"):
        fit_linear(features, y * 0, NimeSettings())
