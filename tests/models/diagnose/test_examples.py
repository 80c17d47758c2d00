"""The choice of a slide's tiles to learn from."""

import numpy as np
import pytest

from regionmetric.models.diagnose.examples import telling_tiles
from regionmetric.models.diagnose.weights import Weights

BAGS = np.repeat(np.arange(12), 100)


def tiles(classes, telling):
    """Tiles of like tissue, but for the first `telling` of each slide, which lie where its class does."""
    y, random = BAGS % len(classes), np.random.default_rng(0)
    true = (np.arange(len(y)) % 100 < telling) & (np.array(classes)[y] != "benign")
    x = random.normal(size=(len(y), 12)) + 5 * true[:, None] * np.repeat(np.eye(3), 4, axis=1)[y]
    return x, y, true


@pytest.mark.parametrize("telling", [3, 20, 70])
def test_the_telling_tiles_are_found_whatever_their_share(telling):
    x, y, true = tiles(classes := ["benign", "malignant"], telling)
    shown, prior = telling_tiles(x, y, BAGS, BAGS, BAGS < 0, classes, 0)
    assert shown[y == 0].all() and shown[true].mean() > 0.95 and shown[(y == 1) & ~true].mean() < 0.03
    assert np.exp(prior) == pytest.approx([1 - telling / 200, telling / 200], abs=0.012)


def test_tumours_of_three_kinds_share_their_normal_tissue():
    x, y, true = tiles(classes := ["a", "b", "c"], 20)
    shown, prior = telling_tiles(x, y, BAGS, BAGS, BAGS < 0, classes, 0)
    assert (shown == true).mean() > 0.97 and prior is None


def test_drawn_regions_are_all_kept_and_set_no_prior():
    x, y, _ = tiles(classes := ["benign", "malignant"], 20)
    shown, prior = telling_tiles(x, y, BAGS, BAGS, y == 1, classes, 0)
    assert shown.all() and prior is None


def test_a_rare_class_needs_more_evidence_in_a_tile():
    model = Weights("pooled", ["benign", "malignant"], [0, 1], [], np.zeros(0), np.zeros(0), 0)
    scores = np.array([[-1.0, 1.0], [-3.0, 3.0]])
    assert np.array_equal(model.tile_scores(scores), scores)
    model.tile_prior = np.log([0.9, 0.1])
    assert model.tile_scores(scores)[:, 1] == pytest.approx([1 - np.log(9), 3 - np.log(9)])
