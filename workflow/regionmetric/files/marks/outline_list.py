"""The outlines of up to millions of objects, packed into arrays, from which any window can be drawn."""

from array import array
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path
from typing import Any, Self

import numpy as np
from numba import njit

from regionmetric.errors import InputError, warn
from regionmetric.files.marks.cell_list import check_count
from regionmetric.files.marks.geojson import MALFORMED, given_id, is_annotation, stream_objects
from regionmetric.files.marks.outline_files import ONE_PLANE, Stack
from regionmetric.picture.picture import Picture, Window

_WIDEST = 1024  # pixels of an annotation that may be an object
_REGION = 4  # an annotation whose box is this many times the usual one may be drawn around objects


@dataclass(frozen=True)
class OutlineList:
    """n outlines, each in one plane. Coordinates are in pixels from the top left corner."""

    corners: np.ndarray
    """(k, 2) x and y."""
    ring_starts: np.ndarray
    """Where each shell or hole begins in `corners`, and the last one ends."""
    rings: np.ndarray
    """(n, 2) each outline's first ring, and the one past its last."""
    boxes: np.ndarray
    """(n, 4) left, top, right and bottom."""
    planes: np.ndarray
    """(n, 2) time and z."""
    ids: np.ndarray
    """Whole numbers or text. The outlines of one object in several planes have the same."""
    is_numbered: bool
    """Whether the ids are regionmetric's, which hold across planes."""
    are_annotations: bool = False
    """Whether they are QuPath's annotations, which may be regions."""

    def refuse_lone_regions(self, path: Path, picture: Picture) -> None:
        """A region in which QuPath found no cell must not be measured as one giant cell."""
        sides = self.boxes[:, 2:] - self.boxes[:, :2]
        is_large = (sides.prod(axis=1) > np.prod(picture.levels[0]) / 4) | (sides.max(axis=1) > _WIDEST)
        if self.are_annotations and is_large.any():
            raise InputError(
                f"{path}: it has no cells or detections, but an annotation as large as a region. If no cell "
                "was found there, export the file without annotations. If they are objects, make them "
                "detections."
            )

    def take(self, rows: np.ndarray) -> Self:
        return replace(
            self, rings=self.rings[rows], boxes=self.boxes[rows], planes=self.planes[rows], ids=self.ids[rows]
        )

    def fitted_to(self, path: Path, picture: Picture) -> Self:
        """The outlines, checked against the picture. They may fit level 0 of its pyramid instead."""
        height, width = picture.shape
        outlines = self
        if picture.levels[0] != picture.shape and (self.boxes[:, :2] > (width, height)).any():
            steps = np.divide(picture.levels[0], picture.shape)[::-1]
            outlines = replace(self, corners=self.corners / steps, boxes=self.boxes / np.tile(steps, 2))
        boxes = outlines.boxes
        outside = (boxes[:, :2] > (width, height)).any(axis=1) | (boxes[:, 2:] < 0).any(axis=1)
        if outside.any():
            left, top = self.boxes[outside.argmax(), :2]
            raise InputError(
                f"{path}: an outline at x = {left:g}, y = {top:g} lies outside the image of {width} x "
                f"{height} pixels. Check the image, the units and the origin."
            )
        astray = ((self.planes < 0) | (self.planes >= (picture.times, picture.depth))).any(axis=1)
        if astray.any():
            time, z = self.planes[astray.argmax()]
            raise InputError(
                f"{path}: an outline lies in the plane z = {z}, t = {time}, but the picture ends at "
                f"z = {picture.depth - 1}, t = {picture.times - 1}."
            )
        return outlines

    def within(self, time: int, window: Window) -> Self:
        """Those that reach into a window at one time."""
        rows, columns = window
        left, top, right, bottom = self.boxes.T
        near = np.flatnonzero((top <= rows.stop) & (bottom >= rows.start))
        beside = (left[near] <= columns.stop) & (right[near] >= columns.start)
        return self.take(near[beside & (self.planes[near, 0] == time)])

    def draw(self, labels: np.ndarray, depth: int, window: Window) -> np.ndarray:
        """The window's (depth, h, w) int32 with the `labels` of the outlines. The smaller lies on top."""
        rows, columns = window
        drawn = np.zeros((depth, rows.stop - rows.start, columns.stop - columns.start), np.int32)
        order = np.argsort(_box_areas(self.boxes), kind="stable")
        for z in np.unique(self.planes[:, 1]):
            here = order[self.planes[order, 1] == z]
            outlines = self.corners, self.ring_starts, self.rings[here], self.boxes[here]
            _fill(*outlines, labels[here].astype(np.int32), rows.start, columns.start, drawn[z])
        return drawn


def read_outline_list(path: Path, stack: Stack = ONE_PLANE) -> tuple[OutlineList, OutlineList | None] | None:
    """The file's objects and, if those are the nuclei of QuPath's cells, the whole cells.

    Annotations count only in a file without cells and detections. A file of points gives None.
    """
    packer = _Packer()
    objects, wholes, planes = array("q"), array("q"), array("q")
    are_cells, ids, strays = [], [], []
    has_annotations = False
    for number, feature, is_cell in stream_objects(path, stack):
        try:
            geometry = feature["geometry"]
            if geometry["type"] not in ("Polygon", "MultiPolygon"):
                strays.append((is_cell, number, geometry["type"]))
                continue
            whole = packer.add(geometry)
            nucleus = feature.get("nucleusGeometry")
            objects.extend(packer.add(nucleus) if nucleus else whole)
            wholes.extend(whole)
            plane = geometry.get("plane") or {}
            planes.extend((int(plane.get("t", 0)), int(plane.get("z", 0))))
            ids.append(given_id(feature))
        except MALFORMED as error:
            raise InputError(f"{path}: feature {number} is not an object's outline ({error}).") from None
        are_cells.append(is_cell)
        has_annotations = has_annotations or (not is_cell and is_annotation(feature))
        check_count(path, len(ids))

    has_cells = any(are_cells) or any(stray[0] for stray in strays)
    rows = np.flatnonzero(np.array(are_cells, bool) == has_cells)
    if strays := [stray for stray in strays if stray[0] == has_cells]:
        if not len(rows):
            return None
        raise InputError(f"{path}: feature {strays[0][1]} is a {strays[0][2]}, but others are polygons.")
    corners = np.frombuffer(packer.values).reshape(-1, 2)
    if len(corners) and not -(2**31) < corners.min() <= corners.max() < 2**31:
        raise InputError(f"{path}: the coordinates of an outline are not all finite numbers.")
    ring_starts = np.array(packer.ring_starts)
    names, is_numbered = _checked_ids([ids[row] for row in rows])

    def packed(ranges: "array[int]") -> OutlineList:
        rings = np.array(ranges).reshape(-1, 2)[rows]
        boxes = _boxes(corners, ring_starts[rings])
        return OutlineList(
            corners, ring_starts, rings, boxes, np.array(planes).reshape(-1, 2)[rows], names, is_numbered
        )

    outlines = packed(objects)
    if not has_cells and not is_numbered:
        is_region = _encloses_others(outlines)
        if is_region.any():
            warn(f"{path}: {is_region.sum():,} of the outlines enclose others, and are regions, not objects.")
        outlines = outlines.take(np.flatnonzero(~is_region))
        outlines = replace(outlines, are_annotations=has_annotations)
    return outlines, None if wholes == objects else packed(wholes)


class _Packer:
    def __init__(self) -> None:
        self.values = array("d")
        self.ring_starts = array("q", [0])

    def add(self, geometry: dict[str, Any]) -> tuple[int, int]:
        """Append a geometry's rings, and give their range."""
        first = len(self.ring_starts) - 1
        pieces = [geometry["coordinates"]] if geometry["type"] == "Polygon" else geometry["coordinates"]
        for ring in chain.from_iterable(pieces):
            if not ring:
                raise ValueError("a ring has no corners")
            values = list(chain.from_iterable(ring))
            if len(values) != 2 * len(ring):
                values = [value for corner in ring for value in (corner[0], corner[1])]
            self.values.fromlist(values)
            self.ring_starts.append(len(self.values) // 2)
        if len(self.ring_starts) - 1 == first:
            raise ValueError("it has no corners")
        return first, len(self.ring_starts) - 1


def _checked_ids(ids: list[int | str | None]) -> tuple[np.ndarray, bool]:
    """Our numbers, or else the features' ids if each has its own, or else their places in the file."""
    if all(isinstance(given, int) for given in ids):
        return np.array(ids, np.int64), True
    if None not in ids and len(set(map(str, ids))) == len(ids):
        return np.array(ids, str), False
    return np.arange(1, len(ids) + 1), False


def _box_areas(boxes: np.ndarray) -> np.ndarray:
    return np.prod(boxes[:, 2:] - boxes[:, :2], axis=1)


def _encloses_others(outlines: OutlineList) -> np.ndarray:
    """Whether each outline lies around the middles of several far smaller ones in its plane."""
    import shapely

    sizes = _box_areas(outlines.boxes)
    is_region = np.zeros(len(sizes), bool)
    if len(sizes) < 3:
        return is_region
    middles = (outlines.boxes[:, :2] + outlines.boxes[:, 2:]) / 2
    by_x = np.argsort(middles[:, 0])
    sorted_x = middles[by_x, 0]
    for row in np.flatnonzero(sizes > _REGION * np.median(sizes)):
        near = by_x[slice(*np.searchsorted(sorted_x, outlines.boxes[row, ::2]))]
        near = near[(outlines.planes[near] == outlines.planes[row]).all(axis=1) & (sizes[near] < sizes[row])]
        inside = np.zeros(len(near), bool)
        for ring in range(*outlines.rings[row]):
            corners = outlines.corners[slice(*outlines.ring_starts[ring : ring + 2])]
            if len(corners) > 3:
                inside ^= shapely.contains_xy(shapely.Polygon(corners), middles[near])
        is_region[row] = inside.sum() > 1
    return is_region


@njit(cache=True)
def _boxes(corners: np.ndarray, ranges: np.ndarray) -> np.ndarray:
    boxes = np.empty((len(ranges), 4))
    for row in range(len(ranges)):
        for axis in range(2):
            low, high = np.inf, -np.inf
            for corner in range(ranges[row, 0], ranges[row, 1]):
                low, high = min(low, corners[corner, axis]), max(high, corners[corner, axis])
            boxes[row, axis], boxes[row, axis + 2] = low, high
    return boxes


@njit(cache=True)
def _fill(
    corners: np.ndarray,
    ring_starts: np.ndarray,
    rings: np.ndarray,
    boxes: np.ndarray,
    labels: np.ndarray,
    first_row: int,
    first_column: int,
    plane: np.ndarray,
) -> None:
    """Give each outline the free pixels whose centres have an odd number of its edges to their left."""
    for outline in range(len(rings)):
        left = max(int(np.floor(boxes[outline, 0])), first_column)
        top = max(int(np.floor(boxes[outline, 1])), first_row)
        right = min(int(np.ceil(boxes[outline, 2])), first_column + plane.shape[1])
        bottom = min(int(np.ceil(boxes[outline, 3])), first_row + plane.shape[0])
        if right <= left or bottom <= top:
            continue
        crossings = np.zeros((bottom - top, right - left + 1), np.uint8)
        for ring in range(rings[outline, 0], rings[outline, 1]):
            start, stop = ring_starts[ring], ring_starts[ring + 1]
            for corner in range(start, stop):
                following = corner + 1 if corner + 1 < stop else start
                x0, y0 = corners[corner, 0] - 0.5, corners[corner, 1] - 0.5
                x1, y1 = corners[following, 0] - 0.5, corners[following, 1] - 0.5
                for y in range(max(int(np.ceil(min(y0, y1))), top), min(int(np.ceil(max(y0, y1))), bottom)):
                    x = int(np.ceil(x0 + (y - y0) * (x1 - x0) / (y1 - y0)))
                    crossings[y - top, min(max(x, left), right) - left] ^= 1
        for y in range(top, bottom):
            inside = 0
            for x in range(left, right):
                inside ^= crossings[y - top, x - left]
                if inside and not plane[y - first_row, x - first_column]:
                    plane[y - first_row, x - first_column] = labels[outline]
