"""Gather the fits or predictions into tables, results.h5 and model.h5."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from regionmetric.engine.task import Task
from regionmetric.errors import InputError
from regionmetric.files import store
from regionmetric.files.records import Record
from regionmetric.files.text import word_key
from regionmetric.jobs.diagnose.arguments import Image, Saving
from regionmetric.jobs.diagnose.labels import NO_CELLS
from regionmetric.jobs.diagnose.records import Called, View
from regionmetric.jobs.diagnose.scores import intervals
from regionmetric.jobs.diagnose.sheet import Call, Sheet
from regionmetric.jobs.diagnose.tissue import MEASURED
from regionmetric.study.comparison import Comparison, compare
from regionmetric.study.design import Design, Provenance, Trial
from regionmetric.study.results import Outcome, Table, publish_results


@dataclass
class Results(Outcome):
    classes: list[str]
    curves: dict[str, Record]
    learning: dict[str, dict[str, Record | None]]
    main: str
    trained: bool
    items: list[Record]
    views: dict[int, dict[str, View]]
    """By the chunk that draws them, and by id."""


def diagnose_results(
    task: Task,
    about: Provenance,
    design: Design,
    images: list[Image],
    classes: list[str],
    chunks: list[list[int]],
    saving: Saving | None,
) -> Results:
    """Without `saving`, the trials are those of a saved model, which is scored where the rows have labels."""
    sheet, main = Sheet(images, classes, design), design.methods[0]
    comparison = compare(design, "auc", sheet.measure)
    if main not in (chosen := comparison.chosen(design)):
        cause = f"main method {main} could not be fitted" if saving else "model could not be applied"
        raise InputError(f"no results, since the {cause}")
    if saving:
        _save(task, chosen[main][-1], classes, saving)
    elif sheet.truth.max() < 0 and not sheet.cell_table(chosen[main])[0]:
        comparison = Comparison()
    summary, curves = comparison.headline(), {}
    for row in comparison.nested:
        if row.fold == "all" and row.repeat == 0:
            tested = [trial for trial in chosen[row.method] if trial.role == "outer"]
            bounds = intervals(*sheet.scored(tested), design.seeds[0])
            row.scores = row.scores | {key: None if np.isnan(v) else v for key, v in bounds.items()}
            curves[row.method] = sheet.curves(tested)
    calls, learning = {}, {}
    for method, trials in chosen.items():
        calls[method] = [c for c in sheet.calls(trials) if not images[c.item].cells[c.trial.point].failure]
        learning[method] = {t.fold or "all": t.unit.load(Called, "learning").learning for t in trials}
    items, views = _items(sheet, calls[main], chosen[main])
    details: Record = {"classes": classes, "curves": curves, "learning": learning}
    tables = {"predictions": _table(sheet, calls), "items": items}
    outcome = publish_results(task, "diagnose", about, comparison, tables, details)
    return Results(
        **vars(replace(outcome, summary=summary)) | details,
        main=main,
        trained=bool(saving),
        items=[dict(zip(items[0], row, strict=True)) for row in items[1]],
        views={n: {images[i].id: views[i] for i in chunk if i in views} for n, chunk in enumerate(chunks)},
    )


def _save(task: Task, final: Trial, classes: list[str], saving: Saving) -> None:
    model = final.unit.load(Called, "model").model
    saved = {
        "job": "diagnose",
        "settings": saving.settings[final.point],
        "classes": classes,
        "measurements": [name.removeprefix(MEASURED) for name in model["names"] if name.startswith(MEASURED)],
        "own_cells": saving.own_cells,
        "model": model,
    }
    task.publish("model.h5", store.to_bytes(saved, "model"))


def _verdict(sheet: Sheet, call: Call) -> tuple[str, float | None]:
    """The predicted label, and the score of the positive label or, among more than two, of that one."""
    if call.scores is None:
        return NO_CELLS, None
    best = int(call.scores.argmax())
    return sheet.classes[best], float(call.scores[1 if len(sheet.classes) == 2 else best])


def _table(sheet: Sheet, calls: dict[str, list[Call]]) -> Table:
    graded = [f"score_{label}" for label in sheet.classes] if len(sheet.classes) > 2 else []

    def rows() -> Iterator[list[Any]]:
        for method, found in calls.items():
            for call in found:
                each = [None if call.scores is None else float(call.scores[i]) for i in range(len(graded))]
                image = sheet.images[call.item]
                yield [image.id, method, call.trial.fold, image.label or "", *_verdict(sheet, call), *each]

    return ["id", "method", "fold", "label", "predicted", "score", *graded], rows()


def _items(sheet: Sheet, calls: Sequence[Call], trials: Sequence[Trial]) -> tuple[Table, dict[int, View]]:
    """The main method's table of images, and what the draw stage needs of each that did not fail."""
    by_item, views, rows = {call.item: call for call in calls}, {}, {}
    learned = sorted((sheet.record(call.trial).cell_classes for call in calls), key=len, reverse=True)
    classes = {word_key(name): name for names in learned for name in names}
    for trial in trials:
        record = trial.unit.load(Called, "cell_classes", "cell_scores", "cell_counts")
        for item, shares, count in zip(trial.test, record.cell_scores, record.cell_counts, strict=True):
            if call := by_item.get(item):
                # A class that this fit never saw keeps its column and its colour, with the score 0.
                places = [list(classes).index(word_key(name)) for name in record.cell_classes]
                spread = None if shares is None else shares @ np.eye(len(classes), dtype=np.float32)[places]
                views[item] = View(trial.point, list(classes.values()), spread)
                status = NO_CELLS if call.scores is None else "done"
                rows[item] = [trial.fold, status, count, *_verdict(sheet, call), ""]
            else:
                rows[item] = ["", "failed", None, "", None, sheet.images[item].cells[trial.point].failure]
    table = [[one.id, one.label or "", one.group or "", *rows[item]] for item, one in enumerate(sheet.images)]
    columns = ["id", "label", "group", "fold", "status", "cells", "predicted", "score", "message"]
    return (columns, table), views
