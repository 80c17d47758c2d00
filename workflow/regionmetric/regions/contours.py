"""Find and outline nuclei without training, as the closed contours along which the stain falls most.

Every peak of the stain proposes a contour. The best that hardly overlap are the nuclei. A contour follows
the outer edge, so it also holds a nucleus that is pale inside.
"""

import numpy as np
from numba import njit
from numpy.typing import NDArray

from regionmetric.picture.filters import smooth
from regionmetric.regions.stains import separate
from regionmetric.regions.tiles import cell_tiles, inside

_RAYS, _STEPS, _ROUNDS = 16, 15, 3
_TOGETHER = 64  # contours that are fitted side by side, so that the processor can use its vectors
_STEP = 1 / 12  # of a diameter, as are the other lengths
_PEAKS = (0.23, 0.32)
_EOSIN = 0.2  # its share in the stain
_NUCLEAR = (0.2, 1.2)  # paler tissue is not nuclear, and a very dark nucleus must not hide its neighbours
_STEEPEST = 0.5  # a fall counts at most this much, so that a contour cannot live on a part of its length
_BENDING = 0.02
_OVERLAP = 0.2
_ANGLES = np.arange(_RAYS) * 2 * np.pi / _RAYS
_DIRECTIONS = np.column_stack([np.cos(_ANGLES), np.sin(_ANGLES)]).astype(np.float32)


def find_contours(
    photo: NDArray[np.uint8], unmix: NDArray[np.float32], diameter: float, contrast: float
) -> tuple[NDArray[np.int32], NDArray[np.float64], NDArray[np.float64]]:
    """A label image in which nucleus i has the id i + 1, the (n, 2) centres and the (n, 16, 2) outlines."""
    found = []
    for tile in cell_tiles(photo.shape, margin=int(5 * diameter)):
        haematoxylin, eosin = separate(photo[tile.read], unmix)
        stain = np.clip(haematoxylin + np.float32(_EOSIN) * eosin, *_NUCLEAR)
        blobs = (smooth(stain, s * diameter) - smooth(stain, 1.6 * s * diameter) for s in _PEAKS)
        peaks = np.concatenate([_peaks(blob, 0.6 * contrast) for blob in blobs])
        starts = peaks[inside(peaks + tile.origin, tile.kept), ::-1] + np.float32(0.5)
        fine = np.pad(smooth(stain, 0.07 * diameter), ((0, 1), (0, 1)), "edge")
        rows = _fit(fine, starts.astype(np.float32), _STEP * diameter, _DIRECTIONS).astype(np.float64)
        rows[:, :2] += tile.origin[::-1]
        found.append(rows)
    centres, radii, merits = np.split(np.concatenate(found), [2, 2 + _RAYS], axis=1)
    merits = merits[:, 0] * (2 * radii.mean(axis=1) / diameter) ** 0.55
    order = np.argsort(-merits, kind="stable")[: np.count_nonzero(merits > 5.6 * contrast)]
    labels, radii = np.zeros(photo.shape[:2], np.int32), radii + 0.015 * diameter
    kept = order[_paint(labels, centres[order], radii[order])]
    centres, radii = centres[kept], radii[kept]
    _shorten(labels, centres, radii, _DIRECTIONS)
    corners = centres[:, None] + radii[..., None] * _DIRECTIONS
    return labels, centres, corners


@njit(cache=True, nogil=True)
def _peaks(blob: np.ndarray, least: float) -> np.ndarray:
    """(n, 2) rows and columns of the pixels above `least` that no neighbour exceeds."""
    found = [0][:0]
    for y in range(1, blob.shape[0] - 1):
        for x in range(1, blob.shape[1] - 1):
            value = blob[y, x]
            if value > least and value >= blob[y, x - 1] and value > blob[y, x + 1]:
                above = max(blob[y - 1, x - 1], blob[y - 1, x], blob[y - 1, x + 1])
                if value >= above and value > max(blob[y + 1, x - 1], blob[y + 1, x], blob[y + 1, x + 1]):
                    found.extend([y, x])
    return np.array(found).reshape(-1, 2)


@njit(cache=True, nogil=True)
def _fit(stain: np.ndarray, starts: np.ndarray, step: float, directions: np.ndarray) -> np.ndarray:
    """For each start, its contour's x and y, radii and merit. The centre moves to the contour's middle."""
    out = np.zeros((len(starts), 3 + _RAYS), np.float32)
    profiles = np.zeros((_RAYS, _STEPS + 2, _TOGETHER), np.float32)
    falls = np.full((_RAYS, _STEPS, _TOGETHER), -9, np.float32)
    costs = np.zeros((_STEPS, 7), np.float32)
    for r in range(_STEPS):
        for change in range(7):
            costs[r, change] = _BENDING * (change - 3) ** 2 / max(2 * r + change - 1, 1)
    totals = np.zeros((_RAYS + 9, _STEPS + 6, _TOGETHER), np.float32)
    totals[:, :3] = totals[:, -3:] = -1e9
    paths = np.zeros((_TOGETHER, _RAYS), np.int64)
    for first in range(0, len(starts), _TOGETHER):
        xs, ys = starts[first : first + _TOGETHER].T.copy()
        for turn in range(_ROUNDS):
            _sample(stain, xs, ys, np.float32(step), directions, profiles)
            _fall(profiles, len(xs), falls)
            _add_up(falls, costs, len(xs), totals)
            _trace_back(totals, costs, paths[: len(xs)])
            if turn < _ROUNDS - 1:
                _move(xs, ys, paths, step, directions, stain.shape)
        for n in range(len(xs)):
            path, row = paths[n], out[first + n]
            edge = within = weight = beyond = 0.0
            for k in range(_RAYS):
                r, before = path[k], path[k - 1]
                row[2 + k] = (2 * r + before + path[(k + 1) % _RAYS]) * step / 4
                edge += falls[k, r, n] - _BENDING * (r - before) ** 2 / (r + before + 2)
                beyond += profiles[k, r + 2, n]
                for inner in range(r):
                    within += profiles[k, inner, n] * (inner + 0.5)
                    weight += inner + 0.5
            row[0], row[1] = xs[n], ys[n]
            row[-1] = (edge - 0.3 * beyond) / _RAYS + 0.4 * within / weight
    return out


@njit(cache=True, nogil=True)
def _move(
    xs: np.ndarray, ys: np.ndarray, paths: np.ndarray, step: float, directions: np.ndarray, shape: tuple
) -> None:
    """Move each centre to the middle of its path."""
    for n in range(len(xs)):
        area = across = down = np.float32(0)
        for k in range(_RAYS):
            reach = np.float32(paths[n, k] * step)
            area += reach * reach
            across, down = across + reach**3 * directions[k, 0], down + reach**3 * directions[k, 1]
        xs[n] = min(max(xs[n] + across / area * 2 / 3, 0.5), shape[1] - 1.5)
        ys[n] = min(max(ys[n] + down / area * 2 / 3, 0.5), shape[0] - 1.5)


@njit(cache=True, nogil=True)
def _sample(
    stain: np.ndarray,
    xs: np.ndarray,
    ys: np.ndarray,
    step: np.float32,
    directions: np.ndarray,
    profiles: np.ndarray,
) -> None:
    """The stain by ray, step and centre. `stain` has a spare row and column."""
    zero, half, one = np.float32(0), np.float32(0.5), np.uint64(1)
    right, bottom = np.float32(stain.shape[1] - 2), np.float32(stain.shape[0] - 2)
    pixels, width = stain.ravel(), np.int32(stain.shape[1])
    places = np.empty(len(xs), np.int32)
    us, vs = np.empty_like(xs), np.empty_like(ys)
    for k in range(_RAYS):
        for r in range(_STEPS + 2):
            across, down = directions[k, 0] * np.float32(r) * step, directions[k, 1] * np.float32(r) * step
            for n in range(len(xs)):
                u = min(max(xs[n] - half + across, zero), right)
                v = min(max(ys[n] - half + down, zero), bottom)
                row, column = np.int32(v), np.int32(u)
                us[n], vs[n] = u - np.float32(column), v - np.float32(row)
                places[n] = row * width + column
            for n in range(len(xs)):
                top, low = np.uint64(places[n]), np.uint64(places[n] + width)
                above = pixels[top] + us[n] * (pixels[top + one] - pixels[top])
                below = pixels[low] + us[n] * (pixels[low + one] - pixels[low])
                profiles[k, r, n] = above + vs[n] * (below - above)


@njit(cache=True, nogil=True, error_model="numpy")
def _fall(profiles: np.ndarray, count: int, falls: np.ndarray) -> None:
    """How much the stain falls at each step but the first two, for `count` centres."""
    for k in range(_RAYS):
        for r in range(2, _STEPS):
            inner, outer, line = profiles[k, r - 1], profiles[k, r + 1], falls[k, r]
            for n in range(count):
                fall = inner[n] - outer[n]
                line[n] = fall / (np.float32(1) + abs(fall) * np.float32(1 / _STEEPEST))


@njit(cache=True, nogil=True)
def _add_up(falls: np.ndarray, costs: np.ndarray, count: int, totals: np.ndarray) -> None:
    """The most fall less bending of any path to each step. Four rays more at each end close a path."""
    best = np.empty(count, np.float32)
    for turn in range(_RAYS + 8):
        before, now, gain = totals[turn], totals[turn + 1], falls[(turn - 4) % _RAYS]
        for r in range(_STEPS):
            for n in range(count):
                most = before[r, n] - costs[r, 0]
                for change in range(1, 7):
                    most = max(most, before[r + change, n] - costs[r, change])
                best[n] = most + gain[r, n]
            for n in range(count):
                now[r + 3, n] = best[n]


@njit(cache=True, nogil=True)
def _trace_back(totals: np.ndarray, costs: np.ndarray, paths: np.ndarray) -> None:
    """For each centre, the step on each ray of its best path."""
    steps = np.empty(len(paths), np.uint64)
    for n in range(len(paths)):
        steps[n] = totals[-1, :, n].argmax() - 3
    for turn in range(_RAYS + 7, 3, -1):
        for n in range(len(paths)):
            r = steps[n]
            if turn < _RAYS + 4:
                paths[n, turn - 4] = r
            chosen = r
            most = totals[turn, r, n] - costs[r, 0]
            for change in range(1, 7):
                before = r + np.uint64(change)
                total = totals[turn, before, n] - costs[r, change]
                chosen = before if total > most else chosen
                most = max(most, total)
            steps[n] = chosen - np.uint64(3)


@njit(cache=True, nogil=True)
def _paint(labels: np.ndarray, centres: np.ndarray, radii: np.ndarray) -> np.ndarray:
    """Give each contour in turn the pixels that are still free, unless too few are. Returns those kept."""
    kept, height, width = [0][:0], labels.shape[0], labels.shape[1]
    free = np.empty((int(2 * radii.max() + 3) ** 2 if len(radii) else 0, 2), np.int64)
    for n in range(len(centres)):
        (x, y), reach, count, taken = centres[n], radii[n].max(), 0, 0
        if labels[int(y), int(x)]:
            continue
        least = radii[n].min() ** 2
        for row in range(max(int(y - reach), 0), min(int(y + reach) + 1, height)):
            for column in range(max(int(x - reach), 0), min(int(x + reach) + 1, width)):
                across, down = column + 0.5 - x, row + 0.5 - y
                square = across * across + down * down
                if square > reach * reach:
                    continue
                if square > least:
                    ray = np.arctan2(down, across) * _RAYS / (2 * np.pi) + _RAYS
                    first, share = radii[n, int(ray) % _RAYS], ray - int(ray)
                    if square > (first + share * (radii[n, (int(ray) + 1) % _RAYS] - first)) ** 2:
                        continue
                if labels[row, column]:
                    taken += 1
                else:
                    free[count, 0], free[count, 1], count = row, column, count + 1
        if count > 3 and taken <= _OVERLAP * (count + taken):
            kept.append(n)
            for place in range(count):
                labels[free[place, 0], free[place, 1]] = len(kept)
    return np.array(kept)


@njit(cache=True, nogil=True)
def _shorten(labels: np.ndarray, centres: np.ndarray, radii: np.ndarray, directions: np.ndarray) -> None:
    """End each ray before another nucleus, and at the image's edge."""
    for n in range(len(centres)):
        for k in range(_RAYS):
            while radii[n, k] > 0.7:
                x = centres[n, 0] + radii[n, k] * directions[k, 0]
                y = centres[n, 1] + radii[n, k] * directions[k, 1]
                if (
                    0 <= x < labels.shape[1]
                    and 0 <= y < labels.shape[0]
                    and labels[int(y), int(x)] in (0, n + 1)
                ):
                    break
                radii[n, k] -= 0.25
