"""One mask against its truth."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from regionmetric.engine.task import Task, Unit
from regionmetric.errors import InputError, warn
from regionmetric.files.labels import values_in
from regionmetric.files.legend import Colour
from regionmetric.files.text import listed
from regionmetric.files.truth import read_truth
from regionmetric.jobs.segment.records import Scored, Segmented, Superpixels
from regionmetric.jobs.segment.scores import mask_scores, region_classes


def segment_score(
    task: Task, fit: Unit[Segmented], features: Unit[Superpixels], truth: Path, colours: dict[int, Colour]
) -> Scored:
    found = fit.load(Segmented, "mask", "painted", "object_id", "classes", "legend")
    mask, colours = found.mask, found.legend.colours | colours
    true, target, rest = load_truth(task, truth, mask.shape, found.classes, found.object_id, colours)
    if target:
        mask = np.where(mask == target, mask, np.uint8(rest))
    regions = features.load(Superpixels, "labels").labels
    return Scored(mask_scores(mask, true, found.painted == 0, target), region_classes(regions, true))


def load_truth(
    task: Task,
    path: Path,
    shape: tuple[int, ...],
    classes: Sequence[int],
    object_id: int | None,
    colours: dict[int, Colour],
) -> tuple[np.ndarray, int | None, int]:
    """The true ids, the one class that is scored or None for all, and the id of everything else."""
    target = object_id or classes[0]
    others = [key for key in classes if key != target]
    # Against an object mask, all the other classes are one background.
    rest = others[0] if len(others) == 1 else max(set(range(1, 256)) - set(classes), default=others[-1])
    truth = read_truth(path, shape, task.settings.segment.truth, target, rest, colours)
    if not truth.any():
        raise InputError(f"{path}: every pixel is ignored, so there is nothing to score against")
    present = set(values_in(truth))
    if unknown := sorted(present - {rest, *classes}):
        doubt = f"it is read as class ids with 0 ignored, and no stroke has the id {listed(unknown)}"
        warn(f"{path}: {doubt}. If it is an object mask, set segment.truth=object.")
    elif len(others) > 1 and rest in present and not object_id:
        warn(
            f"{path}: of {len(classes)} classes, class {target} is scored as the object; see segment.object."
        )
    return truth, target if len(others) == 1 or rest in present else None, rest
