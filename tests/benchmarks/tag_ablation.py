"""What each part of rb2c-plus adds, and how often an explanation lies on its object.

    python -m tests.benchmarks.tag_ablation OUT [OUT ...]

Each OUT is the output folder of a config in config/benchmarks/tag-*.yaml; its bags and folds are used again.
"""

import io
import sys
from pathlib import Path

import numpy as np
from PIL import Image

from regionmetric.files import store
from regionmetric.files.tables import read_table
from regionmetric.jobs.tag.records import Album
from regionmetric.jobs.tag.stages.fit import Fitted
from regionmetric.learn import rb2c_plus
from regionmetric.learn.bag_scaling import Scaling
from regionmetric.learn.bags import Bags, Training
from regionmetric.learn.kernel_ridge import KernelRidge
from regionmetric.learn.ranking import average_precision
from regionmetric.learn.super_bags import instance_distances, search_bags, search_training
from regionmetric.settings.run import Settings
from tests.benchmarks.timing import data_folder


def variants(training, queries, kind):
    """Scores by the variant's name, and each instance's by two ways of pointing."""
    scaling = Scaling.fit(training.bags.instances, kind)
    known, new = (bags.with_instances(scaling.apply(bags.instances)) for bags in (training.bags, queries))
    before, after = search_training(known, training.y, 5), search_bags(new, known, training.y, 5)
    model = Fitted.fit("rb2c-plus", Training(known, training.y, training.groups), Settings(), before).model
    if kind == "z-score":
        return {"with z-scores for ranks": model.predict(new, after).scores}, {}
    near = rb2c_plus.nearness(model.distances(new, after, model.metrics.weights))
    views = [
        rb2c_plus._views(model.plus.distribution, bags, instance_distances(found))
        for bags, found in ((known, before), (new, after))
    ]
    scores = {"rb2c-plus": model.predict(new, after).scores, "the distance alone": near}
    scores["the regression alone"] = model.plus.ridge.predict(views[1])
    for out, name in enumerate(rb2c_plus.VIEWS):
        parts = (
            [*listed[:out], *listed[out + 1 :]]
            for listed in (views[0], list(rb2c_plus.VIEWS.values()), views[1])
        )
        ridge = KernelRidge.fit(next(parts), next(parts), training.y, training.groups)
        scores[f"the regression without the {name}"] = ridge.predict(next(parts))
    alone = model.predict(Bags(new.instances, np.arange(len(new.instances) + 1)), after).scores
    return scores, {
        "scored alone": alone - alone.mean(axis=1, keepdims=True),
        "nearest": -instance_distances(after),
    }


def region_classes(record, labels):
    """(instances,) the label that covers most of each MSRC region, or -1."""
    folder, album, classes = data_folder() / "msrc", Album(**record["pictures"]["regions"]), []
    ids = {
        int(value): labels.index(name)
        for value, name in read_table(folder / "classes.csv").rows
        if name in labels
    }
    for place, (name, size) in enumerate(
        zip(record["catalogue"]["ids"], np.diff(record["bags"]["starts"]), strict=True)
    ):
        regions = Image.open(io.BytesIO(album[place]))
        truth = np.asarray(
            Image.open(folder / "truth" / f"{name}.png").resize(regions.size, Image.Resampling.NEAREST)
        )
        covered = (
            np.bincount(truth[np.asarray(regions) == region + 1], minlength=1) for region in range(size)
        )
        classes += [ids.get(int(counts.argmax()), -1) for counts in covered]
    return np.array(classes)


def report(out):
    record = store.read(
        max(out.glob("work/tag_bags/records/*/*.h5"), key=lambda path: path.stat().st_mtime), "tag_bags"
    )
    results = store.read(out / "results.h5", "results")
    bags, y = Bags(**record["bags"]), record["y"]
    folds, scores, pointers = results["tables"]["items"]["fold"][: len(y)], {}, {}
    for fold in np.unique(folds):
        train, test = np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)
        for kind in "rank", "z-score":
            of_bags, of_instances = variants(
                Training(bags.take(train), y[train], train), bags.take(test), kind
            )
            for name, found in of_bags.items():
                scores.setdefault(name, np.zeros(y.shape))[test] = found
            for name, found in of_instances.items():
                pointers.setdefault(name, np.zeros((len(bags.instances), y.shape[1])))[bags.rows(test)] = (
                    found
                )
    for name, found in scores.items():
        print(f"{out.name}\t{name}\t{average_precision(y, found):.3f}", flush=True)
    if record["pictures"]:
        right = region_classes(record, results["labels"])[:, None] == np.arange(y.shape[1])
        print(f"{out.name}\ton the object, any region\t{bags.mean(right.astype(float))[y].mean():.2f}")
        for name, found in pointers.items():
            hits = bags.maximum(right & (found == bags.maximum(found)[bags.owners]))
            print(f"{out.name}\ton the object, {name}\t{hits[y].mean():.2f}", flush=True)


if __name__ == "__main__":
    for folder in sys.argv[1:]:
        report(Path(folder))
