"""The tables of the tag job, from the records of its fits."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from regionmetric.jobs.tag.records import Catalogue, Tags
from regionmetric.jobs.tag.scores import label_scores
from regionmetric.learn.ranking import precisions
from regionmetric.study.design import Trial
from regionmetric.study.results import Table

ITEM_COLUMNS = ("id", "method", "fold", "status", "labels", "tags", "average_precision", "message")
EXPLANATION_COLUMNS = ("id", "label", "region", "support", "nearest_id", "nearest_region")


Parts = list[tuple[Trial, Tags]]
"""One method's tags, which cover each item at most once."""


def pooled(y: np.ndarray, tags: list[Tags]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The truth, scores and predicted tags of all their items."""
    rows = [(y[one.items], one.scores, one.predicted) for one in tags]
    truth, scores, predicted = map(np.concatenate, zip(*rows, strict=True))
    return truth, scores, predicted


def tables(
    ids: list[str], labels: list[str], y: np.ndarray, parts: dict[str, Parts], failures: dict[str, str]
) -> dict[str, Table]:
    """predictions.tsv, items.tsv and labels.tsv. `failures` has the message of each unreadable image."""
    predictions, per_label = [], []
    for method, listed in parts.items():
        places = {i: (t.fold, tags, row) for t, tags in listed for row, i in enumerate(tags.items.tolist())}
        for item, (fold, tags, row) in sorted(places.items()):
            cells = zip(labels, tags.scores[row].tolist(), map(int, tags.predicted[row]), strict=True)
            predictions += [(ids[item], method, fold, *cell) for cell in cells]
        scores = label_scores(*pooled(y, [tags for _, tags in listed])[::2])
        per_label += [(method, label, *row) for label, row in zip(labels, scores, strict=True)]
    items = [row for method in parts for row in _items(ids, labels, y, method, parts[method], failures)]
    return {
        "predictions": (("id", "method", "fold", "label", "score", "predicted"), predictions),
        "items": (ITEM_COLUMNS, items),
        "labels": (("method", "label", "true", "predicted", "precision", "recall"), per_label),
    }


def _items(
    ids: list[str], labels: list[str], y: np.ndarray, method: str, parts: Parts, failures: dict[str, str]
) -> Iterator[tuple[Any, ...]]:
    done = {}
    for trial, part in parts:
        truth, scores, predicted = pooled(y, [part])
        rows = zip(part.items.tolist(), precisions(truth, scores), scores, predicted, strict=True)
        for item, precision, own, given in rows:
            tags = "|".join(labels[label] for label in np.argsort(-own, kind="stable") if given[label])
            done[item] = (trial.fold, tags, float(precision) if y[item].any() else None)
    for item, name in enumerate(ids):
        fold, tags, precision = done.get(item, ("", "", None))
        status = "done" if item in done else "failed" if name in failures else "training"
        true = "|".join(labels[label] for label in np.flatnonzero(y[item]))
        message = "" if item in done else failures.get(name, "")
        yield name, method, fold, status, true, tags, precision, message


def explanations(tags: Tags, labels: list[str], queries: Catalogue) -> list[list[Any]]:
    """Rows of EXPLANATION_COLUMNS; `queries` are the bags that were tagged."""
    rows, known = [], tags.known
    for label, row, support, nearest in tags.evidence:
        assert known is not None
        (bag, region), (other, other_region) = queries.locate(int(row)), known.locate(int(nearest))
        rows.append([queries.ids[bag], labels[int(label)], region, support, known.ids[other], other_region])
    return rows
