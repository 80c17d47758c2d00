"""Cells and outlines as GeoJSON in QuPath's dialect: coordinates in pixels, from the top left.

The readers also take Fiji's ROIs, whose planes depend on the `Stack` that they were drawn on.
"""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from pydantic_core import to_json

from regionmetric.errors import InputError
from regionmetric.files.marks.cell_list import (
    Cells,
    check_count,
    check_one_plane,
    tidy_labels,
    warn_of_regions,
)
from regionmetric.files.marks.json_items import json_items
from regionmetric.files.marks.legend import default_colour
from regionmetric.files.marks.outline_files import ONE_PLANE, ROI_SUFFIXES, Stack

OBJECT_ID = "object"
"""The measurement that holds our id of an object; QuPath's own ids are UUIDs."""

# Up to QuPath 0.2 the kind of object was its "id".
_CELLS = ("cell", "detection", "PathCellObject", "PathDetectionObject")
_ANNOTATIONS = ("annotation", "PathAnnotationObject")
_WIDEST = (5, 16)  # nuclear diameters; a wider annotation, or outline of no stated kind, is a region
_SOLID = 0.1  # the least share of its convex hull that a ring with a meaningful centroid encloses
_OTHERS = ("tile", "tmaCore", "tma_core", "root", "PathTileObject", "TMACoreObject", "PathRootObject")
MALFORMED = (AttributeError, LookupError, OverflowError, TypeError, ValueError)


class Outline(NamedTuple):
    """One feature's area in one plane."""

    polygons: list[list[np.ndarray]]
    """For each piece, the (k, 2) rings of x, y: its shell, then its holes."""
    time: int
    z: int
    number: float
    """Its `OBJECT_ID`, or NaN."""


def read_geojson(path: Path, diameter: float = 12) -> Cells:
    """The file's cells and detections. Annotations count as cells only in a file that has none of those.

    Even then, an outline that is alone or far too wide is a region, given nuclei of this `diameter`.
    """
    wanted, regions = _wanted(path)
    shapes, outlines, labels, measured, planes = [], [], [], [], set()
    for number, feature, kind in wanted:
        try:
            cells = list(_shapes(feature.get("nucleusGeometry") or feature["geometry"], kind in _CELLS))
            plane = feature["geometry"].get("plane") or {}
            planes.add((int(plane.get("z", 0)), int(plane.get("t", 0))))
            label, values = _label(_properties(feature)), _measurements(_properties(feature))
        except MALFORMED as error:
            raise InputError(f"{path}: feature {number} is not a cell that can be read ({error}).") from None
        for corners in cells:
            ring = corners[:-1] if (corners[0] == corners[-1]).all() else corners
            outline = ring if len(ring) >= 3 else None
            if outline is not None and kind not in _CELLS:
                wide = np.ptp(outline, axis=0).max() > _WIDEST[kind not in _ANNOTATIONS] * diameter
                if wide or (len(wanted) == 1 and kind in _ANNOTATIONS):
                    regions += 1
                    continue
            shapes.append(corners)
            outlines.append(outline)
            labels.append(label)
            measured.append(values)
    check_one_plane(path, planes)
    warn_of_regions(path, regions)
    columns = tuple(dict.fromkeys(name for values in measured for name in values))
    table = np.array([[values.get(name, math.nan) for name in columns] for values in measured])
    return Cells(
        path,
        _centres(shapes),
        tidy_labels(labels),
        columns,
        table.reshape(len(measured), len(columns)),
        outlines if any(outline is not None for outline in outlines) else None,
        gaps=True,
    )


def read_outlines(path: Path, stack: Stack = ONE_PLANE) -> list[Outline]:
    """The areas of the file's cells and detections or, without those, annotations. A cell is its nucleus."""
    outlines = []
    for number, feature, _ in _wanted(path, stack)[0]:
        try:
            geometry = feature.get("nucleusGeometry") or feature["geometry"]
            if (kind := geometry["type"]) not in ("Polygon", "MultiPolygon"):
                raise ValueError(f"it is a {kind}, not a polygon")
            pieces = [geometry["coordinates"]] if kind == "Polygon" else geometry["coordinates"]
            if not (polygons := [[_points(ring) for ring in piece] for piece in pieces if piece]):
                raise ValueError("it has no corners")
            plane = geometry.get("plane") or {}
            given = _measurements(_properties(feature)).get(OBJECT_ID, math.nan)
            outlines.append(Outline(polygons, int(plane.get("t", 0)), int(plane.get("z", 0)), given))
        except MALFORMED as error:
            raise InputError(f"{path}: feature {number} is not an object's outline ({error}).") from None
    return outlines


def read_points(path: Path) -> tuple[np.ndarray, list[str]]:
    """The (k, 4) x, y, z and time of the file's points, and the class, or else the name, of each."""
    points: list[list[float]] = []
    labels: list[str] = []
    features = _read(path)
    for number, feature, _ in features:
        try:
            geometry, properties = feature["geometry"], _properties(feature)
            if geometry["type"] in ("Point", "MultiPoint") and geometry["coordinates"]:
                plane = geometry.get("plane") or {}
                for corners in _shapes(geometry, one_cell=False):
                    points.append([*corners[0], int(plane.get("z", 0)), int(plane.get("t", 0))])
                    labels.append(_label(properties) or str(properties.get("name") or ""))
        except MALFORMED as error:
            raise InputError(f"{path}: feature {number} is not a point that can be read ({error}).") from None
    if features and not points:
        raise InputError(f"{path}: the file has no points. In QuPath, use the points tool.")
    return np.array(points, float).reshape(-1, 4), labels


def read_areas(path: Path) -> list[tuple[str, dict[str, Any]]]:
    """The class and geometry of each annotation that has an area."""
    drawn = [one for _, one, kind in _read(path) if kind not in (*_CELLS, *_OTHERS)]
    return [(_label(_properties(one)), one["geometry"]) for one in drawn if _is_area(one)]


def _is_area(feature: dict[str, Any]) -> bool:
    geometry = feature["geometry"]
    return isinstance(geometry, dict) and geometry.get("type") in ("Polygon", "MultiPolygon")


def _wanted(path: Path, stack: Stack = ONE_PLANE) -> tuple[list[tuple[int, dict[str, Any], object]], int]:
    """The cells and detections or else the annotations; and how many annotations that leaves out."""
    numbered = [item for item in _read(path, stack) if item[2] not in _OTHERS]
    wanted = [item for item in numbered if item[2] in _CELLS] or numbered
    check_count(path, len(wanted))
    return wanted, len(numbered) - len(wanted)


def stream_objects(path: Path, stack: Stack) -> Iterator[tuple[int, dict[str, Any], bool]]:
    """The number and content of each feature that may be an object, and whether it is a cell or detection."""
    return (
        (number, one, kind in _CELLS) for number, one, kind in _stream(path, stack) if kind not in _OTHERS
    )


def is_annotation(feature: dict[str, Any]) -> bool:
    return _kind(feature) in ("annotation", "PathAnnotationObject")


def given_id(feature: dict[str, Any]) -> int | str | None:
    """A feature's `OBJECT_ID` as a number, or else its own id as text."""
    properties = _properties(feature)
    values = properties.get("measurements") or {}
    number = (values if isinstance(values, dict) else _measurements(properties)).get(OBJECT_ID)
    if isinstance(number, int | float) and abs(number) < 2**53 and number == int(number):
        return int(number)
    return None if feature.get("id") is None else str(feature["id"])


def _read(path: Path, stack: Stack = ONE_PLANE) -> list[tuple[int, dict[str, Any], object]]:
    return list(_stream(path, stack))


def _stream(path: Path, stack: Stack) -> Iterator[tuple[int, dict[str, Any], object]]:
    """The number, content and kind of each feature."""
    if path.suffix.lower() in ROI_SUFFIXES:
        from regionmetric.files.marks.rois import roi_features

        features = roi_features(path, stack)
    else:
        features = chain.from_iterable(map(_features, json_items(path)))
    try:
        for number, feature in enumerate(features, 1):
            yield number, feature, _kind(feature)
    except InputError:
        raise
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path}: the file is not GeoJSON ({error}).") from error


def _features(content: Any) -> Iterator[dict[str, Any]]:
    if isinstance(content, list):
        for item in content:
            yield from _features(item)
    elif not isinstance(content, dict):
        raise ValueError("a feature must be a JSON object")
    elif "features" in content:
        yield from _features(content["features"])
    elif "coordinates" in content:
        yield {"geometry": content}
    elif "geometry" in content:
        if content["geometry"] is not None:
            yield content
        yield from _features(
            _properties(content).get("childObjects") or _properties(content).get("children") or []
        )
    else:
        raise ValueError("an object has neither 'features' nor 'geometry'")


def _properties(feature: dict[str, Any]) -> dict[str, Any]:
    properties = feature.get("properties")
    return properties if isinstance(properties, dict) else {}


def _kind(feature: dict[str, Any]) -> object:
    properties = _properties(feature)
    return (
        properties.get("objectType")
        or properties.get("object_type")
        or properties.get("type")
        or feature.get("id")
    )


def _shapes(geometry: dict[str, Any], one_cell: bool) -> Iterator[np.ndarray]:
    """The (k, 2) corners of each cell. A cell in pieces is its largest piece; counted points are many."""
    kind = geometry["type"]
    if kind in ("Point", "MultiPoint"):
        points = _points([geometry["coordinates"]] if kind == "Point" else geometry["coordinates"])
        yield from [points.mean(axis=0, keepdims=True)] if one_cell else points[:, None]
    elif kind in ("Polygon", "MultiPolygon"):
        polygons = [geometry["coordinates"]] if kind == "Polygon" else geometry["coordinates"]
        rings = [_points(polygon[0]) for polygon in polygons]
        yield rings[np.argmax([piece.area for piece in _polygons(rings)]) if rings[1:] else 0]
    elif one_cell or kind not in ("LineString", "MultiLineString"):
        raise ValueError(f"it is a {kind}, not a polygon or a point")


def _points(coordinates: Any) -> np.ndarray:
    points = np.array(coordinates, float)
    if points.ndim != 2 or points.shape[1] < 2 or not (np.abs(points[:, :2]) < 2**31).all():
        raise ValueError("its coordinates are not pairs of finite numbers")
    return points[:, :2]


def _centres(shapes: list[np.ndarray]) -> np.ndarray:
    """The (n, 2) centroids. A point, a line, or a ring whose loops cancel out gives its corners' mean."""
    import shapely

    if not shapes:
        return np.empty((0, 2))
    centres = np.array([corners.mean(axis=0) for corners in shapes])
    polygons = _polygons(shapes)
    solid = shapely.area(polygons) > _SOLID * shapely.area(shapely.convex_hull(polygons))
    centres[solid] = shapely.get_coordinates(shapely.centroid(polygons[solid]))
    return centres


def _polygons(shapes: list[np.ndarray]) -> np.ndarray:
    """A shapely polygon for each (k, 2) array of corners."""
    import shapely

    rings = [corners if len(corners) > 3 else np.resize(corners, (4, 2)) for corners in shapes]
    owners = np.repeat(np.arange(len(rings)), [len(ring) for ring in rings])
    return shapely.polygons(shapely.linearrings(np.concatenate(rings), indices=owners))


def _label(properties: dict[str, Any]) -> str:
    label = properties.get("classification", properties.get("label"))
    if isinstance(label, dict):
        label = label.get("name") or ": ".join(label.get("names", ()))
    return label if isinstance(label, str) else ""


def _measurements(properties: dict[str, Any]) -> dict[str, float]:
    given = properties.get("measurements") or {}
    if isinstance(given, list):  # before QuPath 0.4
        given = {str(entry["name"]): entry["value"] for entry in given}
    return {
        name: float(value) if isinstance(value, int | float) and math.isfinite(value) else math.nan
        for name, value in given.items()
    }


def cell_features(
    xy: np.ndarray,
    outlines: Sequence[np.ndarray | None] | None = None,
    classes: Sequence[str] | None = None,
    measurements: Mapping[str, np.ndarray] | None = None,
    colours: Mapping[str, Sequence[int]] | None = None,
) -> Iterator[dict[str, Any]]:
    """Detections that QuPath 0.4 or later imports, from (n, 2) centres and each cell's (k, 2) outline.

    A cell without an outline is a point. Values that are not finite are left out, so the file is strict JSON.
    """
    names = sorted(set(() if classes is None else map(str, classes)))
    # QuPath refuses a classification that has a name but no colour.
    shown = {name: default_colour(i % 255 + 1) for i, name in enumerate(names)} | dict(colours or {})
    count = len(xy)
    keys = list(measurements or ())
    table = np.array(list((measurements or {}).values()), float).reshape(len(keys), count).T
    labels = [""] * count if classes is None else list(map(str, classes))
    blank = {label: detection({}, label, shown.get(label, ()), {})["properties"] for label in set(labels)}
    whole = np.isfinite(table).all(axis=1).tolist()
    for geometry, label, row, is_whole in zip(_geometries(xy, outlines), labels, table, whole, strict=True):
        values = dict(zip(keys, row.tolist(), strict=True))
        if values and is_whole:
            yield {
                "type": "Feature",
                "geometry": geometry,
                "properties": blank[label] | {"measurements": values},
            }
        else:
            yield detection(geometry, label, shown.get(label, ()), values)


def _geometries(xy: np.ndarray, outlines: Sequence[np.ndarray | None] | None) -> Iterator[dict[str, Any]]:
    """Each cell's polygon or else its point, to two decimals."""
    none = np.empty((0, 2))
    drawn = [none] * len(xy) if outlines is None else [none if ring is None else ring for ring in outlines]
    corners = np.concatenate([none, *drawn], dtype=float).round(2)
    start = 0
    for centre, count in zip(np.round(np.asarray(xy, float), 2).tolist(), map(len, drawn), strict=True):
        ring = corners[start : start + count].tolist()
        start += count
        if ring and ring[0] != ring[-1]:
            ring.append(ring[0])
        if len(ring) > 3:
            yield {"type": "Polygon", "coordinates": [ring]}
        else:
            yield {"type": "Point", "coordinates": centre}


def detection(
    geometry: dict[str, Any], label: str, colour: Sequence[int], values: Mapping[str, float], name: str = ""
) -> dict[str, Any]:
    """One feature, of the class `label` unless that is empty. Values that are not finite are left out."""
    properties: dict[str, Any] = {"objectType": "detection"} | ({"name": name} if name else {})
    if label:
        properties["classification"] = {"name": label, "color": [int(value) for value in colour]}
    if finite := {key: value for key, value in values.items() if math.isfinite(value)}:
        properties["measurements"] = finite
    return {"type": "Feature", "geometry": geometry, "properties": properties}


def collection_bytes(features: Iterable[dict[str, Any]]) -> bytes:
    """The file that holds these features."""
    return b"".join(collection_chunks([features_bytes(features)]))


def features_bytes(features: Iterable[dict[str, Any]]) -> bytes:
    """Some features as a piece of a file."""
    return b",".join(map(to_json, features))


def collection_chunks(pieces: Iterable[bytes]) -> Iterator[bytes]:
    """The file that holds these results of `features_bytes`, chunk by chunk."""
    yield b'{"type":"FeatureCollection","features":['
    for number, piece in enumerate(filter(None, pieces)):
        if number:
            yield b","
        yield piece
    yield b"]}"
