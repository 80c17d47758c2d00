"""Time from the end of a stroke to the new overlay, in Chromium; and how often the hint is on an error.

python -m tests.benchmarks.paint [--photos N] [--strokes SET] [--megapixels M] [--collection membranes]
"""

import argparse
import io
import shutil
import tempfile
from pathlib import Path

import numpy as np
import psutil
from PIL import Image

from regionmetric.files.marks.truth import read_truth
from regionmetric.pipeline.segment.stages.simulate import correcting_stroke
from tests.benchmarks.timing import data_folder
from tests.listing import list_images
from tests.paint.browser import chromium, drag, paint_command, settle

STROKES = 3
# From the release of the button to the frame after the one in which the new overlay has loaded.
WATCH = """() => {
  window.waited = new Promise((done) => addEventListener("pointerup", ({ timeStamp }) => {
    const shown = () => requestAnimationFrame(() => setTimeout(() => done(performance.now() - timeStamp)));
    document.getElementById("result").addEventListener("load", shown, { once: true });
    setTimeout(done, 60000, null);
  }, { once: true, capture: true }));
}"""


def cpu_seconds(processes):
    return sum(sum(process.cpu_times()[:2]) for process in processes if process.is_running())


def copy_inputs(data, options, folder):
    photos = list_images(data / "images")
    names = sorted(np.random.default_rng(0).permutation(list(photos))[: options.photos])
    for name in names:
        sources = {"images": photos[name], "seeds": data / options.strokes / f"{name}.png"}
        for kind, source in (sources | {"truth": data / "truth" / f"{name}.png"}).items():
            (folder / kind).mkdir(exist_ok=True)
            shutil.copyfile(source, folder / kind / source.name)
            if options.megapixels:
                image = Image.open(source)
                factor = (options.megapixels * 1e6 / (image.width * image.height)) ** 0.5
                how = Image.Resampling.BICUBIC if kind == "images" else Image.Resampling.NEAREST
                image.resize([round(side * factor) for side in image.size], how).save(
                    folder / kind / source.name
                )
    return names


def correct(page, address, truth_path, processes):
    """Paint the simulated user's next stroke. Returns its measurements, or None if nothing is wrong."""
    key = page.url.split("#")[1]
    mask = np.array(Image.open(io.BytesIO(page.request.get(f"{address}api/photos/{key}/mask.png").body())))
    truth = read_truth(truth_path, mask.shape)
    wrong = (mask != truth) & (truth > 0)
    hint = page.request.get(f"{address}api/photos/{key}/result").json()["hint"]
    points = np.argwhere(correcting_stroke(mask, truth))
    if not len(points):
        return None
    page.keyboard.press(str(truth[tuple(points[0])]))
    page.evaluate(WATCH)
    drag(page, *((points[[0, -1]] + 0.5) / mask.shape)[:, ::-1].tolist(), release=False)
    before = cpu_seconds(processes)
    page.mouse.up()
    waited = page.evaluate("waited")
    used = 1000 * (cpu_seconds(processes) - before)
    settle(page)
    assert waited is not None, f"{truth_path.stem}: no overlay came"
    return waited, used, wrong[int(hint[1]), int(hint[0])] if hint else np.nan, wrong.mean()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--photos", type=int, default=50, help="a seeded subset of this many")
    parser.add_argument("--strokes", default="scribbles-2", help="the strokes to start from")
    parser.add_argument("--megapixels", type=float, help="enlarge the photos to this size")
    parser.add_argument("--collection", help="teach one model on this set of many/ instead")
    options, rows = parser.parse_args(), []
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        model = ["--set", "segment.model=true"] * bool(options.collection)
        if model:
            shutil.copytree(data_folder() / "many" / options.collection, folder, dirs_exist_ok=True)
        names = (
            list(list_images(folder / "images"))[: options.photos]
            if model
            else copy_inputs(data_folder() / "grabcut", options, folder)
        )
        with (
            paint_command(folder / "images", folder / "seeds", *model) as (address, _),
            chromium() as browser,
        ):
            page = browser.new_page()
            page.goto(address)
            page.click("#photos button")
            for name in names:
                settle(page)
                processes = psutil.Process().children(recursive=True)
                rows += [
                    correct(page, address, folder / "truth" / f"{name}.png", processes)
                    for _ in range(STROKES)
                ]
                page.keyboard.press("ArrowRight")
    waited, used, hit, wrong = np.array([row for row in rows if row], float).T
    print(f"{len(waited)} strokes on {len(names)} photos; load average {psutil.getloadavg()[0]:.1f}")
    for what, values in (("stroke to overlay", waited), ("CPU of server, browser and driver", used)):
        print(
            f"{what}: median {np.median(values):.0f} ms, 90th percentile {np.percentile(values, 90):.0f} ms"
        )
    print(
        f"{np.isfinite(hit).sum()} hints, {np.nanmean(hit):.0%} on a wrong pixel (chance: {wrong.mean():.1%})"
    )


if __name__ == "__main__":
    main()
