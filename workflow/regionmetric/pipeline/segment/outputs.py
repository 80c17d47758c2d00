"""The files that a segmented picture gives: its mask, confidence, cut-out, overlay and objects."""

from collections.abc import Callable
from typing import Any

import numpy as np

from regionmetric.files.marks.legend import Legend
from regionmetric.files.marks.masks import cutout_png, label_stack_tiff, mask_png
from regionmetric.models.segment.counting import kept_pixels, objects_by_time
from regionmetric.models.segment.records import Segmented
from regionmetric.picture.picture import Picture
from regionmetric.regions.objects.measure import measure_objects
from regionmetric.report.overlays import grey_png

Publish = Callable[[str, bytes], None]
"""Takes a path with {} for the picture's id, and the content."""

_GREYS = {value: (value,) * 3 for value in range(256)}


def publish_masks(
    publish: Publish, picture: Picture, shown: np.ndarray, found: Segmented, legend: Legend
) -> None:
    """`shown` is the picture in RGB. A stack has no cut-out."""
    if picture.planes > 1:
        publish("masks/{}.tif", label_stack_tiff(found.mask, picture, legend.colours))
        if found.confidence is not None:
            publish("confidence/{}.tif", label_stack_tiff(found.confidence, picture, _GREYS))
        return
    publish("masks/{}.png", mask_png(found.mask, legend.colours))
    publish("cutouts/{}.png", cutout_png(shown, kept_pixels(found), picture.rgb_profile))
    if found.confidence is not None:
        publish("confidence/{}.png", grey_png(found.confidence, picture.shape))


def publish_objects(
    publish: Publish, picture: Picture, found: Segmented, legend: Legend
) -> dict[str, list[Any]]:
    """Returns the picture's part of objects.tsv. Only objects with ids of their own get files.

    The ids run on through a time series, so that none seems to follow an object from frame to frame.
    """
    measured, earlier = [], 0
    for time, (mask, objects) in enumerate(objects_by_time(found, picture)):
        parents = objects.parents if len(found.classes) > 2 else None
        table = measure_objects(mask, objects.ids, picture, time, parents)
        for name in table.keys() & {"object", "parent"}:
            table[name] = _shifted(table[name], earlier)
        measured.append((None if found.objects is None else _shifted(objects.ids, earlier), table))
        earlier += len(objects.parents) - 1
    if found.objects is not None:
        from regionmetric.regions.objects.export import objects_geojson

        split = [(ids, table) for ids, table in measured if ids is not None]
        planes = (plane for ids, _ in split for plane in ids)
        publish("objects/{}.tif", label_stack_tiff(planes, picture, largest=max(earlier, 2**8)))
        publish("objects/{}.geojson", objects_geojson(split, legend.names, legend.colours))
    columns = {name: np.concatenate([table[name] for _, table in measured]) for name in measured[0][1]}
    if picture.dtype.kind != "f":
        columns |= {f"total_{name}": columns[f"total_{name}"].astype(np.int64) for name in picture.channels}
    names = [legend.names.get(key) for key in columns["class"].tolist()]
    return {name: values.tolist() for name, values in columns.items()} | {"name": names}


def _shifted(ids: np.ndarray, offset: int) -> np.ndarray:
    return np.where(ids > 0, ids + offset, 0) if offset else ids
