import numpy as np
import pytest

from regionmetric.models.segment.methods.plus.refine import chamfer_distance
from regionmetric.regions.graphs import adjacent, borders

LABELS = np.array([[0, 0, 1], [0, 0, 1], [2, 2, 3]])


def test_borders_are_counted_in_pixel_sides():
    pairs, lengths = borders(LABELS)
    assert pairs.tolist() == [[0, 1], [0, 2], [1, 3], [2, 3]]
    assert lengths.tolist() == [2, 2, 1, 1]


def test_regions_that_share_only_a_corner_are_not_adjacent():
    assert adjacent(LABELS).toarray().tolist() == [[0, 1, 1, 0], [1, 0, 0, 1], [1, 0, 0, 1], [0, 1, 1, 0]]


def test_one_region_has_no_neighbours():
    assert adjacent(np.zeros((1, 1), int)).toarray().tolist() == [[0]]


def test_chamfer_distance_counts_straight_and_diagonal_steps():
    sources = np.random.default_rng(0).random((17, 23)) < 0.02
    offsets = np.abs(np.argwhere(np.ones_like(sources))[:, None] - np.argwhere(sources))
    expected = (offsets.max(axis=2) + (2**0.5 - 1) * offsets.min(axis=2)).min(axis=1)
    assert chamfer_distance(sources).ravel() == pytest.approx(expected, abs=1e-4)
