"""The area of an ImageJ ROI. As in QuPath, whole coordinates are the corners of pixels."""

import math
from typing import Any

import numpy as np
import shapely
from roifile import ROI_OPTIONS, ROI_TYPE, ImagejRoi
from shapely.geometry import mapping

AREA_TYPES = (ROI_TYPE.POLYGON, ROI_TYPE.FREEHAND, ROI_TYPE.TRACED, ROI_TYPE.RECT, ROI_TYPE.OVAL)
_TOLERANCE = 0.001  # pixels between a curve and the polygon that stands for it
# ImageJ gives a pixel whose centre lies on an edge to the area on its left. Unshifted, we would not.
_TIE_BREAK = (1e-6, 0)
_SPLINE_STEPS = 16  # between two nodes


def area_geometry(roi: ImagejRoi) -> dict[str, Any]:
    """The GeoJSON geometry of a ROI of one of the `AREA_TYPES`. A damaged one raises ValueError."""
    if roi.composite:
        return _composite([_checked(ring) + _TIE_BREAK for ring in roi.coordinates(multi=True)])
    if roi.roitype in (ROI_TYPE.RECT, ROI_TYPE.OVAL):
        ring = _rounded_box(roi)
    else:
        ring = _checked(roi.coordinates())
        if roi.options & ROI_OPTIONS.SPLINE_FIT:
            ring = _spline(ring)
    ring = ring + _TIE_BREAK
    return {"type": "Polygon", "coordinates": [[*ring.tolist(), ring[0].tolist()]]}


def _checked(coordinates: Any) -> np.ndarray:
    corners = np.asarray(coordinates, float)
    if not corners.size or not (np.abs(corners) < 2**31).all():
        raise ValueError("its coordinates are missing or not finite")
    return corners


def _rounded_box(roi: ImagejRoi) -> np.ndarray:
    """A rectangle, with or without round corners, or an oval. ImageJ fills these within whole pixels."""
    if roi.subpixelrect:
        start = np.trunc(_checked([roi.xd, roi.yd]))
        size = np.ceil(_checked([roi.widthd, roi.heightd]))
    else:
        start = np.array([roi.left, roi.top], float)
        size = np.array([roi.right, roi.bottom]) - start
    if (size <= 0).any():
        raise ValueError("it has no area")
    radii = size / 2 if roi.roitype == ROI_TYPE.OVAL else np.clip(roi.rounded_rect_arc_size, 0, size) / 2
    steps = math.ceil(math.pi / 2 * math.sqrt(radii.max() / (8 * _TOLERANCE)))
    arcs = []
    for quarter, corner in enumerate(((1, 1), (0, 1), (0, 0), (1, 0))):
        angles = np.linspace(quarter, quarter + 1, steps + 1) * math.pi / 2
        centre = start + radii + corner * (size - 2 * radii)
        arcs.append(centre + radii * np.column_stack([np.cos(angles), np.sin(angles)]))
    return np.concatenate(arcs)


def _spline(nodes: np.ndarray) -> np.ndarray:
    """The closed curve of ImageJ's Fit Spline, whose parameter grows with the root of each side's length."""
    from scipy.interpolate import CubicSpline

    closed = np.vstack([nodes, nodes[:1]])
    sides = np.hypot(*np.diff(closed, axis=0).T)
    knots = np.append(0, np.sqrt(sides).clip(_TOLERANCE).cumsum())
    places = np.linspace(0, knots[-1], _SPLINE_STEPS * len(nodes), endpoint=False)
    return CubicSpline(knots, closed, bc_type="periodic")(places)


def _composite(rings: list[np.ndarray]) -> dict[str, Any]:
    """What an odd number of the rings enclose, as pieces with their holes."""
    areas = [_polygons(shapely.make_valid(shapely.Polygon(ring))) for ring in rings if len(ring) > 3]
    # Joining them in pairs keeps a selection of thousands of pieces quick.
    while len(areas) > 1:
        first, second = areas[:2]
        areas = [*areas[2:], _polygons(shapely.symmetric_difference(first, second))]
    if not areas or areas[0].is_empty:
        raise ValueError("it has no area")
    return mapping(areas[0])


def _polygons(geometry: Any) -> Any:
    """The geometry as a MultiPolygon, without any lines and points."""
    parts = shapely.get_parts(shapely.get_parts(geometry))
    return shapely.MultiPolygon(list(parts[shapely.area(parts) > 0]))
