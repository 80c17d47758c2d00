"""The masks of a shard's images, and the regions behind their tags beside the nearest training regions."""

from collections import defaultdict
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from regionmetric.errors import InputError, warn
from regionmetric.files.marks.labels import read_label_image
from regionmetric.files.marks.masks import mask_png
from regionmetric.models.loading import load
from regionmetric.models.tag.assignment import Assigner
from regionmetric.models.tag.records import Catalogue, PhotoRegions, Thumbnail, Thumbnails
from regionmetric.picture.resize import resample
from regionmetric.pipeline.engine.task import Task, Unit
from regionmetric.pipeline.tag.arguments import Subject
from regionmetric.pipeline.tag.explanation import Match, explanation, read_numbers
from regionmetric.pipeline.tag.records import Choice, Drawn, MaskTags, RunBags

_SHOWN_REGIONS = 3


def tag_draw(
    task: Task,
    subjects: list[Subject],
    labels: list[str],
    choice: Unit[Choice],
    bags: list[Unit[RunBags]],
    assigners: list[Unit[Assigner]],
    model: Path | None,
    truth_ids: dict[int, int],
) -> Drawn:
    """`bags` and `assigners` are by sweep point. A saved `model` brings its assigner and training pictures.

    Without an assigner there are no masks, and the method's own evidence is drawn.
    """
    drawn = Drawn([], np.zeros((3, len(labels))))
    if (chosen := choice.get(Choice, "mask_tags", "evidence")) is None:
        return drawn
    saved = load(model).weights if model else None

    @lru_cache(1)
    def trained_at(point: int) -> tuple[Callable[[str], Thumbnail], Assigner | None]:
        if saved:
            return _thumbnails_by_id(saved.catalogue, saved.thumbnails), saved.assigner
        run = bags[point].load(RunBags, "catalogue", "thumbnails")
        assigner = assigners[point].get(Assigner) if assigners else None
        return _thumbnails_by_id(run.catalogue, run.thumbnails), assigner

    method_evidence = defaultdict(list)
    for row in chosen.evidence:
        method_evidence[row[0]].append(row)
    tagged = [subject for subject in subjects if subject.id in chosen.mask_tags]
    for subject in sorted(tagged, key=lambda subject: chosen.mask_tags[subject.id].point):
        mask_tags = chosen.mask_tags[subject.id]
        if (photo := subject.regions[mask_tags.point].get(PhotoRegions, "thumbnail", "mosaic")) is None:
            continue
        training_thumbnail, assigner = trained_at(mask_tags.point)
        rows = method_evidence[subject.id]
        masks = []
        matches: dict[int, list[Match]] = {}
        if assigner:
            mask = assigner.mask(photo.mosaic, mask_tags.tags)
            masks.append(mask)
            task.publish(f"masks/{subject.id}.png", mask_png(mask))
            rows = _evidence(subject.id, mask, read_numbers(photo.thumbnail.regions), mask_tags, labels)
            matches = {tag: [] for tag in mask_tags.tags}
            if (truth := _truth(subject.truth, mask.shape, truth_ids)) is not None:
                masks.append(truth)
                if not mask_tags.seen:
                    drawn.overlaps += overlaps(mask, truth, len(labels))
        for _, label, region, _, other, other_region in rows:
            match = Match(region, other, training_thumbnail(other), other_region)
            matches.setdefault(labels.index(label), []).append(match)
        drawn.evidence += rows
        if matches:
            task.publish(f"overlays/{subject.id}.jpg", explanation(photo.thumbnail, matches, labels, masks))
    return drawn


def overlaps(mask: np.ndarray, truth: np.ndarray, labels: int) -> np.ndarray:
    """(3, labels) pixels: of each tag in both, in the mask and in the truth. Void, 0, is left out."""
    known = truth > 0
    parts = (truth[known & (mask == truth)], mask[known], truth[known])
    return np.array([np.bincount(part, minlength=labels + 1)[1:] for part in parts])


def _truth(path: Path | None, shape: tuple[int, ...], ids: dict[int, int]) -> np.ndarray | None:
    if path is None:
        return None
    try:
        values = read_label_image(path, shape)
    except InputError as error:
        warn(f"not scored: {error}")
        return None
    distinct, places = np.unique(values, return_inverse=True)
    return np.array([ids.get(value, 0) for value in distinct.tolist()], np.uint8)[places].reshape(shape)


def _evidence(
    name: str, mask: np.ndarray, regions: np.ndarray, mask_tags: MaskTags, labels: list[str]
) -> list[Any]:
    """For each tag, the regions of the bag that it fills most; their support is that share."""
    small, sizes, rows = resample(mask, regions.shape), np.maximum(np.bincount(regions.ravel()), 1), []
    for tag, matches in zip(mask_tags.tags, mask_tags.matches, strict=False):
        shares = (np.bincount(regions[small == tag + 1], minlength=len(sizes)) / sizes)[1:]
        best = np.argsort(-shares, kind="stable")[:_SHOWN_REGIONS].tolist()
        kept = [at for at in best if shares[at] >= 0.75 * shares.max() > 0 and matches[at]]
        rows += [[name, labels[tag], at + 1, float(shares[at]), *matches[at]] for at in kept]
    return rows


def _thumbnails_by_id(catalogue: Catalogue, thumbnails: Thumbnails | None) -> Callable[[str], Thumbnail]:
    places = {name: place for place, name in enumerate(catalogue.ids)}
    return lambda name: thumbnails[places[name]] if thumbnails and name in places else Thumbnail()
