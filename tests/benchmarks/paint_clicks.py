"""Time from a click on an object to the frame that shows all objects' new classes, in Chromium.

python -m tests.benchmarks.paint_clicks [--tiles N] [--clicks N] [--screenshot FILE]
"""

import argparse
import shutil
import tempfile
from pathlib import Path

import numpy as np
import psutil
from PIL import Image

from regionmetric.files.marks.clicks import read_clicks
from tests.benchmarks.paint import cpu_seconds
from tests.benchmarks.timing import data_folder
from tests.paint.browser import chromium, click, paint_command, settle

# The page is busy from the release of the button until it has drawn the classes that the click gives.
WATCH = """() => {
  window.waited = new Promise((done) => addEventListener("pointerup", ({ timeStamp }) => {
    const observer = new MutationObserver(() => {
      if (document.body.ariaBusy === "true") return;
      observer.disconnect();
      requestAnimationFrame(() => setTimeout(() => done(performance.now() - timeStamp)));
    });
    observer.observe(document.body, { attributeFilter: ["aria-busy"] });
    setTimeout(done, 20000, null);
  }, { once: true, capture: true }));
}"""


def copy_inputs(data, folder, tiles):
    """All fields, with the first made a mosaic of `tiles` by `tiles`. Returns its size."""
    for kind in ("images", "instances"):
        shutil.copytree(data / kind, folder / kind, copy_function=shutil.copyfile)
        (folder / kind).chmod(0o755)
    fields = [f"field{number % 5}" for number in range(tiles**2)]
    photos = [np.array(Image.open(data / "images" / f"{field}.jpg")) for field in fields]
    ids = [np.array(Image.open(data / "instances" / f"{field}.png")) for field in fields]
    ids = [np.where(part, part + 1000 * number, 0) for number, part in enumerate(ids)]
    for parts, path in ((photos, "images/field0.jpg"), (ids, "instances/field0.png")):
        mosaic = np.vstack([np.hstack(parts[row * tiles : (row + 1) * tiles]) for row in range(tiles)])
        if tiles > 1:
            Image.fromarray(mosaic).save(folder / path, quality=92)
    return np.array(mosaic.shape[::-1])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tiles", type=int, default=1, help="click in a mosaic of this many fields a side")
    parser.add_argument("--clicks", type=int, default=30)
    parser.add_argument("--screenshot", type=Path)
    options = parser.parse_args()
    data = data_folder() / "ki67"
    points, labels = read_clicks(data / "points" / "field0.csv")
    shuffled = np.random.default_rng(0).permutation(len(labels))
    by_class = [[row for row in shuffled if labels[row] == name] for name in ("positive", "negative")]
    rows = []
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        size = copy_inputs(data, folder, options.tiles)
        arguments = (folder / "images", folder / "clicks", "--objects", folder / "instances")
        with paint_command(*arguments, marks="--clicks") as (address, _), chromium() as browser:
            page = browser.new_page(viewport={"width": 1440, "height": 900})
            page.goto(address)
            settle(page)
            page.wait_for_selector("#notes li", state="detached", timeout=180_000)
            processes = psutil.Process().children(recursive=True)
            for number in range(options.clicks):
                page.keyboard.press(str(number % 2 + 1))
                page.evaluate(WATCH)
                before = cpu_seconds(processes)
                click(page, (points[by_class[number % 2][number // 2], :2] + 0.5) / size)
                rows.append((page.evaluate("waited"), 1000 * (cpu_seconds(processes) - before)))
                page.wait_for_timeout(300)
            print(f"{options.clicks} clicks {page.inner_text('#total')}; load {psutil.getloadavg()[0]:.1f}")
            if options.screenshot:
                page.screenshot(path=options.screenshot)
    # The first click gives no classes, and the second loads the classifier's code.
    waited, used = np.array(rows[2:], float).T
    print(f"the first classes: {rows[1][0]:.0f} ms")
    for what, values in (("click to redraw", waited), ("CPU of server, browser and driver", used)):
        print(
            f"{what}: median {np.median(values):.0f} ms, 90th percentile {np.percentile(values, 90):.0f} ms"
        )


if __name__ == "__main__":
    main()
