"""The tables and results.h5 of the segment job."""

from collections import defaultdict
from dataclasses import dataclass

from regionmetric.engine.task import Task, Unit
from regionmetric.jobs.segment.measure import OBJECT_COLUMNS
from regionmetric.jobs.segment.records import Drawn, Learned, Simulated
from regionmetric.jobs.segment.scores import METRICS
from regionmetric.jobs.segment.stages.choice import compare_photos, load_scores
from regionmetric.study.design import Design, Provenance
from regionmetric.study.results import Outcome, Table, publish_results


@dataclass
class Results(Outcome):
    methods: list[str]
    photos: dict[str, dict[str, Learned]]
    simulation: Simulated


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
    items: list[list[object]] = []
    objects, photos = [], {}
    for photo, unit in drawn.items():
        record = unit.get(Drawn, "methods", "objects") or Drawn()
        photos[photo] = record.methods
        objects += [[photo, *row] for row in record.objects]
        for method in design.methods:
            found = record.methods.get(method)
            message = "" if found and found.scores else "; ".join(problems[photo])
            status = "failed" if not found else "not scored" if message else "done"
            values = [*map(found.scores.get, METRICS), found.confidence, found.point] if found else []
            items.append([photo, method, status, *(values or [None] * (len(METRICS) + 2)), message])
    items += [[photo, design.methods[0], "no seeds", *[None] * (len(METRICS) + 3)] for photo in passed_over]
    tables: dict[str, Table] = {
        "items": (("id", "method", "status", *METRICS, "confidence", "point", "message"), items),
        "objects": (("id", "object", "class", "name", *OBJECT_COLUMNS), objects),
    }
    simulation = [row for unit in simulated if not unit.failure for row in unit.load(Simulated).rows]
    if simulated:
        tables["simulation"] = (("id", "method", "strokes", "iou"), simulation)
    ids, scores, every = list(drawn), load_scores(design), []
    folds: list[dict[str, str]] = [{} for _ in design.seeds]
    for trial in design.trials:
        folds[trial.repeat][photo := ids[trial.test[0]]] = trial.fold
        if row := scores.get(trial.unit.key):
            every.append([photo, trial.method, trial.point, trial.repeat, *map(row.get, METRICS)])
    unpublished = {"photo_scores": (("id", "method", "point", "repeat", *METRICS), every)}
    details, comparison = {"photos": photos, "folds": folds}, compare_photos(design, scores)
    outcome = publish_results(task, "segment", about, comparison, tables, details, unpublished)
    return Results(**vars(outcome), methods=design.methods, photos=photos, simulation=Simulated(simulation))
