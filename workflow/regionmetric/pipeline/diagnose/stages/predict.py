"""Score images, slides and their cells with a saved model."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import numpy as np

from regionmetric.files.migrate.model import read_model
from regionmetric.models.diagnose.diagnoser import Diagnoser
from regionmetric.models.diagnose.diagnosis import NOT_READ, Call, CellScores, Diagnosis
from regionmetric.models.diagnose.slide_call import join_tiles
from regionmetric.models.warning import ResultWarning
from regionmetric.pipeline.diagnose.arguments import Source
from regionmetric.pipeline.diagnose.records import Called, Part
from regionmetric.pipeline.diagnose.sources import described_cells
from regionmetric.pipeline.engine.task import Task


def diagnose_predict(task: Task, model: Path, test: list[Source]) -> Called:
    return apply(Diagnoser.from_record(read_model(model), model), test)


def apply(model: Diagnoser, sources: Iterable[Source]) -> Called:
    weights = model.fitted_weights
    calls, slides = [], {}
    cell_scores: list[CellScores | None] = []
    pairs: Counter[tuple[str, str]] = Counter()
    for place, source in enumerate(sources):
        call = Call.of(weights.classes)
        scores = None
        if source.parts and not source.failure:
            slides[place] = _slide(model, source)
            call = slides[place].call
        elif not source.failure:
            (cells,) = described_cells(source)
            assert cells is not None
            diagnosis = model.predict_features(cells).with_cells_withheld()
            call, scores = diagnosis.call, diagnosis.cell_scores
            if cells.features.labels is not None and scores.classes and not source.seen:
                pairs.update(_cell_pairs(cells.features.labels[scores.counted].tolist(), scores))
        if source.regions and not (call.cell_count or call.undecided or source.failure):
            reason = source.region_fault or "no cell lies within the regions"
            call = replace(call, warnings=(ResultWarning("regions", f"{source.regions.name}: {reason}"),))
        calls.append(call)
        cell_scores.append(scores)
    labelled = [(true, called, count) for (true, called), count in sorted(pairs.items()) if true]
    in_log_odds = weights.rule != "any"
    return Called(
        calls, weights.cell_classes, cell_scores, labelled, slides, in_log_odds, drivers=weights.drivers
    )


def _cell_pairs(labels: list[str], scores: CellScores) -> Iterable[tuple[str, str]]:
    """Each cell's label and what it is called. The cells of an undecided image stay in, as not right."""
    if scores.shares is None:
        return [(label, scores.unscored_label) for label in labels]
    return zip(labels, np.array(scores.classes)[scores.shares.argmax(axis=1)].tolist(), strict=True)


def _slide(model: Diagnoser, source: Source) -> Diagnosis:
    parts = [unit.load(Part, "windows", "scale") for unit in source.parts]
    windows = [window for part in parts for window in part.windows]
    tiles = (model.predict_features(cells) if cells else NOT_READ for cells in described_cells(source))
    return join_tiles(model.fitted_weights, windows, tiles, parts[0].scale)
