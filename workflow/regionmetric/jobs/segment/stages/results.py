"""The tables and results.h5 of the segment job."""

import re
from collections import defaultdict
from dataclasses import dataclass
from typing import Any

import numpy as np

from regionmetric.engine.task import Task, Unit
from regionmetric.jobs.segment.records import Drawn, Learned, Simulated
from regionmetric.jobs.segment.scores import METRICS, OBJECT_METRICS
from regionmetric.jobs.segment.stages.choice import compare_photos, load_scores, sample_of
from regionmetric.study.design import Design, Provenance
from regionmetric.study.results import Outcome, Table, publish_results

_OBJECT_COLUMNS = ["id", "object", "class", "name", "area", "x", "y", "x0", "y0", "x1", "y1", "perimeter"]
_OBJECT_COLUMNS += ["major_axis", "minor_axis", "eccentricity"]
_SHOWN = re.compile("class|area|volume|eccentricity|mean_")


@dataclass
class Results(Outcome):
    methods: list[str]
    photos: dict[str, dict[str, Learned]]
    simulation: Simulated
    items: list[dict[str, Any]]
    """The main method's."""
    counts: dict[str, int]
    """The number of objects in each picture."""
    measures: dict[str, np.ndarray]
    """The columns of objects.tsv whose distributions the report shows."""


def segment_results(
    task: Task,
    about: Provenance,
    design: Design,
    drawn: dict[str, Unit[Drawn]],
    passed_over: list[str],
    simulated: list[Unit[Simulated]],
) -> Results:
    problems = defaultdict(list)
    for photo, message in task.notes.errors:
        problems[photo].append(message)
    ids, scores, every = list(drawn), load_scores(design), []
    counted = (*OBJECT_METRICS, "true_count") * any("object_f1" in row for row in scores.values())
    records = {
        photo: unit.get(Drawn, "methods", "objects", "empty", "extent", "warnings") or Drawn()
        for photo, unit in drawn.items()
    }
    task.notes.warnings += [(photo, text) for photo, record in records.items() for text in record.warnings]
    warnings = defaultdict(list)
    for photo, text in task.notes.warnings:
        warnings[photo].append(text.removesuffix("."))
    photos, main = {photo: record.methods for photo, record in records.items()}, design.methods[0]
    objects = _joined({photo: record.objects for photo, record in records.items() if record.objects})
    classes = sorted(set(objects["class"]))
    items: list[dict[str, Any]] = []
    for photo, record in records.items():
        for method in design.methods:
            found = record.methods.get(method)
            message = "" if found and found.scores else "; ".join(problems[photo])
            status = "failed" if not found else "not scored" if message else "done"
            status = "empty" if found and method == main and record.empty else status
            items.append({"id": photo, "method": method, "status": status, "message": message})
            items[-1]["warning"] = "; ".join(warnings[photo])
            if found:
                items[-1] |= {**found.scores, "confidence": found.confidence, "point": found.point}
            if found and record.extent:
                items[-1] |= record.extent
            elif found and method == main:
                own = record.objects["class"]
                items[-1] |= {"count": len(own)} | {f"count_{key}": own.count(key) for key in classes}
    items += [{"id": photo, "method": main, "status": "no seeds"} for photo in passed_over]
    columns = ["id", "method", "status", *METRICS, "confidence", "point", "message", "warning", "count"]
    columns += [*(f"count_{key}" for key in classes if classes[1:]), *counted]
    columns += ["area", "area_mm2"] * any(record.extent for record in records.values())
    tables: dict[str, Table] = {
        "items": (columns, [[*map(row.get, columns)] for row in items]),
        "objects": (list(objects), zip(*objects.values(), strict=True)),
    }
    simulation = [row for unit in simulated if not unit.failure for row in unit.load(Simulated).rows]
    if simulated:
        tables["simulation"] = (("id", "method", "strokes", "iou"), simulation)
    folds: list[dict[str, str]] = [{} for _ in design.seeds]
    for trial in design.trials:
        folds[trial.repeat][photo := ids[trial.test[0]]] = trial.fold
        if row := scores.get(trial.unit.key):
            every.append(
                [photo, trial.method, trial.point, trial.repeat, *map(row.get, (*METRICS, *counted))]
            )
    unpublished = {"photo_scores": (("id", "method", "point", "repeat", *METRICS, *counted), every)}
    details, comparison = {"photos": photos, "folds": folds}, compare_photos(design, scores)
    outcome = publish_results(
        task,
        "segment",
        about,
        comparison,
        tables,
        details,
        sample_of(design, comparison, scores),
        unpublished,
    )
    return Results(
        **vars(outcome),
        methods=design.methods,
        photos=photos,
        simulation=Simulated(simulation),
        items=[{key: row[key] for key in row if key != "message"} for row in items if row["method"] == main],
        counts={row["id"]: row["count"] for row in items if "count" in row},
        measures={name: np.array(values, float) for name, values in objects.items() if _SHOWN.match(name)},
    )


def _joined(tables: dict[str, dict[str, list[Any]]]) -> dict[str, list[Any]]:
    """One table of each picture's. A column that a picture lacks, such as a size in µm, is blank there."""
    names = dict.fromkeys([*_OBJECT_COLUMNS, *(name for table in tables.values() for name in table)])
    joined: dict[str, list[Any]] = {name: [] for name in names}
    for photo, table in tables.items():
        for name, column in joined.items():
            column += table.get(name, [photo if name == "id" else None] * len(table["object"]))
    return joined
