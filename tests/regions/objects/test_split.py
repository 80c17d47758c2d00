import numpy as np
import pytest
from scipy import ndimage

from regionmetric.files.marks.classes import Classes
from regionmetric.files.marks.seeds import Marks
from regionmetric.models.segment.segmentation import Segmentation
from regionmetric.picture.picture import Picture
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


def smooth_noise(shape, grain, seed=0):
    noise = ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=shape), grain)
    return noise / noise.std()


@pytest.mark.parametrize("depth", [3, 5])
@pytest.mark.parametrize("halo", [1, 5])
def test_ragged_first_and_last_planes_fuse_nothing(depth, halo):
    truth = scattered((160, 160), 60, 9, seed=0)
    mask = np.stack([truth > 0] * depth)
    for plane in (0, depth - 1):
        mask[plane] = ndimage.maximum_filter(truth > 0, halo) & (smooth_noise(truth.shape, 1.5, plane) > 0)
    objects = split_objects(mask, (3, 1, 1))
    assert score_objects(objects[depth // 2], truth).f1 > 0.95
    assert objects.max() == pytest.approx(truth.max(), rel=0.05)


def column_of_three():
    """Three nuclei above each other, whose mask has no neck, and their light."""
    truth = balls((42, 30, 30), [(8, 15, 15), (21, 15, 15), (34, 15, 15)], 7)
    mask = np.zeros(truth.shape, np.uint8)
    mask[2:41] = truth.any(axis=0)
    return mask, truth, ndimage.gaussian_filter(200.0 * (truth > 0), 1)


@pytest.mark.parametrize("sign", [1, -1])
def test_a_volume_is_parted_where_it_is_dim_in_the_channel_that_shows_it(sign):
    mask, truth, light = column_of_three()
    pixels = np.random.default_rng(0).normal(1000, 20, (*mask.shape, 3))
    pixels[..., 0] = 7
    pixels[..., 2] += sign * light
    assert split_objects(mask).max() == 1
    assert score_objects(split_objects(mask, pixels=pixels.astype(np.uint16)), truth).f1 == 1


def test_each_time_point_is_parted_by_its_own_light():
    column, _, light = column_of_three()
    picture = Picture.from_array(np.stack([200.0 * column, light]), "TZYX")
    mask = 2 - np.concatenate([column, column])
    result = Segmentation(mask=mask, painted=mask, classes=Classes.of(Marks(mask), 1))
    assert [objects.ids.max() for _, objects in result.split(picture).objects_by_time(picture)] == [1, 3]


def test_mottled_and_hollow_objects_stay_whole():
    z, y, x = np.indices((20, 50, 160))
    vessel = np.hypot(2 * (z - 10), y - 25 - 12 * np.sin(x / 20)) < 5
    ball = balls(z.shape, [(10, 25, 80)], 17, 2) > 0
    shell = ball & (balls(z.shape, [(10, 25, 80)], 12, 2) == 0)
    mottle = np.exp(0.2 * smooth_noise(z.shape, 2))
    for mask, light in ((vessel, vessel * mottle), (ball, ball * mottle), (ball, shell * mottle)):
        assert np.array_equal(split_objects(mask, (2, 1, 1), light[..., None]), mask)


def test_a_bright_object_does_not_swallow_a_dim_one():
    truth = balls((16, 40, 60), [(8, 20, 18), (8, 20, 39)], 12, 2)
    pixels = np.array([0, 200, 900])[truth, None]
    assert score_objects(split_objects(truth > 0, (2, 1, 1), pixels), truth).f1 == 1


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


@pytest.mark.parametrize("mask", [[[[1]], [[1]]], [[[1]], [[0]]], [[[1, 0]], [[1, 0]]]])
@pytest.mark.parametrize("contrast", [0, 1])
def test_tiny_volumes_with_pixels(mask, contrast):
    mask = np.array(mask)
    assert np.array_equal(split_objects(mask, pixels=contrast * mask[..., None]), mask)
