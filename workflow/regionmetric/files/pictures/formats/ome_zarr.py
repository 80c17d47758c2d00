"""OME-Zarr folders, versions 0.1 to 0.5, through zarr."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import accumulate
from pathlib import Path
from typing import Any

import numpy as np

from regionmetric.errors import InputError
from regionmetric.files.pictures.raster import (
    Raster,
    Series,
    check_limits,
    chosen,
    is_attachment,
    step_in,
    unreadable,
)
from regionmetric.files.pictures.suffixes import ZARR_HEADS
from regionmetric.limits import MAX_VALUES, MAX_ZARR_PACKING
from regionmetric.picture.picture import Window
from regionmetric.text import counting_order

_TYPES = {"time": "T", "channel": "C"}


def zarr_series(folder: Path, files: Sequence[Path], level: int) -> list[Series]:
    """The folder's image, or those of a collection or a plate, at a pyramid level."""
    import zarr

    root = zarr.open(zarr.storage.LocalStore(folder, read_only=True), mode="r")
    images = list(_images(root, folder, files)) if isinstance(root, zarr.Group) else []
    if not images:
        raise InputError(f"{folder}: this Zarr folder has no OME metadata. Save it as OME-Zarr or OME-TIFF.")
    images = [image for image in images if not _is_beside_a_slide(image[1])] or images
    found = []
    for group, attributes in images:
        try:
            series = _series(folder, group, attributes, level)
            _check_filled(folder, files, series)
            found.append(replace(series, title=group.path))
        except (InputError, KeyError, ValueError) as error:
            if len(images) == 1:
                raise
            found.append(unreadable(f"the image {group.path!r} cannot be read ({error}).", group.path))
    return found


def _is_beside_a_slide(attributes: Any) -> bool:
    """Bio-Formats calls them "label image" and "macro image"."""
    names = [str(pyramid.get("name", "")) for pyramid in attributes["multiscales"][:1]]
    return any(name.endswith(" image") and is_attachment(name) for name in names)


def _check_filled(folder: Path, files: Sequence[Path], series: Series) -> None:
    """Chunks that are not stored read as empty, so a header alone could stand for days of work."""
    planes = math.prod(series.sizes)
    least_bytes = max(planes, planes * math.prod(series.stored) // MAX_ZARR_PACKING)
    if not any(total >= least_bytes for total in accumulate(file.stat().st_size for file in files)):
        check_limits(folder, series)
        raise InputError(
            f"{folder}: it declares {planes:,} planes, in shape {series.full_shape}, but holds next to no "
            "data. Was it copied whole?"
        )


def _images(root: Any, folder: Path, files: Sequence[Path]) -> Iterator[tuple[Any, Any]]:
    """The images that are described in `files`, without the labels that lie within them."""
    places = {file.parts[len(folder.parts) : -1] for file in files if file.name in ZARR_HEADS}
    latest = None
    for place in sorted(places, key=lambda place: [*map(counting_order, place)]):
        if latest is not None and place[: len(latest)] == latest:
            continue
        group = root.get("/".join(place)) if place else root
        attributes = {} if group is None else group.attrs.get("ome", group.attrs)
        if "multiscales" in attributes:
            latest = place
            yield group, attributes


def _series(folder: Path, group: Any, attributes: Any, level: int) -> Series:
    pyramid = attributes["multiscales"][0]
    arrays = [group[dataset["path"]] for dataset in pyramid["datasets"]]
    shapes = "levels, of shape " + ", ".join(str(one.shape) for one in arrays)
    array = arrays[chosen(folder, len(arrays), level, "level", shapes)]
    axes = [{"name": axis} if isinstance(axis, str) else axis for axis in pyramid.get("axes", "tczyx")]
    letters = "".join(_TYPES.get(axis.get("type", ""), axis["name"][0].upper()) for axis in axes)
    if len(letters) != array.ndim or not letters.endswith("YX"):
        raise InputError(f"{folder}: shape {array.shape} with the axes {letters} does not end in y and x.")
    if math.prod(array.chunks) > MAX_VALUES:
        raise InputError(f"{folder}: chunks of {array.chunks} are over the limit of {MAX_VALUES:,} values.")
    scale = np.ones(array.ndim)
    for part in (pyramid, pyramid["datasets"][0]):
        for transform in part.get("coordinateTransformations") or []:
            scale *= transform.get("scale", 1)
    steps = {letter: step_in(letter, scale[n], axes[n].get("unit")) for n, letter in enumerate(letters)}
    names = tuple(one.get("label") or "" for one in (attributes.get("omero") or {}).get("channels", []))
    sizes = array.shape[:-2]

    def frame(number: int, window: Window) -> Raster:
        return Raster(array[*map(int, np.unravel_index(number, sizes)), *window][..., None])

    levels = tuple(one.shape[-2:] for one in arrays)
    return Series(
        letters[:-2],
        sizes,
        array.shape[-2:],
        ("",),
        array.dtype,
        frame,
        names,
        tiled=True,
        levels=levels,
        steps=steps,
    )
