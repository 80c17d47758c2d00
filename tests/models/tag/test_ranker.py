import numpy as np
import pytest

from regionmetric import RB2C
from regionmetric.files import store
from regionmetric.learn.bags import Bags, Training
from regionmetric.learn.ranking import average_precision
from regionmetric.learn.super_bags import search_bags
from regionmetric.models.tag.methods import METHODS
from regionmetric.models.tag.ranker import Ranker
from regionmetric.settings.run import Settings
from tests.generated_bags import make_bags

RB2C_METRICS = {name: line.options["metric"] for name, line in METHODS.items() if line.model}


def fitted(method, bags, y, groups=None):
    training = Training(Bags.pack(bags), np.array(y, bool), np.arange(len(y)) if groups is None else groups)
    return Ranker.fit(method, training, "none", Settings(bags={"k2": 2, "c": 300}))


@pytest.mark.parametrize("method", METHODS)
def test_every_method_learns_ranks_an_unseen_label_last_and_survives_storing(method, tmp_path):
    (bags, y), (new, truth) = make_bags(40), make_bags(30, seed=1)
    model = fitted(method, bags, np.column_stack([np.zeros(40), y]))
    tags = model.rank(Bags.pack(new))
    assert np.isfinite(tags.scores).all()
    assert (tags.scores[:, 0] < tags.scores[:, 1:].min(axis=1)).all()
    assert average_precision(truth, tags.scores[:, 1:]) > 0.85  # chance gives 0.6
    store.write(tmp_path / "model.h5", model, "model")
    again = Ranker.from_record(store.read(tmp_path / "model.h5", "model")).rank(Bags.pack(new[:7]))
    np.testing.assert_allclose(again.scores, tags.scores[:7], atol=1e-3)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("case", ["one bag", "one group", "constant", "all labels"])
def test_degenerate_training_sets_give_finite_scores(method, case):
    bags, y = make_bags(1 if case == "one bag" else 6)
    bags = [0 * bag for bag in bags] if case == "constant" else bags
    model = fitted(
        method, bags, y | (case == "all labels"), np.zeros(6, int) if case == "one group" else None
    )
    assert np.isfinite(model.rank(Bags.pack(make_bags(3, seed=1)[0]), explain=True).scores).all()


@pytest.mark.parametrize("method", ["rb2c", "m-rb2c", "cm-rb2c"])
def test_the_papers_methods_rank_as_the_estimator_does_also_from_a_deeper_search(method):
    (bags, y), (new, _) = make_bags(40), make_bags(30, seed=1)
    scores = (
        fitted(method, bags, y)
        .rank(Bags.pack(new), search_bags(Bags.pack(new), Bags.pack(bags), y, 10))
        .scores
    )
    expected = RB2C(5, 2, RB2C_METRICS[method], 300).fit(bags, y).decision_function(new)
    assert (
        np.corrcoef(scores.ravel(), (expected - expected.mean(axis=1, keepdims=True)).ravel())[0, 1] > 0.9999
    )


@pytest.mark.parametrize("method", RB2C_METRICS)
def test_a_tag_is_explained_by_the_region_that_brings_it(method):
    bags, y = make_bags(80, noise=0.1)
    bags, y = [bag for bag, row in zip(bags, y, strict=True) if row.sum() == 1], y[y.sum(axis=1) == 1]
    centres = np.random.default_rng(4).normal(size=(4, 5)) * 2
    query = np.vstack([np.zeros(5), centres[2], centres[0]])
    evidence = fitted(method, bags, y).rank(Bags.pack([query]), explain=True).evidence
    assert {row[0] for row in evidence} <= {0, 2}
    for label in {row[0] for row in evidence}:
        _, row, _, nearest = next(row for row in evidence if row[0] == label)
        assert row == {2: 1, 0: 2}[label]
        assert np.abs(np.concatenate(bags)[nearest] - centres[label]).max() < 0.3
    assert len(evidence)


def test_rb2c_plus_learns_a_label_that_only_two_regions_together_bring():
    rng = np.random.default_rng(0)
    sides = rng.choice([-1.0, 1.0], (160, 2, 1))
    bags, mixed = sides + 0.1 * rng.normal(size=sides.shape), sides[:, 0] != sides[:, 1]
    y = np.hstack([mixed, ~mixed])
    found = {
        method: average_precision(
            y[100:], fitted(method, bags[:100], y[:100]).rank(Bags.pack(bags[100:])).scores
        )
        for method in ("cm-rb2c", "rb2c-plus")
    }
    assert found["rb2c-plus"] > 0.98 > 0.9 > found["cm-rb2c"]
