"""Zeiss CZI, through the maker's pylibCZIrw."""

from functools import partial
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np

from regionmetric.errors import InputError
from regionmetric.files.pictures.raster import Raster, Series, step_in
from regionmetric.picture.picture import COLOURS, Window

_TYPES = {
    "Gray8": "u1",
    "Gray16": "u2",
    "Gray32Float": "f4",
    "Bgr24": "u1",
    "Bgr48": "u2",
    "Bgr96Float": "f4",
}


def czi_series(path: Path) -> list[Series]:
    """One image for each scene, with the tiles of a mosaic put together."""
    from pylibCZIrw.czi import open_czi

    with open_czi(str(path)) as file:
        box = file.total_bounding_box
        sizes = {axis: box[axis][1] for axis in "BVHIRTZC" if box.get(axis, (0, 1))[1] > 1}
        types = set(file.pixel_types.values())
        scenes = file.scenes_bounding_rectangle_no_pyramid or {None: file.total_bounding_rectangle_no_pyramid}
        root = ElementTree.fromstring(file.raw_metadata)
    colour = {kind.startswith("Bgr") for kind in types}
    if len(colour) > 1 or not types <= set(_TYPES):
        raise InputError(
            f"{path}: channels of the types {sorted(types)} are not read. Export it as OME-TIFF."
        )
    dimensions = "Metadata/Information/Image/Dimensions"
    names = tuple(one.get("Name", "") for one in root.iterfind(f"{dimensions}/Channels/Channel"))
    steps = {
        axis: step_in(axis, root.findtext(f"Metadata/Scaling/Items/Distance[@Id='{axis}']/Value"), "m")
        for axis in "XYZ"
    }
    steps["T"] = step_in("T", root.findtext(f"{dimensions}/T/Positions/Interval/Increment"), "s")

    def frame(scene: int | None, area: Any, number: int, window: Window) -> Raster:
        rows, columns = range(area.h)[window[0]], range(area.w)[window[1]]
        plane = dict(zip(sizes, map(int, np.unravel_index(number, tuple(sizes.values()))), strict=True))
        with open_czi(str(path)) as file:
            part = (area.x + columns.start, area.y + rows.start, len(columns), len(rows))
            return Raster(file.read(part, plane, scene)[..., ::-1])

    samples, dtype = COLOURS if True in colour else ("",), np.result_type(*(_TYPES[kind] for kind in types))
    return [
        Series(
            *("".join(sizes), tuple(sizes.values()), (area.h, area.w), samples, dtype),
            frame=partial(frame, scene, area),
            names=names,
            tiled=True,
            steps=steps,
        )
        for scene, area in scenes.items()
    ]
