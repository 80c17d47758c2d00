import os
from importlib.util import find_spec

import numpy as np
import pytest
from PIL import Image

from regionmetric.paint.server import make_app
from regionmetric.settings.load import check
from tests.paint.browser import chromium, find_chromium
from tests.paint.cells import write_cells


@pytest.fixture
def disc():
    """Where the object is: a disc of radius 35 around x = 80, y = 60."""
    rows, columns = np.indices((120, 160))
    return np.hypot(rows - 60, columns - 80) < 35


@pytest.fixture
def photo(disc):
    noise = np.random.default_rng(0).normal(0, 8, (*disc.shape, 3))
    return (np.where(disc[..., None], (200, 170, 60), (50, 110, 90)) + noise).astype(np.uint8)


@pytest.fixture
def images(tmp_path, photo):
    (folder := tmp_path / "photos").mkdir()
    Image.fromarray(photo).save(folder / "a.png")
    return folder


@pytest.fixture
def seeds(tmp_path):
    (folder := tmp_path / "seeds").mkdir()
    return folder


@pytest.fixture
def start(images, seeds):
    """Start the app on the two folders, as often as a test likes."""
    apps = []

    def start(**settings):
        apps.append(make_app(images, seeds, check(settings, "test")))
        return apps[-1]

    yield start
    for app in apps:
        app.extensions["worker"].close(wait=True)


@pytest.fixture
def cells(tmp_path):
    write_cells(tmp_path)
    return tmp_path


@pytest.fixture(scope="module")
def browser():
    if not (find_chromium() and find_spec("playwright")):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("needs playwright, and chromium on PATH")
    with chromium() as started:
        yield started


@pytest.fixture
def page(browser):
    page, faults = browser.new_page(has_touch=True), []
    page.on("pageerror", lambda error: faults.append(error))
    page.on(
        "request", lambda r: r.url.startswith(("http://127.0.0.1:", "blob:", "data:")) or faults.append(r.url)
    )
    yield page
    page.close()
    assert not faults
