from dataclasses import replace

import numpy as np
import pytest

from regionmetric import ObjectModel, PixelModel
from regionmetric.errors import InputError
from regionmetric.files.marks.classes import Classes
from regionmetric.files.marks.reading import as_outlines
from regionmetric.files.marks.seeds import Marks
from regionmetric.models.diagnose.detector import read_detector
from regionmetric.models.segment import network_input
from regionmetric.models.segment.objects import examples as module
from regionmetric.models.segment.objects.examples import collect
from regionmetric.models.segment.objects.model import ObjectWeights
from regionmetric.models.segment.objects.training import Recipe, _inner_radii
from regionmetric.models.segment.segmenter import Fitted
from regionmetric.picture.picture import Picture
from regionmetric.picture.scale import at_scale
from regionmetric.picture.spec import InputSpec
from regionmetric.regions.objects.scores import score_objects
from tests.blobs import glowing, scattered

TINY = Recipe((16, 16, 32), steps=600, batch=4, views=2)
BARELY = replace(TINY, steps=12)


def scene(seed, shape=(128, 128), radius=7, channels=1, aspect=1):
    truth = scattered(shape, 20, radius, seed, aspect)
    return Picture.of(glowing(truth, seed, channels)), truth.reshape(-1, *shape[-2:])


def saved(weights, path):
    ids = np.eye(4, dtype=np.int32)
    fitted = Fitted(InputSpec(weights.channels), Classes.of(Marks(0 * ids, outlines=ids), None), weights)
    ObjectModel().restore(fitted).save(path)
    return path


@pytest.fixture(scope="module")
def model():
    picture, truth = scene(0)
    return ObjectWeights.fit([collect(replace(picture, pixel_size=(0.5, 0.5)), truth)], TINY)


def test_the_radii_that_decide_the_zoom():
    truth = scattered((12, 64, 64), 12, 9, 0, aspect=3)
    assert np.median(_inner_radii(truth)) == pytest.approx(8, abs=1)


def test_learns_from_the_last_of_five_channels():
    fitted = ObjectWeights.fit([collect(*scene(0, channels=5))], TINY)
    picture, truth = scene(1, (101, 150), channels=5)
    objects, confidence, _ = fitted.predict(picture)
    assert (objects.dtype, confidence.dtype, confidence.shape) == (np.int32, np.uint8, truth.shape)
    assert score_objects(objects, truth).f1 > 0.9 and np.median(confidence) > 200


@pytest.mark.parametrize("every", [2, 8])
def test_objects_without_an_outline_are_not_taught_as_background(every):
    picture, truth = scene(0)
    fitted = ObjectWeights.fit([collect(picture, truth * (truth % every == 0))], replace(TINY, steps=2400))
    picture, truth = scene(1)
    assert score_objects(fitted.predict(picture)[0], truth).f1 > 0.9


def test_a_kind_that_is_never_outlined_stays_background():
    def marked(seed):
        _, truth = scene(seed)
        positives = truth * (truth % 3 == 0)
        return Picture.of(np.dstack([glowing(truth[0], seed), glowing(positives[0], seed + 5)])), positives

    fitted = ObjectWeights.fit([collect(*marked(0))], replace(TINY, steps=2400))
    picture, positives = marked(1)
    assert score_objects(fitted.predict(picture)[0], positives).f1 > 0.9


def test_the_seed_decides_the_model_and_storing_keeps_it(tmp_path):
    picture, truth = scene(0, (40, 40))
    models = [ObjectWeights.fit([collect(picture, truth)], BARELY, seed) for seed in (1, 1, 2)]
    models[1] = read_detector(saved(models[1], tmp_path / "model.h5")).weights
    first, same, other = (weights.predict(picture)[1] for weights in models)
    assert np.array_equal(first, same) and not np.array_equal(first, other)


def test_learns_from_a_stack():
    fitted = ObjectWeights.fit([collect(*scene(0, (12, 64, 64), aspect=2))], TINY)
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
    fitted = ObjectWeights.fit([collect(*scene(0, (300, 300), 28))], TINY)
    picture, truth = scene(1, (251, 301), 28)
    assert fitted.flows.zoom == pytest.approx(0.5, abs=0.08)
    assert score_objects(fitted.predict(picture)[0], truth).f1 > 0.9


def test_windows_leave_no_seams(model, monkeypatch):
    picture, _ = scene(1, (70, 400))
    whole = model.predict(picture)[0]
    monkeypatch.setattr(network_input, "_SIDE", 64)
    assert score_objects(model.predict(picture)[0], whole).panoptic_quality > 0.995


def test_dim_blank_and_tiny_pictures(model):
    picture, truth = scene(1)
    assert score_objects(model.predict(Picture.of(picture.read() // 5))[0], truth).f1 > 0.9
    for pixels in (glowing(np.zeros((90, 90)), 0), np.full((1, 1), 1000), np.full((3, 40), 1000)):
        assert not model.predict(Picture.of(pixels))[0].any()


@pytest.mark.parametrize("zoom", [0.6, 3])
def test_pictures_are_brought_to_the_scale_of_the_model(model, zoom):
    picture, truth = scene(1, (int(100 * zoom), int(110 * zoom)), 7 * zoom)
    picture = replace(picture, pixel_size=(0.5 / zoom,) * 2)
    assert (model.pixel_size, model.flows.zoom) == (0.5, 1)
    assert score_objects(model.predict(picture)[0], truth).f1 > 0.9
    seen, window = at_scale(picture, 0.5), np.s_[13:40, 70:110]
    assert seen.shape == (100, 110)
    np.testing.assert_allclose(seen.read(0, window), seen.read()[window], atol=0.01)


def test_examples_are_brought_to_one_scale():
    cases = [(*scene(0, (n, n), n / 10), 20 / n) for n in (40, 80, 80)]
    examples = [collect(replace(one, pixel_size=(size, size)), truth) for one, truth, size in cases]
    fitted = ObjectWeights.fit([examples[0], *examples], BARELY)
    assert fitted.pixel_size == 0.25 and fitted.flows.zoom == 1
    # Objects with a radius of 4 were enlarged to 8, so that none is left small.
    assert fitted.flows.least_area > 40


def test_refusals(model, tmp_path):
    picture, truth = scene(1)
    PixelModel().fit([picture], [1 + (truth == 0)]).save(tmp_path / "model.h5")
    with pytest.raises(InputError, match=r"model\.h5.*not learned from outlines"):
        read_detector(tmp_path / "model.h5")
    with pytest.raises(InputError, match=r"353 µm a pixel.*0\.5 µm"):
        model.predict(replace(picture, pixel_size=(353, 353)))
    saved(model, tmp_path / "model.h5")
    with pytest.raises(InputError, match="this picture has channel0, channel1"):
        read_detector(tmp_path / "model.h5").predict(np.zeros((9, 9, 2)))
    with pytest.raises(InputError, match=r"\(128, 128\).*\(64, 128\)"):
        as_outlines(truth[0, :64], picture)
    with pytest.raises(InputError, match="No picture has an outlined object"):
        ObjectWeights.fit([collect(picture, 0 * truth)], BARELY)
