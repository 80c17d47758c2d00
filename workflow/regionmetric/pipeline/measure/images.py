"""The images of a measure run, each with the files of its objects and clicks."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from regionmetric.errors import InputError, warn
from regionmetric.files.ledger import LEDGER_NAME
from regionmetric.files.marks.outline_files import ROI_SUFFIXES
from regionmetric.files.pictures.listing import ids_of, pair
from regionmetric.files.pictures.suffixes import IMAGE_SUFFIXES, suffix_of
from regionmetric.files.tables.sheets import SheetRow, read_sheet
from regionmetric.pipeline.study.pictures import Files, Pictures
from regionmetric.settings.run import Settings
from regionmetric.text import listed

ROLES = ("objects", "children", "whole_cells")
_TABLES = (".geojson", ".json", ".csv", ".tsv", ".txt")
_UNCLICKED = 40  # images without clicks that a classifier sees
# What Cellpose saves beside an image and its masks.
_BY_PRODUCT = re.compile(r"(.+?)_(cp_output|cp_outlines|outlines|(cp_)?flows|dP|cellprob)(_cp_masks)?")


@dataclass(frozen=True)
class Image:
    row: SheetRow
    picture: Files
    files: dict[str, Path]
    """The files of its objects, by role."""
    clicks: Path | None

    @property
    def id(self) -> str:
        return self.row.id


def given_sources(settings: Settings) -> dict[str, Path]:
    """The model, folder or file of each role that has one. An output folder stands for its objects."""
    sources: dict[str, Path] = {}
    for role in ROLES:
        if (path := getattr(settings, role)) is None:
            continue
        if not path.exists():
            raise InputError(f"{path}: there is no such file or folder")
        if (path / LEDGER_NAME).is_file():
            path = _objects_of_run(path)
        if path in sources.values():
            raise InputError(f"{path}: given for two kinds of object; keep each kind in a folder of its own")
        sources[role] = path
    return sources


def _objects_of_run(out: Path) -> Path:
    for name in ("objects", "model.h5"):
        if (out / name).exists():
            return out / name
    raise InputError(
        f"{out}: this output folder has neither objects/ nor model.h5. Run segment with "
        "--set segment.split=true or --set segment.model=true"
    )


def is_model(source: Path) -> bool:
    return source.suffix.lower() == ".h5" and source.is_file()


def find_images(pictures: Pictures, settings: Settings, folders: Mapping[str, Path]) -> list[Image]:
    """The images in the order of their ids. `folders` holds the files of each role that has no model."""
    assert settings.input is not None
    is_sheet = not settings.input.is_dir() and suffix_of(settings.input.name) not in IMAGE_SUFFIXES
    if is_sheet:
        rows = _sheet_rows(pictures, settings.input)
        paths = {row.id: pictures.files(row.image, row.scene) for row in rows if row.image}
    else:
        others = [settings.clicks, settings.out, *(getattr(settings, role) for role in ROLES)]
        by_row = pictures.rows(settings.input, others)
        rows = list(by_row)
        paths = {row.id: files for row, files in by_row.items()}
    stems = {file.stem for files in paths.values() for file in files}

    def is_by_product(path: Path) -> bool:
        match = _BY_PRODUCT.fullmatch(path.stem)
        return bool(match and match[1] in stems)

    paired = {
        role: pair(paths, folder, (*_TABLES, *ROI_SUFFIXES), fits=lambda path: not is_by_product(path))
        for role, folder in folders.items()
    }
    for role, files in paired.items():
        if not files:
            raise InputError(f"{folders[role]}: no file has the name of an image, such as {rows[0].id}")
    if settings.input.is_dir():
        labels = {path for files in paired.values() for path in files.values()}
        rows = [row for row in rows if not any(p in labels or is_by_product(p) for p in paths[row.id])]
    clicks = _clicks({row.id: paths[row.id] for row in rows}, settings.clicks) if settings.clicks else {}
    return [
        Image(
            row,
            paths[row.id],
            {role: files[row.id] for role, files in paired.items() if row.id in files},
            clicks.get(row.id),
        )
        for row in rows
    ]


def pair_clicks(paths: Mapping[str, Files], source: Path) -> dict[str, Path]:
    """The file of clicks of each image that has one."""
    return pair(paths, source, _TABLES, fits=lambda path: suffix_of(path.name) in _TABLES)


def training_ids(ids: Sequence[str], clicked: Collection[str]) -> list[str]:
    """The images that a classifier sees: all with clicks, and evenly spaced others."""
    unclicked = [name for name in ids if name not in clicked]
    shown = set(unclicked[:: -(-len(unclicked) // _UNCLICKED) or 1])
    return [name for name in ids if name in clicked or name in shown]


def _sheet_rows(pictures: Pictures, sheet: Path) -> list[SheetRow]:
    """A picture in several files has the id that it has in a folder, whichever of them the sheet names."""
    rows = read_sheet(sheet, "measure", need_labels=False)
    names = []
    for row in rows:
        assert row.image is not None
        names.append(row.image.with_name(pictures.file_id(row.image) + row.image.suffix))
    rows = [replace(row, id=name) for row, name in zip(rows, ids_of(names, sheet.parent), strict=True)]
    return pictures.by_scene(sheet, rows, grouped=False)


def _clicks(paths: Mapping[str, Files], source: Path) -> dict[str, Path]:
    clicks = pair_clicks(paths, source)
    if not clicks:
        raise InputError(f"{source}: no table of clicks has the name of an image, such as {min(paths)}.csv")
    suffixes = {path.suffix for path in clicks.values()}
    tables = {path for path in source.glob("[!.]*") if path.suffix in suffixes}
    if unused := sorted(path.name for path in tables - set(clicks.values())):
        warn(f"{source}: these files are not the clicks of any image, and are not used: {listed(unused)}")
    return clicks
