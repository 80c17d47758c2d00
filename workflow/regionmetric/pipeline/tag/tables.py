"""The tables of the tag job, from the records of its fits."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from regionmetric.learn.ranking import precisions
from regionmetric.models.tag.records import Catalogue
from regionmetric.pipeline.study.design import Trial
from regionmetric.pipeline.study.results import Table
from regionmetric.pipeline.study.seen import SEEN
from regionmetric.pipeline.tag.judging import Judge
from regionmetric.pipeline.tag.records import Predictions, unseen
from regionmetric.pipeline.tag.scores import label_scores

ITEM_COLUMNS = (
    "id",
    "method",
    "fold",
    "status",
    "labels",
    "tags",
    "average_precision",
    "message",
    "group",
    SEEN,
)
LABEL_COLUMNS = (
    "method",
    "label",
    "true",
    "predicted",
    "precision",
    "recall",
    "mask_iou",
    "predicted_scored",
)
EXPLANATION_COLUMNS = ("id", "label", "region", "support", "nearest_id", "nearest_region")
SUSPECT_COLUMNS = ("id", "label", "kind", "score")

Parts = list[tuple[Trial, Predictions]]
"""One method's tags, which cover each item at most once."""


def tables(
    judge: Judge,
    labels: list[str],
    groups: list[str | None],
    parts: dict[str, Parts],
    failures: dict[str, str],
    ious: list[float | None],
) -> dict[str, Table]:
    """predictions.tsv, items.tsv and labels.tsv. `failures` has the message of each unreadable image.

    `ious` are those of the masks, which only the first method has.
    """
    predictions, per_label = [], []
    items: list[tuple[Any, ...]] = []
    for method, listed in parts.items():
        places = {i: (t.fold, tags, row) for t, tags in listed for row, i in enumerate(tags.items.tolist())}
        for item, (fold, tags, row) in sorted(places.items()):
            cells = zip(labels, tags.scores[row].tolist(), map(int, tags.predicted[row]), strict=True)
            predictions += [(judge.ids[item], method, fold, *cell) for cell in cells]
        is_main = method == next(iter(parts))
        rows = _labels(judge, labels, listed, ious if is_main else [None] * len(labels))
        per_label += [(method, *row) for row in rows]
        items += _items(judge, labels, groups, method, listed, failures)
    return {
        "predictions": (("id", "method", "fold", "label", "score", "predicted"), predictions),
        "items": (ITEM_COLUMNS, items),
        "labels": (LABEL_COLUMNS, per_label),
    }


def _labels(
    judge: Judge, labels: list[str], parts: Parts, ious: list[float | None]
) -> Iterator[tuple[Any, ...]]:
    """`predicted` counts all tagged items, and the other columns only the scored ones."""
    given = sum(tags.predicted.sum(axis=0) for _, tags in parts)
    new = unseen([tags for _, tags in parts])
    truth = judge.y[new.items]
    rows = zip(labels, np.asarray(given).tolist(), label_scores(truth, new.predicted), ious, strict=True)
    for label, count, (true, scored_count, precision, recall), iou in rows:
        if truth.any():
            yield label, true, count, precision, recall, iou, scored_count
        else:
            yield label, None, count, None, None, iou, None


def _items(
    judge: Judge,
    labels: list[str],
    groups: list[str | None],
    method: str,
    parts: Parts,
    failures: dict[str, str],
) -> Iterator[tuple[Any, ...]]:
    y = judge.y
    done = {}
    seen = {item for _, part in parts for item in part.seen}
    for trial, part in parts:
        averages = precisions(y[part.items], part.scores)
        rows = zip(part.items.tolist(), averages, part.scores, part.predicted, strict=True)
        for item, precision, scores, given in rows:
            tags = "|".join(labels[label] for label in np.argsort(-scores, kind="stable") if given[label])
            done[item] = (trial.fold, tags, float(precision) if y[item].any() and item not in seen else None)
    for item, name in enumerate(judge.ids):
        fold, tags, precision = done.get(item, ("", "", None))
        status = "done" if item in done else "failed" if name in failures else "training"
        true = "|".join(labels[label] for label in np.flatnonzero(y[item]))
        message = "" if item in done else failures.get(name, "")
        group = groups[item] or ""
        yield name, method, fold, status, true, tags, precision, message, group, int(item in seen)


def suspects(judge: Judge, labels: list[str], parts: Parts) -> list[list[Any]]:
    """The labels that out-of-fold tags contradict, the strongest contradiction first."""
    new = unseen([tags for _, tags in parts])
    truth = judge.y[new.items]
    scores, predicted = new.scores, new.predicted
    rows, columns = np.nonzero((truth != predicted) & truth.any(axis=1, keepdims=True))
    # Scores that are no probabilities have no natural middle, so the lowest scores of given tags stand in.
    chances = scores.min(initial=0) >= 0 and scores.max(initial=0) <= 1
    middle = 0.5 if chances else np.quantile(scores[predicted], 0.1)
    strength = np.where(truth, middle - scores, scores - middle)[rows, columns]
    return [
        [
            judge.ids[new.items[row]],
            labels[column],
            "wrong" if truth[row, column] else "missing",
            float(scores[row, column]),
        ]
        for row, column in np.column_stack([rows, columns])[np.argsort(-strength, kind="stable")].tolist()
    ]


def explanations(tags: Predictions, labels: list[str], queries: Catalogue) -> list[list[Any]]:
    """Rows of EXPLANATION_COLUMNS; `queries` are the bags that were tagged."""
    if not (len(tags.evidence) and tags.known):
        return []
    codes, rows, supports, nearest = np.transpose(tags.evidence)
    own, others = queries.name(rows.astype(int)), tags.known.name(nearest.astype(int))
    return [
        [bag, labels[int(code)], region, float(support), *other]
        for code, (bag, region), support, other in zip(codes, own, supports, others, strict=True)
        if other
    ]
