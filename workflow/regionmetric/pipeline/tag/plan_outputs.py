"""The units that follow the fits: the choice, masks, tables and report."""

from collections import defaultdict
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from regionmetric.errors import InputError, warn
from regionmetric.files.marks.legend import legend_path, read_legend
from regionmetric.files.pictures.listing import pair
from regionmetric.files.tables.delimited import read_table
from regionmetric.limits import MAX_CLASSES
from regionmetric.models.tag.methods import METHODS
from regionmetric.pipeline.engine.graph import Graph, Step
from regionmetric.pipeline.engine.task import Unit
from regionmetric.pipeline.study.design import Design
from regionmetric.pipeline.study.inputs import RESULT_FILES, provenance
from regionmetric.pipeline.tag import stages
from regionmetric.pipeline.tag.arguments import Subject
from regionmetric.pipeline.tag.items import Item
from regionmetric.settings.run import Settings
from regionmetric.text import listed, word_key

if TYPE_CHECKING:
    from regionmetric.models.tag.records import Bag, Gathered, Located

IMAGE_OUTPUTS = ("overlays/{}.jpg", "masks/{}.png")
_TABLES = ("predictions.tsv", "labels.tsv", "explanations.tsv", "suspects.tsv")
_MOST_TEACHERS = 1000  # photos that the assigner learns from


class Described(NamedTuple):
    """The items at one sweep point."""

    bags: Unit["Gathered"]
    regions: dict[str, Unit["Bag"]]
    """By id; empty for ready-made bags."""


def has_masks(items: list[Item], labels: list[str]) -> bool:
    return bool(items[0].image) and len(labels) <= MAX_CLASSES


def conclude(
    graph: Graph,
    settings: Settings,
    items: list[Item],
    labels: list[str],
    design: Design,
    points: list[Described],
    kept: list[dict[str, Any]],
    masks: bool,
) -> None:
    """`kept` is for the model, by sweep point; a prediction has none."""
    design.groups, bags = [item.group for item in items], [point.bags for point in points]
    if items[0].image and len(labels) > MAX_CLASSES:
        warn(f"there are no masks, as they hold at most {MAX_CLASSES} tags. Keep fewer with tag.labels")
    if settings.truth and not masks:
        raise InputError(
            f"{settings.truth}: there are no masks to score, as with bags or a model of format 1"
        )
    truths, truth_ids = _truths(settings.truth, items, labels) if settings.truth else ({}, {})
    assigners = [_assigner(graph, settings, items, labels, point) for point in points if masks and kept]
    choice = Step(graph, stages.tag_choice, tolerant=True).add(
        "all", "", design=design, bags=bags, labels=labels
    )
    shards, drawn, step = defaultdict(list), [], Step(graph, stages.tag_draw, tolerant=True)
    for item in items if masks or "search" in METHODS[design.methods[0]].builds_on else []:
        if item.image:
            regions = [point.regions[item.id] for point in points]
            shards[graph.shard(item.id)].append(Subject(item.id, regions, truths.get(item.id)))
    shared: dict[str, Any] = {"labels": labels, "choice": choice, "bags": bags, "assigners": assigners}
    model = None if kept else settings.model
    names = IMAGE_OUTPUTS if masks else IMAGE_OUTPUTS[:1]
    for shard, subjects in sorted(shards.items()):
        unit = step.add(shard, "", subjects=subjects, model=model, truth_ids=truth_ids, **shared)
        drawn.append(graph.publishes(unit, *(name.format(one.id) for one in subjects for name in names)))
    results = Step(graph, stages.tag_results, settings, "tag.share_photos", tolerant=True).add(
        "all",
        "",
        about=provenance(graph, settings),
        design=design,
        kept=kept,
        drawn=drawn,
        masks=masks,
        **shared,
    )
    graph.publishes(
        results, *RESULT_FILES, *_TABLES, *["model.h5"] * bool(kept), *["masks/legend.json"] * masks
    )
    report = Step(graph, stages.tag_report, tolerant=True).add("all", "", results=results, drawn=drawn)
    graph.publishes(report, "report.html")


def _assigner(
    graph: Graph, settings: Settings, items: list[Item], labels: list[str], point: Described
) -> Unit["Located"]:
    """Of a large collection it takes some photos of each tag in turn, so that the rare ones are there."""
    column, by_tag = {label: place for place, label in enumerate(labels)}, defaultdict(list)
    own = {item.id: [column[label] for label in item.labels if label in column] for item in items}
    for name, tags in own.items():
        for tag in tags:
            by_tag[tag].append(name)
    turns = sorted((turn, name) for names in by_tag.values() for turn, name in enumerate(names))
    chosen = sorted(list(dict.fromkeys(name for _, name in turns))[:_MOST_TEACHERS])
    photos = [(point.regions[name], own[name]) for name in chosen]
    step = Step(graph, stages.tag_assigner, settings, "seed", tolerant=True, keeps=0)
    return step.add("all", "", photos=photos, label_count=len(labels))


def _truths(truth: Path, items: list[Item], labels: list[str]) -> tuple[dict[str, Path], dict[int, int]]:
    """The true masks by item, and the masks' id for each of their values."""
    found = pair({item.id: item.image for item in items if item.image}, truth)
    if not found:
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
    return found, ids
