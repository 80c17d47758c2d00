"""A saved model on a slide: each window's mask, and then the whole."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path

import numpy as np

from regionmetric.errors import InputError, machine_trouble, warn
from regionmetric.files import store
from regionmetric.files.marks.masks import palette
from regionmetric.files.marks.seeds import Seeds
from regionmetric.files.pictures.photos import open_picture
from regionmetric.files.pictures.sets import PictureFiles
from regionmetric.models.segment.frame import Frame
from regionmetric.models.segment.learning import predict
from regionmetric.models.segment.records import Drawn, Learned, Sketch, Trained
from regionmetric.models.segment.slides import cropped, exposure_sample, window_of, write_pyramid
from regionmetric.picture.picture import Picture
from regionmetric.picture.resize import resample
from regionmetric.picture.slide import Box, Slide
from regionmetric.pipeline.engine.task import Task, Unit
from regionmetric.pipeline.segment.loading import load_model
from regionmetric.report.overlays import overlay, thumbnail
from regionmetric.report.pictures import jpeg
from regionmetric.settings.photos import PhotoSettings

_MARGIN = 192


@dataclass(frozen=True)
class Patch:
    mask: np.ndarray
    """At the model's scale. It is 0 where the file is damaged."""
    confidence: float
    background: int | None
    warnings: tuple[str, ...] = ()


def segment_window(
    task: Task, learner: str, photo: PictureFiles, model: Path, box: Box, sampled: list[tuple[int, int]]
) -> Patch:
    """The exposure is that of the `sampled` places."""
    trained = load_model(learner, model)
    slide, picture, sample = _opened(
        photo, task.settings.photos.model_dump_json(), trained.pixel_size, tuple(sampled)
    )
    outer, inner = window_of(slide, picture, box, _MARGIN)
    part = replace(cropped(picture, outer), sample=sample)
    try:
        part = replace(part, reader=Picture.of(part.read(), part.channels).reader)
    except InputError as error:
        if machine_trouble(error):
            raise
        warn(f"the window at x = {box[0]}, y = {box[1]} ({box[2]} x {box[3]} pixels) is left out: {error}")
        return Patch(np.zeros((1, 1), np.uint8), 0, None)
    found = predict(trained, Frame(part, Seeds(np.zeros(part.shape, np.uint8))))
    assert found.confidence is not None
    return Patch(
        found.mask[inner],
        float(found.confidence.mean() / 255),
        found.background,
        found.warnings,
    )


@lru_cache(1)
def _opened(
    photo: PictureFiles, settings: str, pixel_size: float | None, sampled: tuple[tuple[int, int], ...]
) -> tuple[Slide, Picture, Picture]:
    slide = Slide(open_picture(photo, PhotoSettings.model_validate_json(settings)))
    own = slide.full.pixel_size
    picture = slide.level_for(pixel_size / own[1] if own and pixel_size else 1)
    return slide, picture, exposure_sample(slide, picture, sampled)


def segment_slide(
    task: Task,
    method: str,
    photo: PictureFiles,
    model: Path,
    side: int,
    windows: list[tuple[int, int, Unit[Patch]]],
    glass: Unit[Patch] | None,
) -> Drawn:
    """`windows` have their x and y. All others are like `glass`, and get its commonest class."""
    slide, trained = (
        Slide(open_picture(photo, task.settings.photos)),
        store.load(model, "model", Trained, ["colours", "object"]),
    )
    (height, width), areas = slide.full.shape, np.zeros(256, np.int64)
    blank = int(np.bincount(glass.load(Patch).mask.ravel()).argmax()) if glass else 0
    rows: dict[int, list[tuple[int, Unit[Patch]]]] = {y: [] for y in range(0, height, side)}
    for x, y, unit in windows:
        rows[y].append((x, unit))

    def strips() -> Iterator[np.ndarray]:
        areas[:], buffer = 0, np.empty((side, width), np.uint8)
        for y, row in rows.items():
            strip = buffer[: height - y]
            strip[:] = blank
            areas[blank] += strip.size
            for x, unit in row:
                part = strip[:, x : x + side]
                part[:] = resample(unit.load(Patch).mask, part.shape)
                areas[:] += np.bincount(part.ravel(), minlength=256)
                areas[blank] -= part.size
            yield strip

    with task.publishing(f"masks/{task.label}.tif") as file:
        small = write_pyramid(file, slide.full, strips, trained.colours)
    shown, colours = slide.overview(width / small.shape[1]).photo, palette(trained.colours)
    mask = resample(small, shown.shape)
    task.publish(
        f"overlays/{task.label}.jpg", jpeg(overlay(shown, mask, colours, trained.object), quality=90)
    )
    patches = [unit.load(Patch, "confidence", "background", "warnings") for *_, unit in windows]
    background = next(filter(None, (patch.background for patch in patches)), blank)
    area = int(
        areas[trained.object] if trained.object else areas[1:].sum() - areas[background] * bool(background)
    )
    confidence = float(np.mean([patch.confidence for patch in patches])) if patches else None
    size = slide.full.pixel_size
    return Drawn(
        {method: Learned(0, {}, confidence, None, {}, {})},
        {method: Sketch(jpeg(thumbnail(shown, mask, colours, trained.object)), None, colours[:0])},
        jpeg(thumbnail(shown, np.zeros_like(mask), colours, strokes=True)),
        empty=not area,
        extent={"area": area, "area_mm2": size and area * size[0] * size[1] / 1e6},
        warnings=tuple(dict.fromkeys(sentence for patch in patches for sentence in patch.warnings)),
    )
