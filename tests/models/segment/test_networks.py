"""Deep features and SAM 2's evidence. The tests marked `deep` load the real models."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from skimage import data

from regionmetric.files.marks.seeds import Strokes, make_seeds
from regionmetric.models.segment.cut_out import make_scene, run_method
from regionmetric.models.segment.embedding import pack, region_features, unpack
from regionmetric.models.segment.methods.plus.prompts import blend, sam_evidence, spread_points
from regionmetric.models.segment.records import Embedding
from regionmetric.settings.run import Settings
from tests.frames import iou
from tests.scenes import draw_scene, write_scenes
from tests.workflow_runs import in_process, table

SAM2 = Settings(features="sam2")
# The x, y and radius of three of scikit-image's coins, model-labelled.
COINS = [(335, 44, 29), (45, 124, 21), (173, 261, 27)]


@given(st.integers(0, 100), st.floats(0, 100))
def test_packing_errs_by_at_most_half_a_step(seed, spread):
    level = (3 + spread * np.random.default_rng(seed).normal(size=(4, 5, 3))).astype(np.float32)
    error = np.abs(unpack(pack(level)) - level).max(axis=(0, 1))
    assert (error <= np.ptp(level, axis=(0, 1)) / 509 + 1e-4).all()


def test_region_features_are_centred_with_unit_spread():
    level = np.random.default_rng(0).normal(size=(4, 4, 6)).astype(np.float32)
    features = region_features(Embedding("dinov2", [pack(level)]), np.arange(64).reshape(8, 8) // 4)
    assert features.dtype == np.float32 and np.allclose(features.mean(axis=0), 0, atol=1e-6)
    assert np.square(features).sum(axis=1).mean() == pytest.approx(1)


def test_points_lie_in_the_middle_of_separate_strokes():
    mask = np.zeros((30, 30), bool)
    mask[2, 0:5] = mask[20, 20:27] = True
    assert sorted(spread_points(mask, 2).tolist()) == [[2, 2], [23, 20]]
    assert len(spread_points(mask, 50)) == 12


def test_the_largest_candidate_that_respects_the_strokes_wins():
    place = np.arange(100)[None]
    part, whole, too_much = (np.where(place < end, 5.0, -5.0) for end in (20, 50, 90))
    own, others = place < 10, (place >= 70) & (place < 80)
    logits = blend(np.stack([part, whole, too_much]), np.array([0.95, 0.7, 0.95]), own, others)
    assert np.array_equal(logits > 0, whole > 0)


@pytest.fixture(scope="module")
def coins():
    pytest.importorskip("torch")
    pytest.importorskip("transformers")
    return make_scene(np.repeat(data.coins()[..., None], 3, axis=2), SAM2)


@pytest.mark.deep
@pytest.mark.parametrize("ids", [(1, 1, 1), (3, 5, 7), (9, 9, 9)])
def test_sam2_outlines_each_painted_coin(coins, ids):
    rows, columns = np.indices(coins.photo.shape[:2])
    labels, truth = np.zeros(rows.shape, np.uint8), np.full(rows.shape, 2)
    labels[88, 60:300] = labels[225, 20:200] = 2
    for key, (x, y, radius) in zip(ids, COINS, strict=True):
        labels[y, x - 8 : x + 8] = key
        truth[np.hypot(rows - y, columns - x) < radius] = key
    seeds = make_seeds(Strokes(labels), "seeds")
    evidence = sam_evidence(coins.deep, seeds, labels.shape, SAM2.deep)
    for key in set(ids):
        assert iou(evidence[seeds.classes.index(key)] > 0, truth == key) > 0.8


@pytest.mark.deep
def test_sam2_serves_a_box_and_the_papers_method(coins):
    x, y, radius = COINS[2]
    rows, columns = np.indices(coins.photo.shape[:2])
    blank = Strokes(np.zeros(rows.shape, np.uint8))
    seeds = make_seeds(blank, "seeds", box=(x - 36, y - 36, x + 36, y + 36))
    truth = np.hypot(rows - y, columns - x) < radius
    assert iou(run_method("nime-plus", coins, seeds, SAM2).mask == 1, truth) > 0.85
    assert iou(run_method("nime-ck", coins, seeds, SAM2).mask == 1, truth) > 0.5


@pytest.mark.deep
def test_a_dinov2_model_is_saved_and_predicts(tmp_path):
    pytest.importorskip("torch")
    pytest.importorskip("transformers")
    settings = {"features": "dinov2", "methods": ["nime-plus"], "segment.model": True}
    assert not in_process(write_scenes(tmp_path, "a", **settings) | {"out": tmp_path / "out"}).errors
    assert float(table(tmp_path / "out" / "items.tsv")[0]["iou"]) > 0.9
    photo, _, truth = draw_scene(4)
    Image.fromarray(photo).save(tmp_path / "new.png")
    model = tmp_path / "out" / "model.h5"
    in_process({"job": "predict", "model": model, "input": tmp_path / "new.png", "out": tmp_path / "again"})
    assert iou(np.asarray(Image.open(tmp_path / "again" / "masks" / "new.png")) == 1, truth > 0) > 0.9
