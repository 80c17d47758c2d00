import numpy as np
import pytest

from regionmetric.regions.crops import RandomCrops
from regionmetric.regions.flows import flows_between_planes, follow_flows, true_flows
from regionmetric.regions.objects.scores import score_objects
from tests.blobs import scattered


def decoded(ids):
    flows = np.concatenate([flows_between_planes(ids)[..., None], [*map(true_flows, ids)]], axis=3)
    return follow_flows(ids > 0, flows.astype(np.float32), near=5)


def test_flows_of_a_line_lead_to_its_middle():
    ids = np.pad(np.ones((1, 5), int), 1)
    assert true_flows(ids)[1].tolist() == [[0, 0], [0, 1], [0, 1], [0, 0], [0, -1], [0, -1], [0, 0]]
    assert flows_between_planes(ids[1, :, None, None]).ravel().tolist() == [0, 1, 0.5, 0, -0.5, -1, 0]


def test_long_bent_and_packed_objects_come_back():
    ids = np.zeros((1, 70, 160), np.int32)
    ids[0, 2:9, 5:155] = 1
    ids[0, 9:16, 5:155] = 2
    ids[0, 20:68, 10:60] = 3
    ids[0, 28:60, 18:60] = 4
    assert score_objects(decoded(ids), ids).panoptic_quality > 0.99


@pytest.mark.parametrize("seed", range(3))
def test_objects_in_a_stack_come_back(seed):
    ids = scattered((12, 64, 64), 12, 9, seed, aspect=3)
    assert score_objects(decoded(ids), ids).panoptic_quality > 0.9


def test_objects_on_top_of_each_other_stay_apart():
    ids = np.zeros((10, 12, 12), np.int32)
    ids[:5, 2:10, 2:10], ids[5:, 2:10, 2:10] = 1, 2
    assert np.array_equal(decoded(ids), ids)


@pytest.mark.parametrize("seed", range(4))
def test_a_crop_says_how_it_is_turned(seed):
    places = np.moveaxis(np.indices((250, 250), np.uint8), 0, 2)[None]
    crops = RandomCrops([places.astype(np.float32)], [places], [places[..., 0] > 0], reach=0, side=64)
    crop = crops.draw(np.random.default_rng(seed))
    middle = 255 * crop.maps[20:45, 20:45]
    steps = [np.diff(middle, axis=axis).mean(axis=(0, 1)) for axis in (0, 1)]
    np.testing.assert_allclose(np.transpose(steps), crop.turn, atol=0.2)


def test_a_huge_object_has_flows_from_a_coarser_grid():
    flows = true_flows(np.ones((900, 900), np.int32))
    np.testing.assert_allclose(flows[[5, 450], [450, 890]], [[1, 0], [0, -1]], atol=0.05)
