"""A picture's outputs from the main method, and each method's sketch and learned space for the report."""

import math
from dataclasses import replace
from functools import lru_cache
from typing import Any

import numpy as np

from regionmetric.errors import warn
from regionmetric.files.marks.classes import Classes
from regionmetric.files.marks.legend import Legend
from regionmetric.files.marks.masks import palette
from regionmetric.files.pictures.photos import open_picture
from regionmetric.files.pictures.sets import PictureFiles
from regionmetric.models.segment.segmentation import Segmentation
from regionmetric.pipeline.engine.task import Task, Unit
from regionmetric.pipeline.segment.arguments import Attempt
from regionmetric.pipeline.segment.outputs import publish_masks, publish_objects
from regionmetric.pipeline.segment.records import Drawn, Learned, Scored, Sketch, Superpixels, key_of
from regionmetric.pipeline.segment.scores import informative_plane, region_classes
from regionmetric.pipeline.segment.spans import StoredResult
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

    for method, by_point in attempts.items():
        point = comparison.choice(method).get(fold, 0)
        attempt, main = by_point[point], not drawn.methods
        if any(span.fit.failure for span in attempt.spans):
            if main:
                break
            continue
        picture = opened(point)
        result = StoredResult(attempt.spans, picture)
        fit = attempt.spans[0].fit.load(
            Segmentation, "classes", "embedding", "objective", "weights", "chosen"
        )
        named = fit.classes.named(legend)
        object_id = named.object_id
        colours, truth = palette(named.colours), attempt.score.get(Scored) if attempt.score else None
        means = [plane.mean() / 255 for plane in result.planes("confidence")]
        confidence = float(np.mean(means)) if means else None
        scores = truth.scores if truth else {}
        drawn.methods[method] = Learned(point, scores, confidence, fit.objective, fit.weights, fit.chosen)
        plane = result.shown_plane
        mask, painted, objects = (result.plane(plane, name) for name in ("mask", "painted", "instances"))
        assert mask is not None and painted is not None
        space, classes = None, np.zeros(0, np.uint8)
        if fit.embedding is not None and attempt.features:
            regions = attempt.features.load(Superpixels, "labels").labels
            known = truth.region_classes if truth and _tells_classes(truth, named) else None
            classes = region_classes(regions, mask) if known is None else known
            space = informative_plane(fit.embedding, classes)[classes > 0]
        if main:
            drawn.warnings = result.warnings
            drawn.times = picture.times
            drawn.time_step = picture.time_step
            drawn.objects = publish_objects(
                task, result, named, replace(picture, channels=channel_names[point])
            )
        pixels = picture.rgb(plane) if attempt.features else picture.legible(plane)
        small = thumbnail(pixels, mask, colours, object_id, objects=objects)
        sketch = jpeg(hatched(small, truth.wrong) if truth else small, quality=75)
        drawn.sketches[method] = Sketch(sketch, space, colours[classes[classes > 0]])
        if main:
            drawn.seeds = jpeg(thumbnail(pixels, painted, colours, strokes=True), quality=75)
            drawn.key = key_of(named)
            if truth:
                drawn.truth = jpeg(_true_picture(pixels, truth, named), quality=75)
            drawn.empty = _is_empty(result)
            # An unpainted picture may well be a negative control.
            if drawn.empty and any(result.strokes):
                warn("nothing was found: the mask is empty, but for any strokes")
            publish_masks(task, result, named, pixels)
            tinted = overlay(pixels, mask, colours, object_id, objects)
            task.publish(f"overlays/{task.label}.jpg", jpeg(tinted, quality=90))
    return drawn


def _tells_classes(truth: Scored, classes: Classes) -> bool:
    """Whether the truth has the classes themselves, and not just the objects of several as one."""
    return truth.target is None or len(classes.ids) == 2


def _true_picture(pixels: np.ndarray, truth: Scored, classes: Classes) -> np.ndarray:
    """Each true object is outlined: in white if the truth does not give its class."""
    if _tells_classes(truth, classes):
        colours = palette(classes.colours)
        return thumbnail(pixels, truth.truth, colours, classes.object_id, objects=truth.objects)
    white = np.full((256, 3), 255, np.uint8)
    return thumbnail(pixels, truth.truth, white, truth.target, objects=truth.objects)


def _is_empty(result: StoredResult) -> bool:
    """Whether nothing is kept. Strokes do not count, unless they cover much of the picture."""
    is_sparse = sum(result.strokes) < 0.1 * result.picture.planes * math.prod(result.picture.shape)
    for frame in result.frames("mask", "painted", "classes"):
        kept = frame.kept
        if (kept & (frame.painted == 0) if is_sparse else kept).any():
            return False
    return True
