"""Objects learned from outlines: python -m tests.benchmarks.objects --help."""

import argparse
import time
from pathlib import Path

import numpy as np

from regionmetric import ObjectModel
from tests.benchmarks.outlines import outlined, report

SETS = ("monuseg", "cells/phase", "cells/dic", "cells/embryos")


def learn(name, options):
    train = list(outlined(f"{name}/train").values())
    if options.held_out:
        test = train[1::4]
        del train[1::4]
    else:
        test = list(outlined(f"{name}/test").values())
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
