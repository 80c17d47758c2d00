"""The tables and results.h5 of the segment job."""

import re
from collections import defaultdict
from dataclasses import dataclass
from typing import Any

import numpy as np

from regionmetric.pipeline.engine.task import Notes, Task, Unit
from regionmetric.pipeline.segment.counts import frame_counts, picture_counts
from regionmetric.pipeline.segment.kinds import remarks_on
from regionmetric.pipeline.segment.records import ClassKey, Drawn, Learned, Simulated
from regionmetric.pipeline.segment.scores import METRICS, OBJECT_METRICS
from regionmetric.pipeline.segment.stages.choice import compare_photos, load_scores, sample_of
from regionmetric.pipeline.study.design import Design, Provenance
from regionmetric.pipeline.study.results import Outcome, Table, publish_results
from regionmetric.pipeline.study.seen import SEEN
from regionmetric.text import listed

_OBJECT_COLUMNS = ["id", "object", "class", "name", "area", "x", "y", "x0", "y0", "x1", "y1", "perimeter"]
_OBJECT_COLUMNS += ["major_axis", "minor_axis", "eccentricity"]
_SHOWN = re.compile("class$|area|volume|eccentricity|mean_")
_READ = ("methods", "objects", "times", "time_step", "empty", "extent", "warnings", "key")


@dataclass
class Results(Outcome):
    methods: list[str]
    photos: dict[str, dict[str, Learned]]
    simulation: Simulated
    items: list[dict[str, Any]]
    """The main method's."""
    counts: dict[str, float]
    """The number of objects in each picture; for a time series, the mean of its frames."""
    series: dict[str, np.ndarray]
    """For each time series, a row for each frame: its number, its time in seconds or NaN, and its count."""
    measures: dict[str, np.ndarray]
    """The columns of objects.tsv whose distributions the report shows."""
    key: dict[int, ClassKey]
    """The classes of all pictures, by id."""


def segment_results(
    task: Task,
    about: Provenance,
    design: Design,
    drawn: dict[str, Unit[Drawn]],
    passed_over: list[str],
    simulated: list[Unit[Simulated]],
    seen: list[str] | None,
    algorithms: dict[str, list[str]],
    timed: bool,
) -> Results:
    """`seen` are the pictures that a model across pictures learned from, or None without such a model.

    `algorithms` has the main method's for each picture and sweep point, if it had a choice. `timed` says
    whether any picture is a time series.
    """
    ids, scores, every = list(drawn), load_scores(design), []
    records = {photo: unit.get(Drawn, *_READ) or Drawn() for photo, unit in drawn.items()}
    task.notes.warnings += [
        (photo, warning.detail) for photo, record in records.items() for warning in record.warnings
    ]
    photos, main = {photo: record.methods for photo, record in records.items()}, design.methods[0]
    objects = _joined({photo: record.objects for photo, record in records.items() if record.objects})
    classes = sorted(set(objects["class"]))
    frames = {photo: frame_counts(record, classes) for photo, record in records.items() if record.objects}
    used = {photo: algorithms[photo][photos[photo][main].point] for photo in algorithms if photos[photo]}
    items = _items(task.notes, records, design.methods, set(seen or ()))
    for item in items:
        if item["method"] == main and item["id"] in frames:
            item |= picture_counts(frames[item["id"]]) | {"algorithm": used.get(item["id"])}
    items += [{"id": photo, "method": main, "status": "no seeds"} for photo in passed_over]

    counted = [*OBJECT_METRICS, "true_count"] if any("object_f1" in item for item in items) else []
    counts = ["count", *(f"count_{key}" for key in classes if len(classes) > 1)]
    columns = ["id", "method", "status", *METRICS, "confidence", "point", "message"]
    columns += [*counts, *counted]
    if any(record.extent for record in records.values()):
        columns += ["area", "area_mm2"]
    columns.append("warning")
    if timed:
        columns += ["frames", "frame_counts"]
    if algorithms:
        columns.append("algorithm")
    if seen is not None:
        columns.append(SEEN)
    tables: dict[str, Table] = {
        "items": (columns, [[*map(row.get, columns)] for row in items]),
        "objects": (list(objects), zip(*objects.values(), strict=True)),
    }
    if timed:
        names = ["time", "time_s", *counts]
        rows = [[photo, *map(frame.get, names)] for photo in frames for frame in frames[photo]]
        tables["frames"] = (["id", *names], rows)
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
    outcome.remarks = remarks_on(used)
    if seen and design.trials:
        outcome.remarks.append(
            f"The overall scores leave out what the model learned from: {listed(seen, 3)}."
        )
    return Results(
        **vars(outcome),
        methods=design.methods,
        photos=photos,
        simulation=Simulated(simulation),
        items=[{key: row[key] for key in row if key != "message"} for row in items if row["method"] == main],
        counts={row["id"]: row["count"] for row in items if "count" in row},
        series={
            photo: np.array([(row["time"], row["time_s"], row["count"]) for row in rows], float)
            for photo, rows in frames.items()
            if len(rows) > 1
        },
        measures={name: np.array(values, float) for name, values in objects.items() if _SHOWN.match(name)},
        key={key: shown for record in records.values() for key, shown in record.key.items()},
    )


def _items(
    notes: Notes, records: dict[str, Drawn], methods: list[str], seen: set[str]
) -> list[dict[str, Any]]:
    """A row for each picture and method, with its status, its scores and what was said of it."""
    errors = defaultdict(list)
    for photo, text in notes.errors:
        errors[photo].append(text)
    warnings = defaultdict(list)
    for photo, text in notes.warnings:
        warnings[photo].append(text.removesuffix("."))
    items = []
    for photo, record in records.items():
        for method in methods:
            learned = record.methods.get(method)
            message = "" if learned and learned.scores else "; ".join(errors[photo])
            status = "failed" if not learned else "not scored" if message else "done"
            if learned and method == methods[0] and record.empty:
                status = "empty"
            item: dict[str, Any] = {"id": photo, "method": method, "status": status, "message": message}
            item |= {"warning": "; ".join(warnings[photo]), SEEN: int(photo in seen)}
            if learned:
                item |= {**learned.scores, "confidence": learned.confidence, "point": learned.point}
                item |= record.extent
            items.append(item)
    return items


def _joined(tables: dict[str, dict[str, list[Any]]]) -> dict[str, list[Any]]:
    """One table of each picture's. A column that a picture lacks, such as a size in µm, is blank there."""
    names = dict.fromkeys([*_OBJECT_COLUMNS, *(name for table in tables.values() for name in table)])
    joined: dict[str, list[Any]] = {name: [] for name in names}
    for photo, table in tables.items():
        for name, column in joined.items():
            column += table.get(name, [photo if name == "id" else None] * len(table["object"]))
    return joined
