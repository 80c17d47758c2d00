"""SAM 2's evidence for each class, from seeds.

SAM 2 reads a few points well and many badly, and each prompt has several readings. So the strokes are
reduced to a few small prompts, and the candidate masks are weighed against all of the strokes. Among those
that agree, the larger wins: the other classes' strokes already say what is not wanted.
"""

import numpy as np
from PIL import Image
from scipy import ndimage

from regionmetric.files.marks.seeds import Marks
from regionmetric.models.segment.embedding import unpack
from regionmetric.models.segment.records import Embedding
from regionmetric.models.segment.rescaling import shrink_seeds
from regionmetric.picture.resize import resample
from regionmetric.regions.sam import Prompter
from regionmetric.settings.networks import DeepSettings

# Points on the class, and points on the others.
_PROMPTS = ((3, 0), (6, 0), (4, 3), (8, 8))
# A candidate's log weight, for each unit of disagreement, of estimated IoU, and of log area.
_DISAGREEMENT, _QUALITY, _AREA = -30.0, 5.0, 10.0
# Averaging logits shrinks a mask, as they are steeper outside than inside; this moves the edge back.
_MARGIN = 0.5
_UNCLAIMED = -2.0
_MAX_OBJECTS = 8
_EIGHT_NEIGHBOURS = np.ones((3, 3), bool)

Box = tuple[float, float, float, float]


def sam_evidence(deep: Embedding, seeds: Marks, shape: tuple[int, ...], settings: DeepSettings) -> np.ndarray:
    """(classes, h, w) float32 logits at `shape`, in the order of `seeds.classes`.

    A background that surrounds the one object is all that the object is not: it is not prompted, and its
    logit is 0. Otherwise every class is prompted, and what no mask claims is left undecided.
    """
    levels = [unpack(level) for level in deep.levels]
    grid = levels[0].shape[:2]
    prompter = Prompter(levels, grid, settings)
    labels = _on_grid(seeds.labels, grid)
    box = None
    if seeds.box is not None:
        x0, y0, x1, y1 = np.array(seeds.box) * np.tile(np.divide(grid, seeds.labels.shape)[::-1], 2) - 0.5
        box = (x0, y0, x1, y1)
    classes = seeds.classes
    ground = _ground(labels, seeds.object_id) if len(classes) == 2 else None
    evidence = np.zeros((len(classes), *shape[:2]), np.float32)
    for index, class_id in enumerate(classes):
        own, others = labels == class_id, (labels != class_id) & (labels > 0)
        own_box = box if class_id == seeds.object_id else None
        if class_id != ground and (own.any() or own_box is not None):
            logits = Image.fromarray(_class_logits(prompter, own, others, own_box))
            evidence[index] = np.asarray(logits.resize((shape[1], shape[0]), Image.Resampling.BICUBIC))
    return evidence if ground else np.maximum(evidence, _UNCLAIMED)


def spread_points(mask: np.ndarray, count: int) -> np.ndarray:
    """At most `count` pixels of `mask` as (n, 2) x, y, evenly spread: medoids from a farthest-point start."""
    pixels = np.argwhere(mask)[:, ::-1].astype(float)
    if len(pixels) <= count:
        return pixels
    pixels = pixels[:: max(1, len(pixels) // 2000)]

    def distances(points: np.ndarray) -> np.ndarray:
        return np.square(pixels[:, None] - points).sum(axis=2)

    chosen = [distances(pixels.mean(axis=0)).argmin()]
    while len(chosen) < count:
        chosen.append(distances(pixels[chosen]).min(axis=1).argmax())
    points = pixels[chosen]
    for _ in range(5):
        group = distances(points).argmin(axis=1)
        for index in np.unique(group):
            members = pixels[group == index]
            points[index] = members[np.square(members - members.mean(axis=0)).sum(axis=1).argmin()]
    return points


def blend(logits: np.ndarray, quality: np.ndarray, own: np.ndarray, others: np.ndarray) -> np.ndarray:
    """The mean of the candidates, (m, h, w), weighted by agreement with the seeds, quality and area."""
    masks = logits > 0
    wrong = masks[:, others].sum(axis=1) + (~masks[:, own]).sum(axis=1)
    disagreement = wrong / max(own.sum() if own.any() else (~others).sum(), 1)
    # A box alone already gives the extent, so there the better mask wins in place of the larger.
    extent = np.log1p(masks.sum(axis=(1, 2))) if own.any() else quality
    score = _DISAGREEMENT * disagreement + _QUALITY * quality + _AREA * extent
    weights = np.exp(score - score.max())
    return np.tensordot(weights / weights.sum(), logits, 1).astype(np.float32)


def _class_logits(prompter: Prompter, own: np.ndarray, others: np.ndarray, box: Box | None) -> np.ndarray:
    """One mask for all of the class's strokes, joined by one for each stroke that it mostly misses."""
    logits = _object_logits(prompter, own, others, box)
    strokes, count = ndimage.label(own, _EIGHT_NEIGHBOURS)
    sizes = np.bincount(strokes.ravel())[1:]
    untried = np.ones(count, bool)
    for _ in range(_MAX_OBJECTS - 1):
        missed = np.bincount(strokes[logits <= 0], minlength=count + 1)[1:]
        missed = missed * (untried & (2 * missed > sizes))
        if not missed.any():
            break
        untried[missed.argmax()] = False
        logits = np.maximum(logits, _object_logits(prompter, strokes == missed.argmax() + 1, others, None))
    return logits


def _object_logits(prompter: Prompter, own: np.ndarray, others: np.ndarray, box: Box | None) -> np.ndarray:
    """The blend of the candidate masks, drawn once more by the network with that blend as its start."""
    candidates = [prompter.masks(*_points(own, others, *counts)) for counts in _PROMPTS if own.any()]
    if box is not None:
        candidates.append(prompter.masks(spread_points(own, 3) if own.any() else None, box=box))
    logits, quality = (np.concatenate(part) for part in zip(*candidates, strict=True))
    first = _touching(blend(logits, quality, own, others) + _MARGIN, own)
    inside = ((first > 0) & ~others) | own
    if not inside.any():
        return first
    second, _ = prompter.masks(*_points(inside, others, 6, 3), previous=first, several=False)
    return _touching(second[0] + _MARGIN, own)


def _points(own: np.ndarray, others: np.ndarray, on: int, off: int) -> tuple[np.ndarray, np.ndarray]:
    """Points spread over `own` and `others`, and which of them lie on `own`."""
    inside = spread_points(own, on)
    points = np.vstack([inside, spread_points(others, off)]) if off else inside
    return points, np.arange(len(points)) < len(inside)


def _touching(logits: np.ndarray, own: np.ndarray) -> np.ndarray:
    """`logits`, turned negative on the parts of the mask that hold no pixel of `own`, if that has any."""
    parts, _ = ndimage.label(logits > 0, _EIGHT_NEIGHBOURS)
    stray = (parts > 0) & ~np.isin(parts, parts[own]) & own.any()
    return np.where(stray, -logits, logits)


def _on_grid(labels: np.ndarray, grid: tuple[int, ...]) -> np.ndarray:
    """The seeds on the network's grid, which may be finer than the photo."""
    return shrink_seeds(resample(labels, tuple(np.maximum(labels.shape, grid))), grid)


def _ground(labels: np.ndarray, object_id: int | None) -> int | None:
    """The class whose seeds are the nearest to most of the border, unless that is the object."""
    source = ndimage.distance_transform_edt(labels == 0, return_distances=False, return_indices=True)
    nearest = labels[tuple(source)]
    outer = int(np.bincount(np.concatenate([nearest[[0, -1]].ravel(), nearest[:, [0, -1]].ravel()])).argmax())
    return None if outer == object_id else outer
