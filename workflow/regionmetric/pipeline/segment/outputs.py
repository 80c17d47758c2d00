"""The files that a segmented picture gives: its mask, confidence, cut-out and objects."""

from collections.abc import Iterator
from itertools import chain
from typing import Any

import numpy as np

from regionmetric.files.marks.classes import Classes
from regionmetric.files.marks.masks import (
    mask_png,
    picture_cutout_png,
    write_label_stack,
    write_napari_labels,
)
from regionmetric.picture.frames import at_times
from regionmetric.picture.picture import Picture
from regionmetric.pipeline.engine.task import Task
from regionmetric.pipeline.segment.spans import StoredResult
from regionmetric.regions.objects.measure import measure_objects
from regionmetric.report.overlays import grey_png

_GREYS = {value: (value,) * 3 for value in range(256)}


def publish_masks(task: Task, result: StoredResult, classes: Classes, shown: np.ndarray) -> None:
    """`shown` is the picture in RGB. A stack has no cut-out."""
    picture = result.picture
    with task.publishing(f"labels/{task.label}.tif") as file:
        write_napari_labels(file, result.planes("mask"), picture)
    if picture.planes > 1:
        for field, folder, colours in (
            ("mask", "masks", classes.colours),
            ("confidence", "confidence", _GREYS),
        ):
            planes = result.planes(field)
            if (first := next(planes, None)) is not None:
                with task.publishing(f"{folder}/{task.label}.tif") as file:
                    write_label_stack(file, chain([first], planes), picture, colours)
        return
    mask = next(result.planes("mask"))
    task.publish(f"masks/{task.label}.png", mask_png(mask, classes.colours))
    task.publish(f"cutouts/{task.label}.png", picture_cutout_png(picture, shown, classes.kept(mask)))
    if (confidence := result.plane(0, "confidence")) is not None:
        task.publish(f"confidence/{task.label}.png", grey_png(confidence, picture.shape))


def publish_objects(task: Task, result: StoredResult, classes: Classes, picture: Picture) -> dict[str, Any]:
    """Returns the picture's part of objects.tsv. Only objects with ids of their own get files.

    The ids run on through a time series, so that none seems to follow an object from frame to frame.
    """
    tables = []
    earlier = [0]
    is_split = False
    for time, frame in enumerate(result.frames("mask", "classes", "instances", "parents")):
        mask, objects = next(frame.objects_by_time(at_times(picture, [time])))
        parents = objects.parents if len(classes.ids) > 2 else None
        table = measure_objects(mask, objects.ids, picture, time, parents)
        for name in table.keys() & {"object", "parent"}:
            table[name] = _shifted(table[name], earlier[-1])
        tables.append(table)
        earlier.append(earlier[-1] + len(objects.parents) - 1)
        is_split = frame.instances is not None

    def numbered() -> Iterator[np.ndarray]:
        for frame, offset in zip(result.frames("instances"), earlier, strict=False):
            assert frame.instances is not None
            yield _shifted(frame.instances, offset)

    if is_split:
        from regionmetric.regions.objects.export import objects_geojson_chunks

        with task.publishing(f"objects/{task.label}.tif") as file:
            write_label_stack(file, chain.from_iterable(numbered()), picture, largest=max(earlier[-1], 2**8))
        with task.publishing(f"objects/{task.label}.geojson") as file:
            time_points = zip(numbered(), tables, strict=True)
            file.writelines(objects_geojson_chunks(time_points, classes.names, classes.colours))
    columns = {name: np.concatenate([table[name] for table in tables]) for name in tables[0]}
    if picture.dtype.kind != "f":
        columns |= {f"total_{name}": columns[f"total_{name}"].astype(np.int64) for name in picture.channels}
    names = [classes.names.get(key) for key in columns["class"].tolist()]
    return {name: values.tolist() for name, values in columns.items()} | {"name": names}


def _shifted(ids: np.ndarray, offset: int) -> np.ndarray:
    return np.where(ids > 0, ids + offset, 0) if offset else ids
