"""A picture's outputs from the main method, and each method's sketch and learned space for the report."""

from dataclasses import replace
from functools import lru_cache
from typing import Any

import numpy as np

from regionmetric.errors import warn
from regionmetric.files.marks.legend import Legend
from regionmetric.files.marks.masks import palette
from regionmetric.files.pictures.photos import open_picture
from regionmetric.files.pictures.sets import PictureFiles
from regionmetric.models.segment.segmentation import Segmentation
from regionmetric.pipeline.engine.task import Task, Unit
from regionmetric.pipeline.segment.arguments import Attempt
from regionmetric.pipeline.segment.outputs import publish_masks, publish_objects
from regionmetric.pipeline.segment.records import Drawn, Learned, Scored, Sketch, Superpixels
from regionmetric.pipeline.segment.scores import informative_plane, region_classes
from regionmetric.pipeline.study.comparison import Comparison
from regionmetric.report.overlays import hatched, overlay, thumbnail
from regionmetric.report.pictures import jpeg
from regionmetric.settings.photos import PhotoSettings


def segment_draw(
    task: Task,
    photo: PictureFiles,
    legend: Legend,
    attempts: dict[str, list[Attempt]],
    reading: list[dict[str, Any]],
    choice: Unit[Comparison] | None,
    fold: str,
    channel_names: list[tuple[str, ...]],
) -> Drawn:
    """`attempts` are by method and sweep point, and `reading` has each point's `photos` settings.

    `channel_names` has, for each point, the names under which the picture's channels are measured.
    """
    comparison, drawn = (choice and choice.get(Comparison)) or Comparison(), Drawn()
    opened = lru_cache(1)(lambda point: open_picture(photo, PhotoSettings(**reading[point])))

    def publish(path: str, data: bytes) -> None:
        task.publish(path.format(task.label), data)

    for method, by_point in attempts.items():
        point = comparison.choice(method).get(fold, 0)
        attempt, main = by_point[point], not drawn.methods
        if (fit := attempt.fit.get(Segmentation)) is None:
            if main:
                break
            continue
        picture = opened(point)
        fit = replace(fit, classes=fit.classes.named(legend))
        object_id = fit.classes.object_id
        colours, truth = palette(fit.classes.colours), attempt.score.get(Scored) if attempt.score else None
        confidence = None if fit.confidence is None else float(fit.confidence.mean() / 255)
        scores = truth.scores if truth else {}
        drawn.methods[method] = Learned(point, scores, confidence, fit.objective, fit.weights, fit.chosen)
        space, classes = None, np.zeros(0, np.uint8)
        if fit.embedding is not None and attempt.features:
            regions = attempt.features.load(Superpixels, "labels").labels
            known = truth.region_classes if truth else None
            classes = region_classes(regions, fit.mask) if known is None else known
            space = informative_plane(fit.embedding, classes)[classes > 0]
        if main:
            drawn.warnings = fit.warnings
            drawn.times = picture.times
            drawn.time_step = picture.time_step
            named = replace(picture, channels=channel_names[point])
            drawn.objects = publish_objects(publish, named, fit)
        plane = fit.shown_plane(picture)
        pixels = picture.rgb(plane) if attempt.features else picture.legible(plane)
        mask, painted = (labels.reshape(-1, *picture.shape)[plane] for labels in (fit.mask, fit.painted))
        objects = None if fit.instances is None else fit.instances.reshape(-1, *picture.shape)[plane]
        small = thumbnail(pixels, mask, colours, object_id, objects=objects)
        sketch = jpeg(hatched(small, truth.wrong) if truth else small, quality=75)
        drawn.sketches[method] = Sketch(sketch, space, colours[classes[classes > 0]])
        if main:
            drawn.seeds = jpeg(thumbnail(pixels, painted, colours, strokes=True), quality=75)
            drawn.truth = (
                jpeg(thumbnail(pixels, truth.truth, colours, object_id), quality=75) if truth else b""
            )
            unpainted, kept = fit.painted == 0, fit.kept
            drawn.empty = not (kept & unpainted if unpainted.mean() > 0.9 else kept).any()
            # An unpainted picture may well be a negative control.
            if drawn.empty and fit.painted.any():
                warn("nothing was found: the mask is empty, but for any strokes")
            publish_masks(publish, picture, pixels, fit)
            tinted = overlay(pixels, mask, colours, object_id, objects)
            publish("overlays/{}.jpg", jpeg(tinted, quality=90))
    return drawn
