"""A slide's outputs: its tiles, heat map, regions and cells. The cells are written a tile at a time."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from regionmetric.files.marks.geojson import collection_bytes, collection_chunks
from regionmetric.files.pictures.photos import open_picture
from regionmetric.files.pictures.sets import PictureFiles
from regionmetric.files.tables.delimited import columns_bytes, tsv_bytes
from regionmetric.models.diagnose.diagnosis import CellScores, TileScores, cell_columns
from regionmetric.models.diagnose.heatmap import called_regions, heatmap, tissue_map, with_scale_bar
from regionmetric.models.diagnose.slide_call import background_of
from regionmetric.models.diagnose.spec import CellSpec
from regionmetric.models.diagnose.tiling import tissue_of
from regionmetric.picture.slide import Slide
from regionmetric.pipeline.diagnose.records import Called, Drawn, Part, Sketch, Specimen
from regionmetric.pipeline.diagnose.stages.draw import as_geojson
from regionmetric.pipeline.diagnose.stages.results import Results, with_classes
from regionmetric.pipeline.engine.task import Task, Unit
from regionmetric.report.pictures import jpeg

_SUSPICIOUS = 4
_SHOWN = 1100


def diagnose_map(
    task: Task,
    results: Unit[Results],
    chunk: int,
    image: PictureFiles,
    spec: CellSpec,
    parts: list[list[Unit[Part]]],
    fits: list[Unit[Called]],
) -> Drawn:
    """`parts` are by sweep point. `fits` are all that may have been chosen to call the slide."""
    name = task.label
    outcome = results.get(Results, f"scored/{chunk}", "classes", "cell_classes")
    if not outcome or (scored := outcome.scored[chunk].get(name)) is None:
        return Drawn({})
    fit = next(unit for unit in fits if unit.key == scored.fit)
    diagnosis = fit.load(Called, f"slides/{scored.place}").slides[scored.place]
    tiles, classes = diagnosis.tile_scores, outcome.classes
    assert tiles is not None
    task.publish(f"tiles/{name}.tsv", columns_bytes(tiles.columns(classes)))
    task.publish(f"regions/{name}.geojson", collection_bytes(called_regions(tiles, classes)))
    _publish_cells(task, parts[scored.point], with_classes(diagnosis.cell_scores, outcome.cell_classes))

    slide = Slide(spec.conform(open_picture(image, task.settings.photos)))
    overview, tissue = tissue_of(slide, tiles.scale.zoom)
    if tiles.scale.pixel_size:
        bar = overview.steps[0] * tiles.scale.pixel_size / 1000, "mm"
    else:
        bar = overview.steps[0], "pixels"
    heat = with_scale_bar(heatmap(overview, tissue, tiles, classes), *bar)
    mask = with_scale_bar(tissue_map(overview, tissue), *bar)
    task.publish(f"heatmaps/{name}.jpg", jpeg(heat, quality=88))
    task.publish(f"overlays/{name}.jpg", jpeg(mask, quality=88))
    specimens = _suspicious(slide, tiles, classes)
    return Drawn({name: Sketch(jpeg(heat, _SHOWN, 75), classes, specimens, jpeg(mask, _SHOWN, 70))})


def _publish_cells(task: Task, parts: list[Unit[Part]], scores: CellScores) -> None:
    with (
        task.publishing(f"cells/{task.label}.tsv") as table,
        task.publishing(f"cells/{task.label}.geojson") as outlines,
    ):

        def features() -> Iterator[dict[str, Any]]:
            seen = kept = 0
            for tile in (cells for unit in parts for cells in unit.load(Part, "cells").cells if cells):
                counted = scores.counted[seen : seen + len(tile.features)]
                seen += len(counted)
                if count := int(counted.sum()):
                    shapes = replace(tile.shapes.take(counted), numbers=np.arange(count) + kept + 1)
                    shares = None if scores.shares is None else scores.shares[kept : kept + count]
                    columns = cell_columns(shapes, replace(scores, shares=shares))
                    table.write(columns_bytes(columns, header=not kept))
                    kept += count
                    calls = {name: values for name, values in columns.items() if name not in shapes.columns}
                    yield from as_geojson(calls, shapes, scores.classes)
            if not kept:
                table.write(tsv_bytes(["cell", "x", "y", "label", "predicted", "score"], ()))

        outlines.writelines(collection_chunks(features()))


def _suspicious(slide: Slide, tiles: TileScores, classes: list[str]) -> list[Specimen]:
    """The tiles surest to be of another class than the background. Of each call, the warned come last."""
    best = np.where(np.arange(len(classes)) == background_of(classes), -np.inf, tiles.leads).max(axis=1)
    called = np.flatnonzero(tiles.called)
    ranked = sorted(called, key=lambda place: (best[place] <= 0, bool(tiles.warnings[place]), -best[place]))
    specimens = []
    for place in ranked[:_SUSPICIOUS]:
        x, y, width, height = tiles.boxes[place].tolist()
        picture = jpeg(slide.cut((x, y, width, height), 1).photo, 2048, 75)
        specimens.append(Specimen(classes[tiles.leads[place].argmax()], float(best[place]), picture, x, y))
    return specimens
