"""Objects as flows towards their centres, and the way back (Stringer et al. 2021).

A flow is the (y, x) direction in which heat from the object's centre rises, within its outline and its plane.
Unlike the distance from the edge, it tells apart long objects and those that are packed without a gap.
In a stack, a third flow leads to the object's middle plane.
"""

import numpy as np
from numba import njit
from scipy import ndimage

_DOUBLINGS = 8  # each at least doubles how far a pixel has flowed


def true_flows(ids: np.ndarray) -> np.ndarray:
    """(h, w, 2) float32 unit vectors for (h, w) ids; zero on the background."""
    flows = np.zeros((*ids.shape, 2), np.float32)
    for key, box in enumerate(ndimage.find_objects(ids), 1):
        if box is not None:
            _add_flows(ids[box] == key, flows, box[0].start, box[1].start)
    return flows


def flows_between_planes(ids: np.ndarray) -> np.ndarray:
    """For (depth, h, w) ids, from 1 in an object's first plane to -1 in its last; 0 on the background."""
    middles, halves = np.zeros(ids.max() + 1, np.float32), np.full(ids.max() + 1, np.inf, np.float32)
    for key, box in enumerate(ndimage.find_objects(ids), 1):
        if box is not None:
            middles[key] = (box[0].start + box[0].stop - 1) / 2
            halves[key] = max(middles[key] - box[0].start, 0.5)
    return np.stack([((middles - z) / halves)[plane] for z, plane in enumerate(ids)])


def follow_flows(inside: np.ndarray, moves: np.ndarray, near: int) -> np.ndarray:
    """int32 ids for the (depth, h, w) mask `inside`. Voxels that end within `near` pixels form one object.

    `moves` are the (depth, h, w, 3) float32 flows along z, y and x, in voxels. They are overwritten.
    """
    moves *= inside[..., None]
    for _ in range(_DOUBLINGS):
        _move_on(moves, inside)
    ends = np.rint(moves[inside]).astype(np.int32).T + np.array(np.nonzero(inside), np.int32)
    ends = np.ravel_multi_index(tuple(ends), inside.shape, "clip")
    sinks = np.zeros(inside.shape, np.uint8)
    sinks.flat[ends] = 1
    ids, _ = ndimage.label(ndimage.maximum_filter(sinks, near, axes=(1, 2)))
    numbers = ids.flat[ends]
    ids[:] = 0
    ids[inside] = numbers
    return ids


@njit(cache=True, nogil=True)
def _add_flows(mask: np.ndarray, flows: np.ndarray, top: int, left: int) -> None:
    """Write the flows of one object, whose box starts at `top` and `left`."""
    rows, columns = np.nonzero(mask)
    centre = np.argmin((rows - rows.mean()) ** 2 + (columns - columns.mean()) ** 2)
    heat = np.zeros((mask.shape[0] + 2, mask.shape[1] + 2))
    for sweep in range(mask.shape[0] + mask.shape[1]):
        for step in range(len(rows)):
            pixel = step if sweep % 2 else len(rows) - 1 - step
            y, x = rows[pixel] + 1, columns[pixel] + 1
            heat[y, x] = (heat[y - 1, x] + heat[y + 1, x] + heat[y, x - 1] + heat[y, x + 1]) / 4
            if pixel == centre:
                heat[y, x] += 1
    for pixel in range(len(rows)):
        y, x = rows[pixel] + 1, columns[pixel] + 1
        down, across = heat[y + 1, x] - heat[y - 1, x], heat[y, x + 1] - heat[y, x - 1]
        length = np.hypot(down, across)
        if length > 0 and pixel != centre:
            flows[top + y - 1, left + x - 1, 0] = down / length
            flows[top + y - 1, left + x - 1, 1] = across / length


@njit(cache=True, nogil=True)
def _move_on(moves: np.ndarray, inside: np.ndarray) -> None:
    """Add to each voxel's move that of the place where it ends, which is interpolated linearly."""
    depth, height, width = inside.shape
    for plane, row, column in np.ndindex(inside.shape):
        if not inside[plane, row, column]:
            continue
        move = moves[plane, row, column]
        z = min(max(plane + move[0], 0), depth - 1)
        y = min(max(row + move[1], 0), height - 1)
        x = min(max(column + move[2], 0), width - 1)
        later, down, across = z - plane, y - row, x - column
        for c in range(int(z), min(int(z) + 2, depth)):
            for b in range(int(y), min(int(y) + 2, height)):
                for a in range(int(x), min(int(x) + 2, width)):
                    share = (1 - abs(z - c)) * (1 - abs(y - b)) * (1 - abs(x - a))
                    later += share * moves[c, b, a, 0]
                    down += share * moves[c, b, a, 1]
                    across += share * moves[c, b, a, 2]
        move[0], move[1], move[2] = later, down, across
