"""Classifying described objects from clicks, and by thresholds."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn.ensemble import RandomForestClassifier

from regionmetric.errors import InputError
from regionmetric.files import store
from regionmetric.models.measure.classes import classifier as classifier_module
from regionmetric.models.measure.classes.classifier import CellClassifier
from regionmetric.models.measure.classes.clicks import clicked_labels
from regionmetric.models.measure.classes.describe import describe_objects, joined, taken
from regionmetric.models.measure.classes.evaluate import cross_validate, importances
from regionmetric.models.measure.classes.thresholds import class_names, classes_by_threshold, h_score
from regionmetric.models.measure.methods import DEFAULT, METHODS
from regionmetric.models.measure.records import Clicks, Description, Examples, Measurements
from regionmetric.picture.picture import Picture
from regionmetric.regions.objects.measure import measure_objects
from regionmetric.settings.run import Settings

SETTINGS = Settings()
NAMES = ["mean_dapi", "mean_marker", "area", "eccentricity"]


def field(seed, share=0.3, count=200, brightness=8):
    """Scattered cells, of which a share is bright in the marker, and their classes."""
    random = np.random.default_rng(seed)
    is_positive = np.arange(count) < share * count
    values = random.normal(size=(count, len(NAMES))).astype(np.float32)
    values[is_positive, 1] += brightness
    centres = random.uniform(0, 500, (count, 3)) * [1, 1, 0]
    return Description(NAMES, values, centres, np.zeros(count, int)), np.where(is_positive, "on", "off")


def clicked(description, classes, each=8):
    labels = np.full(len(classes), "", object)
    for name in set(classes.tolist()):
        labels[np.flatnonzero(classes == name)[:each]] = name
    return Examples(description, labels.tolist())


def predicted(classifier, description):
    return np.array(classifier.classes)[classifier.chances(description).argmax(axis=1)]


@pytest.fixture(scope="module")
def default():
    return CellClassifier.fit([clicked(*field(0))], DEFAULT, SETTINGS)


@pytest.mark.parametrize("method", METHODS)
def test_each_method_learns_and_is_stored(method, tmp_path):
    classifier = CellClassifier.fit([clicked(*field(0))], method, SETTINGS)
    description, classes = field(1)
    assert (predicted(classifier, description) == classes).mean() > 0.9
    store.write(tmp_path / "c.h5", classifier, "model")
    chances = store.load(tmp_path / "c.h5", "model", CellClassifier).chances(description)
    assert np.array_equal(chances, classifier.chances(description))
    assert np.allclose(chances.sum(axis=1), 1)
    for count in (0, 1, 2):
        assert classifier.chances(taken(description, np.arange(count))).shape == (count, 2)


def test_the_stored_forest_is_scikit_learns():
    description, classes = field(0, brightness=1)
    classifier = CellClassifier.fit([Examples(description, classes.tolist())], "forest", SETTINGS)
    scaled = (description.values - classifier.centre) / classifier.spread
    distances = np.linalg.norm(description.centres[:, None] - description.centres, axis=2)
    x = np.column_stack([scaled, scaled[distances.argsort(axis=1)[:, 1:6]].mean(axis=1)])
    expected = RandomForestClassifier(random_state=0).fit(x, classes).predict_proba(x)
    assert np.allclose(classifier.chances(description), expected)


@pytest.mark.parametrize(
    ("share", "brightness", "expected"), [(0, 8, "off"), (1, 8, "on"), (1, 500, "on"), (1, -500, "off")]
)
def test_no_share_of_a_class_is_forced(default, share, brightness, expected):
    assert set(predicted(default, field(2, share, brightness=brightness)[0])) == {expected}


def test_neighbours_decide_where_an_objects_own_features_cannot():
    def patches(seed):
        description = field(seed, share=0, count=600)[0]
        is_left = description.centres[:, 0] < 250
        description.values[is_left] += 0.6
        return description, np.where(is_left, "left", "right")

    classifier = CellClassifier.fit([clicked(*patches(0), each=25)], DEFAULT, SETTINGS)
    description, classes = patches(1)
    # The best rule on an object's own features gets 73% right.
    assert (predicted(classifier, description) == classes).mean() > 0.8


def test_chances_depend_neither_on_other_time_points_nor_on_blocks(default, monkeypatch):
    first = field(3, count=12)[0]
    later = replace(field(4, share=1)[0], frames=np.ones(200, int))
    apart = np.concatenate([default.chances(first), default.chances(later)])
    monkeypatch.setattr(classifier_module, "_BLOCK", 37)
    assert np.allclose(default.chances(joined([first, later])), apart, atol=1e-4)
    assert np.allclose(default.chances(later, np.array([5, 2])), apart[[17, 14]], atol=1e-4)


@pytest.mark.parametrize("method", METHODS)
def test_one_click_a_class_is_enough_and_one_class_is_refused(method):
    description, classes = field(0)
    classifier = CellClassifier.fit([clicked(description, classes, each=1)], method, SETTINGS)
    assert predicted(classifier, description)[[0, 60]].tolist() == ["on", "off"]
    with pytest.raises(InputError, match="all are of the class 'off'"):
        CellClassifier.fit([clicked(*field(0, share=0))], method, SETTINGS)


def test_too_many_clicks_are_taken_from_the_commonest_class(monkeypatch):
    monkeypatch.setattr(classifier_module, "_MOST_CLICKS", 20)
    description, classes = field(0, share=0.02)
    classifier = CellClassifier.fit([Examples(description, classes.tolist())], "nime-ck", SETTINGS)
    marker = classifier.fitted["landmarks"]["features"][:20, 1]
    assert len(classifier.fitted["landmarks"]["starts"]) == 21
    assert np.count_nonzero(marker * classifier.spread[1] + classifier.centre[1] > 4) == 4


def test_missing_measurements_and_damage_are_refused(default, tmp_path):
    other = replace(field(1)[0], names=["mean_dapi", "mean_gfp", *NAMES[2:]])
    with pytest.raises(InputError, match="lack: mean_marker"):
        default.chances(other)
    with pytest.raises(InputError, match="same channels"):
        CellClassifier.fit([clicked(*field(0)), Examples(other, [""] * 200)], DEFAULT, SETTINGS)
    store.write(tmp_path / "c.h5", replace(default, classes=["a", "b", "c"]), "model")
    with pytest.raises(InputError, match="damaged"):
        store.load(tmp_path / "c.h5", "model", CellClassifier)


def test_folds_leave_out_whole_images_where_there_are_enough():
    examples = [clicked(*field(seed)) for seed in range(3)]
    validation = cross_validate(examples, ["", "", ""], DEFAULT, SETTINGS)
    assert validation.by_image
    assert validation.predicted == validation.true
    assert np.bincount(validation.pictures).tolist() == [16, 16, 16]
    assert not cross_validate(examples, ["a", "a", "b"], DEFAULT, SETTINGS).by_image


def test_folds_do_not_see_the_labels_that_they_score():
    examples = [clicked(*field(seed, brightness=0), each=20) for seed in range(3)]
    for groups in (["a", "b", "c"], ["a", "a", "a"]):
        validation = cross_validate(examples, groups, DEFAULT, SETTINGS)
        assert np.mean(np.array(validation.true) == validation.predicted) < 0.65


def test_the_marker_matters_most():
    words, share = importances([clicked(*field(0))], DEFAULT, SETTINGS)[0]
    assert words == "marker in the object"
    assert share > 0.8


def two_squares(channels=2, depth=1, gain=1):
    labels = np.zeros((depth, 40, 40), np.int32)
    labels[:, 3:9, 3:9] = 1
    labels[:, 20:28, 20:28] = 2
    pixels = np.random.default_rng(0).integers(0, 100, (depth, 40, 40, channels), np.uint8) * np.uint8(gain)
    picture = Picture.of(pixels, pixel_size=(0.5, 0.5), z_step=2.0)
    return picture, labels, measure_objects(labels > 0, labels, picture)


@pytest.mark.parametrize(("channels", "depth"), [(1, 1), (3, 1), (5, 1), (3, 4)])
def test_descriptions_keep_brightness_and_leave_out_places(channels, depth):
    def described(gain):
        picture, labels, columns = two_squares(channels, depth, gain)
        columns[f"ring_mean_{picture.channels[0]}"] = np.array([np.nan, 3.0])
        return describe_objects(picture, 0, labels, columns, SETTINGS)

    dim = described(1)
    assert np.isfinite(dim.values).all()
    assert not {"object", "class", "x", "y", "z", "x0", "y1", "x_um"} & set(dim.names)
    assert ("stain.haematoxylin_nucleus" in dim.names) == (channels == 3 and depth == 1)
    assert dim.centres[0].tolist() == [5.5, 5.5, 2 * (depth - 1)]
    means = [name.startswith("mean_") for name in dim.names]
    assert np.allclose((described(2).values - dim.values)[:, means], np.log(2), atol=1e-3)


def test_a_click_means_the_object_under_it_or_beside_it():
    _, labels, columns = two_squares()
    points = np.array([[4, 4, 0, 0], [30, 24, 0, 0], [38, 2, 0, 0], [4, 4, 0, 1], [5, 5, 0, 0]])
    clicks = Clicks(points, ["stroma", "Tumour", "tumour", "stroma", "tumour"])
    for ids in (labels[None], None):
        assert clicked_labels(Measurements(columns, labels=ids), clicks) == (["tumour", "tumour"], 2)


def test_thresholds_and_the_h_score():
    grades = classes_by_threshold(np.array([0, 1, 2.5, 9, np.nan]), (1, 2, 3))
    assert grades.tolist() == ["negative", "1+", "2+", "3+", ""]
    assert h_score(grades) == 150
    assert class_names((5,)) == ["negative", "positive"]
    assert classes_by_threshold(np.array([1, 2]), (5,)).tolist() == ["negative", "negative"]
    assert np.isnan(h_score([]))
