"""How many tags, and how masks are scored."""

import time

import numpy as np
import pytest

from regionmetric.learn.bags import Bags, Training
from regionmetric.learn.super_bags import search_training
from regionmetric.models.tag.ranker import Ranker
from regionmetric.pipeline.tag.scores import mask_ious, tagging_scores
from regionmetric.pipeline.tag.stages.draw import overlaps
from regionmetric.settings.run import Settings


def test_scores_by_hand():
    y, given = np.array([[1, 1], [1, 0], [0, 1]], bool), np.array([[1, 0], [1, 1], [1, 1]], bool)
    scores = tagging_scores(y, given * 1.0, given)
    assert (scores["micro_f1"], scores["macro_f1"]) == pytest.approx((6 / 9, (4 / 5 + 2 / 4) / 2))
    assert mask_ious(overlaps(np.array([1, 1, 2, 2]), np.array([1, 2, 2, 0]), 3)) == [0.5, 0.5, None]


def test_chances_are_calibrated_and_the_count_varies():
    random = np.random.default_rng(0)
    y = random.random((900, 5)) < 0.3
    y = y[y.any(axis=1)]
    bags = Bags.pack(random.normal(2 * np.eye(5)[np.resize(np.flatnonzero(row), 6)], 1.6) for row in y)
    train, test = np.arange(300), np.arange(300, len(y))
    known = Training(bags.take(train), y[train], train)
    ranker = Ranker.fit("rb2c-plus", known, "none", Settings())
    tags = ranker.rank(bags.take(test))
    for low, high in ((0, 0.2), (0.2, 0.6), (0.6, 1)):
        within = (tags.scores >= low) & (tags.scores <= high)
        assert y[test][within].mean() == pytest.approx(tags.scores[within].mean(), abs=0.07)
    assert len(set(ranker.decide(tags).sum(axis=1))) > 1 == len(set(ranker.decide(tags, True).sum(axis=1)))


def test_a_bag_is_not_compared_with_itself():
    random, spent = np.random.default_rng(0), []
    for size in (100, 60_000):
        bags, started = Bags.pack([random.random((size, 8)), *random.random((4, 5, 8))]), time.process_time()
        found = search_training(bags, np.ones((5, 1), bool), 3)
        spent.append(time.process_time() - started)
        assert found.rows[:size].min() >= size
    assert spent[1] < 5  # all its pairs would take minutes
