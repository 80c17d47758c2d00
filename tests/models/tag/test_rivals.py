"""Each rival does what defines it."""

import numpy as np
import pytest
from scipy.optimize import approx_fprime
from scipy.spatial.distance import cdist

from regionmetric.learn import citation_knn, hausdorff
from regionmetric.learn.bags import Bags, Training
from regionmetric.learn.ranking import average_precision
from regionmetric.models.tag.methods import c2b, mildml, mimlsvm, pooled, tagprop, two_pass_knn
from tests.generated_bags import make_bags


def training_of(bags, y):
    return Training(Bags.pack(bags), np.array(y, bool), np.arange(len(y)))


def points(*values):
    return [[[value]] for value in values]


def test_hausdorff_distances_across_blocks(monkeypatch):
    monkeypatch.setattr(hausdorff, "QUERY_INSTANCES", 3)
    monkeypatch.setattr(hausdorff, "REFERENCE_INSTANCES", 7)
    (first, _), (second, _) = make_bags(6), make_bags(9, seed=1)
    pairs = [[cdist(a, b) for b in second] for a in first]
    blocks = [block for _, block in hausdorff.minimal_hausdorff(Bags.pack(first), Bags.pack(second))]
    np.testing.assert_allclose(np.concatenate(blocks), [[d.min() for d in row] for row in pairs], atol=1e-4)
    farthest = [[max(d.min(0).max(), d.min(1).max()) for d in row] for row in pairs]
    np.testing.assert_allclose(hausdorff.hausdorff(Bags.pack(first), Bags.pack(second)), farthest, atol=1e-4)


def test_citation_knn_counts_references_and_citers():
    training = training_of(points(0, 0.1, 0.2, 0.3, 0.4, 9), [[1, 0]] * 5 + [[0, 1]])
    votes = citation_knn.votes(training, Bags.pack(points(2)), citation_knn.citing_radii(training))
    # With R = 2 the references are 0.3 and 0.4. Only the far bag has the query among its 4 nearest.
    assert votes[0, 0] == pytest.approx([2 / 3, 1 / 3], abs=0.005)


def test_pooled_sees_only_the_mean_minimum_and_maximum():
    training = training_of(*make_bags(30, width=2))
    scores = pooled.rank(training, Bags.pack([[[0, 0], [2, 2]], [[0, 2], [2, 0]], [[0, 0], [3, 2]]])).scores
    assert scores[0] == pytest.approx(scores[1])
    assert scores[0] != pytest.approx(scores[2])


def test_mimlsvm_finds_medoids_and_learns_what_no_single_instance_tells():
    line = np.array([0.0, 1, 2, 50, 51, 52])
    assert sorted(mimlsvm.medoids(np.abs(line[:, None] - line), 2, seed=0)) == [1, 4]
    rng = np.random.default_rng(0)
    sides = rng.choice([-3.0, 3.0], (80, 2, 1))
    bags, mixed = sides + 0.2 * rng.normal(size=sides.shape), sides[:, 0] != sides[:, 1]
    y = np.hstack([mixed, ~mixed])
    assert ((mimlsvm.rank(training_of(bags[:60], y[:60]), Bags.pack(bags[60:])).scores > 0) == y[60:]).all()


def test_mildml_projects_the_noise_away():
    training = training_of(*make_bags(80, useless=3))
    lengths = np.linalg.norm(mildml.learn_projection(training, 0.01, seed=0), axis=1)
    assert lengths[5:].max() < lengths[:5].mean() / 2


def test_c2b_averages_over_the_super_bag():
    training, query = training_of([[[0.0], [5.0]], [[2.0]]], [[1, 0], [1, 1]]), Bags.pack([[[1.0], [8.0]]])
    assert c2b.rank(training, query).scores[0] == pytest.approx([-(1 + 3 + 1) / 3, -1])
    assert c2b.rank(training, query, power=2).scores[0] == pytest.approx([-(1 + 9 + 1) / 3, -1])


def test_c2b_centres_the_distances_when_a_compact_label_is_near_to_every_bag():
    rng = np.random.default_rng(0)
    y = np.eye(2, dtype=bool)[np.arange(90) % 2]
    bags = rng.normal(size=(90, 1, 30)) * np.where(y[:, :1, None], 0.05, 1)
    bags[y[:, 1], :, 0] += 3
    ranking = c2b.rank(training_of(bags[:60], y[:60]), Bags.pack(bags[60:]))
    assert ranking.chosen == {"centred": 1}
    assert average_precision(y[60:], ranking.scores) > 0.95


def test_m_c2b_beats_c2b_among_useless_features():
    training, (bags, y) = training_of(*make_bags(60, useless=8)), make_bags(60, useless=8, seed=1)
    queries = Bags.pack(bags)
    plain, learned = -c2b._distances(training, queries, 1), c2b.rank_learned(training, queries).scores
    assert average_precision(y, learned) > average_precision(y, plain) + 0.05


def test_tagprop_learns_which_distance_matters():
    rng = np.random.default_rng(0)
    bags = rng.normal(size=(260, 1, 12))
    y = np.hstack([bags[:, :, 0] > 0, bags[:, :, 0] <= 0])
    training, queries = training_of(bags[:200], y[:200]), Bags.pack(bags[200:])
    learned = average_precision(y[200:], tagprop.rank(training, queries).scores)
    assert learned > average_precision(y[200:], two_pass_knn.scores(training, queries, [(1, 10.0)])[0]) + 0.05


def test_2pknn_hears_a_rare_label_as_often_as_a_common_one():
    training = training_of(points(*[-1] * 20, 1), [[1, 0]] * 20 + [[0, 1]])
    even, near = two_pass_knn.scores(training, Bags.pack(points(0, 0.5)), [(1, 1.0)])[0]
    assert even == pytest.approx([0.5, 0.5])
    assert near[1] / near[0] == pytest.approx(np.exp(1 / np.std([-1] * 20 + [1])), rel=1e-4)


def test_gradients_match_finite_differences():
    rng = np.random.default_rng(0)
    cases = [
        (mildml.loss, 7, (rng.normal(size=(9, 3)), rng.random(9) < 0.5, rng.normal(size=(3, 2)), 0.1)),
        (
            tagprop.loss,
            7,
            (rng.random((6, 4, 3)), rng.random((6, 4, 2)).round(), rng.random((6, 2)) < 0.4, 1),
        ),
    ]
    for loss, size, arguments in cases:
        at = rng.random(size)
        expected = approx_fprime(at, lambda flat, f=loss, a=arguments: f(flat, *a)[0], 1e-7)
        np.testing.assert_allclose(loss(at, *arguments)[1], expected, atol=1e-4)
