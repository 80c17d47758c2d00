"""Zeiss CZI, through the maker's pylibCZIrw."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np

from regionmetric.files.pictures.raster import Raster, Series, step_in, unreadable
from regionmetric.picture.picture import COLOURS, Window

_TYPES = {
    "Gray8": "u1",
    "Gray16": "u2",
    "Gray32Float": "f4",
    "Bgr24": "u1",
    "Bgr48": "u2",
    "Bgr96Float": "f4",
}
_DIMENSIONS = "Metadata/Information/Image/Dimensions"


@dataclass(frozen=True)
class _Tile:
    """One block of pixels at full resolution."""

    plane: dict[str, int]
    box: tuple[int, int, int, int]
    """Left, top, right and bottom."""
    pixel_type: str


def czi_series(path: Path) -> list[Series]:
    """One image for each scene, with the tiles of a mosaic put together."""
    from pylibCZIrw.czi import open_czi

    scenes: dict[int | None, list[_Tile]] = defaultdict(list)

    def note(_: int, block: Any) -> bool:
        plane, area = block.coordinate.to_dict(), block.logicalRect
        box = area.x, area.y, area.x + area.w, area.y + area.h
        scenes[plane.get("S")].append(_Tile(plane, box, block.pixelType.name))
        return True

    with open_czi(str(path)) as file:
        file.enumerate_subblocks_subset(note, only_layer0=True)
        root = ElementTree.fromstring(file.raw_metadata)
    titles = {scene.get("Index"): _title(scene) for scene in root.iterfind(f"{_DIMENSIONS}/S/Scenes/Scene")}
    steps = {
        axis: step_in(axis, root.findtext(f"Metadata/Scaling/Items/Distance[@Id='{axis}']/Value"), "m")
        for axis in "XYZ"
    }
    steps["T"] = step_in("T", root.findtext(f"{_DIMENSIONS}/T/Positions/Interval/Increment"), "s")
    names = _channel_names(root)
    return [
        replace(_series(path, scene, scenes[scene], names), title=titles.get(str(scene), ""), steps=steps)
        for scene in sorted(scenes, key=lambda scene: scene or 0)
    ]


def _title(scene: ElementTree.Element) -> str:
    """A position in a plate is called after its well too."""
    well, name = scene.findtext("ArrayName", ""), scene.get("Name", "")
    return name if well in name else f"{well} {name}"


def _channel_names(root: ElementTree.Element) -> list[str]:
    """Some programs name the channels only in the display settings."""
    names = [channel.get("Name", "") for channel in root.iterfind(f"{_DIMENSIONS}/Channels/Channel")]
    shown = [channel.get("Name", "") for channel in root.iterfind("Metadata/DisplaySetting/Channels/Channel")]
    if len(shown) == len(names):
        return [name or other for name, other in zip(names, shown, strict=True)]
    return names or shown


def _series(path: Path, scene: int | None, tiles: Sequence[_Tile], names: Sequence[str]) -> Series:
    from pylibCZIrw.czi import open_czi

    types = {tile.plane.get("C", 0): tile.pixel_type for tile in tiles}
    colour = {kind.startswith("Bgr") for kind in types.values()}
    if len(colour) > 1 or not set(types.values()) <= set(_TYPES):
        kinds = sorted(set(types.values()))
        return unreadable(f"channels of the types {kinds} are not read. Export it as OME-TIFF.")
    # A part that was cut from a larger recording keeps its coordinates, so they need not start at 0.
    places = {axis: sorted({tile.plane.get(axis, 0) for tile in tiles}) for axis in "BVHIRTZC"}
    sizes = {axis: len(values) for axis, values in places.items() if len(values) > 1}
    by_plane = defaultdict(list)
    for tile in tiles:
        by_plane[tuple(tile.plane.get(axis, 0) for axis in places)].append(tile.box)
    boxes = {plane: np.array(its_boxes) for plane, its_boxes in by_plane.items()}
    corners = np.concatenate(list(boxes.values()))
    left, top = corners[:, :2].min(axis=0).tolist()
    right, bottom = corners[:, 2:].max(axis=0).tolist()

    def located(number: int, window: Window) -> tuple[dict[str, int], range, range]:
        indices = np.unravel_index(number, [len(values) for values in places.values()])
        plane = {axis: places[axis][index] for axis, index in zip(places, indices, strict=True)}
        return plane, range(top, bottom)[window[0]], range(left, right)[window[1]]

    def frame(number: int, window: Window) -> Raster:
        plane, rows, columns = located(number, window)
        with open_czi(str(path)) as file:
            part = (columns.start, rows.start, len(columns), len(rows))
            return Raster(file.read(part, plane, scene, pixel_type=types[plane["C"]])[..., ::-1])

    def scanned(number: int, window: Window) -> np.ndarray:
        plane, rows, columns = located(number, window)
        # A plane without any tile is one that this channel left out, which says nothing of the mosaic.
        return _covered(boxes.get(tuple(plane.values()), corners), rows, columns)

    if len(names) > max(places["C"]):
        names = [names[channel] for channel in places["C"]]
    return Series(
        "".join(sizes),
        tuple(sizes.values()),
        (bottom - top, right - left),
        COLOURS if True in colour else ("",),
        np.result_type(*(_TYPES[kind] for kind in types.values())),
        frame,
        names=tuple(names),
        tiled=True,
        scanned=scanned if (corners != (left, top, right, bottom)).any() else None,
    )


def _covered(boxes: np.ndarray, rows: range, columns: range) -> np.ndarray:
    """The opacity of a window: 255 within any of the boxes, and 0 elsewhere."""
    alpha = np.zeros((len(rows), len(columns)), np.uint8)
    inside = (boxes - [columns.start, rows.start] * 2).clip(0, [len(columns), len(rows)] * 2)
    for left, top, right, bottom in inside[(inside[:, 2:] > inside[:, :2]).all(axis=1)]:
        alpha[top:bottom, left:right] = 255
    return alpha
