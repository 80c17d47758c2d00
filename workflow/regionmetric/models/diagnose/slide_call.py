"""From the scores of a slide's tiles to the slide's call."""

import math
from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from scipy.spatial import KDTree

from regionmetric.models.diagnose.labels import UNDECIDED, is_negative
from regionmetric.models.diagnose.model import leads

_SHARE = 0.05  # of the tiles, wherever they lie
_PATCH = 4  # adjacent tiles, however large the slide
_WARNED = 0.3  # the share of the tiles from which their warning is the slide's


def background_of(classes: Sequence[str]) -> int | None:
    """The class of which any slide may have tiles."""
    named = [code for code, label in enumerate(classes) if is_negative(label)]
    if named:
        return named[0]
    return 0 if len(classes) == 2 else None


def slide_scores(
    scores: np.ndarray,
    boxes: np.ndarray,
    warned: np.ndarray,
    classes: Sequence[str],
    cells: np.ndarray | None = None,
) -> np.ndarray:
    """The (classes) leads of a slide, from its tiles' (n, classes) leads, (n, 4) boxes and (n) `cells`.

    A tile that could not be read has the leads NaN. The result is that of the tiles that are not `warned`.
    It is NaN, which is undecided, if the call changes when the warned tiles count as they were called or as
    background, or when the unread tiles are all of one class. A call of no lesion also needs half the cells.
    """
    undecided = np.full(len(classes), np.nan)
    read = ~np.isnan(scores[:, 0])
    trusted = read & ~warned
    if not trusted.any():
        return undecided
    result = _pooled(scores[trusted], boxes[trusted], classes)
    background = background_of(classes)
    cells = np.ones(len(scores)) if cells is None else cells
    if background in (None, result.argmax()) and cells[trusted].sum() < cells[read].sum() / 2:
        return undecided

    # Row c has the leads of a tile that is surer of class c than any tile that was read.
    lead = np.abs(scores[read]).max() + math.log(len(scores)) + 1
    sure = np.where(np.eye(len(classes)), lead, -lead)
    others = [_pooled(scores[read], boxes[read], classes)]
    if background is not None:
        others.append(_pooled(np.where(trusted[:, None], scores, sure[background]), boxes, classes))
    if not read.all():
        others += [_pooled(np.where(read[:, None], scores, guess), boxes, classes) for guess in sure]
    return result if all(other.argmax() == result.argmax() for other in others) else undecided


def _pooled(scores: np.ndarray, boxes: np.ndarray, classes: Sequence[str]) -> np.ndarray:
    """The (classes) leads that these tiles give a slide.

    A class's score is the highest that a twentieth of the tiles reach, two at least, or that all of four
    adjacent ones do. Where one tile is a twentieth, it may stand alone, with its odds divided among all.
    """
    if (background := background_of(classes)) is None:
        return leads(scores.mean(axis=0, keepdims=True))[0]
    count = len(scores)
    ranked, needed = np.sort(scores, axis=0), math.ceil(_SHARE * count)
    best = ranked[-min(max(needed, 2), count)]
    if needed == 1:
        best = np.maximum(best, ranked[-1] - math.log(count))
    if count >= _PATCH:
        centres = boxes[:, :2] + boxes[:, 2:] / 2
        distances, near = KDTree(centres).query(centres, 2 * _PATCH + 1)
        adjacent = distances <= 1.6 * boxes[:, 2:].max(axis=1, keepdims=True)
        around = np.where(adjacent[..., None], scores[np.minimum(near, count - 1)], -np.inf)
        best = np.maximum(best, np.minimum(scores, np.sort(around, axis=1)[:, -_PATCH]).max(axis=0))
    best[background] = 0
    return leads(best[None])[0]


def _by_kind(warnings: Sequence[str]) -> dict[str, list[str]]:
    kinds = defaultdict(list)
    for text in warnings:
        for kind, _, words in filter(any, (one.partition(": ") for one in text.split("; "))):
            kinds[kind].append(words)
    return kinds


def undecided_reason(warnings: Sequence[str]) -> str:
    """Why a slide whose tiles have these warnings is undecided."""
    kinds = ", ".join(f"{kind} in {len(texts):,}" for kind, texts in sorted(_by_kind(warnings).items()))
    return (
        f"{UNDECIDED}: the call depends on tiles with a warning, which {sum(map(bool, warnings)):,} of the "
        f"{len(warnings):,} tiles have ({kinds})"
    )


def slide_warning(warnings: Sequence[str], called: int) -> str:
    """What is wrong with many of the tiles, and any damage."""
    return "; ".join(
        f"{kind}: {sorted(found)[len(found) // 2]} (in {len(found):,} of the {len(warnings):,} tiles)"
        for kind, found in sorted(_by_kind(warnings).items())
        if kind == "damaged" or len(found) >= (0.9 if kind == "too few cells" else _WARNED) * max(called, 1)
    )


def seen_once(centres: Sequence[np.ndarray], apart: float) -> np.ndarray:
    """For all tiles' (n, 2) cells in turn: false where an earlier tile has one less than `apart` away."""
    points = np.concatenate([np.empty((0, 2)), *centres])
    tile, once = np.repeat(np.arange(len(centres)), [len(one) for one in centres]), np.ones(len(points), bool)
    pairs = KDTree(points, balanced_tree=False).query_pairs(apart, output_type="ndarray")
    once[pairs[tile[pairs[:, 0]] != tile[pairs[:, 1]], 1]] = False
    return once
