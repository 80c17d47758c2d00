"""Objects as GeoJSON detections that QuPath imports."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from regionmetric.files.marks.geojson import OBJECT_ID, collection_chunks, detection, to_json
from regionmetric.files.marks.legend import default_colour
from regionmetric.regions.outlines import trace_outlines


def objects_geojson(
    time_points: Iterable[tuple[np.ndarray, Mapping[str, np.ndarray]]],
    names: Mapping[int, str] | None = None,
    colours: Mapping[int, Sequence[int]] | None = None,
) -> bytes:
    """The `objects_geojson_chunks` in one piece."""
    return b"".join(objects_geojson_chunks(time_points, names, colours))


def objects_geojson_chunks(
    time_points: Iterable[tuple[np.ndarray, Mapping[str, np.ndarray]]],
    names: Mapping[int, str] | None = None,
    colours: Mapping[int, Sequence[int]] | None = None,
) -> Iterator[bytes]:
    """One picture's file, from each time point's label image and its table of `measure_objects`.

    `names` and `colours` are by class. QuPath's objects are flat, so an object in a stack is one detection
    for each of its planes, all with the same id and measurements.
    """

    def features() -> Iterator[dict[str, Any]]:
        for time, (objects, table) in enumerate(time_points):
            columns = {name: values.tolist() for name, values in table.items() if name != "class"}
            rows = {number: row for row, number in enumerate(columns[OBJECT_ID])}
            for z, plane in enumerate(objects.reshape(-1, *objects.shape[-2:])):
                for number, polygons in sorted(trace_outlines(plane).items()):
                    geometry: dict[str, Any] = {"type": "MultiPolygon", "coordinates": polygons}
                    if len(polygons) == 1:
                        geometry = {"type": "Polygon", "coordinates": polygons[0]}
                    if "z" in table or "time" in table:
                        geometry["plane"] = {"c": -1, "z": z, "t": time}
                    key = int(table["class"][rows[number]])
                    yield detection(
                        geometry,
                        (names or {}).get(key) or f"class {key}",
                        (colours or {}).get(key, default_colour(key)),
                        {name: values[rows[number]] for name, values in columns.items()},
                        str(number),
                    )

    return collection_chunks(map(to_json, features()))
