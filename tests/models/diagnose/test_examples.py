"""Learning from slides: the choice of their tiles, and of the threshold."""

from dataclasses import replace
from functools import partial

import numpy as np
import pytest

from regionmetric.errors import InputWarning
from regionmetric.models.diagnose.cells import CellShapes
from regionmetric.models.diagnose.diagnoser import Diagnoser
from regionmetric.models.diagnose.diagnosis import Diagnosis, SlideScale
from regionmetric.models.diagnose.examples import LabelledImage, Tile, TileCells, TrainingSet, telling_tiles
from regionmetric.models.diagnose.slide_call import join_tiles
from regionmetric.models.diagnose.slide_threshold import choose_threshold
from regionmetric.models.diagnose.tile_cache import TileCache
from regionmetric.models.diagnose.weights import SlideThreshold, Weights, leads
from regionmetric.picture.slide import SlideWindow
from tests.generated_cells import tissue

BAGS = np.repeat(np.arange(12), 100)


def tiles(classes, telling):
    """Tiles of like tissue, but for the first `telling` of each slide, which lie where its class does."""
    y, random = BAGS % len(classes), np.random.default_rng(0)
    true = (np.arange(len(y)) % 100 < telling) & (np.array(classes)[y] != "benign")
    x = random.normal(size=(len(y), 12)) + 5 * true[:, None] * np.repeat(np.eye(3), 4, axis=1)[y]
    return x, y, true


@pytest.mark.parametrize("telling", [3, 20, 70])
def test_the_telling_tiles_are_found_whatever_their_share(telling):
    x, y, true = tiles(classes := ["benign", "malignant"], telling)
    shown = telling_tiles(x, y, BAGS, BAGS, BAGS < 0, classes, 0)
    assert shown[y == 0].all() and shown[true].mean() > 0.95 and shown[(y == 1) & ~true].mean() < 0.03


def test_tumours_of_three_kinds_share_their_normal_tissue():
    x, y, true = tiles(classes := ["a", "b", "c"], 20)
    shown = telling_tiles(x, y, BAGS, BAGS, BAGS < 0, classes, 0)
    assert (shown == true).mean() > 0.97


def test_drawn_regions_are_all_kept():
    x, y, _ = tiles(classes := ["benign", "malignant"], 20)
    shown = telling_tiles(x, y, BAGS, BAGS, y == 1, classes, 0)
    assert shown.all()


def test_the_slides_threshold_moves_that_of_its_tiles():
    model = Weights("pooled", ["benign", "malignant"], [0, 1], [], np.zeros(0), np.zeros(0), 0)
    scores = np.array([[-1.0, 1.0], [-3.0, 3.0]])
    assert np.array_equal(model.tile_scores(scores), scores)
    model.slide_threshold = SlideThreshold(np.log([0.9, 0.1]), 0)
    assert model.tile_scores(scores)[:, 1] == pytest.approx([1 - np.log(9), 3 - np.log(9)])


TWO = ["benign", "malignant"]
WINDOWS = [SlideWindow((300 * place, 0, 100, 100), {"tissue": 1}) for place in range(8)]


def slide(number, label, shift, group=None):
    """Two of its tiles are moved by `shift`."""
    cells = [TileCells(tissue(shift * (place < 2), 10 * number + place)) for place in range(len(WINDOWS))]
    tiles = [Tile(window.box, partial(cells.__getitem__, place)) for place, window in enumerate(WINDOWS)]
    return LabelledImage(f"s{number}", label, group, tiles=tiles)


def cohort(count, shift=2, patients=None):
    return [slide(n, TWO[n % 2], shift * (n % 2), patients and f"p{n % patients}") for n in range(count)]


def trained(images):
    return Diagnoser("pooled").fit_examples(images, explain=False).fitted_weights


def called(weights, image):
    tiles = []
    for tile in image.tiles:
        call, scores = weights.judge(tile.read().cells)
        tiles.append(Diagnosis(call, replace(scores, counted=scores.counted[:0]), None, CellShapes.join([])))
    return join_tiles(weights, WINDOWS, tiles, SlideScale(1, 0.5, 10))


def test_new_slides_are_called_at_the_threshold_and_not_within_its_band():
    weights = trained(cohort(10))
    assert [called(weights, slide(50 + n, "", 2 * (n % 2))).label for n in range(6)] == TWO * 3
    clear = called(weights, new := slide(60, "", 2))
    assert clear.tiles["predicted"] == ["malignant"] * 2 + ["benign"] * 6

    threshold = weights.slide_threshold
    offsets = threshold.offsets - [0, clear.call.score + threshold.least_lead / 2]
    weights.slide_threshold = replace(threshold, offsets=offsets)
    near = called(weights, new)
    assert near.call.undecided and "too near the threshold" in near.warnings[0].detail
    assert near.call.leads[1] == pytest.approx(-threshold.least_lead / 2)


@pytest.mark.parametrize(
    ("slides", "reason"), [(cohort(10, 0), "by chance"), (cohort(10, patients=4), "fewer than 3 patients")]
)
def test_without_a_threshold_no_slide_is_called_but_its_tiles_are(slides, reason):
    with pytest.warns(InputWarning, match=reason):
        weights = trained(slides)
    diagnosis = called(weights, slide(50, "", 0))
    assert diagnosis.call.undecided and reason in diagnosis.warnings[0].detail
    assert diagnosis.call.positive_mm2 is None and diagnosis.tile_scores.called.any()


def test_a_few_slides_beside_many_images_leave_the_images_threshold():
    images = [LabelledImage(f"i{n}", TWO[n % 2], cells=tissue(2 * (n % 2), 900 + n)) for n in range(12)]
    weights = trained([*images, *cohort(2)])
    assert [called(weights, slide(50 + n, "", 2 * n)).label for n in range(2)] == TWO


def test_a_held_out_patient_teaches_nothing_also_by_an_image():
    image = LabelledImage("image", "benign", "p0", cells=tissue(0, 999))
    lesson = TrainingSet([image, *cohort(12, patients=3)], TWO, 0).lesson(without={"p0"})
    assert {case.group for case in lesson.cases} == {"p1", "p2"}


@pytest.mark.parametrize("classes", [TWO, ["normal", "low", "high"]])
def test_the_threshold_undoes_a_bias_of_the_scores(classes):
    y = np.arange(60) % len(classes)
    bias = np.array([0, 5, -3])[: len(classes)]
    odds = 3 * np.eye(len(classes))[y] + np.random.default_rng(0).normal(0, 0.5, (60, len(classes))) + bias
    threshold = choose_threshold(leads(odds), y, np.arange(60), classes)
    assert threshold.offsets == pytest.approx(-bias, abs=0.5) and 0 < threshold.least_lead < 1.5


def test_a_tile_is_described_once_and_leaves_no_file(tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    described = []
    cache = TileCache(lambda place: described.append(place) or TileCells(tissue(0, place)))
    assert np.array_equal(cache.read(3).cells.values, cache.read(3).cells.values) and described == [3]
    del cache
    assert not list(tmp_path.iterdir())
