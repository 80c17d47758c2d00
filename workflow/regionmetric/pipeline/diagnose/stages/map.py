"""A slide's outputs: its tiles, heat map and regions."""

import numpy as np

from regionmetric.files.marks.geojson import collection_bytes
from regionmetric.files.pictures.photos import open_picture
from regionmetric.files.pictures.sets import PictureFiles
from regionmetric.files.tables.delimited import columns_bytes
from regionmetric.models.diagnose.diagnosis import TileScores
from regionmetric.models.diagnose.heatmap import (
    called_regions,
    heatmap,
    tissue_map,
    with_numbered_boxes,
    with_scale_bar,
)
from regionmetric.models.diagnose.slide_call import background_of
from regionmetric.models.diagnose.spec import CellSpec
from regionmetric.models.diagnose.tiling import tissue_of
from regionmetric.picture.slide import Slide
from regionmetric.pipeline.diagnose.chosen import chosen_call
from regionmetric.pipeline.diagnose.records import Called, Drawn, Sketch, Specimen
from regionmetric.pipeline.diagnose.stages.results import Results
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
    fits: list[Unit[Called]],
) -> Drawn:
    """`fits` are all that may have been chosen to call the slide."""
    name = task.label
    if (chosen := chosen_call(name, results, chunk, fits)) is None:
        return Drawn({})
    tiles, classes = chosen.slide.tiles, chosen.classes
    task.publish(f"tiles/{name}.tsv", columns_bytes(tiles.columns(classes)))
    task.publish(f"regions/{name}.geojson", collection_bytes(called_regions(tiles, classes)))

    slide = Slide(spec.conform(open_picture(image, task.settings.photos)))
    overview, tissue = tissue_of(slide, tiles.scale.zoom)
    if tiles.scale.pixel_size:
        bar = overview.steps[0] * tiles.scale.pixel_size / 1000, "mm"
    else:
        bar = overview.steps[0], "pixels"
    heat = with_scale_bar(heatmap(overview, tissue, tiles, classes), *bar)
    suspicious = _suspicious(tiles, classes)
    zoom = np.divide(heat.shape[1::-1], overview.photo.shape[1::-1]) / overview.steps
    heat = with_numbered_boxes(heat, tiles.boxes[list(suspicious)] * np.tile(zoom, 2))
    mask = with_scale_bar(tissue_map(overview, tissue), *bar)
    task.publish(f"heatmaps/{name}.jpg", jpeg(heat, quality=88))
    task.publish(f"overlays/{name}.jpg", jpeg(mask, quality=88))
    specimens = []
    for place, lead in suspicious.items():
        x, y, width, height = tiles.boxes[place].tolist()
        picture = jpeg(slide.cut((x, y, width, height), 1).photo, 2048, 75)
        specimens.append(Specimen(classes[tiles.leads[place].argmax()], lead, picture, x, y))
    return Drawn({name: Sketch(jpeg(heat, _SHOWN, 75), classes, specimens, jpeg(mask, _SHOWN, 70))})


def _suspicious(tiles: TileScores, classes: list[str]) -> dict[int, float]:
    """The places and leads of the tiles surest to be of another class than the background.

    Of each call, the warned come last.
    """
    best = np.where(np.arange(len(classes)) == background_of(classes), -np.inf, tiles.leads).max(axis=1)
    called = np.flatnonzero(tiles.called)
    ranked = sorted(called, key=lambda place: (best[place] <= 0, bool(tiles.warnings[place]), -best[place]))
    return {int(place): float(best[place]) for place in ranked[:_SUSPICIOUS]}
