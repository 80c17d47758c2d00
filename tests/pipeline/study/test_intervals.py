import numpy as np
import pytest

from regionmetric.pipeline.study.intervals import auc_of, difference, interval, mean_of

RUNS = 600


def test_twelve_of_twelve():
    assert interval(mean_of(np.ones(12), np.arange(12))) == pytest.approx((0.735, 1), abs=5e-4)


def coverage(truth, draw):
    random = np.random.default_rng(0)
    bounds = np.array([interval(draw(random)) for _ in range(RUNS)])
    return ((bounds[:, 0] <= truth) & (truth <= bounds[:, 1])).mean()


@pytest.mark.parametrize(("groups", "size"), [(8, 1), (40, 1), (6, 10), (30, 5)])
@pytest.mark.parametrize("rate", [0.5, 0.9, 0.98])
def test_accuracy_is_covered_when_patients_differ(groups, size, rate):
    own = np.repeat(np.arange(groups), size)

    def draw(random):
        return mean_of(random.random(len(own)) < random.beta(2 * rate, 2 * (1 - rate), groups)[own], own)

    assert coverage(rate, draw) > 0.935


@pytest.mark.parametrize("count", [12, 60])
def test_auc_and_differences_are_covered(count):
    groups, positive = np.arange(count), np.arange(count) % 2 == 0

    def paired(random):
        luck = random.random(count)
        return difference(mean_of(luck < 0.9, groups), mean_of(luck < 0.8, groups))

    assert coverage(0.9214, lambda random: auc_of(positive, random.normal(2 * positive), groups)) > 0.935
    assert coverage(0.1, paired) > 0.935
