"""Gather the fits or predictions into tables, results.h5 and model.h5."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from regionmetric.errors import InputError
from regionmetric.files import store
from regionmetric.files.records import Record
from regionmetric.models.diagnose.diagnosis import CellScores, as_text
from regionmetric.models.diagnose.labels import UNDECIDED
from regionmetric.models.diagnose.weights import Driver, load_weights
from regionmetric.pipeline.diagnose.arguments import Image, Saving
from regionmetric.pipeline.diagnose.ranking import shown_ids
from regionmetric.pipeline.diagnose.records import Called, ScoredImage
from regionmetric.pipeline.diagnose.sheet import UNSCORED, Sheet, TrialCall
from regionmetric.pipeline.engine.task import Task
from regionmetric.pipeline.study.comparison import Comparison, Scores, compare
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
    cell_classes: list[str]
    """Those of the cells in all fits of the main method."""
    curves: dict[str, Record]
    learning: dict[str, dict[str, Record | None]]
    main: str
    trained: bool
    items: list[Record]
    others: dict[str, dict[str, str]]
    """The other methods' calls, by id."""
    drivers: list[Driver]
    scored: dict[int, dict[str, ScoredImage]]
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
        _save(task, chosen[main][-1], saving)
    if (sheet.truth[~sheet.seen] < 0).all() and not sheet.cell_table(chosen[main])[0]:
        comparison = Comparison()
    tested = {method: [t for t in chosen[method] if t.role == "outer"] for method in comparison.headline()}
    curves = {method: sheet.curves(trials) for method, trials in tested.items()}
    calls, learning = {}, {}
    for method, trials in chosen.items():
        calls[method] = [c for c in sheet.calls(trials) if not images[c.item].sources[c.trial.point].failure]
        learning[method] = {t.fold or "all": t.unit.load(Called, "learning").learning for t in trials}
    cell_classes = sheet.cell_classes(chosen[main])
    items, scored = _items(sheet, chosen[main], cell_classes)
    task.notes.warnings += [(item["id"], item["warning"]) for item in items if item["warning"]]
    applied = about.settings["job"] != "diagnose"
    columns = _ITEM_COLUMNS + (_SLIDE_COLUMNS if sheet.has_slides else []) + ([SEEN] if applied else [])
    rows = [[item[column] for column in columns] for item in items]
    drivers = chosen[main][-1].unit.load(Called, "drivers").drivers
    details: Record = {"classes": classes, "curves": curves, "learning": learning, "drivers": drivers}
    tables = {"predictions": _table(sheet, calls), "items": (columns, rows)}
    outcome = publish_results(task, "diagnose", about, comparison, tables, details, sheet.sample(tested))
    outcome.remarks = _remarks(items, outcome.summary.get(main, {}), outcome.certainty.items)
    return Results(
        **vars(outcome) | details,
        cell_classes=cell_classes,
        main=main,
        others={m: {images[c.item].id: c.call.label for c in calls[m]} for m in calls if m != main},
        trained=bool(saving),
        items=items,
        scored={n: {images[i].id: scored[i] for i in chunk if i in scored} for n, chunk in enumerate(chunks)},
    )


def _remarks(items: Sequence[Record], scores: Scores, scored: int) -> list[str]:
    """Sentences on the items without a call, and on what they do to the main method's `scores`."""
    remarks = []
    if undecided := [item for item in items if item["status"] == UNDECIDED]:
        kind = "slide" if all(item["tiles"] is not None for item in undecided) else "image"
        subject = f"{len(undecided):,} {kind}s are" if undecided[1:] else f"1 {kind} is"
        remark = f"{subject} undecided, which does not mean normal. The warnings say why."
        if scores.get(UNDECIDED):
            remark += " In every score, that counts as wrong."
        remarks.append(remark)
    if (unscored := scores.get(UNSCORED)) and (accuracy := scores["accuracy"]) is not None:
        remarks.append(
            f"The scores leave out {unscored:,} labelled {'images' if unscored > 1 else 'image'} that failed "
            f"or had no cells. With {'those' if unscored > 1 else 'that'} counted as wrong, the accuracy is "
            f"{accuracy * scored / (scored + unscored):.3f}."
        )
    return remarks


def _save(task: Task, final: Trial, saving: Saving) -> None:
    from regionmetric.models.diagnose.detector import read_detector
    from regionmetric.models.diagnose.diagnoser import Diagnoser

    weights = final.unit.load(Called, "weights").weights
    assert weights is not None
    model = Diagnoser(final.method, saving.settings[final.point])
    model.spec = saving.specs[final.point]
    model.weights = load_weights(weights)
    model.weights.own_cells = saving.own_cells
    model.fingerprints = saving.fingerprints
    model.detector = read_detector(saving.detector) if saving.detector else None
    task.publish("model.h5", store.to_bytes(model.to_record(), "model"))


def _table(sheet: Sheet, calls: dict[str, list[TrialCall]]) -> Table:
    graded = sheet.classes if len(sheet.classes) > 2 else []
    notes = ["warning", SEEN] if sheet.seen.any() else ["warning"]

    def rows() -> Iterator[list[Any]]:
        for method in calls:
            for item, trial, call in calls[method]:
                image = sheet.images[item]
                leads = [None if call.score is None else call.scores[label] for label in graded]
                noted = {"warning": as_text(call.warnings), SEEN: int(sheet.seen[item])}
                row = [image.id, method, trial.fold, image.label or "", call.label, call.score, *leads]
                yield row + [noted[column] for column in notes]

    scores = [f"score_{label}" for label in graded]
    return ["id", "method", "fold", "label", "predicted", "score", *scores, *notes], rows()


def _items(
    sheet: Sheet, trials: Sequence[Trial], cell_classes: list[str]
) -> tuple[list[Record], dict[int, ScoredImage]]:
    """The main method's table of images, and what the draw stage needs of each that did not fail."""
    rows: list[Record] = [
        dict.fromkeys(_ITEM_COLUMNS, "")
        | dict.fromkeys(["cells", "score", *_SLIDE_COLUMNS])
        | {"id": image.id, "label": image.label or "", "group": image.group or "", SEEN: int(seen)}
        for image, seen in zip(sheet.images, sheet.seen, strict=True)
    ]
    scored = {}
    for trial in trials:
        cell_scores = trial.unit.load(Called, "cell_scores").cell_scores
        for place, item in enumerate(trial.test):
            if failure := sheet.images[item].sources[trial.point].failure:
                rows[item] |= {"status": "failed", "message": failure}
                continue
            call = sheet.record(trial).calls[place]
            cells = cell_scores[place]
            kinds = list(dict.fromkeys(warning.kind for warning in call.warnings))
            scored[item] = ScoredImage(
                trial.point, cells and with_classes(cells, cell_classes), trial.unit.key, place, kinds
            )
            rows[item] |= {
                "fold": trial.fold,
                "status": call.label if call.score is None else "done",
                "cells": call.cell_count,
                "predicted": call.label,
                "score": call.score,
                "warning": as_text(call.warnings),
                "tiles": call.tile_count,
                "tissue_area_mm2": call.tissue_mm2,
                "positive_area_mm2": call.positive_mm2,
            }
    shown = shown_ids(rows)
    return rows, {item: replace(image, shown=rows[item]["id"] in shown) for item, image in scored.items()}


def with_classes(scores: CellScores, classes: list[str]) -> CellScores:
    """A class that this fit never saw keeps its column and its colour, with the score 0."""
    if scores.shares is None:
        return replace(scores, classes=classes)
    keys = [word_key(name) for name in classes]
    shares = np.zeros((len(scores.shares), len(classes)), scores.shares.dtype)
    shares[:, [keys.index(word_key(name)) for name in scores.classes]] = scores.shares
    return replace(scores, classes=classes, shares=shares)
