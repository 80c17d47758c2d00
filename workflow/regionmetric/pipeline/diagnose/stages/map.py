"""A slide's outputs: its tiles, heat map, regions and cells. The cells are written a tile at a time."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from regionmetric.files.marks.geojson import collection_bytes, collection_chunks
from regionmetric.files.pictures.photos import open_picture
from regionmetric.files.pictures.sets import PictureFiles
from regionmetric.files.tables.delimited import columns_bytes, tsv_bytes
from regionmetric.models.diagnose.labels import NO_CELLS
from regionmetric.models.diagnose.slide_call import background_of
from regionmetric.models.diagnose.tiling import tissue_of
from regionmetric.picture.slide import Slide
from regionmetric.pipeline.diagnose.arguments import Source
from regionmetric.pipeline.diagnose.cell_files import cell_outputs
from regionmetric.pipeline.diagnose.heatmap import called_regions, heatmap, tissue_map, with_scale_bar
from regionmetric.pipeline.diagnose.records import Called, Drawn, Part, Sketch, Specimen, Tile, Tiled
from regionmetric.pipeline.diagnose.stages.results import Results
from regionmetric.pipeline.engine.task import Task, Unit
from regionmetric.report.pictures import jpeg
from regionmetric.text import word_key

_SUSPICIOUS = 4
_SHOWN = 1100


def diagnose_map(
    task: Task,
    results: Unit[Results],
    chunk: int,
    image: PictureFiles,
    sources: list[Source],
    fits: list[Unit[Called]],
) -> Drawn:
    """`sources` are at each sweep point, and `fits` are all that may have been chosen to call the slide."""
    found, name = results.get(Results, f"views/{chunk}", "classes"), task.label
    if not found or (view := found.views[chunk].get(name)) is None:
        return Drawn({})
    fit = next(unit for unit in fits if unit.key == view.fit).load(
        Called, f"slides/{view.place}", "cell_classes"
    )
    tiled, parts, classes = fit.slides[view.place], sources[view.point].parts, found.classes
    tiles = [tile for unit in parts for tile in unit.load(Part, "tiles").tiles]
    best = tiled.scores.argmax(axis=1)
    scores = tiled.scores[:, 1] if len(classes) == 2 else tiled.scores.max(axis=1)
    calls = [NO_CELLS if np.isnan(score) else classes[code] for code, score in zip(best, scores, strict=True)]
    calls = [
        "" if text.startswith("damaged") else call for call, text in zip(calls, tiled.warnings, strict=True)
    ]
    rows = zip(tiles, calls, scores.round(5).tolist(), tiled.warnings, strict=True)
    columns = ["x", "y", "width", "height", "predicted", "score", "warning"]
    task.publish(f"tiles/{name}.tsv", tsv_bytes(columns, ([*tile[:4], *rest] for tile, *rest in rows)))
    task.publish(f"regions/{name}.geojson", collection_bytes(called_regions(tiles, tiled.scores, classes)))
    places = [[*map(word_key, view.classes)].index(word_key(one)) for one in fit.cell_classes]
    _publish_cells(task, parts, tiled, view.classes, np.eye(len(view.classes))[places])

    slide, scale = Slide(open_picture(image, task.settings.photos)), parts[0].load(Part, "zoom", "pixel_size")
    overview, tissue = tissue_of(slide, scale.zoom)
    bar = (
        (overview.steps[0] * scale.pixel_size / 1000, "mm")
        if scale.pixel_size
        else (overview.steps[0], "pixels")
    )
    heat = with_scale_bar(heatmap(overview, tissue, tiles, tiled.scores, classes), *bar)
    mask = with_scale_bar(tissue_map(overview, tissue), *bar)
    task.publish(f"heatmaps/{name}.jpg", jpeg(heat, quality=88))
    task.publish(f"overlays/{name}.jpg", jpeg(mask, quality=88))
    specimens = _suspicious(slide, tiles, tiled, classes)
    return Drawn({name: Sketch(jpeg(heat, _SHOWN, 75), classes, specimens, jpeg(mask, _SHOWN, 70))})


def _publish_cells(
    task: Task, parts: list[Unit[Part]], tiled: Tiled, classes: list[str], spread: np.ndarray
) -> None:
    with (
        task.publishing(f"cells/{task.label}.tsv") as table,
        task.publishing(f"cells/{task.label}.geojson") as outlines,
    ):

        def features() -> Iterator[dict[str, Any]]:
            seen = kept = 0
            for found in (one for unit in parts for one in unit.load(Part, "cells").cells if one):
                counted = tiled.counted[seen : (seen := seen + len(found.tissue))]
                if count := int(counted.sum()):
                    shapes = replace(found.shapes.take(counted), numbers=np.arange(count) + kept + 1)
                    shares = None if tiled.shares is None else tiled.shares[kept : kept + count] @ spread
                    columns, own = cell_outputs(shapes, classes, shares, measured=False)
                    table.write(columns_bytes(columns, header=not kept))
                    kept += count
                    yield from own
            if not kept:
                table.write(tsv_bytes(["cell", "x", "y", "label", "predicted", "score"], ()))

        outlines.writelines(collection_chunks(features()))


def _suspicious(slide: Slide, tiles: list[Tile], tiled: Tiled, classes: list[str]) -> list[Specimen]:
    """The tiles surest to be of another class than the background. Of each call, the warned come last."""
    scores = np.where(np.arange(len(classes)) == background_of(classes), -np.inf, tiled.scores)
    called = np.flatnonzero(~np.isnan(tiled.scores[:, 0]))
    best = scores.max(axis=1)
    ranked = sorted(called, key=lambda place: (best[place] <= 0, bool(tiled.warnings[place]), -best[place]))
    return [
        Specimen(
            classes[tiled.scores[place].argmax()],
            float(scores[place].max()),
            jpeg(slide.cut(tiles[place][:4], 1).photo, 2048, 75),
            *tiles[place][:2],
        )
        for place in ranked[:_SUSPICIOUS]
    ]
