"""The lists of images, labels and cell files that a `Diagnoser` is given from Python."""

from collections.abc import Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

from regionmetric.errors import InputError
from regionmetric.files.digests import file_digest
from regionmetric.files.pictures.fingerprints import of_picture
from regionmetric.files.pictures.photos import PictureLike, as_picture
from regionmetric.models.base import as_words
from regionmetric.models.diagnose.examples import LabelledImage
from regionmetric.models.diagnose.spec import is_tiled, with_feature_source
from regionmetric.picture.picture import Picture
from regionmetric.settings.run import Settings
from regionmetric.text import listed

CellFile = str | PathLike[str]


def checked_marks(
    images: Sequence[PictureLike | None],
    labels: Sequence[Any],
    groups: Sequence[Any] | None,
    cells: Sequence[CellFile | None] | None,
) -> tuple[list[LabelledImage], list[Path | None]]:
    """Each image's label and group, and its file of cells."""
    if isinstance(images, str | PathLike | Picture):
        raise InputError("images must be a list, with a picture, an array or a file for each label")
    labels = as_words(labels, "labels", len(images))
    groups = as_words(groups, "groups", len(images))
    if unlabelled := [place for place, label in enumerate(labels) if not label]:
        raise InputError(f"the images at {listed(unlabelled)} have no label; leave them out")
    files = [Path(file) if file else None for file in ([None] * len(images) if cells is None else cells)]
    if len(files) != len(images):
        raise InputError(f"there are {len(images)} images, but {len(files)} cell files")
    digits = len(str(len(images)))
    marks = [
        LabelledImage(f"image {place:0{digits}}", label, group)
        for place, (label, group) in enumerate(zip(labels, groups, strict=True))
    ]
    return marks, files


def settings_for(settings: Settings, caller: str, images: Sequence[Any], files: Sequence[Any]) -> Settings:
    """With the source of features that these images and cell files allow."""

    def lacking(inputs: Sequence[Any]) -> str:
        places = [place for place, given in enumerate(inputs) if given is None]
        return f"the inputs at {listed(places)}" if places else ""

    return with_feature_source(settings, caller, lacking(images), lacking(files))


def pictures_to_learn_from(
    images: Sequence[PictureLike | None], files: Sequence[Path | None], settings: Settings
) -> list[Picture | None]:
    """A slide that is small, or that has a file of cells, is taken whole."""
    pictures = [None if image is None else as_picture(image, settings.photos) for image in images]
    for place, picture in enumerate(pictures):
        if picture and picture.is_slide and (files[place] or not is_tiled(True, picture.shape, None)):
            pictures[place] = replace(picture, is_slide=False)
    return pictures


def fingerprints_of(
    pictures: Sequence[Picture | None], files: Sequence[Path | None], settings: Settings
) -> set[str]:
    fingerprints = [of_picture(picture, settings) for picture in pictures if picture]
    fingerprints += [file_digest(file) for file in files if file]
    return set(filter(None, fingerprints))
