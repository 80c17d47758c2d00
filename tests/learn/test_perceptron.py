import numpy as np
from threadpoolctl import threadpool_limits

from regionmetric.learn.perceptron import Perceptron, softmax


def test_the_gradient_matches_finite_differences():
    random, sizes = np.random.default_rng(0), [3, 5, 4, 2]
    values, slopes = random.normal(0, 0.5, 54), np.zeros(54)
    inputs, shares = random.normal(size=(7, 3)), random.dirichlet([1, 1], 7)
    Perceptron._over(values, sizes).backward(inputs, shares, Perceptron._over(slopes, sizes))

    def loss(at):
        return -(shares.T * np.log(softmax(Perceptron._over(at, sizes)._layers(inputs.T)[-1], 0))).sum() / 7

    assert np.allclose(
        slopes, [(loss(values + h) - loss(values - h)) / 2e-6 for h in 1e-6 * np.eye(54)], atol=1e-6
    )


def test_it_learns_xor_at_any_offset_beside_a_constant_and_on_any_threads():
    points = np.random.default_rng(0).normal(size=(5000, 2))
    classes = (points.prod(axis=1) > 0).astype(int)
    features = np.column_stack([points * [20, 0.01] + [30000, 0], np.full(5000, 0.1)]).astype(np.float32)
    found = Perceptron.fit(features, classes, steps=300).probabilities(features)
    assert (found.argmax(axis=1) == classes).mean() > 0.96
    with threadpool_limits(1):
        assert np.array_equal(found, Perceptron.fit(features, classes, steps=300).probabilities(features))


def test_weights_set_the_odds():
    net = Perceptron.fit(np.zeros((2, 1)), np.array([0, 1]), np.array([1.0, 3.0]), steps=500)
    assert np.allclose(net.probabilities(np.zeros((1, 1))), [0.25, 0.75], atol=0.02)
