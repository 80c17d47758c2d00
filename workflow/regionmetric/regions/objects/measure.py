"""The size, position, shape and intensity of each object in a plane or a Z stack."""

from collections.abc import Iterator
from itertools import combinations_with_replacement
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from regionmetric.files.picture import Picture

_BLOCK = 1 << 20  # pixels
# An edge pixel's share of a straight and of a diagonal step, by its numbers of such neighbours on the edge.
# These are the weights of scikit-image's perimeter (Benkrid and Crookes).
_STRAIGHT, _DIAGONAL = np.zeros((2, 5, 5))
_STRAIGHT[2:4, :3] = _DIAGONAL[0, 2] = _DIAGONAL[1, 3] = 1
_STRAIGHT[1, 1:3] = _DIAGONAL[1, 1:3] = 0.5


def connected_parts(mask: np.ndarray) -> np.ndarray:
    """An int32 id for each part of a class other than 0, largest first. Corners connect."""
    from skimage.measure import label

    parts = label(mask)
    areas = np.bincount(parts[parts > 0], minlength=1)[1:]
    ids = np.zeros(len(areas) + 1, np.int32)
    ids[np.argsort(-areas, kind="stable") + 1] = np.arange(1, len(ids))
    return ids[parts]


def measure_objects(
    mask: np.ndarray, objects: np.ndarray | None = None, picture: "Picture | None" = None, time: int = 0
) -> dict[str, np.ndarray]:
    """Columns with one value for each object of one time point, in the order of their ids.

    `mask` holds the classes and `objects` the ids, both (h, w) or (depth, h, w); without `objects`, they are
    the `connected_parts`. `picture` adds the intensities and, where it is calibrated, the sizes in µm.
    In a stack, `area` counts voxels, the axes are an ellipsoid's, and there is no perimeter.
    """
    objects = connected_parts(mask) if objects is None else objects
    objects, mask = (array.reshape(-1, *array.shape[-2:]) for array in (objects, mask))
    axes = "zyx" if len(objects) > 1 else "yx"
    ids = np.unique(np.concatenate([np.unique(objects[z, rows]) for z, rows in _blocks(objects.shape)]))
    ids = ids[ids > 0]
    count, dimensions = len(ids), len(axes)
    spacing = picture.pixel_size if picture else None

    def pixels() -> Iterator[tuple[int, slice, np.ndarray, np.ndarray, np.ndarray]]:
        for z, rows in _blocks(objects.shape):
            filled = objects[z, rows] > 0
            y, x = np.nonzero(filled)
            if len(y):
                places = np.stack([np.full_like(y, z), y + rows.start, x][-dimensions:])
                yield z, rows, filled, np.searchsorted(ids, objects[z, rows][filled]), places

    area, classes = np.zeros((2, count), np.int64)
    centre, high = np.zeros((dimensions, count)), np.zeros((dimensions, count), np.int64)
    low = np.full_like(high, max(objects.shape))
    totals = np.zeros((len(picture.channels) if picture else 0, count))
    for z, rows, filled, index, places in pixels():
        area += np.bincount(index, minlength=count)
        classes[index] = mask[z, rows][filled]
        for axis, values in enumerate(places):
            centre[axis] += np.bincount(index, values, count)
            np.minimum.at(low[axis], index, values)
            np.maximum.at(high[axis], index, values + 1)
        if picture:
            values = picture.read(time * picture.depth + z, (rows, slice(None)))[filled]
            totals += [np.bincount(index, channel.astype(np.float64), count) for channel in values.T]
    centre /= area
    spread, perimeters = np.zeros((count, dimensions, dimensions)), np.zeros((2, count))
    for z, rows, _, index, places in pixels():
        offsets = places - centre[:, index]
        for i, j in combinations_with_replacement(range(dimensions), 2):
            spread[:, j, i] += np.bincount(index, offsets[i] * offsets[j], count) / area
        if dimensions == 2:
            perimeters += _perimeters(objects[z], rows, ids, [(1.0, 1.0), spacing or (1.0, 1.0)])

    table: dict[str, np.ndarray] = {"object": ids.astype(np.int64), "class": classes}
    if picture and picture.times > 1:
        table["time"] = np.full(count, time)
    table["area"] = area
    for suffix, values in (("", centre.round(3)), ("0", low), ("1", high)):
        table |= {axis + suffix: values[axes.index(axis)] for axis in reversed(axes)}
    if dimensions == 2:
        table["perimeter"] = perimeters[0].round(3)
    steps = [picture.z_step, *spacing][-dimensions:] if picture and spacing else [None]
    sizes = np.array(steps) if all(steps) else None
    # Lengths in pixels are in a pixel's width. A step in z counts as one, unless both are known.
    major, minor = _axes(spread, [1 if sizes is None else sizes[0] / sizes[-1], 1, 1][-dimensions:])
    ratio = np.divide(minor, major, out=np.ones(count), where=major > 0)
    table |= {"major_axis": major.round(3), "minor_axis": minor.round(3)}
    table["eccentricity"] = np.sqrt(1 - ratio**2).round(3)
    if sizes is not None:
        table["area_um2" if dimensions == 2 else "volume_um3"] = area * sizes.prod()
        table |= {f"{axes[i]}_um": centre[i] * sizes[i] for i in reversed(range(dimensions))}
        if dimensions == 2:
            table["perimeter_um"] = perimeters[1]
        table["major_axis_um"], table["minor_axis_um"] = _axes(spread, sizes.tolist())
    for name, total in zip(picture.channels if picture else (), totals, strict=True):
        table |= {f"mean_{name}": total / area, f"total_{name}": total}
    return table


def _blocks(shape: tuple[int, ...]) -> list[tuple[int, slice]]:
    depth, height, width = shape
    step = max(_BLOCK // width, 1)
    return [(z, slice(top, min(top + step, height))) for z in range(depth) for top in range(0, height, step)]


def _axes(spread: np.ndarray, steps: list[float]) -> tuple[np.ndarray, np.ndarray]:
    """The longest and shortest axis of the ellipses or ellipsoids with these lower-triangular covariances."""
    variances = np.linalg.eigvalsh(spread * np.outer(steps, steps)).clip(0)
    lengths = 2 * np.sqrt((len(steps) + 2) * variances)
    return lengths[:, -1], lengths[:, 0]


def _perimeters(
    plane: np.ndarray, rows: slice, ids: np.ndarray, spacings: list[tuple[float, float]]
) -> list[np.ndarray]:
    """For each (y, x) spacing, the length of each object's edge that lies in `rows`."""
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
    return [
        np.bincount(
            index, straight * (down * dy + across * dx) + _DIAGONAL[kind] * np.hypot(dy, dx), len(ids)
        )
        for dy, dx in spacings
    ]
