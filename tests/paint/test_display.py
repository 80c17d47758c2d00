"""What the page shows of stacks and channels, and that nothing is lost out of sight."""

import io
import socket

import numpy as np
import pytest
import tifffile
from PIL import Image, ImageCms

from regionmetric.files.marks.clicks import read_clicks
from regionmetric.files.marks.legend import Legend, read_legend, write_legend
from regionmetric.paint.server import listen_as_usual, make_app
from regionmetric.settings.load import check
from tests.paint.browser import click, drag, served, settle
from tests.paint.test_server import QUICK, Page, strokes
from tests.workflow_runs import in_process

ACROSS = [(0.4, 0.5), (0.6, 0.5)]


def write_stack(path, disc):
    """Five planes of four channels. The disc is in channel 0 of planes 3 and 4; all else is noise."""
    stack = np.random.default_rng(0).normal(900, 15, (5, 4, *disc.shape))
    stack[3:, 0] += 300 * disc
    tifffile.imwrite(path, stack.astype(np.uint16), imagej=True, metadata={"axes": "ZCYX"})


def marked(page):
    settle(page)
    return page.locator("#marked-planes button").all_inner_texts()


@pytest.mark.browser
def test_undo_and_clear_change_only_what_is_in_sight(page, start, images, seeds, disc):
    def painted(path):
        return np.flatnonzero(tifffile.imread(path).any(axis=(1, 2))).tolist()

    (images / "a.png").unlink()
    write_stack(images / "a.tif", disc)
    with served(start(**QUICK), page):
        assert page.inner_text("#plane-name") == "z 4/5"
        drag(page, *ACROSS)
        page.keyboard.press("ArrowUp")
        drag(page, *ACROSS)
        assert marked(page) == ["z 4", "z 5"]
        page.click("#marked-planes button")
        page.click("#undo")
        assert (marked(page), page.inner_text("#plane-name")) == (["z 4"], "z 5/5")
        page.click("#redo")
        page.keyboard.press("ArrowDown")
        settle(page)
        page.click("#clear")
        assert marked(page) == ["z 5"]
        assert (painted(seeds / "a.tif"), painted(seeds / ".originals/a.tif")) == ([4], [3, 4])
        page.reload()
        settle(page)
        assert page.inner_text("#plane-name") == "z 5/5"

        dots = "[...document.querySelectorAll('#channels i')].map((dot) => dot.style.background)"
        assert page.evaluate(dots)[::2] == ["rgb(255, 0, 0)", "rgb(0, 255, 255)"]
        with page.expect_response("**/photo.jpg*white=1%2C0.5%2C1%2C1"):
            page.fill("#channels .white >> nth=1", "0.5")
        page.fill("#opacity", "0.3")
        page.keyboard.press("p")
        drag(page, *ACROSS, release=False)
        assert page.evaluate("getComputedStyle(strokes).opacity") == "0.3"


@pytest.mark.browser
def test_clicks_on_other_planes_are_kept(page, tmp_path, disc):
    for name, frame in (("images", 900 + 300 * disc), ("objects", disc)):
        (tmp_path / name).mkdir()
        frames = np.stack([frame] * 3).astype(np.uint16)
        tifffile.imwrite(tmp_path / name / "a.tif", frames, imagej=True, metadata={"axes": "TYX"})
    settings = check({"job": "measure", "objects": str(tmp_path / "objects")}, "test")
    app = make_app(tmp_path / "images", tmp_path / "clicks", settings)
    with served(app, page):
        click(page, (0.5, 0.5))
        with page.expect_response("**/objects?plane=1"):
            page.keyboard.press("ArrowUp")
        page.wait_for_function(
            "() => outlines.getContext('2d').getImageData(0, 60, 160, 1).data.some(Boolean)"
        )
        click(page, (0.5, 0.5))
        assert marked(page) == ["t 1", "t 2"]
        page.click("#clear")
        assert marked(page) == ["t 1"]
        assert len(read_clicks(tmp_path / "clicks/a.csv")[1]) == 1
        assert len(read_clicks(tmp_path / "clicks/.originals/a.csv")[1]) == 2
        page.keyboard.press("ArrowUp")
        page.click("#undo")
        assert (marked(page), page.inner_text("#plane-name")) == (["t 1", "t 2"], "t 2/3")
    app.extensions["worker"].close(wait=True)


@pytest.mark.browser
@pytest.mark.parametrize(
    ("box", "kept"), [((40, 20, 400, 300), [(40, 20, 160, 120)]), ((200, 9, 400, 99), [])]
)
def test_a_box_that_no_longer_fits_blocks_no_save(page, start, seeds, box, kept):
    write_legend(seeds, Legend(boxes={"a": box}))
    with served(start(**QUICK), page):
        drag(page, *ACROSS)
        settle(page)
        assert (page.inner_text("#saving"), page.is_visible("#notice")) == ("Saved", False)
    assert list(read_legend(seeds).boxes.values()) == kept
    assert read_legend(seeds / ".originals").boxes == {"a": box}


@pytest.mark.browser
def test_undo_brings_a_removed_class_back_under_its_own_name(page, start, seeds):
    def add(name):
        page.click("#add-class")
        page.fill("#classes [type=text]", name)
        page.keyboard.press("Enter")
        settle(page)

    with served(start(**QUICK), page):
        add("ear")
        drag(page, *ACROSS)
        settle(page)
        page.once("dialog", lambda dialog: dialog.accept())
        page.click("#classes [data-id='3'] .remove")
        page.wait_for_selector("#classes [data-id='3']", state="detached")
        add("sky")
        page.click("#undo")
        page.wait_for_selector("#classes [data-id='3']")
    assert read_legend(seeds).names[np.array(Image.open(seeds / "a.png"))[60, 80]] == "ear"
    assert read_legend(seeds).names[4] == "sky"


def test_empty_channels_stay_dark_and_each_has_its_contrast(start, images, disc):
    def shown(query):
        return np.array(Image.open(io.BytesIO(page.get(f"photo.jpg?plane=3&{query}", "z").data)), float)

    write_stack(images / "z.tif", disc)
    page = Page(start(**QUICK))
    usual = shown("")
    assert usual[..., 1:].mean() < 20 < 100 < usual[disc, 0].mean()
    assert shown("white=1,1,0.1,1")[..., 2].mean() > 4 * usual[..., 2].mean()
    assert page.get("photo.jpg?white=1,1", "z").status_code == 422


def test_a_taken_port_is_passed_over_and_another_folders_tab_refused(start, seeds):
    app = start(**QUICK)
    server = listen_as_usual(app, seeds)
    port = int(server.effective_port)
    server.close()
    with socket.create_server(("127.0.0.1", port)):
        server = listen_as_usual(app, seeds)
        server.close()
    assert int(server.effective_port) > port
    assert Page(app).put(strokes(1, 2), headers={"X-Folder": "another"}).status_code == 503
    assert not (seeds / "a.png").exists()


def test_namesakes_get_cutouts_with_their_profile_and_transparency(start, images, seeds, photo, tmp_path):
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    grey_profile = profile[:16] + b"GRAY" + profile[20:]
    alpha = np.full(photo.shape[:2], 255, np.uint8)
    alpha[58, 70:72] = 0, 100
    Image.fromarray(np.dstack([photo, alpha])).save(images / "a.png", icc_profile=profile)
    Page(start(**QUICK)).put(strokes(1, 2))
    Image.fromarray(photo[..., 0]).save(images / "a.jpg", icc_profile=grey_profile)
    page = Page(start(**QUICK))
    assert {name: entry["progress"] for name, entry in page.photos.items()} == {
        "a.jpg": "new",
        "a.png": "done",
    }
    page.put(strokes(1, 2), "a.jpg")
    in_process(
        {"job": "segment", "input": str(images), "seeds": str(seeds), "out": str(tmp_path / "out")} | QUICK
    )
    for name, its_profile, opacities in (
        ("a.png", profile, [0, 100, 255]),
        ("a.jpg", grey_profile, [255] * 3),
    ):
        content = page.get("cutout.png", name).data
        assert content == (tmp_path / f"out/cutouts/{name}.png").read_bytes()
        cutout = Image.open(io.BytesIO(content))
        assert cutout.info["icc_profile"] == its_profile
        assert np.array(cutout)[58, 70:73, -1].tolist() == opacities


def test_a_boxed_series_of_volumes_is_counted(start, images):
    volumes = np.random.default_rng(0).normal(900, 15, (2, 2, 60, 80))
    volumes[..., 20:40, 30:50] += 300
    tifffile.imwrite(images / "z.tif", volumes.astype(np.uint16), imagej=True, metadata={"axes": "TZYX"})
    page = Page(start())
    page.put(np.zeros((4, 60, 80), np.uint8), "z", box=[25, 15, 55, 45])
    assert page.get("result?plane=3&split=true", "z").json["objects"] == 1


def test_a_bare_box_keeps_the_ground_that_a_tick_gave_it(start, images, seeds, tmp_path):
    names, keep = {1: "sky", 2: "bird"}, {1: False, 2: True}
    write_legend(seeds, Legend(names, boxes={"a": (35, 15, 125, 105)}, keep=keep))
    out = tmp_path / "out"
    in_process({"job": "segment", "input": str(images), "seeds": str(seeds), "out": str(out)} | QUICK)
    mask = np.array(Image.open(out / "masks/a.png"))
    assert (mask[0, 0], mask[60, 80]) == (1, 2)
    page = Page(start(**QUICK))
    assert (page.picture("mask.png") == mask).all()
    page.client.put("/api/classes", json={"id": 1, "keep": True})
    assert read_legend(seeds).keep[1]
    assert (page.picture("mask.png") == mask).all()
