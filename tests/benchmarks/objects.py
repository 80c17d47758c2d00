"""Objects learned from outlines: python -m tests.benchmarks.objects --help."""

import argparse
import time
from pathlib import Path

import numpy as np

from regionmetric import ObjectModel
from regionmetric.files.marks.objects import read_objects
from regionmetric.files.pictures.photos import open_picture
from regionmetric.regions.objects.scores import score_objects
from tests.benchmarks.timing import data_folder

SETS = ("monuseg", "cells/phase", "cells/dic", "cells/embryos")


def outlined(name):
    folder = data_folder() / name
    pictures = [open_picture(path) for path in sorted((folder / "images").iterdir())]
    outlines = sorted((folder / "instances").iterdir())
    return [(picture, read_objects(path, picture)) for picture, path in zip(pictures, outlines, strict=True)]


def report(name, find, cases):
    start = time.process_time()
    found = [find(given) for given, _ in cases]
    seconds = (time.process_time() - start) / sum(truth.size for _, truth in cases) * 1e6
    scores = [score_objects(ids, truth) for ids, (_, truth) in zip(found, cases, strict=True)]
    f1, quality, error = np.mean([(s.f1, s.panoptic_quality, abs(s.count_error)) for s in scores], axis=0)
    print(
        f"{name}: F1 {f1:.3f}, panoptic quality {quality:.3f}, count error {error:.1%}, "
        f"{sum(s.count for s in scores)} objects for {sum(s.true_count for s in scores)}, "
        f"{seconds:.2f} CPU s a megapixel; by image {[round(s.panoptic_quality, 2) for s in scores]}",
        flush=True,
    )


def learn(name, options):
    train = outlined(f"{name}/train")
    if options.held_out:
        test = train[1::4]
        del train[1::4]
    else:
        test = outlined(f"{name}/test")
    random = np.random.default_rng(options.seed)
    outlines = [ids * (random.random(ids.max() + 1) < options.share)[ids] for _, ids in train]
    start, cpu_start = time.monotonic(), time.process_time()
    model = ObjectModel(options.method, seed=options.seed).fit([picture for picture, _ in train], outlines)
    print(f"{name}: trained in {time.monotonic() - start:.0f} s, {time.process_time() - cpu_start:.0f} CPU s")
    if options.save:
        model.save(options.save / f"{Path(name).name}.h5")
    report(name, lambda picture: model.predict(picture).objects, test)


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("sets", nargs="+", choices=SETS)
    parser.add_argument("--method", default="objects")
    parser.add_argument("--share", type=float, default=1, help="of the outlines, drawn at random")
    parser.add_argument("--held-out", action="store_true", help="score on a quarter of the training images")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--save", type=Path, help="a folder for the models")
    options = parser.parse_args()
    for name in options.sets:
        learn(name, options)
