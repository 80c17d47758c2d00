"""Segment's models from Python, and their agreement with the workflow."""

import pickle
from dataclasses import replace

import numpy as np
import pytest
import tifffile
from matplotlib.figure import Figure
from PIL import Image

import regionmetric as rm
from regionmetric.errors import InputWarning
from regionmetric.files.marks.legend import Legend, write_legend
from regionmetric.models.segment import slides
from regionmetric.models.segment.objects.training import Recipe
from regionmetric.picture.slide import SlideWindow
from tests.blobs import balls, glowing
from tests.scenes import draw_scene, write_scenes
from tests.workflow_runs import in_process, table

PHOTO, STROKES, TRUTH = draw_scene(0)


@pytest.fixture(scope="module")
def forest():
    return rm.ForestModel().fit([PHOTO, draw_scene(1)[0]], [STROKES, None])


@pytest.mark.parametrize(
    ("kind", "method"),
    [(rm.PixelModel, "nime-plus"), (rm.RegionModel, "nime-ck"), (rm.SmoothedRegionModel, "nime-regions")],
)
def test_python_and_the_workflow_agree_and_open_each_others_models(kind, method, tmp_path):
    settings = {"superpixels.count": 60, "seed": 2}
    config = write_scenes(tmp_path, "abc", methods=[method], **settings) | {"segment.model": True}
    (tmp_path / "seeds/c.png").unlink()
    write_legend(tmp_path / "seeds", Legend({1: "disc", 2: "ground"}))
    assert not in_process(config | {"out": tmp_path / "out"}).errors
    photos = [tmp_path / f"photos/{name}.png" for name in "abc"]
    model = kind(method, settings).fit(photos, [tmp_path / "seeds/a.png", tmp_path / "seeds/b.png", None])
    model.save(tmp_path / "model.h5")
    in_process(
        {"job": "predict", "model": tmp_path / "model.h5", "input": photos[2], "out": tmp_path / "new"}
    )

    loaded = rm.load(tmp_path / "out/model.h5")
    assert type(loaded) is kind and loaded.classes == model.classes and loaded.spec == model.spec
    assert loaded.fingerprints == model.fingerprints and len(model.fingerprints) == 2
    result = model.predict(draw_scene(2)[0])
    assert np.array_equal(loaded.predict(photos[2]).mask, result.mask)
    for out in ("out", "new"):
        assert np.array_equal(Image.open(tmp_path / out / "masks/c.png"), result.mask)
        assert np.array_equal(Image.open(tmp_path / out / "confidence/c.png"), result.confidence)
    assert [row["name"] for row in table(tmp_path / "new/objects.tsv")] == ["disc"] * result.objects.max()


def test_an_object_model_agrees_with_the_workflow(tmp_path, monkeypatch):
    monkeypatch.setattr("regionmetric.models.segment.objects.training.QUICK", Recipe((16, 16), 600, 4, 1))
    ids = balls((64, 64), [(16, 16), (16, 29), (46, 40)], 7)
    pixels = glowing(ids, 0, 1)[..., 0]
    tifffile.imwrite(tmp_path / "a.tif", pixels)
    tifffile.imwrite(tmp_path / "ids.tif", ids.astype(np.uint16))
    in_process({"input": tmp_path / "a.tif", "objects": tmp_path / "ids.tif", "out": tmp_path / "out"})
    result = rm.ObjectModel().fit([pixels], [7 * ids]).predict(pixels)
    assert result.objects.max() == 3
    assert np.array_equal(result.objects, tifffile.imread(tmp_path / "out/objects/a.tif"))
    assert np.array_equal(result.objects, rm.load(tmp_path / "out/model.h5").predict(pixels).objects)


def test_objects_are_connected_parts_unless_they_are_split(forest):
    touching = balls((64, 80), [(30, 26), (30, 48)], 12) > 0
    photo = np.where(touching[..., None], (200, 60, 50), (50, 90, 180)).astype(np.uint8)
    assert forest.predict(photo).objects.max() == 1
    assert rm.ForestModel(split=True).restore(forest.fitted).predict(photo).objects.max() == 2


def test_ids_run_on_through_a_film_and_a_warning_has_its_kind(forest):
    film = rm.Picture.from_array(np.stack([PHOTO, PHOTO]), axes="TYXC")
    result = forest.predict(film)
    assert [np.unique(frame[TRUTH > 0])[-1] for frame in result.objects] == [1, 2] and not result.warnings
    assert [warning.kind for warning in forest.predict(PHOTO * np.uint16(200)).warnings] == ["exposure"]


def test_the_ground_is_found_whatever_its_id_unless_the_marks_name_the_object():
    swapped = np.choose(STROKES, [0, 2, 1])
    with pytest.warns(InputWarning, match="class 1 lies all around class 2"):
        assert rm.PixelModel().fit([PHOTO], [swapped]).classes.object_id == 2
    assert rm.PixelModel().fit([PHOTO], [rm.Marks(swapped, object_id=1)]).classes.object_id == 1
    assert rm.ForestModel().fit([PHOTO], [rm.Marks(STROKES, names={1: "background"})]).classes.object_id == 2


def test_a_result_draws_its_objects_on_its_picture(forest):
    result = forest.predict(PHOTO)
    photo, tint = (image.get_array() for image in result.plot(Figure().subplots()).images)
    assert np.array_equal(photo, PHOTO) and np.array_equal(tint[..., 3] > 0, result.mask == 1)


def test_a_correction_in_one_of_the_painted_colours_has_that_colours_class(tmp_path):
    layer = np.array([(0, 0, 0), (255, 0, 0), (0, 0, 255)], np.uint8)
    for name, strokes in (("both", STROKES), ("ground", 2 * (STROKES == 2))):
        Image.fromarray(layer[strokes]).save(tmp_path / f"{name}.png")
    model = rm.PixelModel().fit(PHOTO, tmp_path / "both.png")
    assert (model.predict(PHOTO, tmp_path / "ground.png").mask[STROKES == 2] == 2).all()
    with pytest.raises(rm.InputError, match=r"that the model lacks \(9\)"):
        model.predict(PHOTO, 9 * (STROKES == 1))


def test_settings_hold_for_pictures_and_a_new_files_own_size_comes_first(tmp_path):
    picture = rm.Picture.from_array(PHOTO, channels=["a", "b", "c"])
    model = rm.PixelModel(settings={"photos.channels": ["c"], "photos.pixel_size": 0.5}).fit(picture, STROKES)
    assert (model.spec.channels, model.spec.pixel_size) == (("c",), 0.5)
    model.save(tmp_path / "model.h5")
    (new := tmp_path / "new").mkdir()
    for name, sizes in (("stated", {"PhysicalSizeX": 0.7, "PhysicalSizeY": 0.7}), ("plain", {})):
        metadata = {"axes": "YX", "Channel": {"Name": ["c"]}, **sizes}
        tifffile.imwrite(new / f"{name}.tif", PHOTO[..., 2], ome=True, metadata=metadata)
    assert rm.load(tmp_path).predict(new / "stated.tif").picture.pixel_size == (0.7, 0.7)
    config = {"job": "predict", "model": tmp_path / "model.h5", "input": new, "out": tmp_path / "out"}
    for given, expected in (
        ({}, {"stated": 0.49, "plain": 0.25}),
        ({"photos.pixel_size": 1}, {"stated": 1, "plain": 1}),
    ):
        in_process(config | given)
        rows = table(tmp_path / "out/objects.tsv")
        assert {row["id"]: float(row["area_um2"]) / float(row["area"]) for row in rows} == pytest.approx(
            expected
        )


def test_one_picture_needs_no_list_and_its_result_can_go_to_another_process():
    alone = rm.PixelModel().fit(PHOTO, STROKES).predict(PHOTO)
    stacked = rm.PixelModel().fit(PHOTO[None], STROKES[None]).predict(PHOTO)
    assert np.array_equal(pickle.loads(pickle.dumps(alone)).objects, stacked.objects)


@pytest.mark.parametrize(
    ("images", "marks", "message"),
    [
        ([PHOTO], None, "takes a list of images"),
        ([PHOTO], [STROKES, None], "1 images, but marks for 2"),
        ([PHOTO], [STROKES[1:]], r"the shape \(64, 80\), but its strokes have \(63, 80\)"),
        ([PHOTO], [STROKES / 2], "whole numbers"),
        ([PHOTO], [STROKES * np.nan], "whole numbers"),
        ([PHOTO], [STROKES * np.int32(200)], "from 0 .* to 255"),
        ([PHOTO], ["missing.png"], "missing.png: no such file"),
        ([PHOTO], [STROKES == 1], r"at least two classes, but the seeds have \[1\]"),
        ([PHOTO], [None], "at least two classes"),
    ],
)
def test_bad_arguments_are_named(images, marks, message):
    with pytest.raises(rm.InputError, match=message):
        rm.ForestModel().fit(images, marks)


def test_a_model_refuses_what_it_cannot_do(forest):
    with pytest.raises(rm.InputError, match="call fit first"):
        rm.PixelModel().predict(PHOTO)
    with pytest.raises(rm.InputError, match="choose from objects, objects-deep"):
        rm.ObjectModel("lmca")
    with pytest.raises(rm.InputError, match="trained on the channels red, green, blue"):
        forest.predict(np.zeros((9, 9, 2)))
    with pytest.raises(rm.InputError, match="too large to hold in memory"):
        forest.join_windows(replace(rm.Picture.from_array(PHOTO), shape=(10**5, 10**5)), [], [])


def test_what_lies_in_no_window_is_glass():
    boxes = [(4, 4, 3, 4), (0, 12, 4, 1), (0, 0, 4, 4)]
    windows = [SlideWindow(box, {"glass": box == boxes[-1]}) for box in boxes]
    rows = slides.strips((13, 7), windows, lambda place: np.full((2, 2), place + 1, np.uint8))
    expected = np.full((13, 7), 3)
    expected[4:8, 4:] = 1
    expected[12, :4] = 2
    assert np.array_equal(np.vstack([strip.copy() for strip in rows]), expected)
