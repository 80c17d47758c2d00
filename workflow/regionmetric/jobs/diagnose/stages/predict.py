"""Score images, slides and their cells with a saved model."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import numpy as np

from regionmetric.engine.task import Task
from regionmetric.files import store
from regionmetric.jobs.diagnose.arguments import Source
from regionmetric.jobs.diagnose.model import Model, load_model
from regionmetric.jobs.diagnose.records import Call, Called, CellScores, Driver, Tiled
from regionmetric.jobs.diagnose.slide_call import background_of, seen_once, slide_scores, slide_warning
from regionmetric.jobs.diagnose.sources import pieces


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
            if tissue.labels is not None and own.shares is not None:
                called = np.array(model.cell_classes)[own.shares.argmax(axis=1)]
                pairs.update(zip(tissue.labels[own.counted].tolist(), called.tolist(), strict=True))
        scores.append(leads)
        calls.append(call)
        cells.append(own)
    labelled = [(true, called, count) for (true, called), count in sorted(pairs.items()) if true]
    table = np.reshape(scores, (len(scores), len(model.classes)))
    return Called(table, model.cell_classes, calls, cells, labelled, slides)


def _slide(model: Model, source: Source) -> tuple[np.ndarray, Call, Tiled]:
    none, size, apart = np.full(len(model.classes), np.nan), None, 0.0
    tiles: list[float] = []
    scores, warnings, counted, shares, centres = (
        [],
        [],
        [np.zeros(0, bool)],
        [],
        [np.zeros((0, 2))],
    )
    for piece in pieces(source):
        tissue, size, apart = piece.tissue, piece.pixel_size, piece.diameter / 2
        verdict = model.judge(tissue) if tissue and tissue.counted.any() else None
        tiles += piece.tile or ()
        scores.append(verdict.scores if verdict else none)
        warnings.append("; ".join(verdict.warnings) if verdict else "damaged: not read" * (tissue is None))
        if tissue:
            counted.append(tissue.counted)
            centres.append(tissue.centres[tissue.counted])
        if verdict and verdict.shares is not None:
            shares.append(verdict.shares.astype(np.float16))
    table, boxes, kept = (
        model.tile_scores(np.reshape(scores, (-1, len(none)))),
        np.array(tiles, float).reshape(-1, 5),
        np.concatenate(counted),
    )
    once = seen_once(centres[1:], apart)
    kept[kept] = once
    tiled = Tiled(table, warnings, kept, np.concatenate(shares)[once] if shares else None)
    called = ~np.isnan(table[:, 0])
    if not called.any():
        return (
            none,
            Call(0, "no tissue: none with the colours of H&E was found" * (not tiles), len(boxes)),
            tiled,
        )
    doubted = np.array([bool(text) for text in warnings])
    leads = slide_scores(table[called], boxes[called, :4], doubted[called], model.classes)
    background = background_of(model.classes)
    positive = (
        table.argmax(axis=1) == leads.argmax() if background is None else table.argmax(axis=1) != background
    )
    areas = [
        float(boxes[rows, 4].sum() * size**2 / 1e6) if size else None for rows in (called, called & positive)
    ]
    return leads, Call(int(once.sum()), slide_warning(warnings, int(called.sum())), len(boxes), *areas), tiled
