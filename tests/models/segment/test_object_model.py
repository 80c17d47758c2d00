from dataclasses import replace
from importlib.util import find_spec

import numpy as np
import pytest

from regionmetric import PixelModel
from regionmetric.errors import InputError
from regionmetric.files import store
from regionmetric.files.marks.reading import as_outlines
from regionmetric.files.migrate.segment import migrate_object_model
from regionmetric.files.records import to_record
from regionmetric.models.diagnose.detector import read_detector
from regionmetric.models.segment.objects import examples as module
from regionmetric.models.segment.objects.examples import collect
from regionmetric.models.segment.objects.maps import Thresholds, objects_of, true_maps
from regionmetric.models.segment.objects.model import ObjectWeights
from regionmetric.picture.picture import Picture
from regionmetric.picture.scale import at_scale
from regionmetric.regions.objects.scores import score_objects
from tests.blobs import glowing, scattered

LEARNERS = [False, pytest.param(True, marks=pytest.mark.skipif(not find_spec("torch"), reason="needs torch"))]


def scene(seed, shape=(128, 128), radius=7, channels=1, aspect=1):
    truth = scattered(shape, 20, radius, seed, aspect)
    return Picture.of(glowing(truth, seed, channels)), truth.reshape(-1, *shape[-2:])


@pytest.fixture(scope="module")
def model():
    picture, truth = scene(0)
    return ObjectWeights.fit([collect(replace(picture, pixel_size=(0.5, 0.5)), truth)], effort=0.2)


def test_true_maps_give_the_objects_back():
    truth = scattered((12, 64, 64), 12, 9, 0, aspect=3)
    maps, radii = true_maps(truth)
    found = objects_of(maps[..., 0], maps[..., 1] / np.float32(255), Thresholds(least_area=1))
    assert score_objects(found, truth).panoptic_quality > 0.9 and np.median(radii) == pytest.approx(8, abs=1)


@pytest.mark.parametrize("deep", LEARNERS)
def test_learns_from_the_last_of_five_channels(deep):
    fitted = ObjectWeights.fit([collect(*scene(0, channels=5))], deep=deep, effort=0.06 if deep else 0.2)
    picture, truth = scene(1, (101, 150), channels=5)
    objects, confidence, _ = fitted.predict(picture)
    assert (objects.dtype, confidence.dtype, confidence.shape) == (np.int32, np.uint8, truth.shape)
    assert score_objects(objects, truth).f1 > 0.9 and np.median(confidence) > 200


@pytest.mark.parametrize("deep", LEARNERS)
def test_the_seed_decides_the_model_and_storing_keeps_it(deep, tmp_path):
    picture, truth = scene(0, (40, 40))
    models = [
        ObjectWeights.fit([collect(picture, truth)], seed, deep=deep, effort=0.003) for seed in (1, 1, 2)
    ]
    store.write(tmp_path / "model.h5", migrate_object_model(to_record(models[1])), "model")
    models[1] = read_detector(tmp_path / "model.h5").weights
    first, same, other = (one.predict(picture)[1] for one in models)
    assert np.array_equal(first, same) and not np.array_equal(first, other)


def test_learns_from_a_stack():
    fitted = ObjectWeights.fit([collect(*scene(0, (12, 64, 64), aspect=2))], effort=0.3)
    picture, truth = scene(1, (12, 64, 64), aspect=2)
    assert score_objects(fitted.predict(picture)[0], truth).f1 > 0.9


def test_collects_only_what_is_outlined(monkeypatch):
    objects = np.zeros((2, 6, 40, 40), np.int32)
    objects[1, [1, 4], 5:9, 5:9] = 70_000
    picture = Picture.of(np.arange(12).reshape(2, 6, 1, 1, 1) + np.zeros((40, 40, 1)))
    monkeypatch.setattr(module, "_PATCH", 20)
    examples = collect(picture, objects.reshape(12, 40, 40))
    assert [(one.shape, one.max()) for one in examples.pixels] == [((1, 20, 20, 1), 7), ((1, 20, 20, 1), 10)]
    assert examples.objects[0].max() == 1


def test_large_objects_are_shrunk():
    fitted = ObjectWeights.fit([collect(*scene(0, (300, 300), 28))], effort=0.2)
    picture, truth = scene(1, (251, 301), 28)
    assert fitted.shrink == 3 and score_objects(fitted.predict(picture)[0], truth).f1 > 0.9


def test_windows_leave_no_seams(model):
    picture, _ = scene(1, (70, 400))
    whole = model.predict(picture)[0]
    assert score_objects(replace(model, side=64).predict(picture)[0], whole).panoptic_quality > 0.995


def test_dim_blank_and_tiny_pictures(model):
    picture, truth = scene(1)
    assert score_objects(model.predict(Picture.of(picture.read() // 5))[0], truth).f1 > 0.9
    for pixels in (glowing(np.zeros((90, 90)), 0), np.full((1, 1), 1000), np.full((3, 40), 1000)):
        assert not model.predict(Picture.of(pixels))[0].any()


@pytest.mark.parametrize("zoom", [0.6, 3])
def test_pictures_are_brought_to_the_scale_of_the_model(model, zoom):
    picture, truth = scene(1, (int(100 * zoom), int(110 * zoom)), 7 * zoom)
    picture = replace(picture, pixel_size=(0.5 / zoom,) * 2)
    assert (model.pixel_size, round(model.diameter)) == (0.5, 14)
    assert score_objects(model.predict(picture)[0], truth).f1 > 0.9
    seen, window = at_scale(picture, 0.5), np.s_[13:40, 70:110]
    assert seen.shape == (100, 110)
    np.testing.assert_allclose(seen.read(0, window), seen.read()[window], atol=0.01)


def test_examples_are_brought_to_one_scale():
    cases = [(*scene(0, (n, n), n / 10), 20 / n) for n in (40, 80, 80)]
    examples = [collect(replace(one, pixel_size=(size, size)), truth) for one, truth, size in cases]
    fitted = ObjectWeights.fit([examples[0], *examples], effort=0.003)
    assert fitted.pixel_size == 0.25 and fitted.diameter == pytest.approx(16, abs=0.5)


def test_refusals(model, tmp_path):
    picture, truth = scene(1)
    PixelModel().fit([picture], [1 + (truth == 0)]).save(tmp_path / "model.h5")
    with pytest.raises(InputError, match=r"model\.h5.*not learned from outlines"):
        read_detector(tmp_path / "model.h5")
    with pytest.raises(InputError, match=r"353 µm a pixel.*0\.5 µm"):
        model.predict(replace(picture, pixel_size=(353, 353)))
    store.write(tmp_path / "model.h5", migrate_object_model(to_record(model)), "model")
    with pytest.raises(InputError, match="this picture has channel0, channel1"):
        read_detector(tmp_path / "model.h5").predict(np.zeros((9, 9, 2)))
    with pytest.raises(InputError, match=r"\(128, 128\).*\(64, 128\)"):
        as_outlines(truth[0, :64], picture)
    with pytest.raises(InputError, match="No picture has an outlined object"):
        ObjectWeights.fit([collect(picture, 0 * truth)])
