"""What a model does about images of other labs: it learns from copies, trusts less, refuses, and adapts."""

from dataclasses import replace

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFilter

import regionmetric as rm
from regionmetric.errors import InputError, InputWarning
from regionmetric.files.marks.cells import read_cells
from regionmetric.models.diagnose.adaptation import adapt_weights
from regionmetric.models.diagnose.describe import describe
from regionmetric.models.diagnose.examples import LabelledImage
from regionmetric.models.diagnose.familiarity import Familiarity, profile_of
from regionmetric.models.diagnose.fitting import fit_weights
from regionmetric.models.diagnose.spec import CellSpec
from regionmetric.pipeline.diagnose.demo import generate
from regionmetric.settings.load import check
from tests.generated_cells import QUICK, cohort, tissue

CLASSES = ["benign", "malignant"]
SETTINGS = check(QUICK, "test")


def photo(number):
    return generate(number % 2, number, 192)[0]


@pytest.fixture(scope="module")
def model():
    return rm.Diagnoser(settings=QUICK).fit([photo(number) for number in range(8)], CLASSES * 4)


def moved(cells, shift):
    return replace(cells, values=cells.values + np.float32(shift))


def examples(cases, shift):
    return [LabelledImage("new", case.label, cells=moved(case.cells, shift)) for case in cases]


def labels_of(weights, images):
    return [weights.judge(image.cells)[0].label for image in images]


def test_copies_are_bounded_parts_of_the_image_and_the_same_in_every_run():
    large = np.tile(photo(1), (4, 4, 1))
    first, second = (describe(large, None, SETTINGS.cells, CellSpec(), copies=True) for _ in range(2))
    assert len(first.copies) == 6
    for copy, again in zip(first.copies, second.copies, strict=True):
        np.testing.assert_array_equal(copy.values, again.values)
        assert np.ptp(copy.centres, axis=0).max() <= 44 * 12
        gaps = np.linalg.norm(copy.centres[:, None] - first.features.centres, axis=2).min(axis=1)
        assert np.median(gaps) < 2
    assert np.ptp([copy.look.hue for copy in first.copies]) > 10


@pytest.mark.parametrize("suffix", ["csv", "png"])
def test_a_copy_has_the_users_cells_of_its_part(suffix, tmp_path):
    points = 30 + 60 * np.argwhere(np.ones((10, 10)))
    labels = np.zeros((600, 600), np.uint8)
    for number, (x, y) in enumerate(points, 1):
        labels[y - 4 : y + 4, x - 4 : x + 4] = number
    Image.fromarray(labels).save(tmp_path / "cells.png")
    np.savetxt(tmp_path / "cells.csv", points, "%d", ",", header="x,y", comments="")
    picture = np.where(labels[..., None], np.uint8([70, 50, 140]), np.uint8([230, 180, 210]))
    given = read_cells(tmp_path / f"cells.{suffix}", None)
    described = describe(picture, given, SETTINGS.cells, CellSpec(), copies=True)
    for copy in described.copies:
        assert 9 <= len(copy) < 100 and set(map(tuple, copy.centres)) < set(map(tuple, points))
        inside, around = copy.select(["stain.haematoxylin_nucleus", "stain.haematoxylin_far"]).T
        assert np.median(inside / around) > 1.2


def test_what_differs_between_labs_is_not_relied_on():
    # In the first lab, the first feature tells the classes apart best. Another lab moves it.
    def lab_shift(amount):
        return np.r_[amount, np.zeros(5)]

    cases = [
        case._replace(cells=moved(case.cells, lab_shift(3 * (case.label == "malignant"))))
        for case in cohort()
    ]
    copied = [
        case._replace(copies=[moved(case.cells, lab_shift(by)) for by in (-12, -6, 6, 12)]) for case in cases
    ]
    new = moved(tissue(0, 99), lab_shift(12))
    for method, cases_given, called in (
        ("nime-plus", copied, 0),
        ("pooled", copied, 0),
        ("pooled", cases, 1),
    ):
        assert fit_weights(method, cases_given, CLASSES, SETTINGS).predict(new)[0].argmax() == called
    published = [
        fit_weights("nime-ck", given, CLASSES, SETTINGS).predict(new)[0] for given in (cases, copied)
    ]
    np.testing.assert_array_equal(*published)


def test_labels_that_rest_on_what_the_copies_alter_are_learned_from_the_images_alone():
    cases = [
        case._replace(copies=[moved(case.cells, [by, 0] * 3) for by in (-60, -30, 30, 60)])
        for case in cohort()
    ]
    with pytest.warns(InputWarning, match="may not hold in another lab"):
        weights = fit_weights("nime-plus", cases, CLASSES, SETTINGS)
    new = cohort(seed=1)
    assert labels_of(weights, new) == [case.label for case in new]


def test_the_distance_is_that_of_mahalanobis():
    random = np.random.default_rng(0)
    profiles = random.normal(size=(40, 3)) @ random.normal(size=(3, 5))
    familiarity = Familiarity.of(profiles, list("abcde"), np.arange(40), 40)
    apart = random.normal(size=5)
    covariance = np.cov(profiles.T, bias=True) + 0.1**2 * np.eye(5)
    expected = np.sqrt(apart @ np.linalg.solve(covariance, apart) / 5)
    assert familiarity.distances(profiles.mean(axis=0) + apart[None]) == pytest.approx(expected)


def test_sparse_cells_weigh_as_much_as_the_area_that_they_fill():
    dense, sparse = np.argwhere(np.ones((20, 20))), 4 * np.argwhere(np.ones((10, 10))) + [30, 0]
    is_sparse = np.repeat([0.0, 1.0], [400, 100])[:, None]
    assert profile_of(is_sparse, np.vstack([dense, sparse])) == pytest.approx(1600 / 2000, abs=0.03)


def test_a_score_shrinks_as_the_cells_grow_strange_until_there_is_none():
    weights = fit_weights("pooled", cohort(each=20), CLASSES, SETTINGS)
    images = [moved(tissue(1.5, 99, 200), [0, shift, 0, -shift, 0, 0]) for shift in (0, 0.6, 0.95, 3)]
    near, far, farther, unknown = (weights.judge(image)[0] for image in images)
    kept = [
        call.score / weights.predict(image)[0][1]
        for call, image in zip((near, far, farther), images, strict=False)
    ]
    assert 1 == kept[0] > kept[1] > kept[2] > 0
    assert (near.warnings, farther.warnings[0].kind) == ((), "unfamiliar cells")
    assert (unknown.label, unknown.score, unknown.warnings[0].kind) == ("undecided", None, "unfamiliar cells")
    assert weights.judge(tissue(0.75, 99, 2000))[0].warnings[-1].kind == "close call"


def pen(colour):
    def mark(image):
        ImageDraw.Draw(image).line([0, 60, 192, 90], colour, 40)
        return image

    return mark


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        *(
            (pen(ink), "pen marks")
            for ink in ((30, 130, 90), (40, 50, 170), (190, 25, 35), (35, 25, 40), (110, 40, 150))
        ),
        (lambda image: image.filter(ImageFilter.GaussianBlur(4)), "focus"),
        (lambda image: image.convert("L").convert("RGB"), "not H&E"),
    ],
)
def test_an_image_without_ground_for_a_call_is_undecided(model, change, reason):
    assert model.predict(photo(21)).label == "malignant"
    said = model.predict(np.array(change(Image.fromarray(photo(21)))))
    assert said.label == "undecided" and np.isnan(list(said.scores.values())).all()
    assert reason in [warning.kind for warning in said.warnings]


def test_one_marked_image_does_not_make_ink_usual(model):
    def marked(number):
        return np.array(pen((30, 130, 90))(Image.fromarray(photo(number))))

    adapted = model.adapt([photo(10), photo(11), photo(12), marked(13)], CLASSES * 2)
    said = adapted.predict(marked(21))
    assert (said.label, said.warnings[0].kind) == ("undecided", "pen marks")


@pytest.mark.parametrize("method", ["nime-plus", "nime-ck"])
def test_five_images_of_each_class_adapt_a_model_and_leave_the_first_as_it_was(method):
    weights = fit_weights(method, cohort(each=20), CLASSES, SETTINGS)
    shift = [1, 1, 1, 0, 1, 0]
    new = examples(cohort(each=10, seed=2), shift)
    truth = [image.label for image in new]
    before = labels_of(weights, new)
    adapted = adapt_weights(weights, examples(cohort(each=5, seed=1), shift))
    assert (
        np.mean(np.equal(before, truth)) <= 0.6 and np.mean(np.equal(labels_of(adapted, new), truth)) >= 0.9
    )
    assert labels_of(weights, new) == before


def test_an_adapted_model_is_saved_whole_and_knows_its_images(model, tmp_path):
    adapted = model.adapt([photo(10), photo(11)], ["Benign", "MALIGNANT"])
    adapted.save(tmp_path / "model.h5")
    scores = rm.load(tmp_path / "model.h5").predict(photo(13)).scores
    assert scores == adapted.predict(photo(13)).scores != model.predict(photo(13)).scores
    assert len(adapted.fingerprints) == len(model.fingerprints) + 2


@pytest.mark.parametrize(
    ("labels", "cause"),
    [(["benign", "benign"], "none with cells is malignant"), (["benign", "polyp"], "cannot learn polyp")],
)
def test_adapting_needs_the_models_own_labels(model, labels, cause):
    with pytest.raises(InputError, match=cause):
        model.adapt([photo(10), photo(11)], labels)
