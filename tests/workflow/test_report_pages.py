"""The reports in a real browser."""

import os
import re
from importlib.util import find_spec

import pytest

from tests.generated_cells import QUICK
from tests.paint.browser import chromium, find_chromium
from tests.scenes import write_scenes
from tests.workflow.test_other_labs import tile
from tests.workflow_runs import in_process

pytestmark = pytest.mark.browser


@pytest.mark.parametrize("job", ["segment", "measure", "diagnose", "tag"])
def test_a_reader_can_find_sort_enlarge_and_save(tmp_path, job):
    if not (find_chromium() and find_spec("playwright")):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("needs playwright, and chromium on PATH")
    names = ["a", "b", "細胞 <b>", "d"]
    config = write_scenes(tmp_path, names, methods=["nime-plus", "nearest-seed"])
    if job == "measure":
        config = {"job": job, "input": tmp_path / "photos", "objects": tmp_path / "truth"}
    if job == "tag":
        photos = sorted((tmp_path / "photos").iterdir())
        lines = [f"{photo},{'xy'[place % 2]},{place // 2}" for place, photo in enumerate(photos)]
        (tmp_path / "sheet.csv").write_text("\n".join(["image,labels,fold", *lines]))
        config = {"job": "tag", "input": tmp_path / "sheet.csv", "methods": ["rb2c-plus", "pooled"]}
    if job == "diagnose":
        for place, name in enumerate(names):
            tile(place).save(tmp_path / f"{name}.png")
        lines = [f"{name}.png,{'xy'[place % 2]},{place // 2}" for place, name in enumerate(names)]
        (tmp_path / "sheet.csv").write_text("\n".join(["image,label,fold", *lines]))
        config = {"job": job, "input": tmp_path / "sheet.csv", "methods": ["nime-plus", "pooled"], **QUICK}
    assert not in_process(config | {"out": tmp_path / "out"}).errors
    report = tmp_path / "out/report.html"
    assert str(tmp_path) not in report.read_text()
    with chromium() as browser:
        page, faults = browser.new_page(viewport={"width": 380, "height": 700}), []
        page.on("pageerror", lambda error: faults.append(error))
        page.goto(report.as_uri())
        assert page.evaluate("document.documentElement.scrollWidth") <= 380
        assert not re.findall(r"\w\.[A-Z][a-z]", page.inner_text("body")), "sentences run together"
        page.select_option("select", "name")
        assert page.locator(".item").evaluate_all("all => all.map(one => one.dataset.id)") == sorted(names)
        page.fill("input[type=search] >> nth=0", "細胞")
        assert page.locator(".item:visible").count() == 1
        page.fill("input[type=search] >> nth=-1", "D.png")
        assert page.locator("tr[data-files]:visible").count() == 1
        page.emulate_media(media="print")
        assert page.locator(".tall").last.evaluate("table => getComputedStyle(table).maxHeight") == "none"
        page.emulate_media(media="screen")
        page.click(".item:visible img >> nth=0")
        assert page.is_visible("dialog img")
        page.keyboard.press("Escape")
        with page.expect_download() as download:
            page.click("a[download] >> nth=0")
        assert download.value.path().read_text().count("<svg") == 1
    assert not faults
