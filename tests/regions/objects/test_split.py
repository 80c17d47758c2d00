import numpy as np
import pytest

from regionmetric.regions.objects.scores import score_objects
from regionmetric.regions.objects.split import split_objects
from tests.blobs import balls, scattered


def split(objects):
    return split_objects((objects > 0).astype(np.uint8))


@pytest.mark.parametrize("radius", [5, 12, 50])
def test_touching_discs_of_any_size(radius):
    truth = scattered((10 * radius,) * 2, 14, radius, seed=0)
    scores = score_objects(split(truth), truth)
    assert scores.f1 == 1 and scores.panoptic_quality > 0.95


@pytest.mark.parametrize("aspect", [1, 4])
def test_balls_that_touch_in_and_across_planes(aspect):
    centres = np.array([(16, 16, 16), (16, 16, 37), (37, 16, 16), (40, 45, 45)]) / [aspect, 1, 1]
    truth = balls((56 // aspect, 60, 60), centres, 12, aspect)
    assert score_objects(split(truth), truth).f1 == 1


def test_a_crowded_sheet_keeps_its_gaps():
    truth = balls((130, 130), [(y, x) for y in range(15, 120, 19) for x in range(15, 120, 19)], 10)
    assert score_objects(split(truth), truth).f1 == 1


def test_long_large_and_holed_objects_stay_whole():
    y, x = np.indices((200, 300))
    worm = np.abs(y - 100 - 40 * np.sin(x / 25)) < 6 + 1.5 * np.sin(x / 7)
    away = np.hypot(y - 100, x - 150)
    rough = away < 80 + 2 * np.sin(17 * np.arctan2(y - 100, x - 150))
    pinholes = rough & (np.random.default_rng(0).random(y.shape) > 0.003)
    nucleolus = (np.hypot(y - 100, (x - 150) / 1.5) < 30) & (away > 10)
    for shape in (worm, rough, pinholes, nucleolus, (away > 60) & (away < 70), y >= 0):
        assert np.array_equal(split(shape), shape)


def test_classes_are_split_apart_and_specks_left_out():
    truth = balls((60, 120), [(30, 20), (30, 38), (30, 56), (30, 90)], [10, 10, 11, 24])
    mask = np.array([0, 7, 7, 2, 2], np.uint8)[truth]
    mask[2, 2] = 7
    objects = split_objects(mask)
    assert objects.dtype == np.int32 and np.unique(objects).tolist() == [0, 1, 2, 3, 4]
    assert objects[2, 2] == 0 and score_objects(objects, truth).f1 == 1


@pytest.mark.parametrize("shape", [(1, 1), (1, 9), (3, 1, 1), (1, 4, 4)])
@pytest.mark.parametrize("value", [0, 1])
def test_tiny_masks(shape, value):
    assert np.array_equal(split(np.full(shape, value)), np.full(shape, value))
