"""A photo's outputs from the main method, and each method's picture and learned space for the report."""

from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from regionmetric.engine.task import Task, Unit
from regionmetric.files.legend import Legend
from regionmetric.files.masks import cutout_png, mask_png, palette
from regionmetric.files.photos import read_photo
from regionmetric.jobs.segment.arguments import Attempt
from regionmetric.jobs.segment.measure import kept_pixels, measure_objects
from regionmetric.jobs.segment.records import Drawn, Learned, Scored, Segmented, Sketch, Superpixels
from regionmetric.jobs.segment.scores import informative_plane, region_classes
from regionmetric.report.overlays import grey_png, overlay, thumbnail
from regionmetric.report.pictures import jpeg
from regionmetric.settings.photos import PhotoSettings
from regionmetric.study.comparison import Comparison


def segment_draw(
    task: Task,
    photo: Path,
    legend: Legend,
    attempts: dict[str, list[Attempt]],
    reading: list[dict[str, Any]],
    choice: Unit[Comparison] | None,
    fold: str,
) -> Drawn:
    """`attempts` are by method and sweep point, and `reading` has each point's `photos` settings."""
    comparison = (choice and choice.get(Comparison)) or Comparison()
    read, drawn = lru_cache(1)(partial(read_photo, photo)), Drawn()
    for method, by_point in attempts.items():
        point = comparison.choice(method).get(fold, 0)
        attempt, main = by_point[point], not drawn.methods
        if (fit := attempt.fit.get(Segmented)) is None:
            if main:
                break
            continue
        pixels = read(PhotoSettings(**reading[point]))
        merged = Legend(fit.legend.names | legend.names, fit.legend.colours | legend.colours)
        colours, truth = palette(merged.colours), attempt.score.get(Scored) if attempt.score else None
        confidence = None if fit.confidence is None else float(fit.confidence.mean() / 255)
        scores = truth.scores if truth else {}
        drawn.methods[method] = Learned(point, scores, confidence, fit.objective, fit.weights, fit.chosen)
        plane, classes = None, np.zeros(0, np.uint8)
        if fit.embedding is not None:
            regions = attempt.features.load(Superpixels, "labels").labels
            classes = truth.region_classes if truth else region_classes(regions, fit.mask)
            plane = informative_plane(fit.embedding, classes)[classes > 0]
        picture = jpeg(thumbnail(pixels, fit.mask, colours, fit.object_id))
        drawn.sketches[method] = Sketch(picture, plane, colours[classes[classes > 0]])
        if main:
            drawn.objects = _publish(task, pixels, fit, merged)
            drawn.seeds = jpeg(thumbnail(pixels, fit.painted, colours, strokes=True))
    return drawn


def _publish(task: Task, photo: np.ndarray, fit: Segmented, legend: Legend) -> list[list[object]]:
    mask, name = fit.mask, task.label
    keep = kept_pixels(mask, fit.object_id)
    tinted = overlay(photo, mask, palette(legend.colours), fit.object_id)
    task.publish(f"masks/{name}.png", mask_png(mask, legend.colours))
    task.publish(f"cutouts/{name}.png", cutout_png(photo, keep))
    task.publish(f"overlays/{name}.jpg", jpeg(tinted, quality=90))
    if fit.confidence is not None:
        task.publish(f"confidence/{name}.png", grey_png(fit.confidence, mask.shape))
    rows = measure_objects(np.where(keep, mask, 0))
    return [[number, key, legend.names.get(int(key)), *shape] for number, (key, *shape) in enumerate(rows, 1)]
