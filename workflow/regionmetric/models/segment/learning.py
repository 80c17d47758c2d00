"""One model across pictures: collect, fit, predict, save. The stages and the paint page both call these."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from statistics import median
from typing import Any, get_type_hints

import numpy as np

from regionmetric.errors import InputError
from regionmetric.files import store
from regionmetric.files.marks.keeping import keep_among
from regionmetric.files.marks.legend import Legend
from regionmetric.files.marks.seeds import BACKGROUND, OBJECT, Seeds
from regionmetric.files.records import convert, from_record, to_record
from regionmetric.models.segment.frame import Frame, Model
from regionmetric.models.segment.methods import METHODS
from regionmetric.models.segment.records import Painted, Segmented, Trained
from regionmetric.models.segment.result import Result
from regionmetric.picture.channels import match_channels
from regionmetric.picture.picture import Picture
from regionmetric.picture.resize import resample
from regionmetric.picture.scale import at_scale, classes_at, resized
from regionmetric.settings.run import Settings

_OUTLINED = {OBJECT: "object", BACKGROUND: "background"}


def make_frame(picture: Picture, seeds: Seeds, learner: str, settings: Settings) -> Frame:
    """The picture with all that the model of `METHODS[learner]` builds on, computed from scratch."""
    from regionmetric.models.segment.api import make_scene
    from regionmetric.models.segment.embedding import embed_planes

    needs = METHODS[learner].builds_on
    if "regions" in needs:
        return Frame(picture, seeds, make_scene(picture.rgb(), settings))
    deep = "deep" in needs and settings.features != "handcrafted"
    return Frame(picture, seeds, deep=embed_planes(picture, settings) if deep else ())


def collect(learner: str, frame: Frame, settings: Settings, pixel_size: float | None = None) -> Painted:
    """What one picture teaches, at the `pixel_size` in µm that the marked pictures share. None: its own."""
    if not frame.described and frame.outlines is None:
        own = frame.picture.pixel_size
        frame = _at_scale(frame, pixel_size or (own and math.sqrt(math.prod(own))))
    seeds, picture, outlined = frame.seeds, frame.picture, frame.outlines is not None
    taught = outlined or seeds.labels.any()
    examples = METHODS[learner].load_model().collect(frame, settings) if taught else None
    size = picture.pixel_size and picture.pixel_size[1]
    if outlined:
        return Painted(examples, [*_OUTLINED], OBJECT, Legend(_OUTLINED), picture.channels, size)
    legend = Legend(seeds.names, seeds.colours, keep=seeds.keep)
    return Painted(examples, seeds.classes, seeds.object_id, legend, picture.channels, size)


def fit(
    learner: str, painted: Sequence[Painted], settings: Settings, examples: Iterable[Any] | None = None
) -> Trained:
    """`examples` stand in for those of `painted`, so that they can be loaded one at a time."""
    if len(ids := sorted({key for one in painted for key in one.classes})) < 2:
        raise InputError(f"a model needs strokes of at least two classes, but the seeds have {ids or 'none'}")
    line = METHODS[learner]
    kind, given = line.load_model(), filter(None, examples or (one.examples for one in painted))
    hint = get_type_hints(kind.collect)["return"]
    parts = (convert(hint, part) if isinstance(part, dict) else part for part in given)
    model = kind.fit(parts, settings, **line.options)
    target, objects = settings.segment.object, Counter(one.object_id for one in painted)
    if target not in ids or "outlines" in line.builds_on:
        target = max(ids, key=objects.__getitem__) if len(ids) == 2 else None
    keep = keep_among({key: kept for one in painted for key, kept in one.legend.keep.items()}, ids)
    if keep and len(ids) == 2:
        target = max(keep, key=keep.__getitem__)
    colours = {key: colour for one in painted[::-1] for key, colour in one.legend.colours.items()}
    names = {key: name for one in painted[::-1] for key, name in one.legend.names.items()}
    sizes = [one.pixel_size for one in painted if one.pixel_size]
    return Trained(
        model, target, colours, names, learner, painted[0].channels, median(sizes) if sizes else None, keep
    )


def restored(trained: Trained, learner: str, source: object) -> Trained:
    """`trained` as it was read from `source`, with its model built from the record."""
    with store.complete(source, "model of segment"):
        record = trained.model if trained.objects is None else {"objects": trained.objects}
        return replace(trained, model=from_record(METHODS[learner].load_model(), record), learner=learner)


def predict(trained: Trained, frame: Frame) -> Segmented:
    """The frame's mask, in which painted pixels keep their class."""
    model: Model = trained.model
    seeds = frame.seeds
    if frame.described:
        from regionmetric.models.segment.segmenting import keep_painted

        result = keep_painted(model.predict(frame), frame.scene, seeds)
    else:
        frame.picture.check_size()
        picture = match_channels(frame.picture, trained.channels or ())
        result = _predict_at_scale(trained, replace(frame, picture=picture))
        if frame.plane is not None and frame.picture.planes > 1:
            seeds = replace(seeds, labels=seeds.labels[frame.plane])
        if seeds.labels.any():
            assert result.confidence is not None
            painted = seeds.labels > 0
            result.mask[painted], result.confidence[painted] = seeds.labels[painted], 255
    return Segmented(
        **vars(result),
        painted=seeds.labels,
        classes=model.ids.tolist(),
        object_id=trained.object,
        legend=Legend(trained.names, trained.colours, keep=trained.keep),
        background=model.background,
    )


def _at_scale(frame: Frame, pixel_size: float | None) -> Frame:
    """The frame with square pixels of this size in µm, if it has a size of its own."""
    picture = at_scale(frame.picture, pixel_size)
    if picture is frame.picture:
        return frame
    from regionmetric.models.segment.marks import shrink_seeds

    seeds = frame.seeds
    planes = []
    for plane in seeds.labels.reshape(-1, *frame.picture.shape):
        enlarged = resample(plane, np.maximum(plane.shape, picture.shape).tolist())
        planes.append(shrink_seeds(enlarged, picture.shape))
    labels = np.reshape(planes, (*seeds.labels.shape[:-2], *picture.shape))
    zooms = np.tile(np.divide(picture.shape, frame.picture.shape)[::-1], 2)
    box = seeds.box and tuple(np.rint(seeds.box * zooms).astype(int).tolist())
    return replace(frame, picture=picture, seeds=replace(seeds, labels=labels, box=box))


def _predict_at_scale(trained: Trained, frame: Frame) -> Result:
    """The model's result on the picture at the pixel size of training, in the picture's own pixels."""
    picture, shape = at_scale(frame.picture, trained.pixel_size), frame.picture.shape
    # A model of outlines resamples its maps itself, which gives smoother objects.
    if picture is frame.picture or "outlines" in METHODS[trained.learner or ""].builds_on:
        return trained.model.predict(frame)
    picture.check_size()
    result = trained.model.predict(replace(frame, picture=picture))
    mask, confidence = (part.reshape(-1, *picture.shape) for part in (result.mask, result.confidence))
    full = (*result.mask.shape[:-2], *shape)
    return replace(
        result,
        mask=classes_at(mask, confidence, shape).reshape(full),
        confidence=resized(confidence, shape).reshape(full),
    )


def segmented(result: Result, seeds: Seeds) -> Segmented:
    """The result of a method's function, with the classes of its seeds."""
    painted, legend = (
        seeds.labels,
        Legend(seeds.names, seeds.colours, keep=keep_among(seeds.keep, seeds.classes)),
    )
    return Segmented(
        **vars(result), painted=painted, classes=seeds.classes, object_id=seeds.object_id, legend=legend
    )


def model_bytes(trained: Trained, kept: dict[str, Any], legend: Legend, fingerprints: list[str]) -> bytes:
    """The content of model.h5, with the `kept_settings` and the painted pictures' fingerprints."""
    named = replace(trained, colours=trained.colours | legend.colours, names=trained.names | legend.names)
    saved = to_record(named) | {"job": "segment", "settings": kept, "fingerprints": sorted(fingerprints)}
    saved["objects"] = saved["model"].pop("objects", None)
    return store.to_bytes(saved, "model")
