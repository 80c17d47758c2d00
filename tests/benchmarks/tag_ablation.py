"""What each part of rb2c-plus adds.

    python -m tests.benchmarks.tag_ablation OUT [OUT ...]

Each OUT is the output folder of a config in config/benchmarks/tag-*.yaml; its bags and folds are used again.
"""

import sys
from dataclasses import replace
from pathlib import Path

import numpy as np

from regionmetric.files import store
from regionmetric.learn import rb2c_plus
from regionmetric.learn.bag_scaling import Scaling
from regionmetric.learn.bags import Bags, Training
from regionmetric.learn.kernel_ridge import KernelRidge
from regionmetric.learn.ranking import average_precision
from regionmetric.learn.super_bags import instance_distances, search_bags, search_training
from regionmetric.models.tag.ranker import Ranker
from regionmetric.settings.run import Settings


def variants(training, queries, kind):
    """Scores by the variant's name."""
    scaling = Scaling.fit(training.bags.instances, kind)
    known, new = (bags.with_instances(scaling.apply(bags.instances)) for bags in (training.bags, queries))
    before, after = search_training(known, training.y, 5), search_bags(new, known, training.y, 5)
    model = Ranker.fit("rb2c-plus", training, kind, Settings(), before).learner
    plain = replace(model, plus=replace(model.plus, chances=None))
    if kind == "z-score":
        return {"and with z-scores for ranks": plain.predict(new, after).scores}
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
    scores["without the probabilities"] = plain.predict(new, after).scores
    return scores


def report(out):
    record = store.read(
        max(out.glob("work/tag_bags/records/*/*.h5"), key=lambda path: path.stat().st_mtime), "tag_bags"
    )
    results = store.read(out / "results.h5", "results")
    bags, y = Bags(**record["bags"]), record["y"]
    folds, scores = results["tables"]["items"]["fold"][: len(y)], {}
    for fold in np.unique(folds):
        train, test = np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)
        for kind in "rank", "z-score":
            for name, found in variants(
                Training(bags.take(train), y[train], train), bags.take(test), kind
            ).items():
                scores.setdefault(name, np.zeros(y.shape))[test] = found
    for name, found in scores.items():
        print(f"{out.name}\t{name}\t{average_precision(y, found):.3f}", flush=True)


if __name__ == "__main__":
    for folder in sys.argv[1:]:
        report(Path(folder))
