"""Labelled images that come without a sheet: a folder for each class, COCO JSON and VOC XML."""

import json
import os
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from xml.etree import ElementTree

from regionmetric.errors import InputError, warn
from regionmetric.files.pictures.listing import ids_of
from regionmetric.files.pictures.sets import source_of
from regionmetric.files.tables.sheets import SheetRow
from regionmetric.limits import MAX_TABLE_BYTES
from regionmetric.text import listed, read_text, usual_spellings

_SPLITS = {"train": "train", "training": "train", "test": "test", "val": "test", "validation": "test"}
_NOT_PHOTOS = {"SegmentationClass", "SegmentationObject"}


def read_folder(folder: Path, pictures: Mapping[str, Sequence[Path]]) -> list[SheetRow]:
    """The `pictures` in a folder, by id. VOC's XML files name their tags, or else their subfolders do."""
    paths = list(dict.fromkeys(map(source_of, pictures.values())))
    if objects := {
        xml.stem: found for xml in sorted(folder.rglob("*.[xX][mM][lL]")) if (found := _voc(xml)) is not None
    }:
        photos = [path for path in paths if path.parent.name not in _NOT_PHOTOS]
        if absent := sorted(objects.keys() - {path.stem for path in photos}):
            raise InputError(f"{folder}: these XML files have no image of their name: {listed(absent)}")
        if len({path.stem for path in photos}) < len(photos):
            raise InputError(f"{folder}: some images share a name, so an XML file could be about either.")
        return _rows(folder, {path: objects.get(path.stem, []) for path in photos})
    parts = {path: path.relative_to(folder).parts[:-1] for path in paths if path != folder}
    split = all(own and own[0].casefold() in _SPLITS for own in parts.values())
    labels = {path: own[split : split + 1] for path, own in parts.items()}
    if len({*labels.values()} - {()}) < 2:
        raise InputError(
            f"{folder}: tag needs a sheet with the columns 'image' and 'labels', a subfolder for each class, "
            "COCO JSON, VOC XML, or a file of bags"
        )
    folds = {path: _SPLITS[own[0].casefold()] for path, own in parts.items()} if split else {}
    return _rows(folder, labels, folds if len({*folds.values()}) > 1 else {})


def read_coco(path: Path) -> list[SheetRow]:
    """Each image with the categories of its annotations. Boxes and outlines are not read."""
    try:
        content = json.loads(read_text(path, MAX_TABLE_BYTES))
        names, labels = {one["id"]: str(one["name"]) for one in content["categories"]}, defaultdict(list)
        for one in content["annotations"]:
            labels[one["image_id"]].append(names[one["category_id"]])
        files = {one["file_name"].replace("\\", "/"): labels[one["id"]] for one in content["images"]}
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
        raise InputError(
            f"{path}: not COCO JSON with images, annotations and categories "
            f"({type(error).__name__}: {error})."
        ) from None
    # COCO keeps annotations/instances_val2017.json beside val2017/; exporters use images/ or the same folder.
    inner = (".", "images", split := path.stem.rpartition("_")[2], f"images/{split}", "data")
    folders = [
        Path(os.path.normpath(top / name)) for top in (path.parent, path.parent.parent) for name in inner
    ]
    folder = max(folders, key=lambda one: sum((one / name).is_file() for name in list(files)[:20]))
    if absent := [name for name in files if not (folder / name).is_file()]:
        raise InputError(f"{path}: these images are not in {folder}: {listed(absent)}")
    return _rows(folder, {folder / name: own for name, own in files.items()})


def _voc(path: Path) -> list[str] | None:
    """The names of the objects; None if this is some other XML."""
    try:
        root = ElementTree.fromstring(path.read_bytes())
    except ElementTree.ParseError as error:
        warn(f"{path}: not valid XML ({error}), so it labels nothing")
        return None
    return (
        [one.findtext("name", "").strip() for one in root.findall("object")]
        if root.tag == "annotation"
        else None
    )


def _rows(
    root: Path, labels: Mapping[Path, Sequence[str]], folds: Mapping[Path, str] | None = None
) -> list[SheetRow]:
    if not labels:
        raise InputError(f"{root}: there are no images.")
    usual = usual_spellings(label for own in labels.values() for label in own)
    rows = [
        SheetRow(
            name,
            path,
            tuple(sorted({usual[x] for x in own} - {""})),
            None,
            (folds or {}).get(path),
            None,
            row,
        )
        for row, (name, (path, own)) in enumerate(
            zip(ids_of(list(labels), root), labels.items(), strict=True), 1
        )
    ]
    return sorted(rows, key=lambda row: row.id)
