"""Score images, slides and their cells with a saved model."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import numpy as np

from regionmetric.files import store
from regionmetric.models.diagnose.model import Model, load_model
from regionmetric.models.diagnose.slide_call import (
    background_of,
    seen_once,
    slide_scores,
    slide_warning,
    undecided_reason,
)
from regionmetric.pipeline.diagnose.arguments import Source
from regionmetric.pipeline.diagnose.records import Call, Called, CellScores, Driver, Tiled
from regionmetric.pipeline.diagnose.sources import pieces
from regionmetric.pipeline.engine.task import Task


def diagnose_predict(task: Task, model: Path, test: list[Source]) -> Called:
    record = store.read(model, "model", ["model", "drivers"])
    with store.complete(model, "model of diagnose"):
        fitted, drivers = load_model(record["model"]), [Driver(**one) for one in record.get("drivers", ())]
    return replace(apply(fitted, test), drivers=drivers)


def apply(model: Model, sources: Iterable[Source]) -> Called:
    scores, calls, slides = [], [], {}
    cells: list[CellScores | None] = []
    pairs: Counter[tuple[str, str]] = Counter()
    for place, source in enumerate(sources):
        leads, call, own = np.full(len(model.classes), np.nan), Call(), None
        if source.parts and not source.failure:
            leads, call, slides[place] = _slide(model, source)
        elif not source.failure and (tissue := next(pieces(source)).tissue) and tissue.counted.any():
            verdict = model.judge(tissue)
            leads, call = verdict.scores, Call(len(verdict.oddness), "; ".join(verdict.warnings))
            own = CellScores(tissue.counted, verdict.shares, verdict.oddness)
            if tissue.labels is not None and own.shares is not None and not source.seen:
                called = np.array(model.cell_classes)[own.shares.argmax(axis=1)]
                pairs.update(zip(tissue.labels[own.counted].tolist(), called.tolist(), strict=True))
        if source.regions and not (call.cells or call.undecided or source.failure):
            reason = source.region_fault or "no cell lies within the regions"
            call = call._replace(warning=f"{source.regions.name}: {reason}")
        scores.append(leads)
        calls.append(call)
        cells.append(own)
    labelled = [(true, called, count) for (true, called), count in sorted(pairs.items()) if true]
    table = np.reshape(scores, (len(scores), len(model.classes)))
    return Called(table, model.cell_classes, calls, cells, labelled, slides)


def _slide(model: Model, source: Source) -> tuple[np.ndarray, Call, Tiled]:
    no_scores = np.full(len(model.classes), np.nan)
    pixel_size, diameter = None, 0.0
    tiles: list[float] = []
    scores, warnings, cell_counts, shares, centres = [], [], [], [], []
    counted = [np.zeros(0, bool)]
    for piece in pieces(source):
        tissue, pixel_size, diameter = piece.tissue, piece.pixel_size, piece.diameter
        verdict = model.judge(tissue) if tissue and tissue.counted.any() else None
        tiles += piece.tile or ()
        scores.append(verdict.scores if verdict else no_scores)
        cell_counts.append(len(verdict.oddness) if verdict else 0)
        if tissue is None:
            warnings.append("damaged: not read")
        else:
            warnings.append("; ".join(verdict.warnings) if verdict else "")
            counted.append(tissue.counted)
            centres.append(tissue.centres[tissue.counted])
        if verdict and verdict.shares is not None:
            shares.append(verdict.shares.astype(np.float16))
    table = model.tile_scores(np.reshape(scores, (-1, len(model.classes))))
    boxes = np.array(tiles, float).reshape(-1, 5)
    kept = np.concatenate(counted)
    once = seen_once(centres, diameter / 2)
    kept[kept] = once
    tiled = Tiled(table, warnings, kept, np.concatenate(shares)[once] if shares else None)

    called = ~np.isnan(table[:, 0])
    warned = np.array([bool(text) for text in warnings], bool)
    used = called | warned
    if not used.any():
        warning = "" if tiles else "no tissue: none with the colours of H&E was found"
        return no_scores, Call(0, warning, len(boxes)), tiled
    leads = slide_scores(
        table[used], boxes[used, :4], warned[used], model.classes, np.array(cell_counts)[used]
    )
    warning = slide_warning(warnings, int(called.sum()))
    tissue_mm2 = positive_mm2 = None
    undecided = bool(np.isnan(leads[0]))
    if undecided:
        warning = "; ".join(filter(None, [undecided_reason(warnings), warning]))
    if pixel_size:
        areas = boxes[:, 4] * pixel_size**2 / 1e6
        tissue_mm2 = float(areas[called].sum())
        if (background := background_of(model.classes)) is not None:
            positive_mm2 = float(areas[called & (table.argmax(axis=1) != background)].sum())
        elif not undecided:
            positive_mm2 = float(areas[called & (table.argmax(axis=1) == leads.argmax())].sum())
    return leads, Call(int(once.sum()), warning, len(boxes), tissue_mm2, positive_mm2, undecided), tiled
