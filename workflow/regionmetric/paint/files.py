"""How the paint page treats the user's files, whether its marks are strokes or clicks."""

import shutil
import uuid
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from regionmetric.errors import InputError
from regionmetric.files.marks.labels import label_shape
from regionmetric.limits import MAX_PIXELS
from regionmetric.picture.picture import Picture

ORIGINALS = ".originals"


class ConflictError(Exception):
    """The saved marks are not the ones that the page started from."""


def stamp_of(path: Path) -> tuple[object, ...]:
    """Changes when the file does."""
    status = path.stat()
    return path, status.st_mtime_ns, status.st_size, status.st_ino


def make_folder(folder: Path, images: Path, marks: str) -> None:
    """Make the folder in which the `marks`, "seeds" or "clicks", of these images are kept."""
    if folder.resolve() in (images.resolve(), *images.resolve().parents):
        raise InputError(f"{folder}: the photos are in this folder. Give the {marks} a folder of their own.")
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(
            f"{folder}: a folder for the {marks} cannot be made here ({error.strerror})."
        ) from None


def check_within(folder: Path, paths: Iterable[Path], marks: str) -> None:
    """Refuse to write files that a link would put outside the folder of the `marks`."""
    for path in paths:
        if not path.parent.resolve().is_relative_to(folder.resolve()):
            raise InputError(f"{path.parent} is a link that leads out of the {marks} folder.")


def check_fits_page(picture: Picture) -> None:
    """Refuse a photo or a stack that is too large for the page."""
    picture.check_size()
    if np.prod(label_shape(picture)) > MAX_PIXELS:
        raise InputError(
            f"{picture.source}: its {picture.planes} planes have more than {MAX_PIXELS // 10**6} "
            "megapixels together. Paint a part of the stack, and use the model on the whole."
        )


def keep_original(path: Path, folder: Path) -> None:
    """Copy a file to a hidden folder before it is replaced."""
    copy = folder / ORIGINALS / path.name
    copy.parent.mkdir(exist_ok=True)
    shutil.copyfile(path, copy.with_stem(f"{path.stem}-{uuid.uuid4().hex[:6]}") if copy.exists() else copy)
