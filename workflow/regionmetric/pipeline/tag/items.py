"""The images or ready-made bags of a tag run, checked before any work starts."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from regionmetric.errors import InputError, warn
from regionmetric.files.bags import layouts
from regionmetric.files.marks.legend import legend_path, read_legend
from regionmetric.files.pictures.listing import pair
from regionmetric.files.tables.delimited import read_table
from regionmetric.files.tables.sheets import SheetRow, fold_faults, read_sheet
from regionmetric.files.tables.tagged_images import read_coco, read_folder
from regionmetric.pipeline.engine.graph import Graph
from regionmetric.pipeline.study.pictures import Files, Pictures
from regionmetric.pipeline.study.seen import with_copies_grouped
from regionmetric.settings.run import Settings
from regionmetric.text import listed, refuse, usual_spellings, word_key

FOLDS = 5
_OUTLINE = "regionmetric.files.bags.read:outline"


@dataclass(frozen=True)
class Item:
    id: str
    labels: list[str]
    group: str | None = None
    fold: str | None = None
    row: int = 0
    fingerprint: str = ""
    """It is equal for copies. Only a run that trains needs it."""
    image: Files | None = None


@dataclass
class Source:
    """One sheet, folder of images or set of ready-made bags. Only the last has more than `items`."""

    items: list[Item]
    files: list[Path] = field(default_factory=list)
    options: dict[str, Any] = field(default_factory=dict)
    """The arguments of `read_bags`."""
    instances: int = 0
    width: int = 0
    columns: list[str] | None = None


def read_source(graph: Graph, settings: Settings, path: Path, like: dict[str, Any] | None = None) -> Source:
    """`like` holds the `columns` and `width` of the training bags, when `path` is not for training."""
    layout, pictures = layouts.layout_of(path), Pictures(graph, settings)
    if layout == "sheet":
        alone = like is None and settings.tag.test is None
        return _images(pictures, path, read_sheet(path, "tag", settings.folds or FOLDS, need_labels=alone))
    if layout == "coco":
        return _images(pictures, path, read_coco(path))
    if layout == "images":
        images = pictures.listed(path, [settings.out, settings.truth])
        if settings.job == "predict":
            return Source([Item(name, [], image=image) for name, image in images.items()])
        return _images(pictures, path, read_folder(path, images))
    files = layouts.files_of(path)
    options = {"matlab_instances": settings.tag.matlab_instances, **(like or {})}
    digests = [graph.file(other)[0] for other in files[1:]]
    # A scan keeps quiet about a file that it refuses, so the second call is there to raise.
    found = graph.scanner(_OUTLINE, options, *digests)(files[0]) or resolve_name(_OUTLINE)(files[0], options)
    items = [Item(*item) for item in found["items"]]
    return Source(items, files, options, found["instances"], found["width"], found["columns"])


def _images(pictures: Pictures, source: Path, rows: Sequence[SheetRow]) -> Source:
    rows = pictures.by_scene(source, rows)
    images = (pictures.files(row.image, row.scene) if row.image else None for row in rows)
    return Source([Item(r.id, list(r.labels), r.group, r.fold, r.row, image=next(images)) for r in rows])


def training_items(graph: Graph, settings: Settings) -> tuple[list[Source], list[Item], str | None]:
    """The sources, all their items, and the only fold to score, if there is one."""
    assert settings.input is not None
    sources = [first := read_source(graph, settings, settings.input)]
    items = first.items
    if settings.tag.test:
        like = {"columns": first.columns, "width": first.width} if first.files else {}
        sources.append(second := read_source(graph, settings, settings.tag.test, like))
        if bool(first.files) != bool(second.files):
            raise InputError(f"{settings.tag.test} and {settings.input} must both hold images, or both bags")
        items = _joined(first.items, second.items, settings.tag.test)
    labelled = [item for item in items if item.labels]
    faults = fold_faults([(item.row, item.group, item.fold) for item in labelled], settings.folds or FOLDS)
    refuse(settings.input, faults)
    pictures = Pictures(graph, settings)
    items = [
        replace(item, fingerprint=pictures.fingerprint(item.image)) if item.image else item for item in items
    ]
    holdout = _holdout(settings, {item.fold for item in labelled if item.fold})
    return sources, with_copies_grouped(items), holdout


def _joined(train: list[Item], test: list[Item], path: Path) -> list[Item]:
    if not any(item.labels for item in test):
        raise InputError(f"{path}: nothing here has a label to be scored by; use `predict` for it")
    if twice := {item.image for item in train if item.image} & {item.image for item in test}:
        names = listed(sorted(str(files[0]) for files in twice))
        raise InputError(f"{path}: these test images are training images too: {names}")
    prefix = "test-" if {item.id for item in train} & {item.id for item in test} else ""
    items = [replace(item, fold="train") for item in train]
    items += [replace(item, id=prefix + item.id, fold="test") for item in test]
    if len({item.id for item in items}) < len(items):
        raise InputError(f"{path}: some ids are those of training items, also with 'test-' in front")
    usual = usual_spellings(label for item in items for label in item.labels)
    groups = usual_spellings(item.group for item in items if item.group)
    return [
        replace(
            item, labels=sorted({usual[label] for label in item.labels}), group=groups.get(item.group or "")
        )
        for item in items
    ]


def _holdout(settings: Settings, folds: set[str]) -> str | None:
    seeded = [str(number) for number in range(settings.folds or FOLDS)]
    named = {fold.casefold(): fold for fold in folds or seeded}
    if settings.tag.holdout is None:
        return named["test"] if set(named) == {"train", "test"} else None
    if settings.tag.holdout.casefold() not in named:
        given = "its folds are" if folds else "it gives no folds, and the seeded ones are"
        raise InputError(
            f"{settings.input}: tag.holdout is {settings.tag.holdout!r}, but {given} {listed(sorted(named))}"
        )
    return named[settings.tag.holdout.casefold()]


def read_truths(truth: Path, items: list[Item], labels: list[str]) -> tuple[dict[str, Path], dict[int, int]]:
    """The true masks by item, and the masks' id for each of their values."""
    files = pair({item.id: item.image for item in items if item.image}, truth)
    if not files:
        raise InputError(f"{truth}: no file has the name of an image, such as {items[0].id}.png")
    folder, names = legend_path(truth).parent, read_legend(truth).names
    sheets = [path for path in (folder / "classes.csv", folder.parent / "classes.csv") if path.is_file()]
    if not names and sheets:
        table = read_table(sheets[0], ("value", "id"), ("label", "name"))
        values = table.numbers([str(table.find("value", "id"))])[:, 0].astype(int).tolist()
        names = dict(zip(values, table.text("label", "name"), strict=True))
    column = {word_key(label): place for place, label in enumerate(labels, 1)}
    ids = {value: column[word_key(name)] for value, name in names.items() if word_key(name) in column}
    if not ids:
        raise InputError(
            f"{truth}: nothing says which value is which tag. Put a legend.json there, or a classes.csv "
            "with the columns value and label."
        )
    if others := [name for value, name in names.items() if value and value not in ids]:
        warn(f"{truth}: these classes are no tags, and count as void: {listed(others)}")
    return files, ids
