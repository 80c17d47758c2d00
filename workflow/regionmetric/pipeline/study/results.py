"""The tables and the results.h5 that every job writes."""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from regionmetric.files import store
from regionmetric.files.tables.delimited import tsv_bytes
from regionmetric.pipeline.engine.summary import Headline
from regionmetric.pipeline.engine.task import Task
from regionmetric.pipeline.study.certainty import Certainty, Difference, Sample, weigh
from regionmetric.pipeline.study.comparison import Comparison
from regionmetric.pipeline.study.design import Provenance

Table = tuple[Sequence[str], Iterable[Sequence[Any]]]
"""The names of the columns, and the rows."""


@dataclass
class Outcome(Headline):
    """The start of each results stage's record: what the report's frame shows."""

    comparison: Comparison
    certainty: Certainty
    about: Provenance


def publish_results(
    task: Task,
    job: str,
    about: Provenance,
    comparison: Comparison,
    tables: Mapping[str, Table],
    details: store.Record,
    sample: Sample,
    unpublished: Mapping[str, Table] | None = None,
) -> Outcome:
    """Publish metrics, sweep, differences and each of `tables` as NAME.tsv, and all as results.h5.

    `details`, `unpublished` tables and those that the plan did not declare go to results.h5 alone.
    """
    task.notes.warnings[:0] = [("", message) for message in about.warnings]
    summary, certainty, stored = comparison.headline(), weigh(comparison, sample), {}
    differences = (Difference._fields, certainty.differences)
    tables = {
        "metrics": _metrics(comparison),
        "sweep": _sweep(comparison),
        "differences": differences,
        **tables,
    }
    for name, (columns, rows) in {**tables, **(unpublished or {})}.items():
        listed = list(rows)
        if name in tables and f"{name}.tsv" in task.outputs:
            rounded = (map(_rounded, row) for row in listed)
            task.publish(f"{name}.tsv", tsv_bytes(columns, rounded))
        stored[name] = {column: _column([row[i] for row in listed]) for i, column in enumerate(columns)}
    results = {"job": job, **vars(about), "comparison": comparison, "tables": stored, **details}
    results |= {"errors": task.notes.errors, "warnings": task.notes.warnings}
    task.publish("results.h5", store.to_bytes(results, "results"))
    return Outcome(summary, comparison, certainty, about)


def _rounded(value: Any) -> Any:
    return float(f"{value:.7g}") if isinstance(value, float | np.floating) else value


def _metrics(comparison: Comparison) -> Table:
    first = [row for row in comparison.nested if row.repeat == 0]
    rows = [(row.method, row.fold, *score) for row in first for score in row.scores.items()]
    return ("method", "fold", "metric", "value"), rows


def _sweep(comparison: Comparison) -> Table:
    pooled = [row for row in comparison.tried if row.fold == "all"]
    metrics = list(dict.fromkeys(metric for row in pooled for metric in row.scores))
    rows = []
    for row in pooled:
        point, seed = comparison.points[row.point], comparison.seeds[row.repeat]
        values = [json.dumps(v) if isinstance(v, list | bool) else v for v in point.values()]
        rows.append((row.point, row.repeat, seed, row.method, *values, *map(row.scores.get, metrics)))
    return ("point", "repeat", "seed", "method", *comparison.points[0], *metrics), rows


def _column(values: list[Any]) -> np.ndarray:
    if any(isinstance(value, str) for value in values):
        return np.array(["" if value is None else str(value) for value in values])
    return np.array([np.nan if value is None else value for value in values])
