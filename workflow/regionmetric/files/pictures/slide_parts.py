"""Slides in several files, of which each could pass for a picture of its own."""

import re
from importlib.util import find_spec
from pathlib import Path

from regionmetric.files.pictures.suffixes import suffix_of

_NAMED_FILE = re.compile(r"^(?:ImageFile[^=]*|MapFile|MacroImage)=(.*)", re.MULTILINE)


def without_slide_parts(paths: list[Path]) -> list[Path]:
    """A VMS file stands for the JPEGs that it names, and a DICOM slide's largest file for its others."""
    parts: set[Path] = set()
    dicom_slides: dict[tuple[Path, str], list[Path]] = {}
    for path in paths:
        suffix = suffix_of(path.name)
        if suffix in (".vms", ".vmu") and path.is_file():
            names = _NAMED_FILE.findall(path.read_text("utf-8", "replace"))
            parts.update({path.parent / name.strip() for name in names} - {path})
        elif suffix in (".dcm", ".dicom") and (series := _dicom_series(path)):
            dicom_slides.setdefault((path.parent, series), []).append(path)
    for files in dicom_slides.values():
        parts.update(set(files) - {max(files, key=lambda file: file.stat().st_size)})
    return [path for path in paths if path not in parts] if parts else paths


def _dicom_series(path: Path) -> str | None:
    """The id of the slide that the file belongs to. None if it cannot be opened, so that it fails by name."""
    if not find_spec("openslide"):
        return None
    import openslide

    try:
        with openslide.OpenSlide(path) as slide:
            return slide.properties.get("dicom.SeriesInstanceUID")
    except openslide.OpenSlideError:
        return None
