"""The size, position, shape and intensity of each object in a plane or a Z stack."""

from collections.abc import Iterator
from itertools import combinations_with_replacement
from typing import TYPE_CHECKING

import numpy as np

from regionmetric.regions.objects.parts import connected_parts, voxel_size

if TYPE_CHECKING:
    from regionmetric.picture.picture import Picture

_BLOCK = 1 << 20  # pixels
# An edge pixel's share of a straight and of a diagonal step, by its numbers of such neighbours on the edge.
# These are the weights of scikit-image's perimeter (Benkrid and Crookes).
_STRAIGHT, _DIAGONAL = np.zeros((2, 5, 5))
_STRAIGHT[2:4, :3] = _DIAGONAL[0, 2] = _DIAGONAL[1, 3] = 1
_STRAIGHT[1, 1:3] = _DIAGONAL[1, 1:3] = 0.5


def measure_objects(
    mask: np.ndarray,
    objects: np.ndarray | None = None,
    picture: "Picture | None" = None,
    time: int = 0,
    parents: np.ndarray | None = None,
) -> dict[str, np.ndarray]:
    """Columns with one value for each object of one time point, in the order of their ids.

    `mask` holds the classes and `objects` the ids, both (h, w) or (depth, h, w); without `objects`, they are
    the `connected_parts`. `picture` adds the intensities and, where it is calibrated, the sizes in µm.
    In a stack, `area` counts voxels, the axes are an ellipsoid's, and there is no perimeter.

    `parents` has, for each id from 0, the object around it or 0. It adds the columns `parent` and
    `class_area`. An object's size and shape include the objects within it, and its intensities do not.
    """
    objects = connected_parts(mask) if objects is None else objects
    objects, mask = (array.reshape(-1, *array.shape[-2:]) for array in (objects, mask))
    ids = _ids(objects)
    keys = np.unique(np.concatenate([np.unique(mask[z, rows]) for z, rows in _blocks(mask.shape)]))
    class_areas = np.zeros((len(ids), len(keys)), np.int64)
    totals = np.zeros((len(picture.channels) if picture else 0, len(ids)))
    for z, rows, filled, index, _ in _pixels(objects, ids):
        np.add.at(class_areas, (index, np.searchsorted(keys, mask[z, rows][filled])), 1)
        if picture:
            values = picture.read(time * picture.depth + z, (rows, slice(None)))[filled]
            totals += [np.bincount(index, channel.astype(np.float64), len(ids)) for channel in values.T]

    table: dict[str, np.ndarray] = {"object": ids.astype(np.int64)}
    table["class"] = keys[class_areas.argmax(axis=1)].astype(np.int64)
    if picture and picture.times > 1:
        table["time"] = np.full(len(ids), time)
        if picture.time_step:
            table["time_s"] = np.full(len(ids), time * picture.time_step)
    table |= _shapes(objects, ids, picture)
    if parents is not None:
        for wholes in _with_contents(parents):
            filled = wholes[objects]
            hosts = _ids(filled)
            for name, values in _shapes(filled, hosts, picture).items():
                table[name][np.searchsorted(ids, hosts)] = values
        table |= {"parent": parents[ids].astype(np.int64), "class_area": class_areas.max(axis=1)}
    for name, total in zip(picture.channels if picture else (), totals, strict=True):
        table[f"mean_{name}"] = total / class_areas.sum(axis=1)
        table[f"total_{name}"] = total.astype(np.int64) if picture and picture.dtype.kind != "f" else total
    return table


def _with_contents(parents: np.ndarray) -> Iterator[np.ndarray]:
    """For each level of nesting that has parents, the object of that level that each id is or lies in."""
    lineage = [np.arange(len(parents))]
    while parents[lineage[-1]].any():
        lineage.append(parents[lineage[-1]])
    ancestors = np.array(lineage)
    levels = np.count_nonzero(ancestors, axis=0) - 1
    for level in range(len(lineage) - 1):
        yield np.where(levels[ancestors] == level, ancestors, 0).max(axis=0).astype(np.int32)


def _ids(objects: np.ndarray) -> np.ndarray:
    ids = np.unique(np.concatenate([np.unique(objects[z, rows]) for z, rows in _blocks(objects.shape)]))
    return ids[ids > 0]


def _pixels(
    objects: np.ndarray, ids: np.ndarray
) -> Iterator[tuple[int, slice, np.ndarray, np.ndarray, np.ndarray]]:
    """Each block's plane and rows, where it has objects, and those pixels' positions in `ids` and places."""
    for z, rows in _blocks(objects.shape):
        filled = objects[z, rows] > 0
        y, x = np.nonzero(filled)
        if len(y):
            places = np.stack([np.full_like(y, z), y + rows.start, x][-3 if len(objects) > 1 else -2 :])
            yield z, rows, filled, np.searchsorted(ids, objects[z, rows][filled]), places


def _shapes(objects: np.ndarray, ids: np.ndarray, picture: "Picture | None") -> dict[str, np.ndarray]:
    """The columns of size, position and shape. Lengths in pixels are in a pixel's width."""
    axes = "zyx" if len(objects) > 1 else "yx"
    count, dimensions = len(ids), len(axes)
    steps = np.array(voxel_size(picture)[-dimensions:])
    area = np.zeros(count, np.int64)
    centre, high = np.zeros((dimensions, count)), np.zeros((dimensions, count), np.int64)
    low = np.full_like(high, max(objects.shape))
    for *_, index, places in _pixels(objects, ids):
        area += np.bincount(index, minlength=count)
        for axis, values in enumerate(places):
            centre[axis] += np.bincount(index, values, count)
            np.minimum.at(low[axis], index, values)
            np.maximum.at(high[axis], index, values + 1)
    centre /= area
    spread = np.zeros((count, dimensions, dimensions))
    perimeter = np.zeros(count)
    for z, rows, _, index, places in _pixels(objects, ids):
        offsets = places - centre[:, index]
        for i, j in combinations_with_replacement(range(dimensions), 2):
            spread[:, j, i] += np.bincount(index, offsets[i] * offsets[j], count) / area
        if dimensions == 2:
            perimeter += _perimeters(objects[z], rows, ids, steps[0])

    table: dict[str, np.ndarray] = {"area": area}
    for suffix, values in (("", centre.round(3)), ("0", low), ("1", high)):
        table |= {axis + suffix: values[axes.index(axis)] for axis in reversed(axes)}
    if dimensions == 2:
        table["perimeter"] = perimeter.round(3)
    major, minor = _axes(spread, steps)
    ratio = np.divide(minor, major, out=np.ones(count), where=major > 0)
    table |= {"major_axis": major.round(3), "minor_axis": minor.round(3)}
    table["eccentricity"] = np.sqrt(1 - ratio**2).round(3)
    if picture and picture.pixel_size and (dimensions == 2 or picture.z_step):
        width = picture.pixel_size[1]
        sizes = steps * width
        table["area_um2" if dimensions == 2 else "volume_um3"] = area * sizes.prod()
        table |= {f"{axes[i]}_um": centre[i] * sizes[i] for i in reversed(range(dimensions))}
        if dimensions == 2:
            table["perimeter_um"] = perimeter * width
        table |= {"major_axis_um": major * width, "minor_axis_um": minor * width}
    return table


def _blocks(shape: tuple[int, ...]) -> list[tuple[int, slice]]:
    depth, height, width = shape
    step = max(_BLOCK // width, 1)
    return [(z, slice(top, min(top + step, height))) for z in range(depth) for top in range(0, height, step)]


def _axes(spread: np.ndarray, steps: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The longest and shortest axis of the ellipses or ellipsoids with these lower-triangular covariances."""
    variances = np.linalg.eigvalsh(spread * np.outer(steps, steps)).clip(0)
    lengths = 2 * np.sqrt((len(steps) + 2) * variances)
    return lengths[:, -1], lengths[:, 0]


def _perimeters(plane: np.ndarray, rows: slice, ids: np.ndarray, height: float) -> np.ndarray:
    """The length of each object's edge that lies in `rows`, for pixels of this height and the width 1."""
    top, bottom = max(rows.start - 2, 0), min(rows.stop + 2, len(plane))
    block = np.pad(plane[top:bottom], ((2 - (rows.start - top), 2 - (bottom - rows.stop)), (2, 2)))
    middle = block[1:-1, 1:-1]
    inner = (middle == block[:-2, 1:-1]) & (middle == block[2:, 1:-1])
    inner &= (middle == block[1:-1, :-2]) & (middle == block[1:-1, 2:])
    edge = np.where(inner, 0, middle)
    y, x = np.nonzero(edge[1:-1, 1:-1])
    owner = edge[y + 1, x + 1]

    def neighbours(*places: tuple[int, int]) -> np.ndarray:
        return np.sum([edge[y + i, x + j] == owner for i, j in places], axis=0)

    down, across = neighbours((0, 1), (2, 1)), neighbours((1, 0), (1, 2))
    kind = down + across, neighbours((0, 0), (0, 2), (2, 0), (2, 2))
    straight, index = _STRAIGHT[kind] / np.maximum(kind[0], 1), np.searchsorted(ids, owner)
    lengths = straight * (down * height + across) + _DIAGONAL[kind] * np.hypot(height, 1)
    return np.bincount(index, lengths, len(ids))
