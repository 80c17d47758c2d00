"""The scenes, stage positions or wells of a file with several, each as a picture with a name."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path

from regionmetric.errors import InputError
from regionmetric.files.pictures.sets import Scene, is_channel_set, source_of
from regionmetric.files.pictures.suffixes import TIFF_SUFFIXES, is_from_instrument, suffix_of
from regionmetric.limits import MAX_FRAMES
from regionmetric.settings.photos import PhotoSettings
from regionmetric.text import listed

Titles = Callable[[tuple[Path, ...]], list[str] | None]
"""`image_titles`, or a cache of it, that gives None for a file that it refuses."""

_LONGEST_NAME = 60  # characters


def image_titles(files: Sequence[Path], settings: PhotoSettings) -> list[str]:
    """What a file calls each image that `photos.series` counts. Pages of a plain TIFF are no such images."""
    from regionmetric.files.pictures.decode import open_series

    if is_channel_set(files, settings.channel_files or ()):
        files = files[:1]
    images = open_series(files, settings.model_copy(update={"level": None}))
    if images[1:] and suffix_of(files[0].name) in TIFF_SUFFIXES and images[0].title is None:
        return []
    titles: list[str] = []
    for image in images:
        sizes = zip(image.axes.upper(), image.sizes, strict=True)
        count = math.prod(size for axis, size in sizes if axis not in "?TZC")
        if len(titles) + count > MAX_FRAMES:
            raise InputError(f"{source_of(files)}: it is over the limit of {MAX_FRAMES:,} images.")
        if len(image.positions) == count:
            titles += image.positions
        else:
            titles += [image.title or ""] * count
    return titles


def check_same_order(channel_files: Sequence[Path], settings: PhotoSettings) -> None:
    """Refuse the files of a picture's channels if an image has another place in one of them."""
    first, *others = (image_titles([file], settings) for file in channel_files)
    for file, titles in zip(channel_files[1:], others, strict=True):
        for title, other in zip(first, titles, strict=False):
            if title != other and title and title in titles:
                raise InputError(
                    f"{file}: its images are in another order than those of {channel_files[0].name}, so the "
                    f"channels of {title!r} cannot be joined. Save both in the same order."
                )


def scenes_in(files: tuple[Path, ...], settings: PhotoSettings, titles: Titles | None = None) -> list[Scene]:
    """The images in these files, in the order of `photos.series`. There are none if the file is refused."""
    source = source_of(files)
    if suffix_of(source.name) not in TIFF_SUFFIXES and not is_from_instrument(source.name):
        return []
    try:
        given = (titles(files) if titles else image_titles(files, settings)) or []
    except InputError:
        return []
    parts = _files_by_folder(source, files, given) if source != files[0] else {}
    return [
        Scene((files[0], *parts[title]), name, number, 0) if title in parts else Scene(files, name, number)
        for number, (title, name) in enumerate(zip(given, _names(given), strict=True))
    ]


def are_items(scenes: Sequence[Scene], settings: PhotoSettings) -> bool:
    """Whether each of a file's scenes is an item. It is not if a setting picks from the file."""
    return len(scenes) > 1 and settings.series is None and settings.page is None


def picked(files: tuple[Path, ...], scenes: Sequence[Scene], settings: PhotoSettings) -> tuple[Path, ...]:
    """The files as one item: the scene that `photos.series` picks, if there are several."""
    if len(scenes) < 2 or settings.series is None or settings.series >= len(scenes):
        return files
    scene = Scene(files, scenes[settings.series].name, settings.series)
    scene.passed_over = tuple(other.name for other in scenes if other.name != scene.name)
    return scene


def scene_named(scenes: Sequence[Scene], wanted: str) -> Scene:
    """The scene with this name or, failing that, this number."""
    by_key = {str(scene.number): scene for scene in scenes} | {
        scene.name.casefold(): scene for scene in scenes
    }
    if scene := by_key.get(_as_name(wanted).casefold()):
        return scene
    names = listed([scene.name for scene in scenes])
    raise InputError(f"{source_of(scenes[0])} has no image {wanted!r}; it has {names}")


def scene_id(file_id: str, scene: str) -> str:
    """The id of a scene, from that of its file and its own name."""
    return f"{file_id.removesuffix('.ome')}_{_as_name(scene)}"


def split_scene(text: str) -> tuple[str, str | None]:
    """`plate.czi#B2` as a file's name and a scene's."""
    parts = re.fullmatch(r"(.+?\.\w+)/?\s*#\s*(.+)", text)
    return (parts[1], parts[2]) if parts else (text, None)


def _as_name(title: str) -> str:
    """Text that any system takes as part of a file name."""
    return re.sub(r"[^\w.+-]+", "_", title)[:_LONGEST_NAME].strip("_.-")


def _names(titles: Sequence[str]) -> list[str]:
    """Distinct names. A title that is absent or repeated is followed by `s` and the image's number."""
    names = [_as_name(title) for title in titles]
    numbered = [f"{name[: _LONGEST_NAME - 10]}_s{number}".lstrip("_") for number, name in enumerate(names)]
    counts = Counter(name.casefold() for name in names)
    names = [
        name if name and counts[name.casefold()] == 1 else numbered[number]
        for number, name in enumerate(names)
    ]
    return names if len({name.casefold() for name in names}) == len(names) else numbered


def _files_by_folder(root: Path, files: Sequence[Path], titles: Sequence[str]) -> dict[str, list[Path]]:
    """The files of each image of a Zarr plate, whose title is its folder. So a well costs only its own."""
    folders = {title for title, count in Counter(titles).items() if count == 1}
    depths = {title.count("/") + 1 for title in folders}
    parts = defaultdict(list)
    for file in files:
        for depth in depths:
            if (folder := "/".join(file.parts[len(root.parts) : -1][:depth])) and folder in folders:
                parts[folder].append(file)
                break
    return parts
