"""The controls that a biologist would try, on models of strokes and of outlines."""

from copy import copy
from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from scipy import ndimage
from skimage import data

from regionmetric import ForestModel, ObjectModel, PixelModel
from regionmetric.files.marks.classes import Classes
from regionmetric.files.marks.seeds import Marks
from regionmetric.models.segment.objects.examples import collect
from regionmetric.models.segment.objects.model import ObjectWeights
from regionmetric.models.segment.objects.training import Recipe
from regionmetric.models.segment.segmenter import Fitted
from regionmetric.picture.picture import Picture
from regionmetric.picture.spec import InputSpec
from regionmetric.picture.survey import Levels

SIDE = 256
ROWS, COLUMNS = np.indices((SIDE, SIDE))
MODELS = ["pixels", "pixels without blocks", "outlines", "outlines without blocks", "forest"]


def disc(radius, y=128, x=128):
    return np.hypot(ROWS - y, COLUMNS - x) < radius


def nuclei(seed, count=24):
    random = np.random.default_rng(seed)
    places = random.permutation(np.mgrid[16:SIDE:32, 16:SIDE:32].reshape(2, -1).T)[:count]
    return sum(
        number * disc(7, *(place + random.integers(-3, 4, 2))) for number, place in enumerate(places, 1)
    )


def camera(signal, seed=0, black=200, noise=15):
    light = black + ndimage.gaussian_filter(signal * 1.0, 0.7)
    return np.rint(light + np.random.default_rng(seed).normal(0, noise, signal.shape))


def painted(classes):
    """Strokes within the classes above 0, and across the ground, which gets the last id."""
    strokes = classes * ndimage.binary_erosion(classes > 0, iterations=2)
    strokes[(ndimage.distance_transform_edt(classes == 0) > 2.5) & (ROWS % 16 < 2)] = classes.max() + 1
    return strokes


def frame(pixels, strokes=None, size=None):
    return Picture.of(pixels, pixel_size=size and (size, size)), strokes


def fit(*frames, kind=PixelModel):
    return kind().fit(*zip(*frames, strict=True))


def predict(model, pixels, size=None):
    return model.predict(frame(pixels, size=size)[0])


def iou(result, truth, ignored=None):
    counted = np.ones(truth.shape, bool) if ignored is None else ~ndimage.maximum_filter(ignored, 9)
    found = result.mask == 1
    return (found & truth & counted).sum() / ((found | truth) & counted).sum()


def without_blocks(model):
    """As a model that knows only the levels of its painted pictures."""
    exposure, plain = model.weights.exposure, copy(model)
    reference = type(exposure)(*(getattr(exposure, key) for key in Levels.__annotations__))
    plain.weights = replace(model.weights, exposure=reference)
    return plain


@pytest.fixture(scope="module")
def models():
    ids = nuclei(0, 40)
    example = frame(camera(800 * (ids > 0)), painted(1 * (ids > 0)), size=1)
    objects = ObjectWeights.fit([collect(example[0], ids)], Recipe((16, 16, 32), steps=500, batch=4, views=2))
    pixels = fit(example)
    classes = Classes.of(Marks(0 * ids, outlines=ids), None)
    outlines = ObjectModel().restore(Fitted(InputSpec(("grey",), 1), classes, objects))
    forest = fit(example, kind=ForestModel)
    return dict(
        zip(MODELS, [pixels, without_blocks(pixels), outlines, without_blocks(outlines), forest], strict=True)
    )


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize("gain", [0.5, 1, 2])
def test_dust_and_a_rim_change_nothing_else(models, name, gain):
    truth = nuclei(1) > 0
    for spot, value in (
        (disc(12), 4095),
        (disc(30), 4095),
        (disc(5), 65535),
        (~disc(128), 0),
        (COLUMNS < 70, 0),
    ):
        result = predict(models[name], np.where(spot, value, gain * camera(800 * truth, 1)))
        assert iou(result, truth, spot) > (0.7 if name == "forest" else 0.85)
        assert not result.warnings


@pytest.mark.parametrize("name", MODELS)
def test_an_empty_field_stays_empty_and_is_no_cause_for_a_warning(models, name):
    empty = camera(0 * ROWS, 2)
    for pixels in (empty, empty + 120 * disc(3), np.where(disc(128), empty, 0), empty / 2):
        result = predict(models[name], pixels)
        assert (result.mask == 1).sum() <= 30 and not result.warnings


@pytest.mark.parametrize("name", MODELS)
def test_what_cannot_be_accounted_for_is_named_and_unsure(models, name):
    truth = nuclei(1) > 0
    pixels = camera(800 * truth, 1)
    for other in (pixels * 16, pixels // 16, np.uint8(pixels // 257), camera(100 * truth, 1)):
        result = predict(models[name], other)
        assert "bit depth" in result.warnings[0].detail and not result.confidence.any()
    assert not (result.mask == 1).any(), "the glow of a negative sample is not stretched"


@pytest.mark.parametrize(("name", "radius"), [*product(MODELS[:2], (24, 60)), ("outlines", 24)])
def test_a_large_object_is_not_hollow(models, name, radius):
    ids = nuclei(1, 64)
    others = (ids > 0) & ~np.isin(ids, ids[disc(radius + 12)])
    result = predict(models[name], camera(800 * (others | disc(radius)), 1))
    assert (result.mask[disc(radius)] == 1).mean() > 0.95


@pytest.mark.parametrize("name", MODELS[::2])
@pytest.mark.parametrize("zoom", [0.5, 3])
def test_another_pixel_size_is_resampled(models, name, zoom):
    truth = ndimage.zoom(nuclei(1) > 0, zoom, order=0)
    result = predict(models[name], camera(800 * truth, 1), size=1 / zoom)
    assert iou(result, truth) > 0.75 and not result.warnings


def test_painted_pictures_of_two_pixel_sizes_teach_one_model():
    ids = 1 * (nuclei(0) > 0)
    fine, strokes = (part.repeat(3, 0).repeat(3, 1) for part in (ids, painted(ids)))
    frames = frame(camera(800 * ids), painted(ids), 1), frame(camera(800 * fine), strokes, 1 / 3)
    model = PixelModel()
    model.spec = model.choose_spec([frames[0][0]])
    model.fit_examples(model.collect(model.describe(picture), Marks(np.uint8(s))) for picture, s in frames)
    assert model.spec.pixel_size == 1
    assert iou(predict(model, camera(800 * (nuclei(1) > 0), 1), 1), nuclei(1) > 0) > 0.9


@pytest.mark.parametrize("name", MODELS[:2])
def test_a_glowing_medium_is_empty_and_a_confluent_field_is_full(models, name):
    glow = ndimage.gaussian_filter(np.random.default_rng(0).normal(size=ROWS.shape), 4)
    assert not (predict(models[name], camera(50 * (glow / glow.std() + 2))).mask == 1).any()
    assert iou(predict(models[name], camera(800 * (COLUMNS > 25))), COLUMNS > 25) > 0.95


def test_only_the_frames_of_another_brightness_are_unsure(models):
    pixels = camera(800 * (nuclei(1) > 0), 1)
    film = Picture.of(np.stack([pixels, pixels / 50, pixels])[:, None, ..., None])
    result = models["pixels"].predict(film)
    assert result.confidence.any(axis=(1, 2)).tolist() == [True, False, True]
    assert "in 1 of its 3 frames, first at t = 1" in result.warnings[0].detail


@pytest.fixture(scope="module")
def assay():
    ids = nuclei(0, 40)
    positive = (ids > 0) & (ids % 3 == 0)
    pixels = np.dstack([camera(800 * (ids > 0)), camera(2800 * positive, 1, noise=4)])
    return fit(frame(pixels, painted(1 * (ids > 0) + positive)))


@pytest.mark.parametrize("gain", [0.5, 1, 2])
@pytest.mark.parametrize(("marker", "expected"), [(0, 1), (60, 1), (400, 1), (2800, 2), (5000, 2)])
def test_controls_of_a_marker(assay, gain, marker, expected):
    truth = nuclei(1) > 0
    pixels = gain * np.dstack([camera(800 * truth, 2), camera(marker * truth, 3, noise=4)])
    for model in (assay, without_blocks(assay)):
        result = predict(model, pixels)
        assert (result.mask[ndimage.binary_erosion(truth)] == expected).mean() > 0.97
        assert not result.warnings


@pytest.mark.parametrize("apart", [False, True])
def test_classes_that_differ_in_brightness_alone(apart):
    """The dim and the bright class are painted in one picture, or each in its own."""
    ids = nuclei(0, 40)
    layouts = [1 * (ids > 0), 2 * (ids > 0)] if apart else [(ids > 0) * (1 + (ids > 20))]
    strokes = [np.where((one == 0) & (painted(one) > 0), 3, painted(one)) for one in layouts]
    model = fit(
        *(frame(camera(np.choose(one, [0, 400, 1200])), s) for one, s in zip(layouts, strokes, strict=True))
    )
    truth = nuclei(1, 40) > 0
    for key, level in ((1, 300), (1, 400), (1, 500), (2, 1200)):
        assert (
            predict(model, camera(level * truth, 1)).mask[ndimage.binary_erosion(truth)] == key
        ).mean() > 0.95


def test_unstained_tissue_is_not_stained():
    tissue, strokes = data.immunohistochemistry(), np.zeros((512, 512))
    strokes[100:104, 30:240] = strokes[60:64, 350:420] = strokes[300:480, 90:94] = 1
    strokes[290:294, 160:260] = strokes[330:490, 185:189] = strokes[50:300, 480:484] = 2
    model = fit(frame(tissue, strokes))
    for one in (model, without_blocks(model)):
        assert (predict(one, tissue[:200, :200]).mask == 1).mean() > 0.9
        for gain in (1, 0.7):
            assert (predict(one, np.uint8(gain * tissue[300:, 395:])).mask == 1).mean() < 0.05
