"""Which photo each stroke file and box belongs to.

An id changes when a photo of the same name joins the folder or leaves it. So the paint page notes, in a
hidden file among the seeds, the photo that each name was painted on. Without a note, names alone decide.
"""

import json
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from regionmetric.errors import InputError
from regionmetric.files.atomic import write_atomically
from regionmetric.files.digests import digest_of
from regionmetric.files.pictures.listing import pair
from regionmetric.files.pictures.sets import Scene

OWNERS_NAME = ".photos.json"
OWN_SUFFIXES = (".png", ".tif")


@dataclass(frozen=True)
class Owner:
    photo: str
    """Its `place`."""
    digest: str = ""
    """Of the stroke file, as the page wrote it."""
    as_stored: bool = False
    """Whether the page showed a micrograph as it is stored. Older pages turned it by its orientation tag."""


@dataclass(frozen=True)
class Filed:
    """Where one photo's marks are."""

    name: str | None
    """Its entry among the legend's boxes and the owners; None if its id is another photo's entry."""
    path: Path | None


def place(photo: Path | Sequence[Path], seeds: Path) -> str:
    """The way from the seeds folder to a photo, which holds when both are moved together."""
    first = photo if isinstance(photo, Path) else photo[0]
    way = Path(os.path.relpath(first, seeds)).as_posix()
    return f"{way}#{photo.name}" if isinstance(photo, Scene) else way


def read_owners(seeds: Path) -> dict[str, Owner]:
    """By the name under which the marks are filed."""
    path = seeds / OWNERS_NAME
    if not path.is_file():
        return {}
    try:
        entries = json.loads(path.read_bytes()).items()
        owners = {
            name: Owner(str(entry["photo"]), str(entry["digest"]), bool(entry.get("as_stored")))
            for name, entry in entries
        }
    except (ValueError, TypeError, KeyError, AttributeError):
        raise InputError(f"{path}: damaged. Delete it, and strokes are paired by name alone.") from None
    return {name: owner for name, owner in owners.items() if not {"", ".."} & set(name.split("/"))}


def is_painted_turned(strokes: Path) -> bool:
    """Whether the file is still as it was written by a page that turned micrographs by their tag."""
    for seeds in strokes.absolute().parents:
        if owners := read_owners(seeds):
            owner = owners.get(strokes.absolute().relative_to(seeds).with_suffix("").as_posix())
            return bool(owner and not owner.as_stored and owner.digest == digest_of(strokes.read_bytes()))
    return False


def write_owners(seeds: Path, owners: Mapping[str, Owner]) -> None:
    if owners:
        content = {name: vars(owner) for name, owner in sorted(owners.items())}
        write_atomically(seeds / OWNERS_NAME, json.dumps(content, indent=1).encode())
    else:
        (seeds / OWNERS_NAME).unlink(missing_ok=True)


def _is_other_scene(owner: Owner, photo: Path | Sequence[Path]) -> bool:
    """Whichever scene `photos.series` picks has the file's id, so only the note tells them apart."""
    return isinstance(photo, Scene) and owner.photo.endswith(tuple(f"#{name}" for name in photo.passed_over))


def find_marks(photos: Mapping[str, Path | Sequence[Path]], seeds: Path) -> dict[str, Filed]:
    """For every photo, by id. Marks whose photo is not among these fit one of the same name, and no other."""
    owners = read_owners(seeds)
    files = {
        name: next((path for end in OWN_SUFFIXES if (path := seeds / (name + end)).is_file()), None)
        for name in owners
    }
    places = {key: place(photo, seeds) for key, photo in photos.items()} if owners else {}
    by_place = {owner.photo: name for name, owner in owners.items()}
    names = {key: by_place[there] for key, there in places.items() if there in by_place}
    free = owners.keys() - names.values()
    for key, there in places.items():
        folders = Path(os.path.normpath(seeds.absolute() / there)).parent.parts
        longer = ("/".join([*folders[start:], key.rpartition("/")[2]]) for start in range(1, len(folders)))
        fitting = (n for n in (key, *longer) if n in free and not _is_other_scene(owners[n], photos[key]))
        if key not in names and (name := next(fitting, None)):
            names[key] = name
            free.remove(name)
    found = {key: own for key, name in names.items() if (own := files[name])}
    found = pair(photos, seeds, exclude=files.values()) | found
    return {key: Filed(names.get(key, None if key in owners else key), found.get(key)) for key in photos}
