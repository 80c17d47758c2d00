"""Mosaics of GlaS images as slides: `python -m tests.benchmarks.slides FOLDER model|accuracy|scale|bags ...`.

model     trains on the patients other than six, and must come first
accuracy  the share of the tissue that gets its image's label, and of the glass that gets a call
scale     time and the largest process at 0.4 and 4 gigapixels
bags      training on slides with a small malignant part, against tiles that inherit their slide's label
"""

import resource
import subprocess
import sys
import time
from pathlib import Path

import numpy as np

from regionmetric.files.photos import read_photo
from regionmetric.jobs.diagnose.describe import describe
from regionmetric.jobs.diagnose.fitting import Case, fit_model
from regionmetric.jobs.diagnose.scores import image_scores
from regionmetric.settings.run import Settings
from tests.benchmarks.shifts import CLASSES, PIXEL_SIZE, split
from tests.mosaics import write_mosaic
from tests.workflow_runs import COMMAND, regionmetric, table


def model(folder):
    rows = [f"{row.image},{row.labels[0]},{row.group},{PIXEL_SIZE}\n" for row in split()[0]]
    (folder / "sheet.csv").write_text("image,label,group,pixel_size\n" + "".join(rows))
    regionmetric("diagnose", folder / "sheet.csv", "--set", "folds=2", "-o", folder / "model")


def predicted(folder, name, shape, count):
    """Lay `count` images of unseen patients on a slide, and time `predict` on it."""
    rows, grid = split()[1], np.full(shape, -1)
    grid.flat[np.random.default_rng(0).permutation(grid.size)[:count]] = np.arange(count) % len(rows)
    laid = write_mosaic(folder / f"{name}.svs", [read_photo(row.image) for row in rows], grid)
    before, start = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
    words = [
        "predict",
        folder / "model/model.h5",
        folder / f"{name}.svs",
        "-o",
        folder / name,
        "--cores",
        "2",
    ]
    subprocess.run([*COMMAND, *words], check=True, stdout=subprocess.DEVNULL)
    after, (item,) = resource.getrusage(resource.RUSAGE_CHILDREN), table(folder / name / "items.tsv")
    seconds, area = sum(after[:2]) - sum(before[:2]), float(item["tissue_area_mm2"])
    print(
        f"{grid.size * 1024**2 / 1e9:.2f} gigapixels, {area:.1f} mm², {item['cells']} cells: "
        f"{time.perf_counter() - start:.0f} s, "
        f"{seconds:.0f} CPU s, {seconds / area:.2f} a mm², {after.ru_maxrss / 1e6:.2f} GB at most so far",
        flush=True,
    )
    return [(rows[number].labels[0], box) for number, box in laid]


def accuracy(folder):
    laid, (truth, calls) = (
        predicted(folder, "small", (10, 13), 65),
        np.zeros((2, 10 * 256, 13 * 256), np.uint8),
    )
    tiles = table(folder / "small/tiles/small.tsv")
    found = [(row["predicted"], [int(row[key]) for key in ("x", "y", "width", "height")]) for row in tiles]
    for canvas, boxes in ((truth, laid), (calls, found)):
        for label, (x, y, width, height) in boxes:
            canvas[y // 4 : (y + height) // 4, x // 4 : (x + width) // 4] = (
                label in CLASSES and CLASSES.index(label) + 1
            )
    print(
        f"{(calls == truth)[truth > 0].mean():.1%} of the tissue is right; "
        f"{(calls > 0)[truth == 0].mean():.1%} of the glass is called"
    )


def scale(folder):
    for name, shape, count in (("0.4", (20, 20), 150), ("4-sparse", (62, 62), 150), ("4", (62, 62), 1600)):
        predicted(folder, name, shape, count)


def bags(folder, slides=12, images=12):
    """Every second slide has one or two malignant images. No patient is in both training and test."""
    random, settings, cases, truth = np.random.default_rng(0), Settings(), [], np.arange(slides) % 2
    averaged = []
    for name, rows in zip(("train", "test"), split(), strict=True):
        photos, lines = [read_photo(row.image) for row in rows], ["image,label"]
        tissues = [describe(photo, None, settings.cells, pixel_size=PIXEL_SIZE).tissue for photo in photos]
        kinds = [np.flatnonzero([row.labels[0] == label for row in rows]) for label in CLASSES]
        for slide, positive in enumerate(truth):
            grid = random.choice(kinds[0], images, replace=False)
            grid[: positive * (1 + slide % 4 // 2)] = random.choice(
                kinds[1], positive * (1 + slide % 4 // 2), replace=False
            )
            write_mosaic(folder / f"{name}-{slide:02}.svs", photos, grid.reshape(3, -1))
            lines.append(f"{name}-{slide:02}.svs,{CLASSES[positive]}")
            if name == "train":
                cases += [Case(tissues[n], CLASSES[positive], str(slide)) for n in grid]
            else:
                averaged.append([tissues[n] for n in grid])
        (folder / f"{name}.csv").write_text("\n".join(lines))
    regionmetric("diagnose", folder / "train.csv", "--set", "folds=2", "-o", folder / "bags")
    print(
        regionmetric(
            "predict", folder / "bags/model.h5", folder / "test.csv", "-o", folder / "bags-test"
        ).stdout
    )
    inherited = fit_model("nime-plus", cases, CLASSES, settings)
    scores = np.array([np.mean([inherited.predict(one)[0] for one in tiles], axis=0) for tiles in averaged])
    print("averaging tiles that inherit their slide's label:", image_scores(truth, scores))


if __name__ == "__main__":
    Path(sys.argv[1]).mkdir(exist_ok=True)
    for study in sys.argv[2:]:
        {"model": model, "accuracy": accuracy, "scale": scale, "bags": bags}[study](
            Path(sys.argv[1]).absolute()
        )
