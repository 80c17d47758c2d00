"""The regions that a user drew in QuPath."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
import shapely
from shapely.errors import ShapelyError
from shapely.geometry import shape

from regionmetric.errors import InputError
from regionmetric.files.geojson import read_areas

IGNORED = "Ignore*"


@dataclass(frozen=True)
class Annotations:
    """Areas with their class names, the largest first, so that a smaller one lies on top."""

    path: Path
    names: list[str]
    """Empty for an area without a class."""
    areas: list[Any]

    @classmethod
    def read(cls, path: Path) -> Self:
        try:
            found = [(name, shapely.make_valid(shape(geometry))) for name, geometry in read_areas(path)]
        except InputError:
            raise
        except (ShapelyError, ValueError, TypeError, LookupError) as error:
            raise InputError(f"{path}: an annotation is no polygon ({error}).") from None
        if not found:
            raise InputError(f"{path}: the file has no annotation with an area. Export them as GeoJSON.")
        found.sort(key=lambda pair: -pair[1].area)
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


def touched(path: Path, boxes: list[list[int]]) -> list[bool]:
    """Whether each box (x, y, width, height) reaches into the file's regions."""
    x, y, width, height = np.reshape(boxes, (-1, 4)).T
    reached = shapely.STRtree(Annotations.read(path).areas).query(
        shapely.box(x, y, x + width, y + height), "intersects"
    )
    return np.isin(np.arange(len(boxes)), reached[0]).tolist()


def valid_ring(ring: np.ndarray) -> np.ndarray:
    """The (k, 2) outline of a polygon's largest valid piece, to two decimals; k is 0 if it has no area."""
    polygon = shapely.Polygon(ring := ring.round(2))
    if polygon.is_valid:
        return ring
    pieces = shapely.get_parts(shapely.set_precision(polygon.buffer(0), 0.01))
    largest = max(pieces, key=shapely.area, default=None)
    return np.empty((0, 2)) if largest is None or largest.is_empty else np.array(largest.exterior.coords)[:-1]
