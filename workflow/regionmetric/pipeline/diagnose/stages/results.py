"""Gather the fits or predictions into tables, results.h5 and model.h5."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from regionmetric.errors import InputError
from regionmetric.files import store
from regionmetric.files.records import Record
from regionmetric.models.diagnose.labels import NO_CELLS, UNDECIDED
from regionmetric.models.diagnose.tissue import MEASURED
from regionmetric.pipeline.diagnose.arguments import Image, Saving
from regionmetric.pipeline.diagnose.records import Called, Driver, View
from regionmetric.pipeline.diagnose.sheet import Call, Sheet
from regionmetric.pipeline.engine.task import Task
from regionmetric.pipeline.study.comparison import Comparison, compare
from regionmetric.pipeline.study.design import Design, Provenance, Trial
from regionmetric.pipeline.study.results import Outcome, Table, publish_results
from regionmetric.pipeline.study.seen import SEEN
from regionmetric.text import word_key

_ITEM_COLUMNS = [
    "id",
    "label",
    "group",
    "fold",
    "status",
    "cells",
    "predicted",
    "score",
    "message",
    "warning",
]
_SLIDE_COLUMNS = ["tiles", "tissue_area_mm2", "positive_area_mm2"]


@dataclass
class Results(Outcome):
    classes: list[str]
    curves: dict[str, Record]
    learning: dict[str, dict[str, Record | None]]
    main: str
    trained: bool
    items: list[Record]
    others: dict[str, dict[str, str]]
    """The other methods' calls, by id."""
    drivers: list[Driver]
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
    elif (sheet.truth[~sheet.seen] < 0).all() and not sheet.cell_table(chosen[main])[0]:
        comparison = Comparison()
    tested = {method: [t for t in chosen[method] if t.role == "outer"] for method in comparison.headline()}
    curves = {method: sheet.curves(trials) for method, trials in tested.items()}
    calls, learning = {}, {}
    for method, trials in chosen.items():
        calls[method] = [c for c in sheet.calls(trials) if not images[c.item].sources[c.trial.point].failure]
        learning[method] = {t.fold or "all": t.unit.load(Called, "learning").learning for t in trials}
    items, views = _items(sheet, calls[main], chosen[main])
    task.notes.warnings += [(item["id"], item["warning"]) for item in items if item["warning"]]
    columns = _ITEM_COLUMNS + (_SLIDE_COLUMNS if sheet.has_slides else []) + ([] if saving else [SEEN])
    rows = [[item[column] for column in columns] for item in items]
    drivers = chosen[main][-1].unit.load(Called, "drivers").drivers
    details: Record = {"classes": classes, "curves": curves, "learning": learning, "drivers": drivers}
    tables = {"predictions": _table(sheet, calls), "items": (columns, rows)}
    outcome = publish_results(task, "diagnose", about, comparison, tables, details, sheet.sample(tested))
    return Results(
        **vars(outcome) | details,
        main=main,
        others={m: {images[c.item].id: _verdict(sheet, c)[0] for c in calls[m]} for m in calls if m != main},
        trained=bool(saving),
        items=items,
        views={n: {images[i].id: views[i] for i in chunk if i in views} for n, chunk in enumerate(chunks)},
    )


def _save(task: Task, final: Trial, classes: list[str], saving: Saving) -> None:
    called = final.unit.load(Called, "model", "drivers")
    model = called.model
    assert model is not None
    saved = {
        "job": "diagnose",
        **saving.points[final.point],
        "classes": classes,
        "measurements": [name.removeprefix(MEASURED) for name in model["names"] if name.startswith(MEASURED)],
        "own_cells": saving.own_cells,
        "fingerprints": saving.fingerprints,
        "model": model,
        "drivers": called.drivers,
        "objects": saving.detector and store.read(saving.detector, "model", ["objects"])["objects"],
    }
    task.publish("model.h5", store.to_bytes(saved, "model"))


def _verdict(sheet: Sheet, call: Call) -> tuple[str, float | None]:
    """The predicted label, and the score of the positive label or, among more than two, of that one."""
    if call.scores is None:
        return UNDECIDED if call.undecided else NO_CELLS, None
    best = int(call.scores.argmax())
    return sheet.classes[best], float(call.scores[1 if len(sheet.classes) == 2 else best])


def _table(sheet: Sheet, calls: dict[str, list[Call]]) -> Table:
    graded = [f"score_{label}" for label in sheet.classes] if len(sheet.classes) > 2 else []
    notes = (["warning"] if sheet.has_slides else []) + ([SEEN] if sheet.seen.any() else [])

    def rows() -> Iterator[list[Any]]:
        for method, found in calls.items():
            for call in found:
                each = [None if call.scores is None else float(call.scores[i]) for i in range(len(graded))]
                image = sheet.images[call.item]
                noted = {"warning": call.warning, SEEN: int(sheet.seen[call.item])}
                row = [image.id, method, call.trial.fold, image.label or "", *_verdict(sheet, call), *each]
                yield row + [noted[column] for column in notes]

    return ["id", "method", "fold", "label", "predicted", "score", *graded, *notes], rows()


def _items(
    sheet: Sheet, calls: Sequence[Call], trials: Sequence[Trial]
) -> tuple[list[Record], dict[int, View]]:
    """The main method's table of images, and what the draw stage needs of each that did not fail."""
    by_item = {call.item: call for call in calls}
    views = {}
    rows: list[Record] = [
        dict.fromkeys(_ITEM_COLUMNS, "")
        | dict.fromkeys(["cells", "score", *_SLIDE_COLUMNS])
        | {"id": image.id, "label": image.label or "", "group": image.group or "", SEEN: int(seen)}
        for image, seen in zip(sheet.images, sheet.seen, strict=True)
    ]
    learned = sorted((sheet.record(call.trial).cell_classes for call in calls), key=len, reverse=True)
    classes = {word_key(name): name for names in learned for name in names}
    for trial in trials:
        record = trial.unit.load(Called, "cell_classes", "cell_scores", "calls")
        # A class that this fit never saw keeps its column and its colour, with the score 0.
        places = [list(classes).index(word_key(name)) for name in record.cell_classes if classes]
        spread = np.eye(len(classes), dtype=np.float32)[places]
        for place, (item, cells, facts) in enumerate(
            zip(trial.test, record.cell_scores, record.calls, strict=True)
        ):
            if call := by_item.get(item):
                cells = (
                    replace(cells, shares=cells.shares @ spread)
                    if cells and cells.shares is not None
                    else cells
                )
                views[item] = View(
                    trial.point,
                    list(classes.values()),
                    cells,
                    trial.unit.key,
                    place,
                    _verdict(sheet, call)[0],
                )
                predicted, score = _verdict(sheet, call)
                rows[item] |= {
                    "fold": trial.fold,
                    "status": predicted if score is None else "done",
                    "cells": facts.cells,
                    "predicted": predicted,
                    "score": score,
                    "warning": facts.warning,
                    "tiles": facts.tiles,
                    "tissue_area_mm2": facts.tissue_mm2,
                    "positive_area_mm2": facts.positive_mm2,
                }
            else:
                rows[item] |= {"status": "failed", "message": sheet.images[item].sources[trial.point].failure}
    return rows, views
