"""Which files make up one picture: one for each channel, an OME set, or a Zarr folder."""

import os
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any, Self

from regionmetric.files.pictures.suffixes import TIFF_SUFFIXES, ZARR_HEADS, suffix_of

Links = Callable[[Path], Any]
"""`decode.linked_files`, or a cache of it that gives None for a file that it refuses."""

_SEPARATORS = "-_. "
_GUID = "[0-9A-F]{8}(?:-[0-9A-F]{4}){3}-[0-9A-F]{12}"
_FINAL_GUID = re.compile(f"{_GUID}$", re.IGNORECASE)
_THUMBNAIL = re.compile(rf"(_[A-Z]+\d\d(_s\d+)?(_w\d+)?_thumb|_thumb{_GUID})\.tiff?$", re.IGNORECASE)


class Scene(tuple[Path, ...]):
    """The files of one among several images in them, such as a scene, a stage position or a well.

    `number` is its `photos.series`. `place` counts among the images in just these files, which may be fewer.
    """

    name: str
    number: int
    place: int
    passed_over: tuple[str, ...] = ()
    """The names of the file's other images, if `photos.series` has picked this one."""

    def __new__(
        cls, files: Iterable[Path], name: str = "", number: int = 0, place: int | None = None
    ) -> Self:
        scene = super().__new__(cls, files)
        scene.name = name
        scene.number = number
        scene.place = number if place is None else place
        return scene

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Scene) and self.number == other.number and super().__eq__(other)

    def __ne__(self, other: object) -> bool:
        return not self == other

    def __hash__(self) -> int:
        return hash((self[0], self.number))

    def __repr__(self) -> str:
        return f"Scene({tuple(self)!r}, {self.name!r}, {self.number}, {self.place})"


@dataclass(frozen=True)
class PictureFiles:
    """A picture as a plan hands it to a stage, which can give this to `open_picture`."""

    paths: tuple[Path, ...]
    scene: tuple[str, int, int] | None = None
    """The name, number and place of a `Scene`, since a stage receives `paths` as a plain tuple."""

    def __post_init__(self) -> None:
        if isinstance(self.paths, Scene):
            object.__setattr__(self, "scene", (self.paths.name, self.paths.number, self.paths.place))

    @property
    def files(self) -> tuple[Path, ...]:
        """The paths as they were listed: a `Scene`, if the picture is one."""
        return Scene(self.paths, *self.scene) if self.scene else self.paths


def source_of(paths: Sequence[Path]) -> Path:
    """The file or Zarr folder that stands for a picture in messages and sheets."""
    return paths[0].parent if paths[0].name in ZARR_HEADS else paths[0]


def is_zarr(path: Path) -> bool:
    """Whether the path is a Zarr folder."""
    return suffix_of(path.name) == ".zarr" and path.is_dir()


def is_thumbnail(name: str) -> bool:
    """Whether this is the small copy that ImageXpress saves beside each image."""
    return bool(_THUMBNAIL.search(name))


def zarr_files(folder: Path) -> tuple[Path, ...]:
    """All files in a Zarr folder, beginning with the one that describes it, even if that is missing."""
    head = next((folder / name for name in ZARR_HEADS if (folder / name).exists()), folder / ZARR_HEADS[0])
    files = (Path(parent, name) for parent, _, names in os.walk(folder, followlinks=True) for name in names)
    return head, *sorted(file for file in files if file != head)


def ome_files(path: Path, links: Links) -> tuple[str, tuple[Path, ...]]:
    """The name and the files of the OME set that `path` belongs to, whether or not they exist.

    `x_z0.ome.tif` and `x_z1.ome.tif` are named `x`. Images that share no file, such as the wells of a plate,
    are sets of their own. A file that only gives the metadata comes last.
    """
    if suffix_of(path.name) not in TIFF_SUFFIXES or not (found := links(path)):
        return path.stem, (path,)
    holder, uuid = path, found["uuid"]
    if "metadata" in found:
        holder = path.parent / found["metadata"]
        found = (links(holder) if holder.is_file() else None) or {}
    images = own_images(found.get("images", []), holder, path, uuid).values()
    files = list(dict.fromkeys([*(file for image in images for file in image), path]))
    start = os.path.commonprefix([file.stem for file in files])  # noqa: RUF071 - of names
    shared = re.fullmatch(r"(.*[^-_. ])[-_. ]+[A-Za-z]*0*", start) if files[1:] else None
    return shared[1] if shared else files[0].stem, tuple(dict.fromkeys([*files, holder]))


def own_images(
    images: list[list[list[str]]], holder: Path, path: Path, uuid: str | None
) -> dict[int, list[Path]]:
    """The files of the images that lie in `path`, or share a file with one that does, by their number.

    `images` has the [name, uuid] of each image's files, as `holder` gives them. `path` has the `uuid`, and
    may have been renamed.
    """
    links = [link for image in images for link in image]
    alone, own_name = holder == path and len({name for name, _ in links}) == 1, path.name.casefold()
    own = {name for name, its in links if alone or its == uuid or name.casefold() in (own_name, "")}
    names = set(own)
    while True:
        count = len(names)
        found = [
            n
            for n, image in enumerate(images)
            if any(name in names for name, _ in image) or (not image and holder == path)
        ]
        names.update(name for n in found for name, _ in images[n])
        if len(names) == count:
            return {
                n: [path if name in own else holder.parent / name for name, _ in images[n]] for n in found
            }


def channel_files(
    path: Path, parts: Sequence[str], exists: Callable[[Path], bool]
) -> tuple[str, tuple[Path, ...]] | None:
    """The picture's name and a file for each part, if `path` has one of the parts in its name.

    A part may occur twice, as `d0` does in `field0_d0`: the place with the most partners counts.
    A GUID at the end of a name, which ImageXpress gives to each file, is passed over.
    """
    plain = _without_guid(path)
    if plain == path:
        return _channel_files(path, parts, exists)
    actual = _files_with_guids(path.parent, path.parent.stat().st_mtime_ns) if parts else {}

    def with_guid(file: Path) -> Path:
        return path if file == plain else actual.get(file, file)

    joined = _channel_files(plain, parts, lambda file: exists(with_guid(file)))
    return joined and (joined[0], tuple(map(with_guid, joined[1])))


def _without_guid(path: Path) -> Path:
    stem = _FINAL_GUID.sub("", path.stem)
    return path.with_name(stem + path.suffix) if stem and stem != path.stem else path


@lru_cache(maxsize=8)
def _files_with_guids(folder: Path, changed: int) -> dict[Path, Path]:
    """A folder's files by their paths without a GUID. It is listed again when it has `changed`."""
    return {_without_guid(file): file for file in sorted(folder.iterdir())}


def _channel_files(
    path: Path, parts: Sequence[str], exists: Callable[[Path], bool]
) -> tuple[str, tuple[Path, ...]] | None:
    options = []
    for part in parts:
        for found in _pattern(part).finditer(path.stem):
            before, after = path.stem[: found.start()], path.stem[found.end() :]
            files = tuple(path.with_name(before + other + after + path.suffix) for other in parts)
            stem = before.rstrip(_SEPARATORS) + after if after[:1] in _SEPARATORS else before + after
            stem = stem.strip(_SEPARATORS) or path.absolute().parent.name
            options.append(((sum(map(exists, files)), found.end(), len(part)), stem, files))
    return max(options)[1:] if options else None


def is_channel_set(files: Sequence[Path], parts: Sequence[str]) -> bool:
    """Whether these are the files that `channel_files` gives."""
    if len(files) != len(parts):
        return False
    plain = tuple(map(_without_guid, files))
    found = _channel_files(plain[0], parts, plain.__contains__)
    return found is not None and found[1] == plain


def channel_name(part: str) -> str:
    """The name of the channel that a part of the file names stands for."""
    return part.strip(_SEPARATORS) or part


def _pattern(part: str) -> re.Pattern[str]:
    """`w1` is no part of `w10`."""
    return re.compile(r"(?<!\d)" * part[0].isdigit() + re.escape(part) + r"(?!\d)" * part[-1].isdigit())
