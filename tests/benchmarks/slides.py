"""Mosaics of GlaS images as slides: `python -m tests.benchmarks.slides FOLDER STUDY ...`.

model     trains on the patients other than six, and must come first
accuracy  the share of the tissue that gets its image's label, and of the glass that gets a call
scale     time and the largest process at 0.4 and 4 gigapixels
masks     the same for a segment model
bags      training on slides with a small malignant part, through the command
splits    the same over many splits of the patients, against tiles that inherit their slide's label
"""

import resource
import subprocess
import sys
import time
from itertools import compress
from pathlib import Path

import numpy as np
from scipy.ndimage import gaussian_filter

from regionmetric.files.marks.masks import mask_png
from regionmetric.models.diagnose.describe import describe
from regionmetric.models.diagnose.examples import telling_tiles
from regionmetric.models.diagnose.fitting import Case, fit_weights
from regionmetric.models.diagnose.slide_call import slide_scores
from regionmetric.models.diagnose.spec import CellSpec
from regionmetric.pipeline.diagnose.scores import image_scores
from regionmetric.settings.run import Settings
from tests.benchmarks.shifts import CLASSES, PIXEL_SIZE, split
from tests.mosaics import write_mosaic
from tests.scenes import read_photo
from tests.workflow_runs import COMMAND, regionmetric, table


def model(folder):
    rows = [f"{row.image},{row.labels[0]},{row.group},{PIXEL_SIZE}\n" for row in split()[0]]
    (folder / "sheet.csv").write_text("image,label,group,pixel_size\n" + "".join(rows))
    regionmetric("diagnose", folder / "sheet.csv", "--set", "folds=2", "-o", folder / "model")


def predicted(folder, name, shape, count, model="model"):
    """Lay `count` images of unseen patients on a slide, and time `predict` on it."""
    rows, grid = split()[1], np.full(shape, -1)
    grid.flat[np.random.default_rng(0).permutation(grid.size)[:count]] = np.arange(count) % len(rows)
    laid = write_mosaic(folder / f"{name}.svs", [read_photo(row.image) for row in rows], grid)
    before, start = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
    words = [
        "predict",
        folder / model / "model.h5",
        folder / f"{name}.svs",
        "-o",
        folder / name,
        "--cores",
        "2",
    ]
    subprocess.run([*COMMAND, *words], check=True, stdout=subprocess.DEVNULL)
    after, (item,) = resource.getrusage(resource.RUSAGE_CHILDREN), table(folder / name / "items.tsv")
    seconds = sum(after[:2]) - sum(before[:2])
    area = float(item.get("tissue_area_mm2") or sum(w * h for _, (*_, w, h) in laid) * PIXEL_SIZE**2 / 1e6)
    print(
        f"{grid.size * 1024**2 / 1e9:.2f} gigapixels, {area:.1f} mm², {item.get('cells', 'no')} cells: "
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


def masks(folder):
    """The strokes are dots on the darkest and the palest parts of one image."""
    image = split()[0][0].image
    grey = gaussian_filter(read_photo(image).mean(axis=2), 2)
    strokes = (grey < np.percentile(grey, 5)) + 2 * (grey > np.percentile(grey, 60))
    (folder / "strokes.png").write_bytes(mask_png(strokes.astype(np.uint8)))
    words = ["--seeds", folder / "strokes.png", "--set", "segment.model=true", "-o", folder / "pixels"]
    regionmetric("segment", image, *words)
    for name, shape in (("mask-0.4", (20, 20)), ("mask-4", (62, 62))):
        predicted(folder, name, shape, 10, "pixels")


def dealt(random, labels, slides, images=12):
    """The images of each slide. Every second slide has one or two malignant ones."""
    benign, malignant = (np.flatnonzero(np.array(labels) == label) for label in CLASSES)
    grids = np.array([random.choice(benign, images, replace=False) for _ in range(slides)])
    for slide in range(1, slides, 2):
        count = 1 + slide % 4 // 2
        grids[slide, :count] = random.choice(malignant, count, replace=False)
    return grids


def bags(folder):
    random = np.random.default_rng(0)
    for name, rows, slides in zip(("train", "test"), split(), (12, 24), strict=True):
        photos, lines = [read_photo(row.image) for row in rows], ["image,label"]
        for slide, grid in enumerate(dealt(random, [row.labels[0] for row in rows], slides)):
            write_mosaic(folder / f"{name}-{slide:02}.svs", photos, grid.reshape(3, -1))
            lines.append(f"{name}-{slide:02}.svs,{CLASSES[slide % 2]}")
        (folder / f"{name}.csv").write_text("\n".join(lines))
    regionmetric("diagnose", folder / "train.csv", "--set", "folds=2", "-o", folder / "bags")
    out = folder / "bags-test"
    print(regionmetric("predict", folder / "bags/model.h5", folder / "test.csv", "-o", out).stdout)


def splits(_, count=12, slides=12):
    """Through the library. An image is cut into two tiles, as on a slide."""
    rows, settings, random = [row for part in split() for row in part], Settings(), np.random.default_rng(7)
    spec = CellSpec.of_training(settings.cells, [PIXEL_SIZE])
    whole = [describe(read_photo(row.image), None, settings.cells, spec, PIXEL_SIZE).features for row in rows]
    lefts = [one.centres[:, 0] < np.median(one.centres[:, 0]) for one in whole]
    tiles = [one.take(half) for one, left in zip(whole, lefts, strict=True) for half in (left, ~left)]
    pooled = np.array([np.r_[one.values.mean(axis=0), one.values.std(axis=0)] for one in tiles])
    labels, patients = np.array([(row.labels[0], row.group) for row in rows]).T
    boxes, truth = np.array([(10 * n, 0, 1, 1) for n in range(24)]), np.arange(60) % 2
    found = {"bags": [], "bags, without the prior": [], "averaging": []}
    while len(found["bags"]) < count:
        unseen = np.isin(patients, random.permutation(np.unique(patients))[:6])
        if min((labels[part] == label).sum() for part in (unseen, ~unseen) for label in CLASSES) < 12:
            continue
        train, test = (
            np.c_[2 * grids, 2 * grids + 1]
            for part, many in ((~unseen, slides), (unseen, len(truth)))
            for grids in [dealt(random, np.where(part, labels, ""), many)]
        )
        slide, train = np.repeat(np.arange(slides), 24), train.ravel()
        cases = [Case(tiles[n], CLASSES[bag % 2], str(bag)) for n, bag in zip(train, slide, strict=True)]
        shown, prior = telling_tiles(pooled[train], slide % 2, slide, slide, slide < 0, CLASSES, 0)

        def scores(cases, test=test):
            model = fit_weights("nime-plus", cases, CLASSES, settings)
            called = {n: model.predict(tiles[n])[0] for n in np.unique(test)}
            return model, np.array([[called[n] for n in own] for own in test])

        def calls(scores):
            return np.array([slide_scores(own, boxes, np.zeros(24, bool), CLASSES) for own in scores])

        model, plain = scores(list(compress(cases, shown)))
        model.tile_prior = prior
        each = calls(map(model.tile_scores, plain)), calls(plain), scores(cases)[1].mean(axis=1)
        for results, own in zip(found.values(), each, strict=True):
            results.append(image_scores(truth, own))
    for name, results in found.items():
        for key in ("auc", "accuracy", "sensitivity", "specificity"):
            values = [one[key] for one in results]
            print(f"{name}: {key} {np.mean(values):.3f} ({min(values):.2f} to {max(values):.2f})")


if __name__ == "__main__":
    Path(sys.argv[1]).mkdir(exist_ok=True)
    for study in sys.argv[2:]:
        {
            "model": model,
            "accuracy": accuracy,
            "scale": scale,
            "bags": bags,
            "splits": splits,
            "masks": masks,
        }[study](Path(sys.argv[1]).absolute())
