"""From the scores of a slide's tiles to the slide's call."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.spatial import KDTree

from regionmetric.models.diagnose.diagnosis import (
    CLOSE_CALL,
    Call,
    CellScores,
    Diagnosis,
    SlideScale,
    TileScores,
)
from regionmetric.models.diagnose.labels import NO_CELLS, UNDECIDED, is_negative
from regionmetric.models.diagnose.weights import SlideThreshold, Weights, leads
from regionmetric.models.warning import ResultWarning
from regionmetric.picture.slide import SlideWindow

_SHARE = 0.05  # of the tiles, wherever they lie
_PATCH = 4  # adjacent tiles, however large the slide
_WARNED = 0.3  # the share of the tiles from which their warning is the slide's


@dataclass(frozen=True)
class JudgedTiles:
    """What a slide's call needs of some of its tiles. The arrays hold the cells of all tiles in turn."""

    calls: list[Call]
    counted: np.ndarray
    """False for a cell that is only a neighbour. The other arrays are of the cells that count."""
    counts: list[int]
    """How many cells count in each tile that was read."""
    centres: np.ndarray
    shares: np.ndarray | None

    @classmethod
    def of(cls, classes: Sequence[str], tiles: Iterable[Diagnosis | ResultWarning]) -> Self:
        """The tiles are taken one at a time, and their outlines are not kept."""
        return cls.join(cls._of_tile(classes, tile) for tile in tiles)

    @classmethod
    def _of_tile(cls, classes: Sequence[str], tile: Diagnosis | ResultWarning) -> Self:
        if isinstance(tile, ResultWarning):
            return cls([Call.of(classes, warnings=(tile,))], np.zeros(0, bool), [], np.empty((0, 2)), None)
        assert tile.shapes is not None
        shares = tile.cell_scores.shares
        if shares is not None:
            shares = np.where(tile.call.undecided, np.nan, shares).astype(np.float16)
        centres = tile.shapes.centres
        return cls([tile.call], tile.cell_scores.counted, [len(centres)], centres, shares)

    @classmethod
    def join(cls, parts: Iterable["JudgedTiles"]) -> Self:
        parts = list(parts)
        shares = [part.shares for part in parts if part.shares is not None]
        return cls(
            [call for part in parts for call in part.calls],
            np.concatenate([np.zeros(0, bool), *(part.counted for part in parts)]),
            [count for part in parts for count in part.counts],
            np.concatenate([np.empty((0, 2)), *(part.centres for part in parts)]),
            np.concatenate(shares) if shares else None,
        )


def join_tiles(
    weights: Weights,
    windows: Sequence[SlideWindow],
    tiles: Iterable[Diagnosis | ResultWarning],
    scale: SlideScale,
) -> Diagnosis:
    """A slide's diagnosis from those of its tiles. It keeps no outlines."""
    return call_slide(weights, windows, JudgedTiles.of(weights.classes, tiles), scale)


def call_slide(
    weights: Weights, windows: Sequence[SlideWindow], tiles: JudgedTiles, scale: SlideScale
) -> Diagnosis:
    """The diagnosis of a slide, in which a cell that two tiles have seen counts once."""
    calls = tiles.calls
    once = seen_once(np.split(tiles.centres, np.cumsum(tiles.counts, dtype=int)), scale.diameter / 2)
    counted = tiles.counted.copy()
    counted[counted] = once
    shares = None if tiles.shares is None else tiles.shares[once]
    cell_scores = CellScores(weights.cell_classes, counted, shares)
    tile_scores = TileScores(
        np.array([window.box for window in windows], int).reshape(-1, 4),
        weights.tile_scores(np.reshape([call.leads for call in calls], (-1, len(weights.classes)))),
        [tile_warnings(call) for call in calls],
        scale,
        np.array([call.undecided for call in calls], bool),
    )
    areas = np.array([window.context["tissue"] for window in windows], float)
    call = _slide_call(
        weights.classes,
        tile_scores,
        np.array([call.cell_count for call in calls]),
        areas * scale.pixel_size**2 / 1e6 if scale.pixel_size else None,
    )
    if weights.slide_threshold:
        call = _checked(call, weights.slide_threshold)
    return Diagnosis(
        replace(call, cell_count=int(once.sum()), tile_count=len(calls)), cell_scores, tile_scores
    )


def tile_warnings(call: Call) -> tuple[ResultWarning, ...]:
    """The slide's call weighs a tile's score, so a close one needs no warning."""
    return tuple(warning for warning in call.warnings if warning != CLOSE_CALL)


def _checked(call: Call, threshold: SlideThreshold) -> Call:
    """The slide's call, withheld where the held-out slides gave no ground for it."""
    if threshold.fault and call.label != NO_CELLS:
        reason = f"the model can call no slide, since {threshold.fault}"
        call = replace(call, positive_mm2=None)
    elif call.leads.max() < threshold.least_lead:
        reason = "its score is too near the threshold to tell, judging by the patients held out in training"
    else:
        return call
    call = replace(call, warnings=(ResultWarning(UNDECIDED, reason), *call.warnings))
    return call if call.undecided else call.withheld()


def _slide_call(classes: list[str], tiles: TileScores, cells: np.ndarray, areas: np.ndarray | None) -> Call:
    """From each tile's number of `cells`, and its area of tissue in mm²."""
    if not len(cells):
        return Call.of(
            classes, warnings=(ResultWarning("no tissue", "none with the colours of H&E was found"),)
        )
    called = ~np.isnan(tiles.leads[:, 0])
    warned = np.array([bool(warnings) for warnings in tiles.warnings])
    used = called | warned
    if not used.any():
        return Call.of(classes)
    scores = slide_scores(tiles.leads[used], tiles.boxes[used], warned[used], classes, cells[used])
    call = Call.of(classes, scores, warnings=_common_warnings(tiles.warnings, int(called.sum())))
    if call.score is None:
        call = replace(call, label=UNDECIDED, warnings=(_why_undecided(tiles.warnings), *call.warnings))
    if areas is None:
        return call
    best = tiles.leads.argmax(axis=1)
    positive_mm2 = None
    if (background := background_of(classes)) is not None:
        positive_mm2 = float(areas[tiles.called & (best != background)].sum())
    elif call.score is not None:
        positive_mm2 = float(areas[tiles.called & (best == scores.argmax())].sum())
    return replace(call, tissue_mm2=float(areas[called].sum()), positive_mm2=positive_mm2)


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
    result = pooled_scores(scores[trusted], boxes[trusted], classes)
    background = background_of(classes)
    cells = np.ones(len(scores)) if cells is None else cells
    if background in (None, result.argmax()) and cells[trusted].sum() < cells[read].sum() / 2:
        return undecided

    # Row c has the leads of a tile that is surer of class c than any tile that was read.
    lead = np.abs(scores[read]).max() + math.log(len(scores)) + 1
    sure = np.where(np.eye(len(classes)), lead, -lead)
    others = [pooled_scores(scores[read], boxes[read], classes)]
    if background is not None:
        others.append(pooled_scores(np.where(trusted[:, None], scores, sure[background]), boxes, classes))
    if not read.all():
        others += [pooled_scores(np.where(read[:, None], scores, guess), boxes, classes) for guess in sure]
    return result if all(other.argmax() == result.argmax() for other in others) else undecided


def pooled_scores(scores: np.ndarray, boxes: np.ndarray, classes: Sequence[str]) -> np.ndarray:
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


def _details_by_kind(tiles: Sequence[Sequence[ResultWarning]]) -> dict[str, list[str]]:
    """One detail for each tile that has a warning of the kind, however many it has."""
    details = defaultdict(list)
    for warnings in tiles:
        for kind, detail in {warning.kind: warning.detail for warning in warnings}.items():
            details[kind].append(detail)
    return dict(sorted(details.items()))


def _why_undecided(tiles: Sequence[Sequence[ResultWarning]]) -> ResultWarning:
    kinds = ", ".join(f"{kind} in {len(details):,}" for kind, details in _details_by_kind(tiles).items())
    return ResultWarning(
        UNDECIDED,
        f"the call depends on tiles with a warning, which {sum(map(bool, tiles)):,} of the {len(tiles):,} "
        f"tiles have ({kinds})",
    )


def _common_warnings(tiles: Sequence[Sequence[ResultWarning]], called: int) -> tuple[ResultWarning, ...]:
    """What is wrong with many of the tiles, and any damage."""
    common = []
    for kind, details in _details_by_kind(tiles).items():
        share = 0.9 if kind == "too few cells" else _WARNED
        if kind == "damaged" or len(details) >= share * max(called, 1):
            middle = sorted(details)[len(details) // 2]
            common.append(ResultWarning(kind, f"{middle} (in {len(details):,} of the {len(tiles):,} tiles)"))
    return tuple(common)


def seen_once(centres: Sequence[np.ndarray], apart: float) -> np.ndarray:
    """For all tiles' (n, 2) cells in turn: false where an earlier tile has one less than `apart` away."""
    points = np.concatenate([np.empty((0, 2)), *centres])
    tile = np.repeat(np.arange(len(centres)), [len(cells) for cells in centres])
    once = np.ones(len(points), bool)
    pairs = KDTree(points, balanced_tree=False).query_pairs(apart, output_type="ndarray")
    once[pairs[tile[pairs[:, 0]] != tile[pairs[:, 1]], 1]] = False
    return once
