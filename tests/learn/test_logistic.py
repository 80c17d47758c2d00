import numpy as np
import pytest
from scipy.special import expit, softmax
from sklearn.linear_model import LogisticRegression

from regionmetric.learn.logistic import fit_logistic, likeliest_weights, log_odds


@pytest.mark.parametrize("classes", [2, 3, 4])
def test_probabilities_are_those_of_scikit_learn(classes):
    random = np.random.default_rng(0)
    y = np.minimum(random.integers(0, classes + 2, 90), classes - 1)
    x = (random.normal(size=(90, 5)) + y[:, None] * [1, 0, -0.5, 0, 0]) * [1, 10, 100, 1, 1] + 7
    scaled = (x - x.mean(axis=0)) / x.std(axis=0)
    reference = LogisticRegression(class_weight="balanced", tol=1e-10).fit(scaled, y)
    chances = softmax(log_odds(x, fit_logistic(x, y)), axis=1)
    assert chances == pytest.approx(reference.predict_proba(scaled), abs=1e-3)


def test_the_data_and_the_prior_pull_equally_hard_at_the_solution():
    random = np.random.default_rng(0)
    x = random.normal(size=(40, 3))
    y = random.random(40) < expit(x[:, 0])
    prior = np.array([[-2.0], [1], [0]])
    weights = likeliest_weights(x, y, prior, 3.0)
    assert x.T @ (y[:, None] - expit(x @ weights)) == pytest.approx(3 * (weights - prior), abs=1e-3)


def test_a_nuisance_is_penalised_as_the_docstring_says():
    random = np.random.default_rng(0)
    x = random.normal(size=(40, 3)) * [1, 10, 0.1]
    y = np.argsort(np.argsort(x[:, 0] + random.normal(size=40))) // 20
    nuisance = random.normal(size=(5, 3))
    weights = 2 * fit_logistic(x, y, 3.0, nuisance)[:, 1]
    slopes = weights[:-1]
    pull = slopes * x.var(axis=0) / 3 + nuisance.T @ nuisance @ slopes
    assert x.T @ (y - expit(x @ slopes + weights[-1])) == pytest.approx(pull, abs=0.02)
