"""The size, position, shape and intensity of each object in a plane or a Z stack.

`labels` is (depth, h, w) int32, in which the object of row i has i + 1.
"""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np
from numba import njit

from regionmetric.regions.objects.parts import connected_parts, voxel_size
from regionmetric.regions.objects.pooling import GroupedValues, Moments, listed_pixels, statistics, totals
from regionmetric.regions.stains import StainSeparation

if TYPE_CHECKING:
    from regionmetric.picture.picture import Picture

Columns = dict[str, np.ndarray]

_BLOCK = 1 << 20  # pixels
_LARGEST_LOOKUP = 1 << 24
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
) -> Columns:
    """Segment's columns, with one value for each object of one time point, in the order of their ids.

    `mask` holds the classes and `objects` the ids, both (h, w) or (depth, h, w); without `objects`, they are
    the `connected_parts`. `picture` adds the intensities and, where it is calibrated, the sizes in µm.

    `parents` has, for each id from 0, the object around it or 0. It adds the columns `parent` and
    `class_area`. An object's size and shape include the objects within it, and its intensities do not.
    """
    objects = connected_parts(mask) if objects is None else objects
    objects, mask = (array.reshape(-1, *array.shape[-2:]) for array in (objects, mask))
    labels, ids = numbered(objects)
    keys = np.unique(np.concatenate([np.unique(mask[z, rows]) for z, rows in _blocks(mask.shape)]))
    class_areas = np.zeros((len(ids), len(keys)), np.int64)
    sums = np.zeros((len(picture.channels) if picture else 0, len(ids)))
    for z, rows in _filled_blocks(labels):
        filled = labels[z, rows] > 0
        owners = labels[z, rows][filled] - 1
        np.add.at(class_areas, (owners, np.searchsorted(keys, mask[z, rows][filled])), 1)
        if picture:
            values = picture.read(time * picture.depth + z, (rows, slice(None)))[filled]
            sums += [totals(owners, channel, len(ids)) for channel in values.T]

    table: Columns = {"object": ids, "class": keys[class_areas.argmax(axis=1)].astype(np.int64)}
    table |= time_columns(picture, time, len(ids))
    around = None if parents is None else np.searchsorted(ids, parents[np.append(0, ids)], "right")
    table |= shape_columns(labels, len(ids), picture, around)
    if parents is not None:
        table |= {"parent": parents[ids].astype(np.int64), "class_area": class_areas.max(axis=1)}
    for name, total in zip(picture.channels if picture else (), sums, strict=True):
        table[f"mean_{name}"] = total / class_areas.sum(axis=1)
        table[f"total_{name}"] = total.astype(np.int64) if picture and picture.dtype.kind != "f" else total
    return table


def numbered(objects: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The `labels` of (depth, h, w) ids, and those ids in rising order. They may be `objects` itself."""
    largest = int(objects.max())
    parts = _blocks(objects.shape)
    if largest > _LARGEST_LOOKUP:
        ids = np.unique(np.concatenate([np.unique(objects[part]) for part in parts]))
        ids = ids[ids > 0]
        labels = np.empty(objects.shape, np.int32)
        for part in parts:
            labels[part] = np.searchsorted(ids, objects[part], "right")
        return labels, ids.astype(np.int64)
    objects = np.ascontiguousarray(objects, np.int32)
    ids = np.flatnonzero(areas(objects, largest)) + 1
    return objects if len(ids) == largest else only(objects, ids - 1, largest), ids


def only(labels: np.ndarray, rows: np.ndarray, count: int) -> np.ndarray:
    """New labels of only these rows, out of `count`."""
    lookup = np.zeros(count + 1, np.int32)
    lookup[rows + 1] = np.arange(1, len(rows) + 1)
    return lookup[labels]


def areas(labels: np.ndarray, count: int) -> np.ndarray:
    """The number of pixels of each object."""
    return _count(np.ascontiguousarray(labels).reshape(-1), count)


def time_columns(picture: "Picture | None", time: int, count: int) -> Columns:
    """`time` and, if its step is known, `time_s`; nothing unless the picture is a time series."""
    table: Columns = {}
    if picture and picture.times > 1:
        table["time"] = np.full(count, time)
        if picture.time_step:
            table["time_s"] = np.full(count, time * picture.time_step)
    return table


def shape_columns(
    labels: np.ndarray,
    count: int,
    picture: "Picture | None",
    parents: np.ndarray | None = None,
    origin: tuple[int, int] = (0, 0),
) -> Columns:
    """The columns of size, position and shape. Lengths in pixels are in a pixel's width.

    In a stack, `area` counts voxels, the axes are an ellipsoid's, and there is no perimeter. `parents` has,
    for each label from 0, that of the object around it or 0; an object includes those within it. `origin` is
    the y and x of the labels' first pixel.
    """
    table = _shapes(labels, count, picture, origin)
    if parents is not None:
        for wholes in _with_contents(parents):
            filled, hosts = numbered(wholes[labels])
            for name, values in _shapes(filled, len(hosts), picture, origin).items():
                table[name][hosts - 1] = values
    return table


def intensity_columns(
    labels: np.ndarray, count: int, picture: "Picture", time: int, stains: StainSeparation | None = None
) -> Columns:
    """`mean_<channel>` and the other statistics of each channel, and then of each stain."""
    grouped = GroupedValues(areas(labels, count), len(picture.channels), picture.dtype)
    for z, rows in _filled_blocks(labels):
        grouped.add(labels[z, rows], picture.read(time * picture.depth + z, (rows, slice(None))))

    def channels() -> Iterator[tuple[str, np.ndarray]]:
        yield from zip(picture.channels, grouped.values.T, strict=True)
        if stains:
            yield from stains.densities(grouped.values)

    return {
        f"{statistic}_{name}": column
        for name, values in channels()
        for statistic, column in statistics(values, grouped.starts).items()
    }


def _with_contents(parents: np.ndarray) -> Iterator[np.ndarray]:
    """For each level of nesting that has parents, the object of that level that each id is or lies in."""
    lineage = [np.arange(len(parents))]
    while parents[lineage[-1]].any():
        lineage.append(parents[lineage[-1]])
    ancestors = np.array(lineage)
    levels = np.count_nonzero(ancestors, axis=0) - 1
    for level in range(len(lineage) - 1):
        yield np.where(levels[ancestors] == level, ancestors, 0).max(axis=0).astype(np.int32)


def _shapes(labels: np.ndarray, count: int, picture: "Picture | None", origin: tuple[int, int]) -> Columns:
    axes = "zyx" if len(labels) > 1 else "yx"
    dimensions = len(axes)
    steps = np.array(voxel_size(picture)[-dimensions:], float)
    moments = Moments(count, dimensions)
    for z, rows in _filled_blocks(labels):
        moments.add(*listed_pixels(labels[z, rows], z, rows.start, dimensions))
    start = np.array([0, *origin][-dimensions:])
    centre = moments.centre(start)

    table: Columns = {"area": moments.area}
    for suffix, values in (("", centre.round(3)), ("0", moments.low + start), ("1", moments.high + start)):
        table |= {axis + suffix: values[:, axes.index(axis)].copy() for axis in reversed(axes)}
    if dimensions == 2:
        perimeter = _perimeters(np.pad(labels[0], 1), count, steps[0])
        table["perimeter"] = perimeter.round(3)
    major, minor = _axes(moments.covariance(), steps)
    ratio = np.divide(minor, major, out=np.ones(count), where=major > 0)
    table |= {"major_axis": major.round(3), "minor_axis": minor.round(3)}
    table["eccentricity"] = np.sqrt(1 - ratio**2).round(3)
    if picture and picture.pixel_size and (dimensions == 2 or picture.z_step):
        width = picture.pixel_size[1]
        sizes = steps * width
        table |= calibrated_area(moments.area, picture)
        table |= {f"{axes[i]}_um": centre[:, i] * sizes[i] for i in reversed(range(dimensions))}
        if dimensions == 2:
            table["perimeter_um"] = perimeter * width
        table |= {"major_axis_um": major * width, "minor_axis_um": minor * width}
    return table


def calibrated_area(area: np.ndarray, picture: "Picture") -> Columns:
    """`area_um2` or, in a stack, `volume_um3`; nothing if the picture is not calibrated."""
    if picture.pixel_size and picture.depth == 1:
        return {"area_um2": area * np.prod(picture.pixel_size)}
    if picture.pixel_size and picture.z_step:
        return {"volume_um3": area * (np.prod(picture.pixel_size) * picture.z_step)}
    return {}


def _blocks(shape: tuple[int, ...]) -> list[tuple[int, slice]]:
    depth, height, width = shape
    step = max(_BLOCK // width, 1)
    return [(z, slice(top, min(top + step, height))) for z in range(depth) for top in range(0, height, step)]


def _filled_blocks(labels: np.ndarray) -> Iterator[tuple[int, slice]]:
    """The plane and rows of each block that has objects."""
    return (block for block in _blocks(labels.shape) if labels[block].max())


def _axes(covariance: np.ndarray, steps: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The longest and shortest axis of the ellipses or ellipsoids with these covariances."""
    variances = np.linalg.eigvalsh(covariance * np.outer(steps, steps)).clip(0)
    lengths = 2 * np.sqrt((len(steps) + 2) * variances)
    return lengths[:, -1], lengths[:, 0]


@njit(cache=True, nogil=True)
def _count(labels: np.ndarray, count: int) -> np.ndarray:
    area = np.zeros(count, np.int64)
    for label in labels:
        if label > 0:
            area[label - 1] += 1
    return area


@njit(cache=True, nogil=True)
def _perimeters(plane: np.ndarray, count: int, height: float) -> np.ndarray:
    """The length of each object's edge, for pixels of this height and the width 1.

    `plane` has a frame of zeros. The pixels on an edge are marked in it by their sign.
    """
    rows, columns = plane.shape
    for y in range(1, rows - 1):
        for x in range(1, columns - 1):
            label = plane[y, x]
            if label and not (
                abs(plane[y - 1, x]) == label
                and abs(plane[y, x - 1]) == label
                and plane[y, x + 1] == label
                and plane[y + 1, x] == label
            ):
                plane[y, x] = -label
    lengths = np.zeros(count)
    slant = np.hypot(height, 1.0)
    for y in range(1, rows - 1):
        for x in range(1, columns - 1):
            edge = plane[y, x]
            if edge < 0:
                down = int(plane[y - 1, x] == edge) + int(plane[y + 1, x] == edge)
                across = int(plane[y, x - 1] == edge) + int(plane[y, x + 1] == edge)
                corners = int(plane[y - 1, x - 1] == edge) + int(plane[y - 1, x + 1] == edge)
                corners += int(plane[y + 1, x - 1] == edge) + int(plane[y + 1, x + 1] == edge)
                straight = _STRAIGHT[down + across, corners] / max(down + across, 1)
                lengths[-edge - 1] += straight * (down * height + across)
                lengths[-edge - 1] += _DIAGONAL[down + across, corners] * slant
    return lengths
