import subprocess
import sys
import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
from scipy import ndimage
from threadpoolctl import threadpool_limits

from regionmetric.errors import InputError
from regionmetric.models.segment.pixels import forest
from regionmetric.models.segment.pixels.examples import collect
from regionmetric.models.segment.pixels.model import PixelWeights
from regionmetric.models.segment.pixels.options import PixelOptions
from regionmetric.picture.picture import Picture

OPTIONS = PixelOptions()
GROUND, CELL = 3, 7


def discs(seed, shape=(160, 160), count=8, radius=11):
    outside = np.ones(shape, bool)
    outside[*np.random.default_rng(seed).integers(15, np.subtract(shape, 15), (count, 2)).T] = False
    return ndimage.distance_transform_edt(outside) <= radius


def noisy(signal, noise=20, seed=0, floor=1000):
    return (floor + signal + np.random.default_rng(seed).normal(0, noise, signal.shape)).astype(np.uint16)


def strokes(*masks, ids=(CELL, GROUND)):
    """Rows through the inside of each mask, and of the rest."""
    labels = np.zeros(masks[0].shape, np.uint8)
    for key, mask in zip(ids, [*masks, ~np.any(masks, axis=0)], strict=True):
        labels[::6][ndimage.binary_erosion(mask, iterations=3)[::6]] = key
    return labels[None]


def fit(pixels, labels, options=OPTIONS, deep=None):
    return PixelWeights.fit([collect(Picture.of(pixels), labels, options, deep)], options)


def predicted(model, picture, plane=0, deep=None):
    return next(model.predict_planes(picture, [plane], deep))


def found(model, pixels, plane=0, key=CELL):
    return predicted(model, Picture.of(pixels), plane).mask == key


def iou(one, other):
    return (one & other).sum() / (one | other).sum()


@pytest.fixture(scope="module")
def model():
    return fit(noisy(400 * discs(0)), strokes(discs(0)))


def test_ids_may_have_gaps_and_the_background_is_inferred(model):
    result = predicted(model, Picture.of(noisy(400 * discs(1))))
    mask, confidence = result.mask, result.confidence
    assert (model.ids.tolist(), model.background) == ([GROUND, CELL], GROUND)
    assert mask.dtype == confidence.dtype == np.uint8
    assert iou(mask == CELL, discs(1)) > 0.85
    assert confidence[ndimage.binary_dilation(discs(1)) & ~discs(1)].mean() < np.median(confidence)


@pytest.mark.parametrize(("gain", "floor"), [(0.3, 1000), (0.15, 150), (8, 1000), (1, 100), (0.5, 20000)])
def test_exposure_does_not_matter(model, gain, floor):
    assert iou(found(model, noisy(400 * gain * discs(1), seed=1, floor=floor)), discs(1)) > 0.8


@pytest.mark.parametrize(("noise", "floor"), [(0, 0), (20, 1000), (10, 300), (40, 1200), (30, 5000)])
@pytest.mark.parametrize("shading", [0, 50])
def test_an_empty_picture_stays_empty(model, noise, floor, shading):
    assert not found(model, noisy(shading * np.indices((200, 200))[0] / 200, noise, 1, floor)).any()


@pytest.mark.parametrize("grain", [0.6, 1.5])
def test_an_empty_picture_with_smooth_noise_stays_empty(model, grain):
    assert not found(model, ndimage.gaussian_filter(noisy(np.zeros((200, 200)), 30), grain)).any()


def test_a_single_object_and_a_single_hole_are_found(model):
    one = discs(2, (600, 600), 1)
    assert iou(found(model, noisy(400 * one)), one) > 0.8
    assert iou(~found(model, noisy(400 * ~one)), one) > 0.5
    assert found(model, noisy(np.full((64, 64), 400))).all()


def test_a_clump_is_filled_although_only_small_objects_were_painted(model):
    clump = discs(2, (300, 300), 1, 60)
    assert iou(found(model, noisy(400 * clump)), clump) > 0.95


@pytest.mark.parametrize("noise", [20, 60])
@pytest.mark.parametrize("absolute", [False, True])
def test_60_counts_in_the_fifth_channel_beside_a_hot_pixel(noise, absolute):
    def pixels(seed):
        signal = np.dstack([*(3000 * discs(10 * seed + 5 + k) for k in range(4)), 60 * discs(seed)])
        image = noisy(signal, noise, seed, 30000)
        image[40, 40] = image[100, 70:72, 4] = 65535
        return image

    mask = found(fit(pixels(0), strokes(discs(0)), replace(OPTIONS, absolute=absolute)), pixels(1))
    assert iou(mask, discs(1)) > (0.85 if noise < 60 else 0.75)
    assert not mask[40, 40] and not mask[100, 70]


def test_classes_that_differ_by_a_little_intensity():
    def scene(seed):
        dim, bright = discs(seed), discs(seed + 10) & ~discs(seed)
        return dim, bright, noisy(400 * dim + 480 * bright, 10, seed)

    *masks, pixels = scene(0)
    model, (dim, bright, pixels) = fit(pixels, strokes(*masks, ids=(1, 2, 3))), scene(1)
    assert min(iou(found(model, pixels, key=1), dim), iou(found(model, pixels, key=2), bright)) > 0.6


def test_absolute_intensity_across_pictures_that_have_one_class_each():
    options = replace(OPTIONS, absolute=True)
    parts = [
        collect(Picture.of(noisy(level * discs(0))), strokes(discs(0), ids=ids), options)
        for level, ids in ((400, (1, 0)), (800, (2, 0)), (600, (0, 3)))
    ]
    model = PixelWeights.fit(parts, options)
    for key, level in ((1, 400), (2, 800)):
        assert iou(found(model, noisy(level * discs(1)), key=key), discs(1)) > 0.7


def test_a_correction_leaves_the_exposure_and_the_shares_as_they_were(model):
    dim = Picture.of(noisy(180 * discs(1), seed=1))
    dab = np.zeros((1, *dim.shape), np.uint8)
    dab[0, ndimage.distance_transform_edt(discs(1)) > 10] = CELL
    first = collect(Picture.of(noisy(400 * discs(0))), strokes(discs(0)), OPTIONS)
    corrected = PixelWeights.fit([first, collect(dim, dab, OPTIONS)], OPTIONS)
    assert np.array_equal(corrected.exposure.blocks, model.exposure.blocks)
    assert np.array_equal(corrected.shares, model.shares)
    assert iou(predicted(corrected, dim).mask == CELL, predicted(model, dim).mask == CELL) > 0.95


def test_a_small_correction_teaches_a_new_look(model):
    rows, columns = np.indices((160, 160))
    dirt = np.hypot(rows - 80, columns - 80) < 14
    cells = discs(1) & ~ndimage.binary_dilation(dirt, iterations=10)
    pixels = noisy(400 * cells + dirt * (400 + 300 * np.sin(columns)), seed=1)
    stroke = np.where(ndimage.binary_erosion(dirt, iterations=4), GROUND, 0).astype(np.uint8)[None]
    first = collect(Picture.of(noisy(400 * discs(0))), strokes(discs(0)), OPTIONS)
    corrected = PixelWeights.fit([first, collect(Picture.of(pixels), stroke, OPTIONS)], OPTIONS)
    assert found(model, pixels)[dirt].mean() > 0.6
    assert found(corrected, pixels)[dirt].mean() < 0.3


def test_a_painted_picture_may_be_empty():
    empty = np.zeros((160, 160), bool)
    parts = [collect(Picture.of(noisy(400 * mask)), strokes(mask), OPTIONS) for mask in (discs(0), empty)]
    assert iou(found(PixelWeights.fit(parts, OPTIONS), noisy(400 * discs(1))), discs(1)) > 0.85


def test_an_empty_plane_stays_empty_and_stacks_and_planes_share_models(model):
    truth = np.array([discs(1) & full for full in (False, True, True, False, True)])
    stack = noisy(400 * truth[..., None])
    labels = np.zeros(truth.shape, np.uint8)
    labels[1] = strokes(truth[1])
    from_stack = fit(stack, labels)
    assert iou(found(from_stack, noisy(200 * discs(2))), discs(2)) > 0.85
    for fitted, pixels in ((model, stack), (from_stack, stack), (model, stack[:, None])):
        masks = np.array(
            [result.mask == CELL for result in fitted.predict_planes(Picture.of(pixels), range(len(pixels)))]
        )
        assert not masks[[0, 3]].any()
        assert min(iou(masks[plane], discs(1)) for plane in (1, 2, 4)) > 0.85
        assert np.array_equal(masks[2], found(fitted, pixels, 2))


def test_adjacent_planes_help_in_noise():
    model = fit(noisy(60 * discs(0), 120), strokes(discs(0)))
    stack = noisy(60 * np.array([discs(1)] * 3)[..., None], 120, 1)
    alone = replace(model, options=replace(OPTIONS, plane_vote=0))
    assert iou(found(model, stack, 1), discs(1)) > iou(found(alone, stack, 1), discs(1)) + 0.02


def test_windows_leave_no_seams(model):
    picture = Picture.of(noisy(400 * discs(3, (530, 701), 150), 150))
    twinned = replace(model, twins=np.array([[0, 1]]))
    whole, parts = (
        predicted(replace(twinned, options=replace(OPTIONS, window=w)), picture) for w in (768, 128)
    )
    assert np.array_equal(whole.mask, parts.mask)
    assert np.abs(whole.confidence.astype(int) - parts.confidence).max() <= 1


def test_working_memory_does_not_grow(model):
    def peak(side):
        picture = Picture.of(np.tile(noisy(400 * discs(1)), (side // 160, side // 160)))
        tracemalloc.start()
        predicted(replace(model, options=replace(OPTIONS, window=320)), picture)
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most - 2 * side**2

    assert peak(1920) < 1.1 * peak(960)


@pytest.mark.parametrize("shape", [(1, 1), (1, 50), (3, 2)])
def test_tiny_pictures(model, shape):
    assert found(model, noisy(np.zeros(shape))).shape == shape


@pytest.mark.parametrize("unit", [1e-20, 1e20, None])
def test_any_number_type(unit):
    pixels = discs(0) if unit is None else noisy(400 * discs(0)) * unit
    assert iou(found(fit(pixels, strokes(discs(0))), pixels), discs(0)) > 0.9


def test_two_painted_pixels_find_the_middles_of_the_objects():
    labels, depth = np.zeros((1, 160, 160), np.uint8), ndimage.distance_transform_edt(discs(0))
    labels[0, *divmod(depth.argmax(), 160)], labels[0, 0, 0] = CELL, GROUND
    mask = found(fit(noisy(400 * discs(0)), labels), noisy(400 * discs(0)))
    assert mask[depth > 9].mean() > 0.9 and mask[depth == 0].mean() < 0.05


def test_deep_features_tell_what_the_filters_cannot():
    left = np.indices((160, 160))[1] < 80
    grid = np.random.default_rng(0).normal(0, 0.1, (8, 8, 6)).astype(np.float32)
    grid[:, :4, 2] += 1
    model = fit(noisy(0 * left), strokes(left), deep=lambda _: grid)
    picture = Picture.of(noisy(0 * left, seed=1))
    assert iou(predicted(model, picture, 0, lambda _: grid[:, ::-1]).mask == CELL, ~left) > 0.9
    with pytest.raises(InputError, match="6 deep features"):
        predicted(model, picture)


def test_threads_do_not_change_the_result(model):
    picture = Picture.of(noisy(400 * discs(1), 100))
    with threadpool_limits(1):
        again = predicted(fit(noisy(400 * discs(0)), strokes(discs(0))), picture)
    first = predicted(model, picture)
    assert np.array_equal([again.mask, again.confidence], [first.mask, first.confidence])


def test_no_heavy_library_is_imported():
    code = "import sys, regionmetric.models.segment.pixels.model\n"
    code += "assert not {'sklearn', 'torch'} & {*sys.modules}"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_the_stored_forest_is_scikit_learns_in_any_windows():
    from sklearn.ensemble import RandomForestClassifier

    options = forest.ForestOptions(trees=5, window=64)
    picture = Picture.of(noisy(np.dstack([0 * discs(0), 60 * discs(0)]), 200))
    examples = forest.collect(picture, strokes(discs(0)), options)
    mask = next(forest.ForestWeights.fit([examples], options).predict_planes(picture, [0])).mask
    whole = forest._features(picture.read(), options)
    peer = RandomForestClassifier(5, random_state=0).fit(examples.features, examples.ids)
    assert np.array_equal(mask.ravel(), peer.predict(whole.reshape(mask.size, -1)))
