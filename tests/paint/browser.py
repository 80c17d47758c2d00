"""The paint page in headless Chromium, for the tests and the benchmark."""

import shutil
import signal
import subprocess
import sys
import threading
from contextlib import contextmanager

from werkzeug.serving import make_server

FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


def find_chromium():
    return next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)


@contextmanager
def chromium():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=find_chromium(), args=FLAGS)
        yield browser
        browser.close()


@contextmanager
def paint_command(images, folder, *options, marks="--seeds"):
    """Run `regionmetric paint`, and yield the address that it prints and its process."""
    start = "from regionmetric.cli import main; raise SystemExit(main())"
    command = [sys.executable, "-c", start, "paint", images, marks, folder, "--no-browser", *options]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process.stdout.readline().split()[-1], process
        finally:
            process.send_signal(signal.SIGTERM)


@contextmanager
def served(app, page):
    """Open an app of this process in the page, which is quicker than starting the command."""
    server = make_server("127.0.0.1", 0, app, threaded=True)
    threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
    try:
        page.goto(f"http://127.0.0.1:{server.port}/")
        settle(page)
        yield
        page.goto("about:blank")
    finally:
        server.shutdown()


def settle(page):
    """Wait until the strokes are saved and their result is shown."""
    page.wait_for_selector("body[aria-busy=false]", timeout=180_000)


def on_screen(page, points):
    """Points given as shares of the photo's width and height."""
    box = page.locator("#sheet").bounding_box()
    return [(box["x"] + x * box["width"], box["y"] + y * box["height"]) for x, y in points]


def drag(page, *points, release=True):
    first, *rest = on_screen(page, points)
    page.mouse.move(*first)
    page.mouse.down()
    for point in rest:
        page.mouse.move(*point)
    if release:
        page.mouse.up()


def click(page, point, button="left"):
    page.mouse.click(*on_screen(page, [point])[0], button=button)
