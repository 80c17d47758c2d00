"""The network that learns from strokes, and from the pixel model's sure pixels in the whole collection."""

from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from PIL import Image

import regionmetric as rm
from regionmetric.models.segment import slides
from regionmetric.models.segment.deep_pixels import training
from regionmetric.models.segment.deep_pixels.examples import choose_patches, collect
from regionmetric.models.segment.deep_pixels.pseudo_labels import least_confidences, pseudo_labels
from regionmetric.models.segment.methods import METHODS, deep_pixel_model
from regionmetric.models.segment.pixels.options import PixelOptions
from regionmetric.models.segment.specs import unmarked_to_learn_from
from regionmetric.paint.folder import SeedFolder
from regionmetric.paint.worker import Worker
from regionmetric.settings.run import Settings
from tests.models.segment.test_controls import camera, disc, nuclei, painted
from tests.scenes import draw_scene, write_scene, write_scenes
from tests.workflow_runs import in_process, recomputed, table

ON_THE_CPU = {"deep.device": "cpu"}


def train_briefly(monkeypatch, steps):
    monkeypatch.setattr(training, "RECIPE", training.Recipe((16, 16), steps, 2))
    monkeypatch.setattr(deep_pixel_model, "PixelOptions", partial(PixelOptions, steps=200))


def stained(ids, marker):
    return np.dstack([camera(800 * (ids > 0)), camera(marker * (ids > 0), 1, noise=4)]).astype(np.uint16)


@pytest.fixture(scope="module")
def assay():
    """Class 1 is a nucleus without the marker, 2 one with it, and 3 the ground."""
    ids = nuclei(0, 40)
    is_positive = (ids > 0) & (ids % 3 == 0)
    with pytest.MonkeyPatch.context() as monkeypatch:
        train_briefly(monkeypatch, 300)
        model = rm.DeepPixelModel(settings=ON_THE_CPU)
        return model.fit(stained(ids, 2800 * is_positive), painted(1 * (ids > 0) + is_positive))


@pytest.mark.parametrize(("marker", "expected"), [(0, 1), (400, 1), (2800, 2)])
def test_controls_keep_their_class_under_another_exposure_and_beside_dust(assay, marker, expected):
    ids = nuclei(1)
    result = assay.predict(np.where(disc(12)[..., None], 4095, stained(ids, marker) // 2))
    clean = ~disc(20)
    assert (result.mask[clean] == np.where(ids > 0, expected, 3)[clean]).mean() > 0.98
    assert not result.warnings


def test_an_empty_field_stays_empty_and_another_bit_depth_is_unsure(assay):
    assert (assay.predict(stained(0 * nuclei(1), 0)).mask == 3).all()
    result = assay.predict(stained(nuclei(1), 2800) * 16.0)
    assert result.warnings[0].kind == "exposure" and not result.confidence.any()


def test_a_slide_is_predicted_in_windows(assay, monkeypatch):
    monkeypatch.setattr(slides, "SIDE", 128)
    picture = rm.Picture.from_array(stained(nuclei(1), 2800))
    in_windows = assay.predict(replace(picture, is_slide=True, tiled=True))
    assert (in_windows.mask == assay.predict(picture).mask).mean() > 0.995


@pytest.mark.parametrize(
    ("change", "fault"),
    [
        ({"reach": 1}, "kernels/0 has the shape"),
        ({"twins": np.array([[0, 3]])}, "twins holds positions"),
        ({"ids": np.arange(1, 10, dtype=np.uint8), "shares": np.ones(9)}, "fewer maps"),
    ],
)
def test_a_damaged_model_is_refused(assay, tmp_path, change, fault):
    damaged = replace(assay.fitted, weights=replace(assay.weights, **change))
    rm.DeepPixelModel().restore(damaged).save(tmp_path / "model.h5")
    with pytest.raises(rm.InputError, match=fault):
        rm.load(tmp_path / "model.h5")


def test_the_workflow_agrees_with_python_and_an_unpainted_photo_retrains_only_the_network(
    tmp_path, monkeypatch
):
    train_briefly(monkeypatch, 40)
    config = write_scenes(tmp_path, "ab", methods=["pixels-deep", "pixel-forest"], **ON_THE_CPU)
    config["out"] = tmp_path / "out"
    (tmp_path / "seeds/b.png").unlink()
    assert not in_process(config).errors
    before = rm.load(tmp_path / "out/model.h5").weights.network.kernels[0]

    write_scene(tmp_path, "c", 2)
    (tmp_path / "seeds/c.png").unlink()
    computed = recomputed(config)
    assert computed["segment_examples"] == ["c"] and len(computed["segment_model"]) == 1
    photos = [tmp_path / f"photos/{name}.png" for name in "abc"]
    model = rm.DeepPixelModel(settings=ON_THE_CPU).fit(photos, [tmp_path / "seeds/a.png", None, None])
    saved = rm.load(tmp_path / "out/model.h5")
    assert np.array_equal(saved.weights.network.kernels[0], model.weights.network.kernels[0])
    assert not np.array_equal(saved.weights.network.kernels[0], before)
    assert np.array_equal(Image.open(tmp_path / "out/masks/c.png"), model.predict(photos[2]).mask)
    assert {row["id"] for row in table(tmp_path / "out/items.tsv") if row["seen_in_training"] == "1"} == {"a"}

    write_scene(tmp_path / "other", "c", 7)
    (tmp_path / "other/truth/c.png").replace(tmp_path / "truth/c.png")
    (tmp_path / "photos/d.png").write_bytes(b"no picture")
    in_process(config)
    again = rm.load(tmp_path / "out/model.h5")
    assert np.array_equal(again.weights.network.kernels[0], saved.weights.network.kernels[0])


def test_a_stack_is_learned_from_one_painted_plane_whatever_the_ids(monkeypatch):
    train_briefly(monkeypatch, 80)
    photo, strokes, truth = draw_scene(0)
    stack = rm.Picture.from_array(np.broadcast_to(photo, (2, 5, *photo.shape)), axes="TZYXC")
    labels = np.zeros((10, *strokes.shape), np.uint8)
    labels[7] = np.choose(strokes, [0, 7, 255])
    model = rm.DeepPixelModel(settings=ON_THE_CPU).fit(stack, rm.Marks(labels))
    assert model.weights.reach == 1
    assert (model.predict(stack).mask == np.where(truth, 7, 255)).mean(axis=(1, 2)).min() > 0.95


def test_the_sample_is_bounded_and_holds_every_class():
    picture = rm.Picture.from_array(np.zeros((600, 32, 32, 8), np.uint8), axes="ZYXC")
    patches = collect(picture, np.zeros((600, 32, 32), np.uint8), PixelOptions()).patches
    assert sum(patch.pixels.size for patch in patches) == pytest.approx(2_400_000, rel=0.02)
    assert unmarked_to_learn_from(METHODS["pixels-deep"], range(400)) == list(range(0, 400, 10))
    assert unmarked_to_learn_from(METHODS["nime-plus"], range(400)) == []
    strokes = [np.full(100, 1, np.uint8)] * 50 + [np.zeros(100, np.uint8)] * 50 + [np.uint8([0, 2])]
    chosen = choose_patches(strokes, 500)
    assert len(chosen) == 6 and chosen[-1] == 100 and chosen[-2] < 50


def test_a_doubted_island_is_taught_as_its_surroundings_unless_it_is_painted_or_touches_two_classes():
    mask = np.full((3, 12), 9, np.uint8)
    mask[1] = [9, 1, 9, 1, 9, 1, 2, 9, 1, 1, 1, 9]
    confidence = np.full(mask.shape, 255, np.uint8)
    confidence[1, [1, 3, 5, 10]] = 50
    strokes = np.zeros_like(mask)
    strokes[1, 3] = 1
    labels = pseudo_labels(mask, confidence, strokes, np.full(256, 160))
    assert labels[1].tolist() == [9, 9, 9, 1, 9, 0, 2, 9, 1, 1, 0, 9]


def test_a_class_that_is_never_sure_is_still_taught():
    least = least_confidences([np.uint8([1, 1, 2])], [np.uint8([40, 60, 255])])
    assert least[1:3].tolist() == [40, 160]


def test_the_paint_page_does_not_train_a_network(tmp_path):
    write_scene(tmp_path, "a", 0)
    settings = Settings(methods=["pixels-deep"])
    with pytest.raises(rm.InputError, match="too slow for a preview"):
        Worker(SeedFolder(tmp_path / "photos", tmp_path / "seeds", settings), settings)
