"""The tables, results.h5 and model.h5 of the tag job, and the tables of predicting."""

from dataclasses import dataclass
from functools import cache
from itertools import chain
from typing import Any

import numpy as np

from regionmetric.engine.task import Task, Unit
from regionmetric.errors import InputError
from regionmetric.files import store
from regionmetric.files.records import Record
from regionmetric.jobs.tag import tables
from regionmetric.jobs.tag.records import Album, Gathered, Tags
from regionmetric.jobs.tag.scores import PRIMARY, tagging_estimates, tagging_scores
from regionmetric.learn.ranking import evenly, label_correlations
from regionmetric.study.certainty import Sample, group_numbers, warn_of_ungrouped
from regionmetric.study.comparison import Comparison, compare
from regionmetric.study.design import Design, Provenance, Trial
from regionmetric.study.results import Outcome, publish_results

MODEL_PICTURES = 2000  # training images of which a model keeps a small copy, to explain its tags with
_SCORED = ("items", "scores", "predicted")


@dataclass
class Results(Outcome):
    labels: list[str]
    features: list[str] | None
    fits: dict[str, list[Record]]
    correlations: np.ndarray
    counts: np.ndarray
    items: list[Any]
    per_label: list[Any]
    evidence: list[Any]
    """These three are the main method's rows of items.tsv, labels.tsv and explanations.tsv."""
    points: dict[str, int]
    """For each item, the sweep point whose regions its evidence names."""


def tag_results(
    task: Task,
    about: Provenance,
    design: Design,
    bags: list[Unit[Gathered]],
    labels: list[str],
    kept: list[dict[str, Any]],
) -> Results:
    """`bags`, and what is to be `kept` in the model, are by sweep point. A prediction keeps none."""
    usable = [
        unit.load(Gathered, "y", "present", "catalogue", "columns") for unit in bags if not unit.failure
    ]
    if not usable or (not kept and design.trials[0].unit.failure):
        raise InputError("no results, since nothing could be tagged")
    y, ids, main = usable[0].y, usable[0].catalogue.ids, design.methods[0]
    readable = np.any([one.present for one in usable], axis=0)
    load = cache(lambda unit: unit.load(Tags, *_SCORED))

    def judged(trials: list[Trial]) -> tuple[np.ndarray, tuple[np.ndarray, np.ndarray, np.ndarray]]:
        """The items of the trials, and their truth, scores and tags."""
        tags = [load(trial.unit) for trial in trials]
        done = {item for one in tags for item in one.items.tolist()}
        missed = np.array([i for t in trials for i in t.test if readable[i] and i not in done], int)
        tags.append(Tags(missed, 1.0 - y[missed], ~y[missed], (), {}, None))
        return np.concatenate([one.items for one in tags]), tables.pooled(y, tags)

    comparison = compare(design, PRIMARY, lambda trials: tagging_scores(*judged(trials)[1]))
    if main not in (chosen := comparison.chosen(design)):
        raise InputError(f"no results, since the main method {main} could not be fitted")
    shown = (*_SCORED, "evidence", "chosen", "metrics", "known", "y")
    parts = {method: [(t, t.unit.load(Tags, *shown)) for t in trials] for method, trials in chosen.items()}
    if kept:
        final = chosen[main][-1]
        model = _model(final, bags[final.point], labels, kept[final.point])
        task.publish("model.h5", store.to_bytes(model, "model"))
    published = tables.tables(ids, labels, y, parts, dict(task.notes.errors))
    evidence, points = [], dict[str, int]()
    for trial, tags in parts[main]:
        queries = bags[trial.point].load(Gathered, "catalogue").catalogue.take(tags.items)
        evidence += tables.explanations(tags, labels, queries)
        points |= dict.fromkeys(queries.ids, trial.point)
    place = {name: index for index, name in enumerate(ids)}
    evidence.sort(key=lambda row: place[row[0]])
    published["explanations"] = (tables.EXPLANATION_COLUMNS, evidence)
    fits: dict[str, list[Record]] = {method: [] for method in parts}
    for trial, tags in chain(*parts.values()):
        fit = {"fold": trial.fold, "point": trial.point, "chosen": tags.chosen, "metrics": tags.metrics}
        fits[trial.method].append(fit)
    training = y[readable] if kept else parts[main][0][1].y
    details: Record = {"labels": labels, "features": usable[0].columns, "fits": fits}
    details["correlations"] = label_correlations(training)
    sample = _sample({method: judged(trials) for method, trials in chosen.items()}, y, design.groups)
    comparison = comparison if y.any() else Comparison()
    outcome = publish_results(task, "tag", about, comparison, published, details, sample)
    return Results(
        **vars(outcome) | details,
        counts=training.sum(axis=0),
        evidence=evidence,
        points=points,
        items=[row for row in published["items"][1] if row[1] == main],
        per_label=[row for row in published["labels"][1] if row[0] == main],
    )


def _sample(judged: dict[str, tuple[np.ndarray, tuple]], y: np.ndarray, groups: list[str | None]) -> Sample:
    names, estimates = list[str | None](), {}
    for method, (items, (truth, scores, tags)) in judged.items():
        if rows := [row for row in np.argsort(items) if y[items[row]].any()]:
            names = [groups[item] for item in items[rows]]
            estimates[method] = tagging_estimates(truth[rows], scores[rows], tags[rows], group_numbers(names))
    warn_of_ungrouped(names)
    return Sample(names, estimates)


def _model(final: Trial, bags: Unit[Gathered], labels: list[str], kept: dict[str, Any]) -> Record:
    fit, gathered = final.unit.load(Tags, "model", "known"), bags.load(Gathered, "columns", "pictures")
    train = fit.model.pop("train")
    shown = set(train[evenly(len(train), MODEL_PICTURES)].tolist())
    pictures = {
        key: Album.of([album[i] if i in shown else b"" for i in train.tolist()])
        for key, album in (gathered.pictures or {}).items()
    }
    return fit.model | {
        "job": "tag",
        **kept,
        "labels": labels,
        "from_images": bool(pictures),
        "columns": gathered.columns,
        "width": len(fit.model["scaling"]["centre"]),
        "catalogue": fit.known,
        "pictures": pictures or None,
    }
