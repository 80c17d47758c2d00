"""One model across pictures: collect, fit, predict, save. The stages and the paint page both call these."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from statistics import median
from typing import Any, get_type_hints

from regionmetric.errors import InputError, warn
from regionmetric.files import store
from regionmetric.files.channels import match_channels
from regionmetric.files.keeping import keep_among
from regionmetric.files.legend import Legend
from regionmetric.files.picture import Picture
from regionmetric.files.records import convert, from_record, to_record
from regionmetric.files.seeds import BACKGROUND, OBJECT, Seeds
from regionmetric.jobs.segment.frame import Frame, Model
from regionmetric.jobs.segment.methods import METHODS
from regionmetric.jobs.segment.records import Painted, Segmented, Trained
from regionmetric.jobs.segment.result import Result
from regionmetric.settings.run import Settings

_OUTLINED = {OBJECT: "object", BACKGROUND: "background"}
_SCALE_TOLERANCE = 1.25


def make_frame(picture: Picture, seeds: Seeds, learner: str, settings: Settings) -> Frame:
    """The picture with all that the model of `METHODS[learner]` builds on, computed from scratch."""
    from regionmetric.jobs.segment.api import make_scene
    from regionmetric.jobs.segment.embedding import embed_planes

    needs = METHODS[learner].builds_on
    if "regions" in needs:
        return Frame(picture, seeds, make_scene(picture.rgb(), settings))
    deep = "deep" in needs and settings.features != "handcrafted"
    return Frame(picture, seeds, deep=embed_planes(picture, settings) if deep else ())


def collect(learner: str, frame: Frame, settings: Settings) -> Painted:
    """What one picture teaches."""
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
        from regionmetric.jobs.segment.segmenting import keep_painted

        result = keep_painted(model.predict(frame), frame.scene, seeds)
    else:
        frame.picture.check_size()
        result = model.predict(replace(frame, picture=match_channels(frame.picture, trained.channels or ())))
        if frame.plane is not None and frame.picture.planes > 1:
            seeds = replace(seeds, labels=seeds.labels[frame.plane])
        if seeds.labels.any():
            assert result.confidence is not None
            painted = seeds.labels > 0
            result.mask[painted], result.confidence[painted] = seeds.labels[painted], 255
        if result.objects is None:
            _warn_of_scale(frame.picture, trained.pixel_size)
    return Segmented(
        **vars(result),
        painted=seeds.labels,
        classes=model.ids.tolist(),
        object_id=trained.object,
        legend=Legend(trained.names, trained.colours, keep=trained.keep),
        background=model.background,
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


def _warn_of_scale(picture: Picture, trained: float | None) -> None:
    own = picture.pixel_size and picture.pixel_size[1]
    if own and trained and max(own / trained, trained / own) > _SCALE_TOLERANCE:
        warn(
            f"{picture.source}: its pixels are {own:.3g} µm wide, but the model learned sizes and textures "
            f"at {trained:.3g} µm. Check the mask, or paint pictures of this magnification."
        )
