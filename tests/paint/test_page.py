import base64
import io

import numpy as np
import pytest
import tifffile
from PIL import Image

from regionmetric.files.marks.clicks import read_clicks
from regionmetric.files.marks.legend import Legend, read_legend, write_legend
from tests.paint.browser import click, drag, on_screen, paint_command, served, settle
from tests.paint.cells import CENTRES, SIZE
from tests.paint.test_server import QUICK

pytestmark = pytest.mark.browser
OBJECT, BACKGROUND, CORNER = [(0.4, 0.5), (0.6, 0.5)], [(0.1, 0.1), (0.9, 0.1)], [(0.1, 0.9), (0.3, 0.9)]


def overlay(page):
    """The class ids in the picture that lies over the photo; 0 is its outline."""
    settle(page)
    assert page.is_visible("#result")
    return np.array(
        Image.open(io.BytesIO(base64.b64decode(page.get_attribute("#result", "src").split(",")[1])))
    )


def saved(seeds):
    return np.array(Image.open(seeds / "a.png"))


def test_a_box_has_the_chosen_class_whatever_is_ticked(page, start, seeds):
    write_legend(seeds, Legend({1: "wool", 2: "grass", 3: "face"}))
    with served(start(**QUICK), page):
        page.keyboard.press("3")
        page.keyboard.press("r")
        drag(page, (0.2, 0.1), (0.8, 0.9))
        assert overlay(page)[[60, 2], 80].tolist() == [3, 2]
        page.click("[aria-label='Keep grass']")
        assert overlay(page)[[60, 2], 80].tolist() == [3, 2]
        page.select_option("#box-ground", label="wool")
        assert overlay(page)[[60, 2], 80].tolist() == [3, 1]
        page.click("#undo")
        settle(page)
        assert read_legend(seeds).box_classes == {"a": (3, 2)}


def test_paint_two_classes_undo_and_reload(page, images, seeds, disc):
    (images / "b <img src=x>.jpg").write_text("not a photo")
    with paint_command(images, seeds) as (address, _):
        page.goto(address)
        settle(page)
        drag(page, *OBJECT)
        settle(page)
        assert "Only “object” is painted" in page.inner_text("#advice")
        assert "“background”" in page.inner_text("#advice")
        assert not page.is_visible("#result")
        page.keyboard.press("2")
        drag(page, *BACKGROUND)
        two = overlay(page)
        assert ((two == 1) == disc)[two > 0].mean() > 0.98
        assert page.inner_text("#count") == "1 of 2 done"

        page.click("#add-class")
        page.fill("#classes [type=text]", "<i>=1+1</i>")
        page.keyboard.press("Enter")
        page.wait_for_selector("#classes [title^='<i>']")
        drag(page, *CORNER)
        assert overlay(page)[108, 30] == 3
        page.keyboard.press("Control+z")
        assert np.array_equal(overlay(page), two)
        page.keyboard.press("Control+Shift+z")
        assert overlay(page)[108, 30] == 3
        page.click("#undo")
        settle(page)

        page.reload()
        assert np.array_equal(overlay(page), two)
        drawn = page.evaluate("[...strokes.getContext('2d').getImageData(80, 60, 1, 1).data]")
        assert drawn == [*read_legend(seeds).colours[1], 255]
        assert page.locator("#classes .name").all_inner_texts() == ["object", "background", "<i>=1+1</i>"]
        with page.expect_download() as download:
            page.click("#get-mask")
        assert download.value.suggested_filename == "a-mask.png"
        assert np.array_equal(np.array(Image.open(download.value.path()))[two > 0], two[two > 0])
        page.keyboard.press("c")
        assert overlay(page)[60, 80] == 255

        page.keyboard.press("ArrowRight")
        settle(page)
        assert "b <img src=x>.jpg: the file is damaged" in page.inner_text("#notice")
        page.keyboard.press("ArrowLeft")
        assert overlay(page).shape == disc.shape


def test_zoom_eraser_box_touch_and_pen(page, images, seeds):
    with paint_command(images, seeds, "--methods", "nearest-seed") as (address, _):
        page.goto(address)
        settle(page)
        page.keyboard.press("+")
        page.keyboard.down("Space")
        drag(page, (0.5, 0.5), (0.55, 0.45))
        page.keyboard.up("Space")
        page.touchscreen.tap(*on_screen(page, [(0.25, 0.5)])[0])
        settle(page)
        assert np.argwhere(saved(seeds)).mean(axis=0) == pytest.approx((59.5, 39.5), abs=0.6)

        before, width = saved(seeds), page.locator("#sheet").bounding_box()["width"]
        device = page.context.new_cdp_session(page)
        for kind, gap in (("touchStart", 0.05), ("touchMove", 0.06), ("touchEnd", None)):
            fingers = on_screen(page, [(0.5 - gap, 0.5), (0.5 + gap, 0.5)]) if gap else []
            device.send(
                "Input.dispatchTouchEvent",
                {"type": kind, "touchPoints": [{"x": x, "y": y} for x, y in fingers]},
            )
        settle(page)
        assert page.locator("#sheet").bounding_box()["width"] == pytest.approx(1.2 * width, rel=0.02)
        assert np.array_equal(saved(seeds), before)

        page.keyboard.press("0")
        ((x, y),) = on_screen(page, [(0.75, 0.5)])
        for kind in ("mousePressed", "mouseReleased"):
            device.send(
                "Input.dispatchMouseEvent",
                {"type": kind, "x": x, "y": y, "button": "left", "pointerType": "pen"},
            )
        for key in "e]]":
            page.keyboard.press(key)
        drag(page, (0.25, 0.5))
        page.keyboard.press("r")
        drag(page, (0.9, 0.8), (0.5, 0.25))
        assert overlay(page)[60, 120] == 1
        assert np.argwhere(saved(seeds)).mean(axis=0) == pytest.approx((59.5, 119.5), abs=0.6)
        assert read_legend(seeds).boxes == {"a": (80, 30, 144, 96)}


def test_a_late_answer_a_crash_and_another_tab(page, images, seeds):
    with paint_command(images, seeds, "--methods", "nearest-seed") as (address, process):
        page.goto(address)
        settle(page)
        drag(page, *OBJECT)
        settle(page)
        held = []
        page.route("**/result*", lambda route: held.append((route, route.fetch())), times=1)
        page.keyboard.press("2")
        drag(page, *BACKGROUND)
        for _ in range(600):
            page.wait_for_timeout(100)
            if held:
                break
        with page.expect_response("**/seeds"):
            page.keyboard.press("Control+z")
        held[0][0].fulfill(response=held[0][1])
        settle(page)
        assert "picture" in held[0][1].json()
        assert page.get_attribute("#result", "src") is None

        process.kill()
        process.wait()
        drag(page, *CORNER)
        page.wait_for_selector("#notice")
        assert page.inner_text("#saving") == "Not saved yet"
    with paint_command(images, seeds, "--methods", "nearest-seed"):
        assert overlay(page)[108, 30] == saved(seeds)[108, 30] == 2
        assert not page.is_visible("#notice")

        drag(page, *BACKGROUND, release=False)
        (seeds / "a.png").unlink()
        page.mouse.up()
        page.wait_for_selector("#conflict")
        assert not (seeds / "a.png").exists()
        page.click("#keep-mine")
        assert overlay(page)[12, 80] == saved(seeds)[12, 80] == 2


@pytest.fixture
def two_photos(images, photo):
    Image.fromarray(photo[::-1]).save(images / "b.png")


def opened(page, address):
    page.goto(address)
    settle(page)
    return page


def rename(page, key, name):
    page.click(f"#classes [data-id='{key}'] .rename")
    page.keyboard.type(name)


def test_two_tabs_tell_the_truth_and_lose_nothing(browser, page, images, seeds, two_photos):
    with paint_command(images, seeds, "--methods", "nearest-seed") as (address, _):
        other = opened(browser.new_page(), address)
        drag(opened(page, address), *OBJECT, release=False)
        drag(other, *CORNER)
        settle(other)
        theirs = (seeds / "a.png").read_bytes()
        page.mouse.up()
        page.wait_for_selector("#conflict")
        page.keyboard.press("ArrowRight")
        settle(page)
        assert page.inner_text("#saving") == "Not saved yet: a"
        page.keyboard.press("ArrowLeft")
        page.click("#keep-mine")
        settle(page)
        assert (seeds / ".originals/a.png").read_bytes() == theirs
        other.wait_for_selector("#notice:has-text('changed elsewhere')")
        assert other.evaluate("strokes.getContext('2d').getImageData(80, 60, 1, 1).data[3]") == 255
        other.click("#dismiss")
        assert not other.is_visible("#notice")

        for tab, name in ((page, "cow"), (other, "sheep")):
            tab.click("#add-class")
            tab.fill("#classes [type=text]", name)
        for tab in (page, other):
            tab.keyboard.press("Enter")
            settle(tab)
        assert list(read_legend(seeds).names.values())[2:] == ["cow", "sheep"]
        other.close()


def test_the_page_catches_up_after_a_restart_and_a_lost_reply(page, images, seeds, two_photos):
    with paint_command(images, seeds, "--methods", "nearest-seed") as (address, process):
        opened(page, address)
        page.route("**/seeds", lambda route: (route.fetch(), route.abort()), times=1)
        drag(page, *OBJECT)
        page.wait_for_selector("#notice")
        drag(page, *BACKGROUND)
        settle(page)
        assert (page.is_visible("#notice"), saved(seeds)[12, 80]) == (False, 1)
        process.kill()
        process.wait()
        drag(page, *CORNER)
        rename(page, 1, "cell\n")
        page.keyboard.press("ArrowRight")
    with paint_command(images, seeds, "--methods", "nearest-seed"):
        page.wait_for_selector("#saving:text-is('Saved')")
        assert (page.is_visible("#sheet"), page.is_visible("#notice")) == (True, False)
        assert (saved(seeds)[108, 30], read_legend(seeds).names[1]) == (1, "cell")
        assert not page.locator("[data-progress=failed], .unsaved").count()


def test_small_things(page, images, seeds, two_photos):
    thin = np.zeros((3000, 4000), np.uint8)
    thin[1001, 500:3500] = 1
    Image.new("L", (4000, 3000)).save(images / "c.png")
    Image.fromarray(thin).save(seeds / "c.png")
    with paint_command(images, seeds, "--methods", "nearest-seed") as (address, _):
        rename(opened(page, address), 1, "leaf")
        rename(page, 2, "ex bed\n")
        page.click("#add-class")
        page.fill("#classes [type=text]", "extra")
        drag(page, *OBJECT)
        settle(page)
        assert list(read_legend(seeds).names.values()) == ["leaf", "ex bed", "extra"]

        page.click("#clear")
        page.click("#photos li:first-child button")
        page.click("#size")
        for key in ("ArrowRight", "ArrowLeft", "Control+z"):
            page.keyboard.press(key)
            settle(page)
        assert saved(seeds)[60, 80] == 3
        page.once("dialog", lambda dialog: dialog.accept())
        page.click("#classes [data-id='3'] .remove")
        page.wait_for_selector("#classes [data-id='3']", state="detached")
        assert ((seeds / "a.png").exists(), (seeds / ".originals/a.png").exists()) == (False, True)

        page.click("#photos li:last-child button")
        settle(page)
        drawn = "strokes.getContext('2d').getImageData(strokes.width / 2, 0, 1, strokes.height).data"
        assert page.evaluate(f"Math.max(...{drawn})") == 255
        assert page.evaluate("strokes.width") <= 1.25 * page.locator("#sheet").bounding_box()["width"]


def test_one_model_for_micrographs(page, images, seeds, disc):
    (images / "a.png").unlink()
    for name, step in (("a", 300), ("b", 300), ("c", 0)):
        stack = np.random.default_rng(0).normal(900, 15, (2, 4, *disc.shape))
        stack[:, 3] += step * disc
        options = {"resolution": (2, 2), "metadata": {"axes": "ZCYX", "unit": "um"}}
        tifffile.imwrite(images / f"{name}.tif", stack.astype(np.uint16), imagej=True, **options)
    tifffile.imwrite(images / "d.tif", stack[0, 0].astype(np.uint16))
    tifffile.imwrite(images / "e.tif", (20 * stack).astype(np.uint16), imagej=True, **options)
    with paint_command(images, seeds) as (address, _):
        opened(page, address).check("#model")
        assert page.inner_text("#scale") == "10 µm"
        drag(page, *OBJECT)
        page.keyboard.press("2")
        drag(page, *BACKGROUND)
        page.check("#split")
        page.keyboard.press("ArrowRight")
        assert ((overlay(page) == 1) == disc).mean() > 0.95
        assert page.inner_text("#objects") == "(1 in the volume)"
        assert tifffile.imread(seeds / "a.tif").any(axis=(1, 2)).tolist() == [False, True]
        with page.expect_response("**/photo.jpg*hidden=0*"):
            page.uncheck("#channels input >> nth=0")
        page.check("#by-doubt")
        page.wait_for_selector("#photos small:has-text('%')")
        refused, *measured = page.locator("#photos small").all_inner_texts()
        doubts = [int(text[:-1]) for text in measured]
        assert not refused and doubts == sorted(doubts, reverse=True)
        assert "d.tif" in page.get_attribute("#photos li:first-child .refused", "title")
        page.click("#photos [title=e]")
        page.wait_for_selector("#warnings :text('bit depth')")
        page.click("#get-command")
        page.wait_for_selector("#command")
        assert "segment.model=true --set segment.split=true" in page.input_value("#command")
        with page.expect_download() as download:
            page.click("#get-model")
        assert download.value.suggested_filename == "model.h5"
        page.click("#photos .refused")
        settle(page)
        drag(page, *CORNER)
        page.keyboard.press("1")
        drag(page, *OBJECT)
        page.wait_for_selector("#photos .refused[data-progress=done]")
        assert page.inner_text("#count") == "1 of 5 done"
        assert not page.inner_text("#warnings")


def test_click_objects_take_back_and_undo(page, cells):
    def labels_after(row, button="left"):
        click(page, np.divide(CENTRES[row], SIZE), button)
        settle(page)
        return read_clicks(cells / "clicks" / "a.csv")[1]

    arguments = (cells / "images", cells / "clicks", "--objects", cells / "objects")
    with paint_command(*arguments, marks="--clicks") as (address, _):
        page.goto(address)
        settle(page)
        asked = []
        page.on("request", lambda request: asked.append(request.url))
        for row in (0, 1, 8, 9, 16, 17):
            page.keyboard.press(str(row % 2 + 1))
            labels = labels_after(row)
        assert labels == ["positive", "negative"] * 3
        assert page.locator(".tally").all_inner_texts() == ["12 · 50%", "12 · 50%"]
        assert page.locator("#dots i").count() == 6
        read_pixel = "(point) => [...outlines.getContext('2d').getImageData(...point, 1, 1).data]"
        assert page.evaluate(read_pixel, [CENTRES[2][0] - 5, CENTRES[2][1]]) == [0xFF, 0x7A, 0x1A, 255]
        assert not [url for url in asked if "/objects" in url]

        assert len(labels_after(17)) == 5
        assert len(labels_after(0, "right")) == 4
        page.keyboard.press("Control+z")
        settle(page)
        assert read_clicks(cells / "clicks" / "a.csv")[1] == labels[:5]
        page.click("#classes li:first-child .rename")
        page.keyboard.type("<i>bright</i>\n")
        settle(page)
        assert page.inner_text("#classes li:first-child .name") == "<i>bright</i>"
        page.click("#doubtful button")
        assert page.is_visible("#hint")
        assert not page.is_visible("#notice")
