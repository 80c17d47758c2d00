"""One mask against its truth."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import numpy as np

from regionmetric.errors import InputError, warn
from regionmetric.files.marks.labels import Size, values_in
from regionmetric.files.marks.legend import Colour
from regionmetric.files.marks.objects import holds_objects, read_objects
from regionmetric.files.marks.times import telling_times
from regionmetric.files.marks.truth import read_truth
from regionmetric.files.pictures.photos import open_picture
from regionmetric.files.pictures.sets import PictureFiles
from regionmetric.picture.frames import at_times
from regionmetric.picture.picture import Picture
from regionmetric.picture.resize import resample
from regionmetric.pipeline.engine.task import Task, Unit
from regionmetric.pipeline.segment.arguments import Segmented
from regionmetric.pipeline.segment.counts import mean_count
from regionmetric.pipeline.segment.records import Scored, Superpixels
from regionmetric.pipeline.segment.scores import Tally, region_classes
from regionmetric.pipeline.segment.spans import StoredResult
from regionmetric.regions.objects.scores import ObjectScores, score_objects
from regionmetric.report.overlays import thumbnail_shape
from regionmetric.text import listed

_CONTRADICTED = 0.9
_SCORED = ("mask", "painted", "classes", "instances", "parents")


def segment_score(
    task: Task,
    photo: PictureFiles,
    spans: list[Segmented],
    features: Unit[Superpixels] | None,
    truth: Path,
    colours: dict[int, Colour],
) -> Scored:
    picture = open_picture(photo, task.settings.photos)
    result = StoredResult(spans, picture)
    first = next(result.frames("classes", "instances"))
    classes = first.classes
    telling = telling_times(truth, picture) if len(spans) > 1 else None
    sample = at_times(picture, telling or None)
    kind = task.settings.segment.truth
    has_objects = kind == "instances" or (
        kind == "auto" and holds_objects(truth, sample, classes.ids, first.instances is not None)
    )
    colours = classes.colours | colours
    target: int | None
    if has_objects:
        target = classes.object_id or classes.ids[0]
        rest = next(key for key in classes.ids[::-1] if key != target)
    else:
        whole, target, rest = load_truth(task, truth, sample, classes.ids, classes.object_id, colours)

    def read(frames: Picture) -> np.ndarray:
        if has_objects:
            return read_objects(truth, frames)
        if frames is sample:
            return whole
        return load_truth(task, truth, frames, classes.ids, classes.object_id, colours)[0]

    tally = Tally(target)
    counted = []
    true_objects = None
    contradicted = compared = 0
    shown_time, shown_z = divmod(result.shown_plane, picture.depth)
    pairs = zip(result.frames(*_SCORED), _true_frames(read, picture, spans, telling), strict=True)
    for time, (frame, true) in enumerate(pairs):
        if has_objects:
            counted.append(score_objects(next(frame.objects_by_time(at_times(picture, [time])))[1].ids, true))
            if time == shown_time:
                true_objects = resample(true[shown_z], thumbnail_shape(picture.shape))
            inside = frame.kept, true > 0
            mask, true = (np.where(part, np.uint8(target or 0), np.uint8(rest)) for part in inside)
        else:
            mask = np.where(frame.mask == target, frame.mask, np.uint8(rest)) if target else frame.mask
        seeded, given = mask[frame.painted > 0], true[frame.painted > 0]
        known = np.isin(given, classes.ids)
        contradicted += int(np.count_nonzero((seeded != given) & known))
        compared += int(np.count_nonzero(known))
        tally.add(mask, true, frame.painted == 0)
        if time == shown_time:
            said, shown = (resample(part[shown_z], thumbnail_shape(picture.shape)) for part in (mask, true))
    if contradicted > _CONTRADICTED * compared:
        warn(f"{truth}: it contradicts nearly all of the seeds, so its object and background may be swapped.")
    regions = region_classes(features.load(Superpixels, "labels").labels, true[0]) if features else None
    scores = tally.scores() | (_object_scores(counted) if has_objects else {})
    return Scored(scores, regions, shown, (said != shown) & (shown > 0), true_objects, target)


def _true_frames(
    read: Callable[[Picture], np.ndarray], picture: Picture, spans: list[Segmented], telling: list[int] | None
) -> Iterator[np.ndarray]:
    """The (depth, h, w) truth of each time point. A span is read together with the `telling` time points."""
    for span in spans:
        times = range(*(span.times or (0, picture.times)))
        chosen = None if telling is None else [*times, *(time for time in telling if time not in times)]
        frames = read(at_times(picture, chosen)).reshape(-1, picture.depth, *picture.shape)
        for place in range(len(times)):
            yield frames[place].copy() if len(spans) > 1 else frames[place]
        del frames


def _object_scores(each: Sequence[ObjectScores]) -> dict[str, float | None]:
    """Pooled over the time points. The true count is their mean."""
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
