"""The regions that a user drew in QuPath or Fiji."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
import shapely
from shapely.errors import ShapelyError
from shapely.geometry import shape

from regionmetric.errors import InputError
from regionmetric.files.marks.geojson import read_areas

IGNORED = "Ignore*"
_SAMPLES = 100  # along each side of the grid on which the area of a self-crossing region is estimated
_TANGLED = 3  # an outline that is this many times as long as its convex hull's is a scribble


@dataclass(frozen=True)
class Annotations:
    """Areas with their class names, the largest first, so that a smaller one lies on top.

    An area that crosses itself holds the points that it encloses an odd number of times. It is not
    repaired, since that takes minutes where there are many crossings.
    """

    path: Path
    names: list[str]
    """Empty for an area without a class."""
    areas: list[Any]

    @classmethod
    def read(cls, path: Path) -> Self:
        try:
            found = [(name, shape(geometry)) for name, geometry in read_areas(path)]
        except InputError:
            raise
        except (ShapelyError, ValueError, TypeError, LookupError) as error:
            raise InputError(f"{path}: an annotation is no polygon ({error}).") from None
        if not found:
            raise InputError(f"{path}: the file has no annotation with an area. Export them as GeoJSON.")
        if not all((np.abs(shapely.get_coordinates(area)) < 2**31).all() for _, area in found):
            raise InputError(f"{path}: the coordinates of an annotation are not all finite numbers.")
        found.sort(key=lambda pair: -_size(pair[1]))
        names = ["" if name == "Region*" else name for name, _ in found]
        shapely.prepare(areas := [area for _, area in found])
        return cls(path, names, areas)

    def at(self, points: np.ndarray) -> np.ndarray:
        """For (n, 2) x and y, the number of the area that each is in; -1 for none, or an ignored one."""
        found, box = np.full(len(points), -1), shapely.box(*points.min(axis=0), *points.max(axis=0))
        for number in np.flatnonzero(shapely.intersects(self.areas, box)):
            inside = shapely.contains_xy(self.areas[number], *points.T)
            found[inside] = -1 if self.names[number] == IGNORED else number
        return found


def _size(area: Any) -> float:
    if area.is_valid:
        return float(area.area)
    left, top, right, bottom = area.bounds
    x, y = np.meshgrid(np.linspace(left, right, _SAMPLES), np.linspace(top, bottom, _SAMPLES))
    shapely.prepare(area)
    return float(shapely.contains_xy(area, x, y).mean() * area.envelope.area)


def _wanted_areas(path: Path) -> list[Any]:
    regions = Annotations.read(path)
    return [area for name, area in zip(regions.names, regions.areas, strict=True) if name != IGNORED]


def touched(path: Path, boxes: list[list[int]]) -> list[bool]:
    """Whether each box (x, y, width, height) reaches into a region that is not ignored."""
    x, y, width, height = np.reshape(boxes, (-1, 4)).T
    tree = shapely.STRtree(shapely.box(x, y, x + width, y + height))
    reached = tree.query(np.array(_wanted_areas(path), object), "intersects")[1]
    return np.isin(np.arange(len(boxes)), reached).tolist()


def region_fault(path: Path, width: int, height: int) -> str:
    """What keeps the file's regions from applying to an image of this size, or "". Size 0 is unknown."""
    areas = _wanted_areas(path)
    if not areas:
        return f"every region has the class {IGNORED}, and only what lies in other regions is used"
    # A region that only touches the image's edge holds none of its pixels.
    image = shapely.box(0.5, 0.5, width - 0.5, height - 0.5)
    outside = [area for area in areas if width and not shapely.intersects(area, image)]
    if not outside:
        return ""
    left, top, right, bottom = shapely.total_bounds(outside)
    which = "the regions lie" if len(outside) == len(areas) else f"{len(outside)} of {len(areas)} regions lie"
    return (
        f"{which} outside the image of {width} x {height} pixels, at x = {left:.0f} to {right:.0f} and "
        f"y = {top:.0f} to {bottom:.0f}. Check the image, the units and the origin"
    )


def valid_ring(ring: np.ndarray) -> np.ndarray:
    """The (k, 2) outline of a polygon's largest valid piece, to two decimals; k is 0 if it has no area.

    A scribble has too many pieces to find, and gives its convex hull.
    """
    polygon = shapely.Polygon(ring := ring.round(2))
    if polygon.is_valid:
        return ring
    if polygon.length > _TANGLED * polygon.convex_hull.length:
        polygon = polygon.convex_hull
    pieces = shapely.get_parts(shapely.set_precision(polygon.buffer(0), 0.01))
    largest = max(pieces, key=shapely.area, default=None)
    return np.empty((0, 2)) if largest is None or largest.is_empty else np.array(largest.exterior.coords)[:-1]
