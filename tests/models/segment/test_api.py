import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from skimage import data, exposure

from regionmetric.errors import InputError
from regionmetric.files import store
from regionmetric.files.marks.seeds import Marks, Strokes, make_seeds
from regionmetric.models.segment.api import segment
from regionmetric.models.segment.columns import Columns, learning_columns
from regionmetric.models.segment.cut_out import make_scene, run_method
from regionmetric.models.segment.methods import METHODS
from regionmetric.picture.resize import resample
from regionmetric.settings.run import Settings

LEARNED = [name for name, method in METHODS.items() if "deep" in method.builds_on]
SETTINGS = Settings(superpixels={"count": 200})
Y, X = np.indices((120, 160))
DISC = np.hypot(Y - 60, X - 50) < 30
BAR = (X > 110) & (X < 140) & (Y > 20)


def picture(*shapes):
    photo = np.full((*DISC.shape, 3), (60, 120, 70))
    for inside, colour in shapes:
        photo[inside] = colour
    return (photo + np.random.default_rng(0).integers(-12, 13, photo.shape)).astype(np.uint8)


def strokes(disc=1, ground=2, bar=0):
    seeds = np.zeros(DISC.shape, np.uint8)
    seeds[60, 35:65], seeds[8, 10:150], seeds[20:110, 95], seeds[40:100, 125] = disc, ground, ground, bar
    return seeds


PHOTO = picture((DISC, (200, 60, 50)))


@pytest.fixture(scope="module")
def scene():
    return make_scene(picture((DISC, (200, 60, 50)), (BAR, (50, 60, 200))), SETTINGS)


@pytest.mark.parametrize("method", LEARNED)
def test_three_classes_come_back_with_the_users_ids(scene, method):
    result = run_method(method, scene, make_seeds(Strokes(strokes(5, 2, 200)), "seeds"), SETTINGS)
    assert (result.mask == np.where(DISC, 5, np.where(BAR, 200, 2))).mean() > 0.97
    assert len(result.embedding) == len(scene.regions.features)
    assert result.objective[-1] <= result.objective[0]
    assert result.confidence.shape == DISC.shape


@pytest.mark.parametrize("method", [*LEARNED, "nearest-seed"])
def test_two_dots_in_one_superpixel_keep_their_classes(scene, method):
    labels = np.zeros(DISC.shape, np.uint8)
    first, second = np.flatnonzero(scene.regions.labels == 40)[:2]
    labels.flat[[first, second]] = 1, 2
    mask = run_method(method, scene, make_seeds(Strokes(labels), "seeds"), SETTINGS).mask
    assert mask.flat[[first, second]].tolist() == [1, 2]
    assert set(np.unique(mask)) == {1, 2}


@pytest.mark.parametrize("method", ["nime-plus", "nime-ck", "lmnn"])
def test_a_box_alone_finds_the_object(scene, method):
    seeds = make_seeds(Strokes(np.zeros(DISC.shape, np.uint8)), "seeds", box=(10, 20, 95, 100))
    mask = run_method(method, scene, seeds, SETTINGS).mask == 1
    assert (mask & DISC).sum() / (mask | DISC).sum() > 0.9


def test_the_control_fills_a_box(scene):
    seeds = make_seeds(Strokes(np.zeros(DISC.shape, np.uint8)), "seeds", box=(10, 20, 95, 100))
    assert (run_method("nearest-seed", scene, seeds, SETTINGS).mask == 1).sum() == 85 * 80


@pytest.mark.parametrize("method", ["nime-plus", "nime-ck"])
def test_a_trimaps_band_is_split_at_the_edge_not_in_the_middle(scene, method):
    radius = np.hypot(Y - 60, X - 50)
    labels = np.where(radius < 14, 1, np.where(radius > 33, 2, 0)).astype(np.uint8)
    mask = run_method(method, scene, Marks(labels, "trimap", object_id=1), SETTINGS).mask
    assert ((mask == 1) != DISC).sum() < 30


def test_stored_columns_give_the_same_result(scene, tmp_path):
    seeds = make_seeds(Strokes(strokes()), "seeds")
    for method in ("nime-ck", "nime-dp", "nime-hd", "nime-mp", "lmca"):
        columns = learning_columns(
            scene, seeds, ["rbf"] if method == "lmca" else ["dp", "hd", "mp"], SETTINGS
        )
        assert {one.shape for one in columns.kernels.values()} == {
            (len(scene.regions.features), len(columns.train))
        }
        store.write(tmp_path / "a.h5", columns, "test")
        direct = run_method(method, scene, seeds, SETTINGS)
        again = run_method(
            method, scene, seeds, SETTINGS, columns=store.load(tmp_path / "a.h5", "test", Columns)
        )
        np.testing.assert_array_equal(direct.mask, again.mask)
        np.testing.assert_array_equal(direct.embedding, again.embedding)
        assert tuple(direct.weights) == METHODS[method].options["kernels"]


def test_earlier_strokes_leave_no_trace_in_a_scene():
    photo = data.coffee()[::4, ::4]
    first, second = np.zeros((2, *photo.shape[:2]), np.uint8)
    first[30, 60:90], first[5:90, 10] = 1, 2
    second[70, 40:90], second[5, 10:140], second[30, 70] = 3, 1, 2
    used = make_scene(photo, Settings())
    run_method("nime-plus", used, make_seeds(Strokes(first), "seeds"), Settings())
    mask = run_method("nime-plus", used, make_seeds(Strokes(second), "seeds"), Settings()).mask
    assert np.array_equal(mask, segment(photo, second))


def test_a_look_alike_is_left_out_unless_asked_for():
    scene = make_scene(picture((DISC | BAR, (200, 60, 50))), SETTINGS)
    seeds = make_seeds(Strokes(strokes()), "seeds")
    assert np.array_equal(run_method("nime-plus", scene, seeds, SETTINGS).mask == 1, DISC)
    anywhere = Settings(segment={"connected": False})
    assert np.array_equal(run_method("nime-plus", scene, seeds, anywhere).mask == 1, DISC | BAR)


def test_texture_alone_separates_classes():
    brick, grass = (exposure.equalize_hist(load()[:360, :480]) for load in (data.brick, data.grass))
    disc, seeds = (resample(image, brick.shape) for image in (DISC, strokes()))
    mask = segment((40 + 160 * np.where(disc, grass, brick)).astype(np.uint8), seeds) == 1
    assert (mask & disc).sum() / (mask | disc).sum() > 0.8


def test_an_object_smaller_than_a_superpixel_is_cut_out():
    speck = (abs(Y - 60) < 3) & (abs(X - 50) < 3)
    seeds = strokes(disc=0)
    seeds[60, 50] = 1
    scene = make_scene(picture((speck, (220, 220, 40))), Settings(superpixels={"count": 40}))
    assert np.array_equal(
        run_method("nime-plus", scene, make_seeds(Strokes(seeds), "s"), SETTINGS).mask == 1, speck
    )


def test_confidence_is_lowest_where_nothing_decides():
    seeds = np.zeros(DISC.shape, np.uint8)
    seeds[:, 5], seeds[:, 154] = 1, 2
    scene = make_scene(np.full_like(PHOTO, 128), SETTINGS)
    confidence = run_method("nime-plus", scene, make_seeds(Strokes(seeds), "seeds"), SETTINGS).confidence
    assert (confidence[seeds > 0] == 255).all()
    assert confidence[:, 70:90].mean() < confidence[:, 10:30].mean()


def test_a_photo_above_the_working_size_gets_exact_borders():
    settings = Settings(superpixels={"count": 100}, segment={"working_megapixels": 0.01})
    scene = make_scene(PHOTO, settings)
    assert scene.regions.labels.shape == (87, 115)
    result = run_method("nime-plus", scene, make_seeds(Strokes(strokes()), "seeds"), settings)
    assert ((result.mask == 1) != DISC).sum() < 5


def test_segment_takes_any_number_type_and_sees_a_second_channel():
    for photo in (PHOTO * np.uint16(257), PHOTO * np.uint16(16), PHOTO / 255, np.float32(PHOTO)):
        assert np.array_equal(segment(photo, strokes()), segment(PHOTO, strokes()))
    second = np.dstack([np.full(DISC.shape, 90), 40 + 150 * DISC]).astype(np.uint8)
    assert np.array_equal(segment(second, strokes()) == 1, DISC)


def test_segment_takes_lists_read_only_arrays_and_an_alpha_channel():
    rgba = np.dstack([PHOTO, np.full(DISC.shape, 255, np.uint8)])
    rgba.flags.writeable = False
    assert np.array_equal(segment(rgba, strokes().tolist()) == 1, DISC)
    assert np.array_equal(segment(np.asfortranarray(PHOTO), None, box=(10, 20, 95, 100)) == 1, DISC)


@pytest.mark.filterwarnings("error")
@given(
    st.integers(1, 24),
    st.integers(2, 24),
    st.sampled_from([0, 3, 255]),
    st.sampled_from([0.0, 0.1, 1.0]),
    st.sampled_from([2, 30, 1000]),
    st.sampled_from(["nime-plus", "nime-plus", "nime-ck", "lmnn"]),
)
def test_any_small_photo_gets_a_mask_that_keeps_the_paint(height, width, brightest, covered, count, method):
    random = np.random.default_rng(height * width)
    photo = random.integers(0, brightest + 1, (height, width, 3), np.uint8)
    labels = (
        random.choice([3, 7, 255], (height, width)) * (random.random((height, width)) < covered)
    ).astype("u1")
    labels[0, 0], labels[-1, -1] = 3, 7
    settings = Settings(superpixels={"count": count})
    result = run_method(method, make_scene(photo, settings), make_seeds(Strokes(labels), "seeds"), settings)
    assert np.array_equal(result.mask[labels > 0], labels[labels > 0])
    assert set(np.unique(result.mask)) == set(np.unique(labels)) - {0}
    assert np.isfinite(result.embedding).all()


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("box", [(0, 0, 159, 120), (70, 70, 71, 71), (-5, -5, 50, 500)])
def test_any_box_on_a_flat_photo_keeps_the_object_inside(box):
    mask = segment(np.zeros_like(PHOTO), None, box)
    assert (mask[:, box[2] :] == 2).all()
    assert set(np.unique(mask)) <= {1, 2}


@pytest.mark.parametrize(
    ("photo", "seeds", "message"),
    [
        (np.dstack([PHOTO, PHOTO]), strokes(), "up to three channels, but the photo has 1 of 6"),
        (PHOTO, strokes()[:50], r"shape \(120, 160\), but its seeds have \(50, 160\)"),
        (PHOTO, strokes(ground=0), "only one class"),
        (PHOTO, None, "no strokes"),
        (PHOTO, strokes().astype(int) * 200, "from 0 to 400"),
        (PHOTO, strokes() / 2, "whole numbers"),
        (PHOTO, PHOTO, r"its seeds have \(120, 160, 3\)"),
    ],
)
def test_unusable_arrays_are_named(photo, seeds, message):
    with pytest.raises(InputError, match=message):
        segment(photo, seeds)


def test_the_default_method_loads_no_library_that_it_does_not_need():
    code = (
        "import sys, numpy; from regionmetric.models.segment.api import segment;"
        "segment(numpy.zeros((9, 9, 3), 'u1'), None, (2, 2, 7, 7));"
        "print([name for name in ('sklearn', 'skimage', 'torch', 'cv2') if name in sys.modules])"
    )
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "[]\n"
