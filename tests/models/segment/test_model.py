from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from regionmetric.files.marks.seeds import Marks
from regionmetric.learn.kernels import Landmarks
from regionmetric.models.segment.cut_out import make_scene
from regionmetric.models.segment.methods import region_model as module
from regionmetric.models.segment.methods.region_model import Examples, RegionModel
from regionmetric.models.segment.region_graph import neighbourhoods, time_links
from regionmetric.models.segment.segmenter import Segmenter
from regionmetric.picture.picture import Picture
from regionmetric.settings.load import check
from tests.frames import draw_frame

SETTINGS = check({"superpixels.count": 150}, "test")


def stripes(order, seed):
    ids = np.repeat(order, 24)[None].repeat(48, axis=0).astype(np.uint8)
    colours = np.zeros((10, 3))
    colours[[2, 5, 9]] = (200, 60, 50), (50, 90, 180), (60, 170, 70)
    photo = colours[ids] + np.random.default_rng(seed).normal(0, 8, (*ids.shape, 3))
    return photo.clip(0, 255).astype(np.uint8), ids


@pytest.fixture(scope="module")
def model():
    photo, ids = stripes([2, 5, 9], 0)
    seeds = Marks(ids * (np.arange(48) % 16 == 8)[:, None])
    return RegionModel("nime-dp", SETTINGS).fit([photo], [seeds]).to_record()


def apply_model(method, record, photo, seeds, adjacent=()):
    model = Segmenter.from_record(record | {"learner": method}, "the record")
    return model.predict_features(replace(model.describe(Picture.of(photo)), adjacent=adjacent), seeds)


@pytest.mark.parametrize("method", ["nime-regions", "nime-dp"])
@pytest.mark.parametrize("order", [[9, 2, 5], [5, 5, 5]])
def test_classes_are_found_wherever_they_lie_and_only_if_present(model, method, order):
    photo, ids = stripes(order, 1)
    painted = np.zeros_like(ids)
    assert (apply_model(method, model, photo, Marks(painted)).mask == ids).mean() > 0.95
    painted[0, 0] = 2
    assert apply_model(method, model, photo, Marks(painted)).mask[0, 0] == 2


@pytest.mark.parametrize("shape", [(1, 1), (2, 9), (40, 40)])
def test_a_flat_or_tiny_frame_has_a_mask(model, shape):
    photo = np.full((*shape, 3), (200, 60, 50), np.uint8)
    blank = Marks(np.zeros(shape, np.uint8))
    mask = apply_model("nime-regions", model, photo, blank, [make_scene(photo, SETTINGS)]).mask
    assert mask.shape == shape and len(np.unique(mask)) == 1 and mask[0, 0] in (2, 5, 9)


def test_links_in_time_follow_the_object_and_join_the_neighbours():
    (photo, upper, _), (later, moved, _) = draw_frame(0), draw_frame(2)
    one, other = make_scene(photo, SETTINGS), make_scene(later, SETTINGS)
    nearest, distances = time_links(one, other)
    best = nearest[np.arange(len(nearest)), distances.argmin(axis=1)]
    assert np.isin(best[one.regions.labels[upper]], other.regions.labels[moved]).mean() > 0.95

    joined = neighbourhoods(one, [other])
    found = joined.features[joined.members[joined.starts[7] : joined.starts[8]]]
    expected = np.vstack([one.features[one.neighbours[[7]].indices], other.features[nearest[7]]])
    assert sorted(found.tolist()) == sorted(expected.tolist())


@given(st.lists(st.integers(1, 30), min_size=1, max_size=6))
def test_pooling_is_bounded_and_keeps_every_photo_and_a_rare_class(sizes):
    def part(photo, size, key):
        regions = Landmarks.take(np.full((size, 1), photo, np.float32), None)
        return Examples(regions, np.full(size, key, np.uint8), np.arange(size))

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(module, "_MOST_PER_CLASS", 8)
        pooled = Examples.pool([*(part(photo, size, 1) for photo, size in enumerate(sizes)), part(9, 2, 2)])
    assert np.bincount(pooled.ids).tolist() == [0, min(8, sum(sizes)), 2]
    assert set(pooled.regions.features[: len(pooled.ids), 0]) == {*range(len(sizes)), 9}
