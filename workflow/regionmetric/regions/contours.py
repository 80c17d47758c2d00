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
    profiles, falls = np.zeros((_RAYS, _STEPS + 2), np.float32), np.zeros((_RAYS, _STEPS), np.float32)
    costs = np.zeros((7, _STEPS), np.float32)
    for change in range(7):
        for r in range(_STEPS):
            costs[change, r] = _BENDING * (change - 3) ** 2 / max(2 * r + change - 1, 1)
    totals, path = np.zeros((_RAYS + 9, _STEPS + 6), np.float32), np.zeros(_RAYS, np.int64)
    totals[:, :3] = totals[:, -3:] = -1e9
    for n in range(len(starts)):
        x, y = starts[n]
        for turn in range(_ROUNDS):
            _sample(stain, x, y, np.float32(step), directions, profiles, falls)
            _best_path(falls, costs, totals, path)
            if turn < _ROUNDS - 1:
                area = across = down = np.float32(0)
                for k in range(_RAYS):
                    reach = np.float32(path[k] * step)
                    area += reach * reach
                    across, down = across + reach**3 * directions[k, 0], down + reach**3 * directions[k, 1]
                x = np.float32(min(max(x + across / area * 2 / 3, 0.5), stain.shape[1] - 1.5))
                y = np.float32(min(max(y + down / area * 2 / 3, 0.5), stain.shape[0] - 1.5))
        edge = within = weight = beyond = 0.0
        for k in range(_RAYS):
            r, before = path[k], path[k - 1]
            out[n, 2 + k] = (2 * r + before + path[(k + 1) % _RAYS]) * step / 4
            edge += falls[k, r] - _BENDING * (r - before) ** 2 / (r + before + 2)
            beyond += profiles[k, r + 2]
            for inner in range(r):
                within, weight = within + profiles[k, inner] * (inner + 0.5), weight + inner + 0.5
        out[n, 0], out[n, 1], out[n, -1] = x, y, (edge - 0.3 * beyond) / _RAYS + 0.4 * within / weight
    return out


@njit(cache=True, nogil=True)
def _sample(
    stain: np.ndarray,
    x: np.float32,
    y: np.float32,
    step: np.float32,
    directions: np.ndarray,
    profiles: np.ndarray,
    falls: np.ndarray,
) -> None:
    """The stain along each ray, and how much it falls at each step. `stain` has a spare row and column."""
    zero, half = np.float32(0), np.float32(0.5)
    right, bottom = np.float32(stain.shape[1] - 2), np.float32(stain.shape[0] - 2)
    for k in range(_RAYS):
        for r in range(_STEPS + 2):
            u = min(max(x - half + directions[k, 0] * np.float32(r) * step, zero), right)
            v = min(max(y - half + directions[k, 1] * np.float32(r) * step, zero), bottom)
            i, j, one = np.uint32(v), np.uint32(u), np.uint32(1)
            u, v = u - np.float32(j), v - np.float32(i)
            above = stain[i, j] + u * (stain[i, j + one] - stain[i, j])
            below = stain[i + one, j] + u * (stain[i + one, j + one] - stain[i + one, j])
            profiles[k, r] = above + v * (below - above)
        for r in range(2, _STEPS):
            fall = profiles[k, r - 1] - profiles[k, r + 1]
            falls[k, r] = fall / (np.float32(1) + abs(fall) * np.float32(1 / _STEEPEST))
        falls[k, :2] = -9


@njit(cache=True, nogil=True)
def _best_path(falls: np.ndarray, costs: np.ndarray, totals: np.ndarray, path: np.ndarray) -> None:
    """The step on each ray with the most fall for the least bending. Four rays more at each end close it."""
    for turn in range(_RAYS + 8):
        before, now, gain = totals[turn], totals[turn + 1], falls[(turn - 4) % _RAYS]
        for r in range(_STEPS):
            best = before[r] - costs[0, r]
            for change in range(1, 7):
                best = max(best, before[r + change] - costs[change, r])
            now[r + 3] = best + gain[r]
    r = totals[-1].argmax() - 3
    for turn in range(_RAYS + 7, 3, -1):
        if turn < _RAYS + 4:
            path[turn - 4] = r
        chosen = 0
        for change in range(1, 7):
            if totals[turn, r + change] - costs[change, r] > totals[turn, r + chosen] - costs[chosen, r]:
                chosen = change
        r += chosen - 3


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
