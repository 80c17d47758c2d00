"""Trace the objects of a label image along the pixels' edges, as valid polygons."""

import numpy as np
from numba import njit
from skimage.measure import label

Polygon = list[list[list[int]]]
"""Closed rings of x, y corners: the shell, then its holes."""


def trace_outlines(objects: np.ndarray) -> dict[int, list[Polygon]]:
    """The polygons of each id in (h, w). Pixels that share only a corner lie in separate polygons.

    The first pixel spans 0 to 1, so a polygon's area is its number of pixels. No ring touches itself.
    """
    parts = np.pad(label(objects, connectivity=1).astype(np.int32, copy=False), 1)
    corners, rings = _trace(parts)
    points = corners.reshape(-1, 2).tolist()
    outlines: dict[int, list[Polygon]] = {}
    polygons: dict[int, Polygon] = {}
    for part, y, x, start, stop in rings.reshape(-1, 5).tolist():
        if part not in polygons:
            outlines.setdefault(int(objects[y, x]), []).append(polygons.setdefault(part, []))
        polygons[part].append([*points[start:stop], points[start]])
    return outlines


@njit(cache=True)
def _trace(parts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """All corners, and each ring's part, first pixel and range of corners. `parts` has a frame of zeros.

    The walk starts east along a pixel's top edge, keeps the part on its right, and turns left where it can.
    """
    corners, rings = [0][:0], [0][:0]
    walked = np.zeros(parts.shape, np.bool_)
    for top in range(1, parts.shape[0] - 1):
        for left in range(1, parts.shape[1] - 1):
            part = int(parts[top, left])
            if part == 0 or parts[top - 1, left] == part or walked[top, left]:
                continue
            start, y, x, dy, dx = len(corners) // 2, top, left, 0, 1
            while not (dx == 1 and walked[y, x]):
                if dx == 1:
                    walked[y, x] = True
                y, x = y + dy, x + dx
                if parts[y + (dy - dx - 1) // 2, x + (dx + dy - 1) // 2] == part:
                    dy, dx = -dx, dy
                elif parts[y + (dy + dx - 1) // 2, x + (dx - dy - 1) // 2] != part:
                    dy, dx = dx, -dy
                else:
                    continue
                corners.extend([x - 1, y - 1])
            rings.extend([part, top - 1, left - 1, start, len(corners) // 2])
    return np.array(corners), np.array(rings)
