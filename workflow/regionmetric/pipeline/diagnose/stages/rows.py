"""A slide's cells as a table and as GeoJSON. They are written a few parts at a time, and then joined."""

from dataclasses import replace

import numpy as np

from regionmetric.files.marks.geojson import collection_chunks, features_bytes
from regionmetric.files.tables.delimited import columns_bytes, tsv_bytes
from regionmetric.models.diagnose.cells import CellShapes
from regionmetric.models.diagnose.diagnosis import cell_columns
from regionmetric.pipeline.diagnose.chosen import chosen_call
from regionmetric.pipeline.diagnose.records import Called, CellRows, Part
from regionmetric.pipeline.diagnose.stages.draw import as_geojson
from regionmetric.pipeline.diagnose.stages.results import Results
from regionmetric.pipeline.engine.task import Task, Unit

_COLUMNS_WITHOUT_CELLS = ["cell", "x", "y", "label", "predicted", "score"]


def diagnose_rows(
    task: Task,
    results: Unit[Results],
    chunk: int,
    fits: list[Unit[Called]],
    parts: list[list[Unit[Part]]],
    first: list[int],
) -> CellRows:
    """For each sweep point, `parts` are consecutive ones of the slide, which has `first` before them."""
    if (chosen := chosen_call(task.label, results, chunk, fits)) is None:
        return CellRows(b"", b"", b"")
    scores = chosen.slide.cells
    tiles = [tile for unit in parts[chosen.point] for tile in unit.load(Part, "cells").cells if tile]
    shapes = CellShapes.join([tile.shapes for tile in tiles])
    start = sum(chosen.slide.sizes[: first[chosen.point]])
    counted = scores.counted[start : start + len(shapes.numbers)]
    if not counted.any():
        return CellRows(b"", b"", b"")
    places = np.count_nonzero(scores.counted[:start]) + np.arange(np.count_nonzero(counted))
    shapes = replace(shapes.take(counted), numbers=places + 1)
    shares = None if scores.shares is None else scores.shares[places]
    columns = cell_columns(shapes, replace(scores, shares=shares))
    calls = {name: values for name, values in columns.items() if name not in shapes.columns}
    return CellRows(
        tsv_bytes(list(columns), ()),
        columns_bytes(columns, header=False),
        features_bytes(as_geojson(calls, shapes, scores.classes)),
    )


def diagnose_join(task: Task, results: Unit[Results], chunk: int, pieces: list[Unit[CellRows]]) -> None:
    """It writes nothing if the slide or a piece has failed."""
    outcome = results.get(Results, f"scored/{chunk}")
    if not outcome or task.label not in outcome.scored[chunk] or any(piece.failure for piece in pieces):
        return
    headers = (piece.load(CellRows, "header").header for piece in pieces)
    with task.publishing(f"cells/{task.label}.tsv") as table:
        table.write(next(filter(None, headers), tsv_bytes(_COLUMNS_WITHOUT_CELLS, ())))
        table.writelines(piece.load(CellRows, "rows").rows for piece in pieces)
    with task.publishing(f"cells/{task.label}.geojson") as outlines:
        outlines.writelines(collection_chunks(piece.load(CellRows, "features").features for piece in pieces))
