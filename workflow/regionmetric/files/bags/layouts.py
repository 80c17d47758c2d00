"""Telling the layouts of bags apart, which needs no numpy."""

import re
from pathlib import Path

from regionmetric.errors import InputError
from regionmetric.files.pictures.suffixes import IMAGE_SUFFIXES
from regionmetric.files.tables.workbook import workbook_text
from regionmetric.text import word_key

COREL_FILES = ("blobs", "blob_counts", "document_words")
COREL_PREFIXES = {"train": "", "test": "test_1_"}
_COREL_NAMES = ("words", *(prefix + name for prefix in COREL_PREFIXES.values() for name in COREL_FILES))
_SAIAPR_NAMES = ("features.txt", "wlist.txt")


def layout_of(path: Path) -> str:
    """One of "arff", "matlab", "corel", "saiapr", "table", "mil"; for images, "sheet", "coco" or "images".

    Corel-5K and SAIAPR are named by their folder, or by any of their files.
    """
    if not path.exists():
        raise InputError(f"{path}: no such file or folder.")
    if path.is_dir():
        if any((path / name).is_file() for name in _COREL_NAMES):
            return "corel"
        return "saiapr" if (path / "features.txt").is_file() else "images"
    suffix = path.suffix.lower()
    if suffix in (".arff", ".mat"):
        return "arff" if suffix == ".arff" else "matlab"
    if suffix == ".xml":
        raise InputError(
            f"{path}: give the ARFF file beside it or, for VOC, the folder of images and XML files."
        )
    if suffix == ".json":
        return "coco"
    if path.name in _COREL_NAMES:
        return "corel"
    if path.name in _SAIAPR_NAMES and (path.parent / "wlist.txt").is_file():
        return "saiapr"
    if suffix in IMAGE_SUFFIXES:
        return "images"
    return _table_layout(path)


def _table_layout(path: Path) -> str:
    try:
        with path.open("rb") as stream:
            top = stream.read(1 << 20)
    except OSError as error:
        raise InputError(f"{path}: the file cannot be read ({error.strerror}).") from None
    text = (
        workbook_text(path) if path.suffix.lower() == ".xlsx" else top.decode("utf-8-sig", errors="replace")
    )
    lines = [line for line in text.splitlines() if line.strip(" ,;\t")][:30]
    rows = [{word_key(cell).strip('" ') for cell in re.split(r"[,;\t|]", line)} for line in lines]
    headers = [cells for cells in rows if len(cells - {""}) > 1] + rows
    cells: set[str] = next((cells for cells in headers if cells & {"bag", "image"}), set())
    return "table" if "bag" in cells else "sheet" if cells else "mil"


def files_of(path: Path) -> list[Path]:
    """Every file that `read_bags(path)` reads. Reading the first is the same as reading `path`."""
    layout, folder = layout_of(path), path if path.is_dir() else path.parent
    if layout in ("corel", "saiapr"):
        names = _COREL_NAMES if layout == "corel" else _SAIAPR_NAMES
        found = [folder / name for name in names if (folder / name).is_file()]
        needed = folder / ("words" if layout == "corel" else "wlist.txt")
        if needed not in found:
            raise InputError(f"{needed}: this file, which names the labels, is missing.")
        return found
    return [path, xml] if layout == "arff" and (xml := xml_of(path)) else [path]


def xml_of(path: Path) -> Path | None:
    """The XML that names an ARFF's labels: `birds.xml` for `birds.arff`, and also for `birds-train.arff`."""
    stem = path.stem.casefold()
    others = (other for other in path.parent.iterdir() if other.suffix.lower() == ".xml")
    fitting = [xml for xml in others if re.match(rf"{re.escape(xml.stem.casefold())}($|[-_. ])", stem)]
    return max(fitting, key=lambda other: (len(other.stem), other.name), default=None)
