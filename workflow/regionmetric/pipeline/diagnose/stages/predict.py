"""Score images, slides and their cells with a saved model."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

import numpy as np

from regionmetric.files.digests import file_digest
from regionmetric.files.migrate.model import read_model
from regionmetric.models.diagnose.diagnoser import Diagnoser
from regionmetric.models.diagnose.diagnosis import NOT_READ, Call, CellScores
from regionmetric.models.diagnose.slide_call import JudgedTiles, call_slide
from regionmetric.models.warning import ResultWarning
from regionmetric.pipeline.diagnose.arguments import Source
from regionmetric.pipeline.diagnose.records import Called, CalledSlide, ScoredParts
from regionmetric.pipeline.diagnose.sources import cells_of_image, parts_of_slide
from regionmetric.pipeline.engine.task import Task


def diagnose_score(task: Task, model: Path, source: Source) -> ScoredParts:
    """`source` has some of a slide's parts."""
    return _score_parts(_saved_model(model, file_digest(model)), source)


def diagnose_predict(task: Task, model: Path, test: list[Source]) -> Called:
    return apply(_saved_model(model, file_digest(model)), test)


@lru_cache(1)
def _saved_model(path: Path, digest: str) -> Diagnoser:
    """A worker reads the file once for all its units, and again if it has another `digest`."""
    return Diagnoser.from_record(read_model(path), path)


def apply(model: Diagnoser, sources: Iterable[Source]) -> Called:
    weights = model.fitted_weights
    calls, slides = [], {}
    cell_scores: list[CellScores | None] = []
    pairs: Counter[tuple[str, str]] = Counter()
    for place, source in enumerate(sources):
        call = Call.of(weights.classes)
        scores = None
        if source.parts and not source.failure:
            call, slides[place] = _slide(model, source)
        elif not source.failure:
            cells = cells_of_image(source)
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


def _score_parts(model: Diagnoser, source: Source) -> ScoredParts:
    windows, judged, sizes = [], [], []
    for part in parts_of_slide(source):
        tiles = (model.predict_features(cells) if cells else NOT_READ for cells in part.cells)
        judged.append(JudgedTiles.of(model.fitted_weights.classes, tiles))
        sizes.append(len(judged[-1].counted))
        windows += part.windows
    return ScoredParts(windows, JudgedTiles.join(judged), part.scale, sizes)


def _slide(model: Diagnoser, source: Source) -> tuple[Call, CalledSlide]:
    """A model that has just been fitted scores the parts here."""
    scored = [unit.load(ScoredParts) for unit in source.scored] or [_score_parts(model, source)]
    windows = [window for parts in scored for window in parts.windows]
    tiles = JudgedTiles.join(parts.tiles for parts in scored)
    diagnosis = call_slide(model.fitted_weights, windows, tiles, scored[0].scale)
    assert diagnosis.tile_scores is not None
    sizes = [size for parts in scored for size in parts.sizes]
    return diagnosis.call, CalledSlide(diagnosis.tile_scores, diagnosis.cell_scores, sizes)
