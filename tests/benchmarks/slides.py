"""Mosaics of GlaS images as slides: `python -m tests.benchmarks.slides FOLDER STUDY ...`.

model     trains on the patients other than six, and must come first
accuracy  the share of the tissue that gets its image's label, and of the glass that gets a call
scale     time and the largest process at 0.4 and 4 gigapixels
masks     the same for a segment model
bags      training on slides with a small malignant part, through the command
splits    the same over many splits of the patients, with and without the threshold from held-out patients
"""

import resource
import subprocess
import sys
import time
from collections import defaultdict
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from scipy.ndimage import gaussian_filter

from regionmetric.files.marks.masks import mask_png
from regionmetric.models.diagnose.cells import CellShapes
from regionmetric.models.diagnose.describe import describe
from regionmetric.models.diagnose.diagnoser import Diagnoser
from regionmetric.models.diagnose.diagnosis import CellScores, Diagnosis, SlideScale
from regionmetric.models.diagnose.examples import LabelledImage, Tile, TileCells
from regionmetric.models.diagnose.slide_call import join_tiles
from regionmetric.models.diagnose.spec import CellSpec
from regionmetric.picture.slide import SlideWindow
from regionmetric.pipeline.diagnose.scores import image_scores
from regionmetric.settings.run import Settings
from tests.benchmarks.shifts import CLASSES, PIXEL_SIZE, split
from tests.mosaics import write_mosaic
from tests.scenes import read_photo
from tests.workflow_runs import COMMAND, regionmetric, table

WINDOWS = [SlideWindow((10 * place, 0, 1, 1), {"tissue": 1}) for place in range(24)]
LANDMARKS = 300  # fewer than the default, since the study fits about fifty models
NO_SHAPES = CellShapes.join([])
NO_SCORES = CellScores([], np.zeros(0, bool))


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


def dealt(random, labels, slides, images=12, replace=False):
    """The images of each slide. Every second slide has one or two malignant ones."""
    benign, malignant = (np.flatnonzero(np.array(labels) == label) for label in CLASSES)
    grids = np.array([random.choice(benign, images, replace=replace) for _ in range(slides)])
    for slide in range(1, slides, 2):
        count = 1 + slide % 4 // 2
        grids[slide, :count] = random.choice(malignant, count, replace=replace)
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


def halves(described):
    """An image as two tiles of a slide, each with half of its copies."""
    cells = described.features
    left = cells.centres[:, 0] < np.median(cells.centres[:, 0])
    return [TileCells(cells.take(half), described.copies[n::2]) for n, half in enumerate((left, ~left))]


def of_patients(random, labels, patients):
    """Training and test slides, each of one group's images, and the training slides' groups.

    A group needs benign and malignant images, so those patients who have only one kind are joined.
    """
    benign, malignant = (set(patients[labels == label]) for label in CLASSES)
    hosts, guests = sorted(benign - malignant), random.permutation(sorted(malignant - benign))
    joined = {guest: hosts[place % len(hosts)] for place, guest in enumerate(guests)}
    groups = np.array([joined.get(patient, patient) for patient in patients])
    order = random.permutation(np.unique(groups))
    train = [dealt(random, np.where(groups == group, labels, ""), 4, replace=True) for group in order[3:]]
    test = [dealt(random, np.where(groups == group, labels, ""), 20, replace=True) for group in order[:3]]
    pairs = [grids[:2] if place % 2 else grids[2:] for place, grids in enumerate(train)]
    return np.concatenate(pairs), np.concatenate(test), np.repeat(order[3:], 2).tolist()


def of_mixed_tissue(random, labels, patients):
    """The training slides share the tissue of ten patients, and have no groups."""
    while True:
        unseen = np.isin(patients, random.permutation(np.unique(patients))[:6])
        if min((labels[part] == label).sum() for part in (unseen, ~unseen) for label in CLASSES) >= 12:
            train = dealt(random, np.where(unseen, "", labels), 12)
            return train, dealt(random, np.where(unseen, labels, ""), 60), [None] * 12


def called(weights, images, grids):
    """The call of each slide, whose tiles lie apart."""
    judged = {}
    for image in np.unique(grids):
        judged[image] = [Diagnosis(*weights.judge(tile.cells), None, NO_SHAPES) for tile in images[image]]
    calls = []
    for grid in grids:
        tiles = [replace(tile, cell_scores=NO_SCORES) for image in grid for tile in judged[image]]
        calls.append(join_tiles(weights, WINDOWS, tiles, SlideScale(1, None, 1)).call)
    return calls


def outcome(calls):
    """The AUC is of the slides that have a score, also a withheld one."""
    truth, leads = np.arange(len(calls)) % 2, np.array([call.leads for call in calls])
    scored = ~np.isnan(leads[:, 0])
    right = np.mean([call.label == CLASSES[code] for call, code in zip(calls, truth, strict=True)])
    undecided = np.mean([call.undecided for call in calls])
    auc = image_scores(truth[scored], leads[scored])["auc"]
    return {"auc": auc, "right": right, "wrong": 1 - right - undecided, "undecided": undecided}


def fitted(images, grids, groups, labels):
    slides = []
    for number, (grid, group, label) in enumerate(zip(grids, groups, labels, strict=True)):
        cells = [tile for image in grid for tile in images[image]]
        tiles = [Tile(window.box, partial(cells.__getitem__, n)) for n, window in enumerate(WINDOWS)]
        slides.append(LabelledImage(str(number), label, group, tiles=tiles))
    return Diagnoser(landmarks=LANDMARKS).fit_examples(slides, CLASSES, explain=False).fitted_weights


def splits(_, count=6):
    """Through the library. An image is cut into two tiles, as on a slide."""
    rows, settings = [row for part in split() for row in part], Settings().cells
    spec = CellSpec.of_training(settings, [PIXEL_SIZE])
    photos = (read_photo(row.image) for row in rows)
    images = [halves(describe(photo, None, settings, spec, PIXEL_SIZE, copies=True)) for photo in photos]
    labels, patients = np.array([(row.labels[0], row.group) for row in rows]).T
    for design in (of_patients, of_mixed_tissue):
        random, results = np.random.default_rng(7), defaultdict(list)
        for _ in range(count):
            train, test, groups = design(random, labels, patients)
            weights = fitted(images, train, groups, list(CLASSES) * 6)
            results["held-out threshold"].append(outcome(called(weights, images, test)))
            weights.slide_threshold = None
            results["the threshold of the tiles"].append(outcome(called(weights, images, test)))
        for name, outcomes in results.items():
            for key in outcomes[0]:
                values = [each[key] for each in outcomes]
                spread = f"{np.nanmean(values):.3f} ({np.nanmin(values):.2f} to {np.nanmax(values):.2f})"
                print(f"{design.__name__}, {name}: {key} {spread}")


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
