"""Open any picture, and read a single one as upright 8-bit RGB."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from regionmetric.errors import InputError
from regionmetric.files.pictures.arrange import arrange
from regionmetric.files.pictures.decode import linked_files, open_series
from regionmetric.files.pictures.listing import picture_files
from regionmetric.files.pictures.scenes import check_same_order, scene_named, scenes_in, split_scene
from regionmetric.files.pictures.sets import (
    PictureFiles,
    Scene,
    channel_name,
    is_channel_set,
    is_zarr,
    ome_files,
    source_of,
    zarr_files,
)
from regionmetric.files.pictures.suffixes import SLIDE_SUFFIXES, suffix_of
from regionmetric.picture.channels import joined, named, selected
from regionmetric.picture.picture import Picture
from regionmetric.settings.load import check
from regionmetric.settings.photos import PhotoSettings

Paths = Path | Sequence[Path] | PictureFiles
"""A picture's file, its Zarr folder, or all its files as `list_pictures` gives them."""

PictureLike = Picture | np.ndarray | str | PathLike[str]

_LARGEST_WHOLE = 16e6  # pixels


def open_picture(paths: Paths | str, settings: PhotoSettings | None = None, **keys: Any) -> Picture:
    """The picture in a file, from its header. Pixels are decoded when they are read.

    `keys` are the settings of the section `photos`, such as `channels` or `series`. One file of a picture in
    several stands for all of them. Given a list of files, no other is read. `plate.czi#B2` names one of
    the images in a file.
    """
    chosen = settings or PhotoSettings()
    if keys:
        given = chosen.model_dump(exclude_none=True) | keys
        chosen = check({f"photos.{key}": value for key, value in given.items()}, "open_picture").photos
    if isinstance(paths, str | PathLike):
        paths = _all_files(Path(paths).expanduser(), chosen)
    picture = _open(paths, chosen)
    open_level = cache(lambda level: _open(paths, chosen.model_copy(update={"level": level})))
    return replace(picture, is_slide=_is_slide(picture, chosen), open_level=open_level)


def as_picture(image: PictureLike, settings: PhotoSettings | None = None) -> Picture:
    """The picture in a file or an array, or the one that is given, with the channels that `settings` name."""
    if isinstance(image, str | PathLike):
        return open_picture(Path(image), settings)
    chosen = settings or PhotoSettings()
    picture = image if isinstance(image, Picture) else Picture.from_array(image)
    if chosen.pixel_size and not picture.pixel_size:
        picture = replace(picture, pixel_size=(chosen.pixel_size, chosen.pixel_size))
    if chosen.z_step and not picture.z_step and picture.depth > 1:
        picture = replace(picture, z_step=chosen.z_step)
    if chosen.white and not picture.white:
        picture = replace(picture, white=chosen.white)
    # A picture with just as many channels may have been opened with the same settings.
    if isinstance(image, Picture) and len(picture.channels) == len(chosen.channels or ()):
        return picture
    return selected(named(picture, chosen.channel_names), chosen.channels)


def _all_files(path: Path, settings: PhotoSettings) -> Sequence[Path]:
    if path.exists():
        return picture_files(path, settings, linked_files)
    name, scene = split_scene(path.name)
    if scene is None:
        raise InputError(f"{path}: no such file")
    files = tuple(_all_files(path.with_name(name), settings))
    if scenes := scenes_in(files, settings):
        return scene_named(scenes, scene)
    open_series(files, settings)
    raise InputError(f"{path}: the images in this file have no names.")


def _open(paths: Paths, settings: PhotoSettings) -> Picture:
    if isinstance(paths, PictureFiles):
        return _open(paths.files, settings)
    if isinstance(paths, Scene):
        picture = _open(tuple(paths), settings.model_copy(update={"series": paths.place}))
        return replace(picture, scene=paths.name)
    files = (zarr_files(paths) if is_zarr(paths) else (paths,)) if isinstance(paths, Path) else tuple(paths)
    parts = settings.channel_files or ()
    if not is_channel_set(files, parts) or _is_ome_set(files):
        return arrange(source_of(files), open_series(files, settings), settings)
    alone = settings.model_copy(update=dict.fromkeys(["channels", "channel_names", "channel_files"]))
    if alone.series is not None:
        check_same_order(files, alone)
    picture = joined([_open(file, alone) for file in files], [channel_name(part) for part in parts])
    return selected(named(picture, settings.channel_names), settings.channels)


def _is_ome_set(files: Sequence[Path]) -> bool:
    for file in files:
        if not file.exists():
            raise InputError(f"{file}: this channel's file is missing, so its picture is not complete.")
    return ome_files(files[0], lambda file: linked_files(file) if file in files else None)[1] == tuple(files)


def outline(paths: Paths, settings: PhotoSettings | None = None) -> dict[str, Any]:
    """What planning needs to know of a picture, as JSON, from the headers. `bytes` is its decoded size."""
    picture = open_picture(paths, settings)
    height, width = map(int, picture.shape)
    return {
        "planes": picture.planes,
        "times": picture.times,
        "depth": picture.depth,
        "shape": [height, width],
        "channels": list(picture.channels),
        "dtype": picture.dtype.name,
        "bytes": picture.planes * height * width * len(picture.channels) * picture.dtype.itemsize,
        "pixel_size": picture.pixel_size and list(picture.pixel_size),
        "z_step": picture.z_step,
        "down": picture.levels[0][1] / width,
        "slide": picture.is_slide,
    }


def _is_slide(picture: Picture, settings: PhotoSettings) -> bool:
    scanned = picture.from_scanner or suffix_of(picture.source) in SLIDE_SUFFIXES
    large = (picture.tiled or len(picture.levels) > 1) and math.prod(picture.shape) > _LARGEST_WHOLE
    return picture.planes == 1 and settings.level is None and (scanned or large)


def white_level(paths: Paths, settings: PhotoSettings | None = None) -> float | None:
    """The top of the smallest usual range that holds the values; None, quickly, if `rgb` needs no white."""
    return open_picture(paths, settings).white_level


def single_plane(picture: Picture) -> Picture:
    """The picture, unless it has several planes or is too large to be read at once."""
    if picture.planes > 1:
        raise InputError(
            f"{picture.source}: the file has {picture.planes} pages, of shape {picture.shape}, and one is "
            f"needed here. Choose it with the setting photos.page (0 to {picture.planes - 1})."
        )
    picture.check_size()
    return picture
