"""Studies on the cells of a finished diagnose run: `python -m tests.benchmarks.diagnose STUDY OUT`.

ablation  nime-plus without each of its steps
shuffled  nime-ck and nime-plus with the images' labels shuffled
scaling   time and peak memory of one fold, and of one image, at the usual size and ten times it
"""

import argparse
import resource
import time
from concurrent.futures import ProcessPoolExecutor
from copy import copy
from dataclasses import replace
from multiprocessing import get_context
from pathlib import Path

import numpy as np

from regionmetric import Diagnoser, Picture
from regionmetric.files import store
from regionmetric.models.diagnose.cells import DescribedCells
from regionmetric.models.diagnose.classifiers import Classifiers
from regionmetric.models.diagnose.fitting import Case, fit_weights
from regionmetric.models.diagnose.methods.plus import PlusCells
from regionmetric.models.diagnose.methods.pooled import PooledCells
from regionmetric.pipeline.diagnose.demo import generate
from regionmetric.pipeline.diagnose.scores import image_scores
from regionmetric.pipeline.engine.batches import Manifest
from regionmetric.pipeline.engine.work import Work
from regionmetric.settings.load import check
from regionmetric.settings.run import Settings

# The studies repeat many fits, so each learns from fewer cells than by default.
SMALL = {"diagnose.training_cells": 4000, "diagnose.metric_cells": 800, "diagnose.landmarks": 250}
VARIANTS = {
    "all steps": {},
    "no neighbours": {"neighbours": False},
    "no whitening": {"whitened": False},
    "no copies": {},
}


def load(out):
    """The labelled cases of a run, their folds, and the classes."""
    results, found = store.read(out / "results.h5", "results"), {}
    for path in (out / "work" / "diagnose_cells").glob("*.json"):
        for unit in Manifest.read(Work(out), f"diagnose_cells/{path.stem}").units:
            record = Work(out).record("diagnose_cells", unit.key)
            found[unit.label] = store.load(record, "diagnose_cells", DescribedCells)
    items = results["tables"]["items"]
    kept = (items["status"] == "done") & (items["label"] != "")
    names, labels, groups, folds = (items[key][kept].tolist() for key in ("id", "label", "group", "fold"))
    rows = zip(map(found.get, names), labels, groups, strict=True)
    return (
        [
            Case(one.features, label, group, [copy for copy in one.copies if len(copy)])
            for one, label, group in rows
        ],
        folds,
        results["classes"],
    )


def out_of_fold(cases, folds, fit):
    """Each case with the model that was fitted without its fold."""
    for tested in sorted(set(folds)):
        model = fit([case for case, fold in zip(cases, folds, strict=True) if fold != tested])
        yield from ((case, model) for case, fold in zip(cases, folds, strict=True) if fold == tested)


def summary(pairs):
    truth, scores, hits = [], [], []
    for case, model in pairs:
        image, cells = model.predict(case.cells)
        truth.append(model.classes.index(case.label))
        scores.append(image)
        if case.cells.labels is not None:
            hits += list(np.array(model.cell_classes)[cells.argmax(axis=1)] == case.cells.labels)
    text = "{accuracy:.3f} / {auc:.3f}".format(**image_scores(np.array(truth), np.array(scores)))
    return text + (f", cells {np.mean(hits):.3f}" if hits else "")


def cells_only(model):
    alone = copy(model)
    alone.parts = Classifiers(model.parts.cells)
    return alone


def ablation(out):
    cases, folds, classes = load(out)
    for name, switches in VARIANTS.items():

        def fit(training, name=name, switches=switches):
            if name == "no copies":
                training = [case._replace(copies=()) for case in training]
            parts = Classifiers(PlusCells(**switches), PooledCells())
            return fit_weights("nime-plus", training, classes, check(SMALL, "benchmark"), parts=parts)

        pairs = list(out_of_fold(cases, folds, fit))
        alone = [(case, cells_only(model)) for case, model in pairs]
        joined = f"; with pooled features {summary(pairs)}" if not switches else ""
        print(f"{name}: {summary(alone)}{joined}", flush=True)


def shuffled(out):
    cases, folds, classes = load(out)
    settings = check(SMALL | {"nime.lambda": 0.01}, "benchmark")
    for method in ("nime-plus", "nime-ck"):
        for seed in range(3):
            labels = np.random.default_rng(seed).permutation([case.label for case in cases]).tolist()
            mixed = [case._replace(label=label) for case, label in zip(cases, labels, strict=True)]
            pairs = out_of_fold(
                mixed, folds, lambda train, m=method: fit_weights(m, train, classes, settings)
            )
            print(f"{method}, shuffle {seed}: {summary(pairs)}", flush=True)


def one_fold(out, method, copies):
    """Train on nine tenths of the images and score the rest; each image is there `copies` times."""
    cases, _, classes = load(out)
    fit_weights(method, cases[::8], classes, check({"diagnose.training_cells": 100}, "warm-up"))
    cases = [
        case._replace(cells=replace(case.cells, values=case.cells.values + np.float32(1e-3 * number)))
        for number in range(copies)
        for case in cases
    ]
    start = time.process_time()
    model = fit_weights(method, [case for i, case in enumerate(cases) if i % 10], classes, Settings())
    for case in cases[::10]:
        model.predict(case.cells)
    return f"one fold of {method}", sum(len(case.cells) for case in cases), *spent(start)


def one_image(copies):
    photo = np.tile(generate(0.5, 0, side=640)[0], (min(copies, 2), -(-copies // 2), 1))
    start = time.process_time()
    found = Diagnoser().describe(Picture.of(photo))
    return f"one image of {photo.shape[1]} x {photo.shape[0]}", len(found.features), *spent(start)


def spent(start):
    return time.process_time() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def scaling(out):
    works = [(one_image,), (one_fold, out, "nime-plus"), (one_fold, out, "nime-ck")]
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
        for work in works:
            for copies in (1, 10):
                print("{}, {:,} cells: {:.1f} CPU s, {:.0f} MB".format(*pool.submit(*work, copies).result()))


if __name__ == "__main__":
    studies = {"ablation": ablation, "shuffled": shuffled, "scaling": scaling}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("study", choices=studies)
    parser.add_argument("out", type=Path)
    arguments = parser.parse_args()
    studies[arguments.study](arguments.out)
