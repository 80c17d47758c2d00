"""One mask against its truth."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from regionmetric.errors import InputError, warn
from regionmetric.files.marks.labels import Size, values_in
from regionmetric.files.marks.legend import Colour
from regionmetric.files.marks.objects import holds_objects, read_objects
from regionmetric.files.marks.truth import read_truth
from regionmetric.files.pictures.photos import open_picture
from regionmetric.files.pictures.sets import PictureFiles
from regionmetric.models.segment.segmentation import Segmentation
from regionmetric.picture.picture import Picture
from regionmetric.picture.resize import resample
from regionmetric.pipeline.engine.task import Task, Unit
from regionmetric.pipeline.segment.counts import mean_count
from regionmetric.pipeline.segment.records import Scored, Superpixels
from regionmetric.pipeline.segment.scores import mask_scores, region_classes
from regionmetric.regions.objects.scores import score_objects
from regionmetric.report.overlays import thumbnail_shape
from regionmetric.text import listed

_CONTRADICTED = 0.9
_SCORED = ("mask", "painted", "classes", "instances", "parents")


def segment_score(
    task: Task,
    photo: PictureFiles,
    fit: Unit[Segmentation],
    features: Unit[Superpixels] | None,
    truth: Path,
    colours: dict[int, Colour],
) -> Scored:
    result, picture = fit.load(Segmentation, *_SCORED), open_picture(photo, task.settings.photos)
    kind, counted = task.settings.segment.truth, {}
    expected = result.instances is not None
    if kind == "instances" or (
        kind == "auto" and holds_objects(truth, picture, result.classes.ids, expected)
    ):
        objects = read_objects(truth, picture)
        target: int | None = result.classes.object_id or result.classes.ids[0]
        rest = next(key for key in result.classes.ids[::-1] if key != target)
        inside = result.kept, objects > 0
        mask, true = (np.where(part, np.uint8(target or 0), np.uint8(rest)) for part in inside)
        counted = _object_scores(result, objects, picture)
    else:
        colours = result.classes.colours | colours
        true, target, rest = load_truth(
            task, truth, picture, result.classes.ids, result.classes.object_id, colours
        )
        mask = np.where(result.mask == target, result.mask, np.uint8(rest)) if target else result.mask
    seeded, given = mask[result.painted > 0], true[result.painted > 0]
    known = np.isin(given, result.classes.ids)
    if np.count_nonzero((seeded != given) & known) > _CONTRADICTED * np.count_nonzero(known):
        warn(f"{truth}: it contradicts nearly all of the seeds, so its object and background may be swapped.")
    regions = region_classes(features.load(Superpixels, "labels").labels, true) if features else None
    plane = result.shown_plane(picture)
    said, shown = (
        resample(part.reshape(-1, *picture.shape)[plane], thumbnail_shape(picture.shape))
        for part in (mask, true)
    )
    scores = mask_scores(mask, true, result.painted == 0, target) | counted
    return Scored(scores, regions, shown, (said != shown) & (shown > 0))


def _object_scores(result: Segmentation, truth: np.ndarray, picture: Picture) -> dict[str, float | None]:
    """Pooled over the time points. The true count is their mean."""
    frames = truth.reshape(picture.times, -1, *picture.shape)
    pairs = zip(result.objects_by_time(picture), frames, strict=True)
    each = [score_objects(objects.ids, true) for (_, objects), true in pairs]
    count, true_count = sum(one.count for one in each), sum(one.true_count for one in each)
    weights = [one.count + one.true_count for one in each] if count + true_count else None
    return {
        "object_f1": float(np.average([one.f1 for one in each], weights=weights)),
        "panoptic_quality": float(np.average([one.panoptic_quality for one in each], weights=weights)),
        "count_error": sum(abs(frame.count - frame.true_count) for frame in each) / max(true_count, 1),
        "true_count": mean_count([frame.true_count for frame in each]),
    }


def load_truth(
    task: Task,
    path: Path,
    shape: Size,
    classes: Sequence[int],
    object_id: int | None,
    colours: dict[int, Colour],
) -> tuple[np.ndarray, int | None, int]:
    """The true ids, the one class that is scored or None for all, and the id of everything else."""
    target = object_id or classes[0]
    others = [key for key in classes if key != target]
    # Against an object mask, all the other classes are one background.
    rest = others[0] if len(others) == 1 else max(set(range(1, 256)) - set(classes), default=others[-1])
    kind = task.settings.segment.truth
    truth = read_truth(path, shape, "object" if kind == "instances" else kind, target, rest, colours)
    if not truth.any():
        raise InputError(f"{path}: every pixel is ignored, so there is nothing to score against")
    present = set(values_in(truth))
    if unknown := sorted(present - {rest, *classes}):
        doubt = f"it is read as class ids with 0 ignored, and no stroke has the id {listed(unknown)}"
        fix = "If it is an object mask, set segment.truth=object; if each object has an id, instances"
        warn(f"{path}: {doubt}. {fix}.")
    elif len(others) > 1 and rest in present and not object_id:
        warn(
            f"{path}: of {len(classes)} classes, class {target} is scored as the object; see segment.object."
        )
    return truth, target if len(others) == 1 or rest in present else None, rest
