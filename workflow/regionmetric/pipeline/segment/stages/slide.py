"""A saved model on a slide: each window's mask, and then the whole."""

import math
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path

import numpy as np
from PIL import Image

from regionmetric.errors import warn
from regionmetric.files.marks.masks import palette
from regionmetric.files.pictures.photos import open_picture
from regionmetric.files.pictures.sets import PictureFiles
from regionmetric.models.segment.pyramid import write_pyramid
from regionmetric.models.segment.slides import glass_value, strips
from regionmetric.models.warning import ResultWarning
from regionmetric.picture.picture import Picture
from regionmetric.picture.resize import resample
from regionmetric.picture.slide import Slide, SlideWindow
from regionmetric.pipeline.engine.task import Task, Unit
from regionmetric.pipeline.segment.loading import load_saved
from regionmetric.pipeline.segment.records import Drawn, Learned, Sketch, key_of
from regionmetric.report.overlays import overlay, thumbnail
from regionmetric.report.pictures import jpeg
from regionmetric.settings.photos import PhotoSettings


@dataclass(frozen=True)
class WindowMask:
    window: SlideWindow
    mask: np.ndarray
    """At the level that was read. It is 0 where the file is damaged."""
    areas: np.ndarray
    """(256,): how many of the slide's full-size pixels have each value."""
    confidence: float | None
    warnings: tuple[ResultWarning, ...] = ()


def segment_window(
    task: Task, photo: PictureFiles, model: Path, windows: list[SlideWindow] | None
) -> WindowMask:
    """A unit has one window."""
    slide = _opened(photo, task.settings.photos.model_dump_json())
    segmenter = load_saved(model)
    window = (windows or segmenter.find_windows(slide) or [])[0]
    result = next(segmenter.predict_windows(slide, [window]))
    if isinstance(result, ResultWarning):
        warn(result.detail)
        nothing = np.zeros((1, 1), np.uint8)
        return WindowMask(window, nothing, _areas(nothing, window), 0)
    confidence = None if result.confidence is None else float(result.confidence.mean() / 255)
    return WindowMask(window, result.mask, _areas(result.mask, window), confidence, result.warnings)


def _areas(mask: np.ndarray, window: SlideWindow) -> np.ndarray:
    width, height = window.box[2:]
    return np.array(Image.fromarray(resample(mask, (height, width))).histogram())


@lru_cache(1)
def _opened(photo: PictureFiles, settings: str) -> Picture:
    return open_picture(photo, PhotoSettings.model_validate_json(settings))


def segment_slide(
    task: Task,
    method: str,
    photo: PictureFiles,
    model: Path,
    masks: list[Unit[WindowMask]],
) -> Drawn:
    windows = [unit.load(WindowMask, "window").window for unit in masks]
    slide = open_picture(photo, task.settings.photos)
    classes = load_saved(model).classes

    def mask_of(place: int) -> np.ndarray:
        return masks[place].load(WindowMask).mask

    with task.publishing(f"masks/{task.label}.tif") as file:
        small = write_pyramid(file, slide, strips(slide.shape, windows, mask_of), classes.colours)
    shown = Slide(slide).overview(slide.shape[1] / small.shape[1]).photo
    colours = palette(classes.colours)
    mask = resample(small, shown.shape)
    task.publish(
        f"overlays/{task.label}.jpg", jpeg(overlay(shown, mask, colours, classes.object_id), quality=90)
    )

    busy = [place for place, window in enumerate(windows) if not window.context["glass"]]
    glass = glass_value(windows, mask_of)
    parts = [masks[place].load(WindowMask, "areas", "confidence", "warnings") for place in busy]
    areas = sum((part.areas for part in parts), np.zeros(256, np.int64))
    areas[glass] += math.prod(slide.shape) - areas.sum()
    classes = replace(classes, background=classes.background or glass or int(areas[1:].argmax()) + 1)
    ids = np.array(classes.ids)
    area = int(areas[ids[classes.kept(ids)]].sum())

    confidences = [part.confidence for part in parts if part.confidence is not None]
    size = slide.pixel_size
    return Drawn(
        {method: Learned(0, {}, float(np.mean(confidences)) if confidences else None, None, {}, {})},
        {method: Sketch(jpeg(thumbnail(shown, mask, colours, classes.object_id)), None, colours[:0])},
        jpeg(thumbnail(shown, np.zeros_like(mask), colours, strokes=True)),
        empty=not area,
        key=key_of(classes),
        extent={"area": area, "area_mm2": size and area * size[0] * size[1] / 1e6},
        warnings=tuple(dict.fromkeys(warning for part in parts for warning in part.warnings)),
    )
