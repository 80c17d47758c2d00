"""Objects as flows towards their centres, and the way back (Stringer et al. 2021).

A flow is the (y, x) direction in which heat from the object's centre rises, within its outline and its plane.
Unlike the distance from the edge, it tells apart long objects and those that are packed without a gap.
In a stack, a third flow leads to the object's middle plane.
"""

import math

import numpy as np
from numba import njit
from scipy import ndimage

_MOST_UPDATES = 10_000_000  # of the heat in one object
_STEPS, _MOST_ROUNDS = 8, 40
_AT_REST = 0.25  # pixels in one round of steps


def true_flows(ids: np.ndarray) -> np.ndarray:
    """(h, w, 2) float32 unit vectors for (h, w) ids; zero on the background."""
    flows = np.zeros((*ids.shape, 2), np.float32)
    for key, box in enumerate(ndimage.find_objects(ids), 1):
        if box is not None:
            mask = ids[box] == key
            flows[box][mask] = _object_flows(mask)
    return flows


def flows_between_planes(ids: np.ndarray) -> np.ndarray:
    """For (depth, h, w) ids, from 1 in an object's first plane to -1 in its last; 0 on the background."""
    middles, halves = np.zeros(ids.max() + 1, np.float32), np.full(ids.max() + 1, np.inf, np.float32)
    for key, box in enumerate(ndimage.find_objects(ids), 1):
        if box is not None:
            middles[key] = (box[0].start + box[0].stop - 1) / 2
            halves[key] = max(middles[key] - box[0].start, 0.5)
    return np.stack([((middles - z) / halves)[plane] for z, plane in enumerate(ids)])


def follow_flows(inside: np.ndarray, flows: np.ndarray, near: int) -> np.ndarray:
    """int32 ids for the (depth, h, w) mask `inside`. Voxels that end within `near` pixels form one object.

    `flows` are the (depth, h, w, 3) float32 steps along z, y and x, in voxels. They are 0 outside the mask.
    """
    ends = _ends(inside, flows)
    sinks = np.zeros(inside.shape, np.uint8)
    sinks.flat[ends] = 1
    ids, _ = ndimage.label(ndimage.maximum_filter(sinks, near, axes=(1, 2)))
    numbers = ids.flat[ends]
    ids[:] = 0
    ids[inside] = numbers
    return ids


def _object_flows(mask: np.ndarray) -> np.ndarray:
    """(n, 2), for the pixels of one object. Those of a huge one come from a coarser grid."""
    rows, columns = np.nonzero(mask)
    step = math.ceil(np.cbrt(len(rows) * sum(mask.shape) / _MOST_UPDATES))
    coarse = np.zeros((rows.max() // step + 1, columns.max() // step + 1), bool)
    coarse[rows // step, columns // step] = True
    return _heat_flows(coarse, _centre(coarse))[rows // step, columns // step]


def _centre(mask: np.ndarray) -> int:
    """The number, among an object's pixels, of the one nearest to their mean that is not near the edge."""
    rows, columns = np.nonzero(mask)
    depths = ndimage.distance_transform_edt(np.pad(mask, 1))[rows + 1, columns + 1]
    distances = (rows - rows.mean()) ** 2 + (columns - columns.mean()) ** 2
    return int(np.where(depths > depths.max() / 2, distances, np.inf).argmin())


@njit(cache=True, nogil=True)
def _heat_flows(mask: np.ndarray, centre: int) -> np.ndarray:
    """(h, w, 2) for one object, by Gauss-Seidel sweeps back and forth."""
    flows = np.zeros((*mask.shape, 2), np.float32)
    rows, columns = np.nonzero(mask)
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
            flows[y - 1, x - 1, 0] = down / length
            flows[y - 1, x - 1, 1] = across / length
    return flows


@njit(cache=True, nogil=True)
def _ends(inside: np.ndarray, flows: np.ndarray) -> np.ndarray:
    """For each voxel of the mask, the flat index of the one at which it comes to rest."""
    depth, height, width = inside.shape
    ends = np.empty(inside.sum(), np.int64)
    count = 0
    for plane, row, column in np.ndindex(inside.shape):
        if not inside[plane, row, column]:
            continue
        z, y, x = float(plane), float(row), float(column)
        for _ in range(_MOST_ROUNDS):
            last_z, last_y, last_x = z, y, x
            for _ in range(_STEPS):
                later, down, across = _flow_at(flows, z, y, x)
                z = min(max(z + later, 0), depth - 1)
                y = min(max(y + down, 0), height - 1)
                x = min(max(x + across, 0), width - 1)
            if abs(z - last_z) + abs(y - last_y) + abs(x - last_x) < _AT_REST:
                break
        ends[count] = (round(z) * height + round(y)) * width + round(x)
        count += 1
    return ends


@njit(cache=True, nogil=True, inline="always")
def _flow_at(flows: np.ndarray, z: float, y: float, x: float) -> tuple[float, float, float]:
    """It is interpolated linearly."""
    depth, height, width, _ = flows.shape
    later = down = across = 0.0
    for c in range(int(z), min(int(z) + 2, depth)):
        for b in range(int(y), min(int(y) + 2, height)):
            for a in range(int(x), min(int(x) + 2, width)):
                share = (1 - abs(z - c)) * (1 - abs(y - b)) * (1 - abs(x - a))
                later += share * flows[c, b, a, 0]
                down += share * flows[c, b, a, 1]
                across += share * flows[c, b, a, 2]
    return later, down, across
