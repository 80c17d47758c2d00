"""The tables, results.h5 and model.h5 of the tag job, and the tables of predicting."""

from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np

from regionmetric.errors import InputError
from regionmetric.files import store
from regionmetric.files.marks.legend import Legend, default_colour, legend_bytes
from regionmetric.files.records import Record
from regionmetric.learn.ranking import label_correlations
from regionmetric.models.tag.assignment import Assigner
from regionmetric.models.tag.ranker import Ranker
from regionmetric.models.tag.stored import TagWeights, kept_of_training
from regionmetric.models.tag.tagger import Tagger
from regionmetric.pipeline.engine.task import Task, Unit
from regionmetric.pipeline.study.certainty import Sample, group_numbers, warn_of_ungrouped
from regionmetric.pipeline.study.comparison import Comparison
from regionmetric.pipeline.study.design import Design, Provenance
from regionmetric.pipeline.study.results import Outcome, publish_results
from regionmetric.pipeline.tag import tables
from regionmetric.pipeline.tag.arguments import ModelPlan
from regionmetric.pipeline.tag.judging import Judge
from regionmetric.pipeline.tag.records import Choice, Drawn, Predictions, RunBags
from regionmetric.pipeline.tag.scores import mask_ious, tagging_estimates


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
    suspects: list[Any]
    tags: dict[str, list[str]]
    """Each method's, in the order of `items`."""
    shared: bool
    """Whether the report may hold pictures."""


def tag_results(
    task: Task,
    about: Provenance,
    design: Design,
    labels: list[str],
    choice: Unit[Choice],
    bags: list[Unit[RunBags]],
    assigners: list[Unit[Assigner]],
    models: list[ModelPlan],
    drawn: list[Unit[Drawn]],
    masks: bool,
) -> Results:
    """`bags`, `assigners` and `models` are by sweep point. A prediction has only the first."""
    if (settled := choice.get(Choice, "comparison", "evidence")) is None:
        raise InputError(str(choice.failure))
    judge, main, comparison = Judge(bags), design.methods[0], settled.comparison
    y, ids = judge.y, judge.ids
    chosen = comparison.chosen(design)
    share_photos = task.settings.tag.share_photos
    training_ids: list[str] = []
    shown = ("items", "scores", "predicted", "chosen", "metrics", "y", "seen")
    parts = {
        method: [(t, t.unit.load(Predictions, *shown)) for t in trials] for method, trials in chosen.items()
    }
    if models:
        final = chosen[main][-1]
        fit = final.unit.load(Predictions, "ranker", "train", "known")
        assert fit.known is not None and fit.train is not None
        training_ids = fit.known.ids
        run = bags[final.point].load(RunBags, "columns", "thumbnails")
        thumbnails = [run.thumbnails[item] for item in fit.train] if run.thumbnails else []
        tagger = Tagger(main, models[final.point].settings)
        tagger.spec = models[final.point].spec
        tagger.weights = TagWeights(
            labels,
            Ranker.from_record(fit.ranker),
            assigners[final.point].get(Assigner) if assigners else None,
            run.columns,
            *kept_of_training(fit.known, thumbnails, bool(share_photos)),
        )
        task.publish("model.h5", store.to_bytes(tagger.to_record(), "model"))
    if masks:
        names = dict(enumerate(labels, 1))
        task.publish(
            "masks/legend.json", legend_bytes(Legend(names, {key: default_colour(key) for key in names}))
        )
    shards = [shard for unit in drawn if (shard := unit.get(Drawn))]
    ious = mask_ious(sum((shard.overlaps for shard in shards), np.zeros((3, len(labels)))))
    if scored := [iou for iou in ious if iou is not None]:
        comparison.headline()[main]["mask_iou"] = float(np.mean(scored))
    published = tables.tables(ids, labels, y, design.groups, parts, dict(task.notes.errors), ious)
    place = {name: index for index, name in enumerate(ids)}
    evidence = [row for shard in shards for row in shard.evidence] if drawn else settled.evidence
    evidence.sort(key=lambda row: place[row[0]])
    suspects = tables.suspects(ids, labels, y, parts[main])
    published |= {
        "explanations": (tables.EXPLANATION_COLUMNS, evidence),
        "suspects": (tables.SUSPECT_COLUMNS, suspects),
    }

    fits: dict[str, list[Record]] = {method: [] for method in parts}
    for trial, tags in chain(*parts.values()):
        learned = {"chosen": tags.chosen, "metrics": tags.metrics}
        fits[trial.method].append({"fold": trial.fold, "point": trial.point, **learned})
    training = y[judge.readable] if models else parts[main][0][1].y
    details: Record = {"labels": labels, "features": judge.columns, "fits": fits}
    details["correlations"] = label_correlations(training)
    sample = _sample({method: judge(trials) for method, trials in chosen.items()}, y, design.groups)
    comparison = comparison if sample.groups or scored else Comparison()
    stored = details | {"training_ids": training_ids}
    outcome = publish_results(task, "tag", about, comparison, published, stored, sample)
    return Results(
        **vars(outcome) | details,
        counts=training.sum(axis=0),
        evidence=evidence,
        items=[row for row in published["items"][1] if row[1] == main],
        per_label=[row for row in published["labels"][1] if row[0] == main],
        suspects=suspects,
        tags={method: [row[5] for row in published["items"][1] if row[1] == method] for method in parts},
        shared=share_photos is not False,
    )


def _sample(judged: dict[str, tuple[np.ndarray, tuple]], y: np.ndarray, groups: list[str | None]) -> Sample:
    names, estimates = list[str | None](), {}
    for method, (items, (truth, scores, tags)) in judged.items():
        if rows := [row for row in np.argsort(items) if y[items[row]].any()]:
            names = [groups[item] for item in items[rows]]
            estimates[method] = tagging_estimates(truth[rows], scores[rows], tags[rows], group_numbers(names))
    warn_of_ungrouped(names)
    return Sample(names, estimates)
