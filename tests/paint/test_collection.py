"""One model across the folder, stacks, and whose strokes are whose."""

import io
import shlex

import numpy as np
import pytest
import tifffile
from PIL import Image

from regionmetric import PixelModel, load
from regionmetric.files.marks.legend import Legend, read_legend, write_legend
from regionmetric.paint.messages import runs_of
from tests.paint.test_server import QUICK, Page, strokes
from tests.workflow_runs import in_process, without_snakemake


def test_the_command_and_the_saved_model_give_the_masks_of_the_page(start, images, photo, disc, tmp_path):
    Image.fromarray(photo[::-1]).save(images / "b10.png")
    Image.fromarray(photo[:, ::-1]).save(images / "b9 it's.png")
    page = Page(start(**{"segment.model": True, "seed": 3, "photos.channels": ["red", "blue"]}))
    page.put(strokes(1), "b10")
    assert page.get("result").json["marked"] == [1]
    page.put(strokes(0, 2), "b9 it's")
    assert ((page.picture("mask.png") == 1) == disc).mean() > 0.97
    page.put(strokes(1, 0, 2), "b10")
    assert [page.get(f"result?draft={draft}").json["draft"] for draft in (1, 0, 1)] == [True, False, False]
    assert page.get("result?split=1").json["objects"] == 1

    without_snakemake(*shlex.split(page.client.get("/api/command").json["command"])[1:])
    (tmp_path / "model.h5").write_bytes(page.client.get("/api/model.h5").data)
    config = {"job": "predict", "input": str(images), "model": str(tmp_path / "model.h5")}
    assert not in_process(config | {"out": str(tmp_path / "predicted")}).errors
    photos = [images / "b9 it's.png", images / "b10.png"]
    painted = [tmp_path / "seeds" / photo.name for photo in photos]
    in_python = PixelModel(settings={"seed": 3, "photos.channels": ["red", "blue"]}).fit(photos, painted)
    for model in (in_python, load(tmp_path / "model.h5")):
        assert np.array_equal(model.predict(photos[1], painted[1]).mask, page.picture("mask.png", "b10"))
        assert model.fingerprints == in_python.fingerprints
    for name in page.photos:
        for out in ("seeds-results", "predicted"):
            assert np.array_equal(
                page.picture("mask.png", name), Image.open(tmp_path / out / f"masks/{name}.png")
            )


def test_a_stack_is_painted_plane_by_plane(start, images, seeds, disc, tmp_path):
    stack = np.random.default_rng(0).normal(900, 15, (3, 5, *disc.shape))
    stack[:, 4] += 200 * disc
    tifffile.imwrite(images / "z.tif", stack.astype(np.uint16), imagej=True, metadata={"axes": "ZCYX"})
    page, labels = Page(start()), np.zeros((3, *disc.shape), np.uint8)
    labels[1] = strokes(1, 2)
    page.put(labels, "z")
    saved = Page(start()).get("seeds", "z").json
    assert (saved["planes"], len(saved["channels"]), saved["runs"]) == ([1, 3], 5, runs_of(labels))
    assert "picture" in page.get("result?plane=2", "z").json
    alone = page.picture("photo.jpg?plane=2&hidden=0,1,2,3", "z")[..., 0]
    assert ((alone > 128) == disc).mean() > 0.99

    in_process({"job": "segment", "input": str(images), "seeds": str(seeds), "out": str(tmp_path / "out")})
    mask = tifffile.imread(io.BytesIO(page.get("mask.png", "z").data))
    assert np.array_equal(mask, tifffile.imread(tmp_path / "out/masks/z.tif"))
    assert page.get("labels.png", "z").data == (tmp_path / "out/labels/z.tif").read_bytes()
    assert ((mask == 1) == disc).mean() > 0.95


@pytest.mark.parametrize("times", [1, 2])
def test_the_objects_of_a_stack_are_those_of_its_volume(start, images, seeds, disc, times):
    stack = np.random.default_rng(0).normal(900, 15, (times, 5, *disc.shape))
    stack[:, :2] += 300 * disc
    stack[-1, 3:, 40:80, 125:155] += 300
    tifffile.imwrite(images / "z.tif", stack.astype(np.uint16), imagej=True, metadata={"axes": "TZYX"})
    page, labels = Page(start()), np.zeros((times * 5, *disc.shape), np.uint8)
    labels[0] = strokes(1, 2)
    page.put(labels, "z")
    replies = [page.get(f"result?split=1&plane={plane}", "z").json for plane in range(times * 5)]
    assert [reply["objects"] for reply in replies] == ([1] * 5 + [2] * 5)[-times * 5 :]
    assert replies[0]["picture"] != replies[-1]["picture"]
    assert not page.get(f"result?split=1&draft=1&plane={times * 5 - 2}", "z").json["draft"]


def test_a_warning_reaches_the_page_of_its_own_photo(start, images, seeds, photo):
    Image.fromarray(photo).save(images / "b.png")
    Image.fromarray(strokes(64, 128)).save(seeds / "a.png")
    page = Page(start(**QUICK))
    with pytest.warns(UserWarning, match="trimap"):
        assert "trimap" in page.get("result").json["warnings"][0]
        assert page.get("result", "b").json["warnings"] == []


def test_the_class_that_is_not_the_background_is_cut_out_unless_the_user_says(start, images, seeds, tmp_path):
    page = Page(start(**QUICK))
    sheep = page.client.put("/api/classes", json={"name": "sheep"}).json["id"]
    page.put(strokes(sheep, 2))
    assert page.picture("cutout.png")[[58, 10], 80, 3].tolist() == [255, 0]
    for key, keep in ((sheep, False), (2, True)):
        page.client.put("/api/classes", json={"id": key, "keep": keep})
    assert page.picture("cutout.png")[[58, 10], 80, 3].tolist() == [0, 255]
    in_process(
        {"job": "segment", "input": str(images), "seeds": str(seeds), "out": str(tmp_path / "out")} | QUICK
    )
    assert np.array_equal(Image.open(tmp_path / "out/cutouts/a.png"), page.picture("cutout.png"))


def test_an_indexed_png_keeps_its_colours(start, seeds):
    image = Image.fromarray(strokes(1, 2))
    image.putpalette([0, 0, 0, 0, 200, 0, 200, 0, 0])
    image.save(seeds / "a.png")
    Page(start(**QUICK)).put(strokes(1, 2, 2))
    assert read_legend(seeds).colours == {1: (0, 200, 0), 2: (200, 0, 0)}


def test_a_box_beside_layers_takes_their_object(start, images, seeds, photo):
    Image.fromarray(photo).save(images / "b.png")
    Image.fromarray(np.array([(0, 0, 0), (0, 255, 0), (255, 0, 0)], np.uint8)[strokes(1, 2)]).save(
        seeds / "a.png"
    )
    page = Page(start())
    page.put(strokes(), "b", box=[35, 15, 125, 105])
    assert page.picture("mask.png", "b")[60, 80] == page.picture("mask.png")[60, 80]


def test_a_save_may_be_sent_twice_and_an_overwrite_leaves_a_copy(start, seeds):
    page = Page(start(**QUICK))
    base = page.get("seeds").json["revision"]
    assert page.put(strokes(1, 2), base=base).json == page.put(strokes(1, 2), base=base).json
    theirs = (seeds / "a.png").read_bytes()
    page.put(strokes(2, 1))
    assert [path.read_bytes() for path in (seeds / ".originals").iterdir()] == [theirs]
    assert page.get(f"mask.png?revision={base}").status_code == 409


@pytest.mark.parametrize("painted_here", [True, False])
def test_the_strokes_of_a_removed_photo_are_not_lost(start, images, seeds, photo, painted_here):
    if painted_here:
        Image.fromarray(photo).save(images / "a_side.png")
        Page(start(**QUICK)).put(strokes(1, 2), "a_side")
        (images / "a_side.png").unlink()
    else:
        Image.fromarray(strokes(1, 2)).save(seeds / "a_side.png")
    before, page = (seeds / "a_side.png").read_bytes(), Page(start(**QUICK))
    page.put(strokes(2, 1), base=page.get("seeds").json["revision"])
    assert (seeds / ("" if painted_here else ".originals") / "a_side.png").read_bytes() == before


def test_strokes_stay_with_their_photo_when_a_namesake_comes(start, images, photo):
    for day in ("day1", "day2"):
        (images / day).mkdir()
    Image.fromarray(photo).save(images / "day1/IMG_1.png")
    Page(start(**QUICK)).put(strokes(1, 2), "IMG_1", box=[35, 15, 125, 105])
    Image.fromarray(photo).save(images / "day2/IMG_1.png")
    Page(start(**QUICK)).put(strokes(2), "day2/IMG_1")
    page = Page(start(**QUICK))
    first, second = (page.get("seeds", f"{day}/IMG_1").json for day in ("day1", "day2"))
    assert (first["runs"], first["box"]) == (runs_of(strokes(1, 2)), [35, 15, 125, 105])
    assert (second["runs"], second["box"]) == (runs_of(strokes(2)), None)


def test_strokes_of_another_size_are_not_done(start, seeds):
    Image.fromarray(strokes(1, 2)[:100]).save(seeds / "a.png")
    assert Page(start(**QUICK)).photos["a"]["progress"] == "failed"


def test_renaming_changes_no_tick_and_no_box(start, seeds):
    write_legend(seeds, Legend({1: "background", 2: "disc"}, boxes={"a": (35, 15, 125, 105)}))
    page = Page(start(**QUICK))
    for key, name in ((1, "lawn"), (2, "background")):
        reply = page.client.put("/api/classes", json={"id": key, "name": name}).json
        assert reply["keep"] == {"1": False, "2": True}
    assert read_legend(seeds).box_classes == {"a": (2, 1)}


def test_a_box_goes_with_the_class_of_its_object(start, seeds):
    write_legend(seeds, Legend({1: "a", 2: "b", 3: "c"}))
    page = Page(start(**QUICK))
    page.put(strokes(), box=[35, 15, 125, 105], boxClasses=[3, 2])
    assert read_legend(seeds).box_classes == {"a": (3, 2)}
    page.client.delete("/api/classes/3")
    assert read_legend(seeds).boxes == {}
