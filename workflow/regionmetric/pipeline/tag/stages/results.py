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
from regionmetric.pipeline.study.comparison import Comparison
from regionmetric.pipeline.study.design import Design, Provenance
from regionmetric.pipeline.study.results import Outcome, publish_results
from regionmetric.pipeline.tag import tables
from regionmetric.pipeline.tag.arguments import ModelPlan
from regionmetric.pipeline.tag.judging import Judge
from regionmetric.pipeline.tag.records import Choice, Drawn, Predictions, RunBags
from regionmetric.pipeline.tag.scores import mask_ious

_MOST_SUSPECT_PHOTOS = 40


@dataclass
class Results(Outcome):
    main: str
    labels: list[str]
    features: list[str] | None
    fits: dict[str, list[Record]]
    correlations: np.ndarray
    counts: np.ndarray
    items: list[Any]
    """Every method's rows of items.tsv."""
    per_label: list[Any]
    evidence: list[Any]
    """These two are the main method's rows of labels.tsv and explanations.tsv."""
    suspects: list[Any]
    suspect_photos: list[tuple[str, bytes]]
    """The ids and JPEGs of the first items among the suspects, if the report may hold pictures."""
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
    place = {name: index for index, name in enumerate(judge.ids)}
    chosen = comparison.chosen(design)
    share_photos = task.settings.tag.share_photos
    training_ids: list[str] = []
    shown = ("items", "scores", "predicted", "chosen", "metrics", "y", "seen")
    parts = {
        method: [(t, t.unit.load(Predictions, *shown)) for t in trials] for method, trials in chosen.items()
    }
    if models:
        final = chosen[main][-1]
        fit = final.unit.load(Predictions, "ranker", "known")
        assert fit.known is not None
        training_ids = fit.known.ids
        run = bags[final.point].load(RunBags, "columns", "thumbnails")
        thumbnails = [run.thumbnails[place[name]] for name in training_ids] if run.thumbnails else []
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
    published = tables.tables(judge, labels, design.groups, parts, dict(task.notes.errors), ious)
    evidence = [row for shard in shards for row in shard.evidence] if drawn else settled.evidence
    evidence.sort(key=lambda row: place[row[0]])
    suspects = tables.suspects(judge, labels, parts[main])
    suspect_photos = []
    if suspects and share_photos is not False:
        photos = bags[chosen[main][-1].point].load(RunBags, "thumbnails").thumbnails
        doubted = list(dict.fromkeys(row[0] for row in suspects))[:_MOST_SUSPECT_PHOTOS]
        suspect_photos = [(name, photos[place[name]].picture) for name in doubted] if photos else []
    published |= {
        "explanations": (tables.EXPLANATION_COLUMNS, evidence),
        "suspects": (tables.SUSPECT_COLUMNS, suspects),
    }

    fits: dict[str, list[Record]] = {method: [] for method in parts}
    for trial, tags in chain(*parts.values()):
        learned = {"chosen": tags.chosen, "metrics": tags.metrics}
        fits[trial.method].append({"fold": trial.fold, "point": trial.point, **learned})
    training = judge.y[judge.readable] if models else parts[main][0][1].y
    details: Record = {"labels": labels, "features": judge.columns, "fits": fits}
    details["correlations"] = label_correlations(training)
    sample = judge.sample(chosen, design.groups)
    comparison = comparison if sample.groups or scored else Comparison()
    stored = details | {"training_ids": training_ids}
    outcome = publish_results(task, "tag", about, comparison, published, stored, sample)
    return Results(
        **vars(outcome) | details,
        main=main,
        counts=training.sum(axis=0),
        evidence=evidence,
        items=list(published["items"][1]),
        per_label=[row for row in published["labels"][1] if row[0] == main],
        suspects=suspects,
        suspect_photos=suspect_photos,
        shared=share_photos is not False,
    )
