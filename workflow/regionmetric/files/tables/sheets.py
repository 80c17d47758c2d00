"""The sheets that list a run's images, labels, patients and folds."""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Literal

from regionmetric.errors import InputError, warn
from regionmetric.files.pictures.listing import ids_of
from regionmetric.files.pictures.scenes import split_scene
from regionmetric.files.pictures.sets import is_zarr
from regionmetric.files.tables.delimited import Table, read_table, without_totals
from regionmetric.files.tables.groups import group_columns, read_groups
from regionmetric.files.tables.tag_columns import is_ticked, split_tags, ticked_tags
from regionmetric.text import NO_VALUE, listed, repeated_ids, usual_spellings, word_key

_MICRONS = r"([uµμ]m|microns?)(/(px|pixel))?"
_PIXEL_SIZE = re.compile(rf"pixel[ _-]?size([ _-]?[(\[]?{_MICRONS}[)\]]?)?|mpp")


@dataclass(frozen=True)
class SheetRow:
    """One image. A row without labels is to be predicted; a diagnose row has at most one."""

    id: str
    image: Path | None
    labels: tuple[str, ...]
    group: str | None
    fold: str | None
    cells: Path | None
    row: int
    pixel_size: float | None = None
    """In µm."""
    regions: Path | None = None
    fingerprint: str = ""
    """It is equal for copies. The plan fills it in."""
    columns: dict[str, str] = field(default_factory=dict, compare=False)
    """For measure: all its cells but that of the image."""
    group_columns: tuple[str, ...] = field(default=(), compare=False)
    """Those of them that `group` comes from."""
    scene: str | None = None
    """The name of one among the images in the file."""


def read_sheet(
    path: Path, job: Literal["measure", "diagnose", "tag"], folds: int | None = None, need_labels: bool = True
) -> list[SheetRow]:
    """The sheet's rows in the order of their ids. One error reports all faults, with their rows.

    `folds` is the number of folds that will be made if the sheet gives none. With `need_labels=False`, for
    predicting, labels may be absent and folds are not checked.
    """
    label_names = ("label", "labels") if job == "diagnose" else ("labels", "label")
    file_names = ("image", "cells") if job == "diagnose" else ("image",)
    required = [file_names, label_names] if need_labels and job == "diagnose" else [file_names]
    table = without_totals(read_table(path, *required), "image")
    if not len(table):
        raise InputError(f"{path}: the sheet has a header but no rows.")
    faults: list[str] = []
    scenes: dict[int, str] = {}
    images = _files(table, "image", faults, scenes)
    cells = _files(table, "cells", faults) if job == "diagnose" else [None] * len(table)
    sizes = _pixel_sizes(table, faults) if job != "tag" else [None] * len(table)
    regions = _files(table, "regions", faults) if job != "tag" else [None] * len(table)
    labels = read_labels(table, () if job == "measure" else label_names, several=job == "tag")
    carried = [name for name in table.columns if job == "measure" and name != table.find("image")]
    texts = {name: table.text(name) for name in carried}
    grouping = group_columns(table)
    if job == "tag" and not table.find(*label_names):
        # A column `mouse` or `slide` of ticks is a tag.
        grouping = [name for name in grouping if name == table.find("group") or not is_ticked(table, name)]
        ticked = ticked_tags(table, [*grouping, *map(table.find, ("image", "group", "fold"))])
        labels = [tuple(sorted(tags)) for tags in ticked]
        if need_labels and not any(labels):
            raise InputError(
                f"{path}: the table needs a column 'labels', or one of 0 and 1 for each tag. "
                f"It has {listed([*map(repr, table.columns)], 12)}."
            )
    groups = read_groups(path, {name: table.text(name) for name in grouping}, len(table))
    given = read_folds(table)

    named = {
        i: file for i, both in enumerate(zip(images, cells, strict=True)) if (file := both[0] or both[1])
    }
    faults += [f"row {row}: no image is named" for i, row in enumerate(table.row_numbers) if i not in named]
    rows = [
        SheetRow(
            name,
            images[i],
            labels[i],
            groups[i],
            given[i],
            cells[i],
            table.row_numbers[i],
            sizes[i],
            regions[i],
            columns={column: text[i] for column, text in texts.items()},
            group_columns=tuple(grouping),
            scene=scenes.get(table.row_numbers[i]),
        )
        for i, name in zip(named, ids_of(list(named.values()), path.parent), strict=True)
    ]
    faults += repeated_ids((f"{row.id}#{row.scene}" if row.scene else row.id, row.row) for row in rows)
    if need_labels:
        known = [row for row in rows if row.labels]
        faults += fold_faults([(row.row, row.group, row.fold) for row in known], folds)
    if faults:
        count = "a fault" if len(faults) == 1 else f"{len(faults):,} faults"
        if set(grouping) - {table.find("group")} and any("group" in fault for fault in faults):
            count += f", with the groups taken from {listed([*map(repr, grouping)])}"
        raise InputError(f"{path} has {count}:\n  " + listed(faults, 60, "\n  "))
    return sorted(rows, key=lambda row: row.id)


def read_labels(table: Table, names: Sequence[str], several: bool) -> list[tuple[str, ...]]:
    """Each row's labels, sorted and in their usual spelling. If `several`, a cell may join some."""
    cells = table.text(*names)
    if blanks := sorted({cell for cell in cells if cell.casefold() in NO_VALUE}):
        warn(f"{table.path}: {listed([*map(repr, blanks)])} is read as no label")
    cells = ["" if cell in blanks else cell for cell in cells]
    split = split_tags(table, cells) if several else [[cell] for cell in cells]
    usual = usual_spellings(label for labels in split for label in labels)
    return [tuple(sorted({usual[label] for label in labels} - {""})) for labels in split]


def read_folds(table: Table) -> list[str | None]:
    """Each row's given fold. `1`, `01` and `1.0` are one fold."""
    cells = [re.sub(r"^\+?0*(\d+?)([.,]0*)?$", r"\1", cell) for cell in table.text("fold")]
    usual = usual_spellings(cells)
    return [None if cell.casefold() in NO_VALUE else usual[cell] or None for cell in cells]


def fold_faults(labelled: Sequence[tuple[int, str | None, str | None]], folds: int | None) -> list[str]:
    """What forbids cross-validating the labelled items, each given as (row number, group, fold)."""
    if not labelled:
        return ["no row has a label"]
    given = {fold for _, _, fold in labelled if fold is not None}
    if not given:
        count = len({row if group is None else group for row, group, _ in labelled})
        if folds is None or count >= folds:
            return []
        kind = "groups" if any(group for _, group, _ in labelled) else "rows"
        fix = f"set folds={count} or fewer" if count > 1 else "at least 2 are needed"
        where = listed([row for row, _, _ in labelled])
        return [f"rows {where}: fewer labelled {kind} ({count}) than folds ({folds}); {fix}"]
    faults = []
    if without := [row for row, _, fold in labelled if fold is None]:
        faults.append(f"{_rows(without)}: a label but no fold; give every labelled row one, or none")
    if len(given) == 1:
        faults.append(f"every row is in fold {min(given)}; give at least 2 folds, or remove the column")
    if pooled := [row for row, _, fold in labelled if fold == "all"]:
        faults.append(
            f"{_rows(pooled)}: the outputs call the pooled folds 'all'; give this fold another name"
        )
    places: dict[str, dict[str, list[int]]] = defaultdict(lambda: defaultdict(list))
    for row, group, fold in labelled:
        if group is not None and fold is not None:
            places[group][fold].append(row)
    for group, by_fold in places.items():
        if len(by_fold) > 1:
            where = " and ".join(f"fold {fold} ({_rows(rows)})" for fold, rows in by_fold.items())
            faults.append(f"the group {group!r} is in {where}; a patient must stay in one fold")
    return faults


def _rows(numbers: list[int]) -> str:
    return f"row {numbers[0]}" if len(numbers) == 1 else f"rows {listed(numbers)}"


def _pixel_sizes(table: Table, faults: list[str]) -> list[float | None]:
    """Each row's µm a pixel. The unit may follow the number, or the column's name."""
    sizes: list[float | None] = []
    column = next((name for name in table.columns if _PIXEL_SIZE.fullmatch(word_key(name))), "pixel_size")
    for row, cell in zip(table.row_numbers, table.text(column), strict=True):
        number = re.fullmatch(rf"(\d*[.,]?\d+(e-?\d)?) ?({_MICRONS})?", word_key(cell))
        sizes.append((number and float(number[1].replace(",", "."))) or None)
        if cell and not sizes[-1] and cell.casefold() not in NO_VALUE:
            faults.append(f"row {row}: the pixel_size {cell[:40]!r} is not a number of µm, such as 0.25")
    return sizes


def _files(
    table: Table, column: str, faults: list[str], scenes: dict[int, str] | None = None
) -> list[Path | None]:
    """The column's paths, from the sheet's folder. Backslashes and case are forgiven, as on Windows.

    `scenes` receives, by row, the scene that follows a file's name, as in `plate.czi#B2`.
    """

    @cache
    def entries(folder: Path) -> dict[str, list[str]]:
        names = defaultdict(list)
        for entry in folder.iterdir():
            names[word_key(entry.name)].append(entry.name)
        return names

    paths: list[Path | None] = []
    for row, cell in zip(table.row_numbers, table.text(column), strict=True):
        path = table.path.parent / os.path.expanduser(cell.replace("\\", "/"))  # noqa: PTH111 - never raises
        found = _existing(path, entries) if cell else None
        name, scene = split_scene(str(path))
        if cell and found is None and scene and scenes is not None:
            found = _existing(Path(name), entries)
            scenes[row] = scene
        if cell and found is None:
            faults.append(f"row {row}: the {column} file {cell[:200]!r} is missing (looked for {path})")
        paths.append(found or (path if cell else None))
    return paths


def _existing(path: Path, entries: Callable[[Path], dict[str, list[str]]]) -> Path | None:
    try:
        if path.is_file() or is_zarr(path):
            return path
        found = Path()
        for part in path.parts:
            spellings = [part] if (found / part).exists() else entries(found).get(word_key(part), [])
            if len(spellings) != 1:
                return None
            found /= spellings[0]
        return found if found.is_file() or is_zarr(found) else None
    except OSError:
        return None
