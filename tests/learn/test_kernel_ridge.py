import numpy as np
import pytest
from sklearn.kernel_ridge import KernelRidge as Peer

from regionmetric.learn import kernel_ridge
from regionmetric.learn.bag_scaling import Scaling
from regionmetric.learn.kernel_ridge import KernelRidge, landmark_ridge

ROWS = np.random.default_rng(0).normal(size=(120, 3)).astype(np.float32)
Y = np.column_stack([ROWS[:, 0] > 0, ROWS[:, 1] * ROWS[:, 2] > 0])


def peer_of(model):
    among = model.kernels[0](ROWS)
    gamma = float(model.kernels[0].factor[0]) ** 2
    return Peer(alpha=model.ridge * (1 - among.mean()), kernel="rbf", gamma=gamma)


def test_scores_and_the_left_out_error_equal_refitting():
    groups, centred = np.minimum(np.arange(120), 60 + np.arange(120) // 10), Y - Y.mean(axis=0)
    model = KernelRidge.fit([ROWS], [(1.0, False)], Y, groups)
    expected = peer_of(model).fit(ROWS, centred).predict(ROWS + 0.1) + Y.mean(axis=0)
    np.testing.assert_allclose(model.predict([ROWS + 0.1]), expected, atol=2e-3)
    residuals = [
        centred[out] - peer_of(model).fit(ROWS[~out], centred[~out]).predict(ROWS[out])
        for out in (groups == group for group in np.unique(groups))
    ]
    assert model.error == pytest.approx((np.concatenate(residuals) ** 2).mean(), rel=5e-3)


def test_landmarks_come_close_to_the_exact_solution(monkeypatch):
    exact = KernelRidge.fit([ROWS], [(1.0, True)], Y, np.arange(120))
    monkeypatch.setattr(kernel_ridge, "LANDMARKS", 80)
    monkeypatch.setattr(kernel_ridge, "BLOCK", 50)
    rough = KernelRidge.fit([ROWS], [(1.0, True)], Y, np.arange(120))
    assert len(rough.coefficients) == 80
    assert np.abs(rough.predict([ROWS]) - exact.predict([ROWS])).mean() < 0.02


@pytest.mark.parametrize("kind", ["z-score", "rank"])
def test_scaling_ignores_units_and_constant_features(kind):
    rows = np.column_stack([np.exp(ROWS[:, 0]), np.full(120, 0.1)])
    scaled = Scaling.fit(rows, kind).apply(rows)
    np.testing.assert_allclose(Scaling.fit(rows * 1e-6 + 5, kind).apply(rows * 1e-6 + 5), scaled, atol=1e-4)
    assert scaled.std(axis=0) == pytest.approx([1, 0], abs=0.05)
    assert (np.argsort(scaled[:, 0]) == np.argsort(rows[:, 0])).all()
    assert (abs(np.median(scaled[:, 0])) < 0.01) == (kind == "rank")
    assert Scaling.fit(rows, kind).apply(np.array([[1e29, 7.0]]))[0, 1] == 0


def test_kernel_ridge_with_all_samples_as_landmarks_is_the_textbook_solution():
    rng = np.random.default_rng(0)
    x, targets = rng.normal(size=(12, 4)), rng.normal(size=(12, 2))
    kernel = np.exp(-((x[:, None] - x) ** 2).sum(axis=2) / 4)
    system = np.block([[kernel + 0.3 * np.eye(12), np.ones((12, 1))], [np.ones(12), 0]])
    exact = np.linalg.solve(system, np.vstack([targets, np.zeros(2)]))
    np.testing.assert_allclose(np.vstack(landmark_ridge(kernel, kernel, targets, 0.3)), exact, atol=1e-8)
