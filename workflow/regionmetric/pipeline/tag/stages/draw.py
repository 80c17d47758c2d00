"""The masks of a shard's images, and the regions behind their tags beside the nearest training regions."""

from collections import defaultdict
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from regionmetric.errors import InputError, warn
from regionmetric.files import store
from regionmetric.files.marks.labels import read_label_image
from regionmetric.files.marks.masks import mask_png
from regionmetric.files.records import from_record
from regionmetric.models.tag.assignment import Assigner
from regionmetric.models.tag.records import Bag, Choice, Drawn, Gathered, Located, Verdict
from regionmetric.picture.resize import resample
from regionmetric.pipeline.engine.task import Task, Unit
from regionmetric.pipeline.tag.arguments import Subject
from regionmetric.pipeline.tag.snapshots import Match, Snapshot, explanation, read_numbers

_PICTURES = ("catalogue", "pictures")
_SHOWN_REGIONS = 3


def tag_draw(
    task: Task,
    subjects: list[Subject],
    labels: list[str],
    choice: Unit[Choice],
    bags: list[Unit[Gathered]],
    assigners: list[Unit[Located]],
    model: Path | None,
    truth_ids: dict[int, int],
) -> Drawn:
    """`bags` and `assigners` are by sweep point. A saved `model` brings its assigner and training pictures.

    Without an assigner there are no masks, and the method's own evidence is drawn.
    """
    drawn = Drawn([], np.zeros((3, len(labels))))
    if (chosen := choice.get(Choice, "verdicts", "evidence")) is None:
        return drawn
    saved = store.load(model, "model", Located, ["assigner"]) if model else None
    stored = _snapshots(store.load(model, "model", Gathered, _PICTURES)) if model else None

    @lru_cache(1)
    def of_point(point: int) -> tuple[Callable[[str], Snapshot], Assigner | None]:
        located = assigners[point].get(Located) if assigners else saved
        record = located and located.assigner
        return _snapshots(bags[point].load(Gathered, *_PICTURES)), from_record(
            Assigner, record
        ) if record else None

    given = defaultdict(list)
    for row in chosen.evidence:
        given[row[0]].append(row)
    todo = [(chosen.verdicts[one.id], one) for one in subjects if one.id in chosen.verdicts]
    for verdict, subject in sorted(todo, key=lambda pair: pair[0].point):
        if (bag := subject.regions[verdict.point].get(Bag, "regions", "mosaic")) is None:
            continue
        (own, assigner), rows, masks = of_point(verdict.point), given[subject.id], []
        if assigner:
            pieces = (assigner.assign(bag.mosaic, verdict.tags) + 1).astype(np.uint8)
            masks = [resample(pieces[read_numbers(bag.mosaic.pieces) - 1], tuple(bag.mosaic.shape))]
            task.publish(f"masks/{subject.id}.png", mask_png(masks[0]))
            rows = _evidence(subject.id, masks[0], read_numbers(bag.regions), verdict, labels)
            if (truth := _truth(subject.truth, masks[0].shape, truth_ids)) is not None:
                masks.append(truth)
                if not verdict.seen:
                    drawn.overlaps += overlaps(masks[0], truth, len(labels))
        matches: dict[int, list[Match]] = {tag: [] for tag in verdict.tags} if assigner else {}
        for _, label, region, _, other, other_region in rows:
            match = Match(region, other, (stored or own)(other), other_region)
            matches.setdefault(labels.index(label), []).append(match)
        drawn.evidence += rows
        if matches:
            task.publish(f"overlays/{subject.id}.jpg", explanation(own(subject.id), matches, labels, masks))
    return drawn


def overlaps(mask: np.ndarray, truth: np.ndarray, labels: int) -> np.ndarray:
    """(3, labels) pixels: of each tag in both, in the mask and in the truth. Void, 0, is left out."""
    known = truth > 0
    parts = (truth[known & (mask == truth)], mask[known], truth[known])
    return np.array([np.bincount(part, minlength=labels + 1)[1:] for part in parts])


def _truth(path: Path | None, shape: tuple[int, ...], ids: dict[int, int]) -> np.ndarray | None:
    try:
        values = read_label_image(path, shape) if path else None
    except InputError as error:
        warn(f"not scored: {error}")
        return None
    if values is None:
        return None
    found, places = np.unique(values, return_inverse=True)
    return np.array([ids.get(value, 0) for value in found.tolist()], np.uint8)[places].reshape(shape)


def _evidence(
    name: str, mask: np.ndarray, regions: np.ndarray, verdict: Verdict, labels: list[str]
) -> list[Any]:
    """For each tag, the regions of the bag that it fills most; their support is that share."""
    small, sizes, rows = resample(mask, regions.shape), np.maximum(np.bincount(regions.ravel()), 1), []
    for tag, matches in zip(verdict.tags, verdict.matches, strict=False):
        shares = (np.bincount(regions[small == tag + 1], minlength=len(sizes)) / sizes)[1:]
        best = np.argsort(-shares, kind="stable")[:_SHOWN_REGIONS].tolist()
        kept = [at for at in best if shares[at] >= 0.75 * shares.max() > 0 and matches[at]]
        rows += [[name, labels[tag], at + 1, float(shares[at]), *matches[at]] for at in kept]
    return rows


def _snapshots(gathered: Gathered) -> Callable[[str], Snapshot]:
    places = {name: place for place, name in enumerate(gathered.catalogue.ids)}
    albums = gathered.pictures or {}

    def snapshot(name: str) -> Snapshot:
        if name not in places:
            return Snapshot(b"", b"")
        return Snapshot(albums["picture"][places[name]], albums["regions"][places[name]])

    return snapshot
