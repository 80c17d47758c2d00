"""The files that a segmented picture gives: its mask, confidence, cut-out, overlay and objects."""

from collections.abc import Callable
from typing import Any

import numpy as np

from regionmetric.files.marks.masks import cutout_png, label_stack_tiff, mask_png
from regionmetric.models.segment.segmentation import Segmentation
from regionmetric.picture.picture import Picture
from regionmetric.regions.objects.measure import measure_objects
from regionmetric.report.overlays import grey_png

Publish = Callable[[str, bytes], None]
"""Takes a path with {} for the picture's id, and the content."""

_GREYS = {value: (value,) * 3 for value in range(256)}


def publish_masks(publish: Publish, picture: Picture, shown: np.ndarray, result: Segmentation) -> None:
    """`shown` is the picture in RGB. A stack has no cut-out."""
    if picture.planes > 1:
        publish("masks/{}.tif", label_stack_tiff(result.mask, picture, result.classes.colours))
        if result.confidence is not None:
            publish("confidence/{}.tif", label_stack_tiff(result.confidence, picture, _GREYS))
        return
    publish("masks/{}.png", mask_png(result.mask, result.classes.colours))
    publish("cutouts/{}.png", cutout_png(shown, result.kept, picture.rgb_profile))
    if result.confidence is not None:
        publish("confidence/{}.png", grey_png(result.confidence, picture.shape))


def publish_objects(publish: Publish, picture: Picture, result: Segmentation) -> dict[str, list[Any]]:
    """Returns the picture's part of objects.tsv. Only objects with ids of their own get files.

    The ids run on through a time series, so that none seems to follow an object from frame to frame.
    """
    measured, earlier = [], 0
    for time, (mask, objects) in enumerate(result.objects_by_time(picture)):
        parents = objects.parents if len(result.classes.ids) > 2 else None
        table = measure_objects(mask, objects.ids, picture, time, parents)
        for name in table.keys() & {"object", "parent"}:
            table[name] = _shifted(table[name], earlier)
        measured.append((None if result.instances is None else _shifted(objects.ids, earlier), table))
        earlier += len(objects.parents) - 1
    if result.instances is not None:
        from regionmetric.regions.objects.export import objects_geojson

        split = [(ids, table) for ids, table in measured if ids is not None]
        planes = (plane for ids, _ in split for plane in ids)
        publish("objects/{}.tif", label_stack_tiff(planes, picture, largest=max(earlier, 2**8)))
        publish("objects/{}.geojson", objects_geojson(split, result.classes.names, result.classes.colours))
    columns = {name: np.concatenate([table[name] for _, table in measured]) for name in measured[0][1]}
    if picture.dtype.kind != "f":
        columns |= {f"total_{name}": columns[f"total_{name}"].astype(np.int64) for name in picture.channels}
    names = [result.classes.names.get(key) for key in columns["class"].tolist()]
    return {name: values.tolist() for name, values in columns.items()} | {"name": names}


def _shifted(ids: np.ndarray, offset: int) -> np.ndarray:
    return np.where(ids > 0, ids + offset, 0) if offset else ids
