"""The units of the tag job, and of predicting with its model."""

from collections import Counter, defaultdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

from regionmetric.engine.graph import Graph, Step
from regionmetric.engine.task import Unit
from regionmetric.errors import InputError, warn
from regionmetric.files.bags.layouts import layout_of
from regionmetric.files.text import listed, word_key
from regionmetric.jobs.tag import stages
from regionmetric.jobs.tag.arguments import BagFiles, Division, Labelling
from regionmetric.jobs.tag.items import FOLDS, Item, Source, read_source, training_items, vocabulary
from regionmetric.jobs.tag.methods import METHODS
from regionmetric.limits import MAX_BAG_NEIGHBOURS
from regionmetric.settings.run import Settings
from regionmetric.settings.subset import pick
from regionmetric.study.crossval import Split, plan_fits
from regionmetric.study.design import Design, Trial
from regionmetric.study.grid import grid
from regionmetric.study.inputs import RESULT_FILES, provenance, read_model, weigh_images, with_one_white

if TYPE_CHECKING:
    from regionmetric.jobs.tag.records import Gathered, Tags

_REGION_KEYS = ("photos", "bags.regions", "superpixels.compactness", "superpixels.algorithm")
_TABLES = ("predictions.tsv", "labels.tsv", "explanations.tsv")


def plan(graph: Graph, settings: Settings) -> None:
    if fixed := [key for key in settings.sweep if key.startswith("tag.")]:
        raise InputError(f"sweep: {fixed[0]!r} changes what is scored; run once for each value")
    sources, items, holdout = training_items(graph, settings)
    labels = vocabulary(settings, items, holdout)
    graph.choose_shards(len(items), settings)
    gathered: dict[str, Unit[Gathered]] = {}

    def bags_of(point: Settings) -> Unit["Gathered"]:
        key = repr(pick(point, *_REGION_KEYS, "features", "deep.dinov2"))
        if key not in gathered:
            gathered[key] = _gather(graph, point, sources, items, labels)
        return gathered[key]

    def fit(point: Settings, method: str, split: Split) -> Unit["Tags"]:
        line, where, search = METHODS[method], (split.batch, split.label), None
        usual = "rank" if "ranks" in line.builds_on else "z-score"
        scaling = point.bags.scaling.replace("auto", usual)
        division = Division(bags_of(point), split.train, split.test, scaling)
        if "search" in line.builds_on:
            # K1 rounded up to tens, so that one search serves a sweep, also one that gains values later.
            depth = -(-point.bags.k1 // 10) * 10
            instances = sum(source.instances or len(source.items) * point.bags.regions for source in sources)
            _check_size(point, instances, labels, depth)
            search = Step(graph, stages.tag_search, keeps=0).add(*where, division=division, depth=depth)
        step = Step(graph, stages.tag_fit, point, method=line, keeps=0)
        return step.add(*where, method=method, division=division, role=split.role, search=search)

    design, tries = plan_fits(settings, items, fit, FOLDS, holdout), grid(settings)
    _warn_of_rare_labels(items, labels, design)
    points = [tries.settings(point) for point in range(len(tries.points))]
    kept = [_kept(graph, point, items, tries.methods[0]) for point in points]
    _conclude(graph, settings, items, labels, design, [bags_of(point) for point in points], kept)


def plan_prediction(graph: Graph, settings: Settings) -> None:
    assert settings.model is not None and settings.input is not None
    model = read_model(settings, ["labels", "columns", "width", "from_images"], ["bags", "superpixels"])
    if (layout_of(settings.input) in ("sheet", "images")) != model["from_images"]:
        needed = "images" if model["from_images"] else "ready-made bags"
        raise InputError(f"{settings.input}: {settings.model} was trained on {needed}, and needs those")
    source = read_source(graph, settings, settings.input, {key: model[key] for key in ("columns", "width")})
    items, known, method = source.items, {word_key(label) for label in model["labels"]}, settings.methods[0]
    if unknown := sorted({label for item in items for label in item.labels if word_key(label) not in known}):
        warn(f"labels that the model lacks are not scored: {listed(unknown)}")
    graph.choose_shards(len(items), settings)
    bags = _gather(graph, settings, [source], items, model["labels"])
    step = Step(graph, stages.tag_predict, method=METHODS[method])
    tags = step.add("all", "", model=settings.model, bags=bags)
    trial = Trial(0, 0, method, "outer", "", [*range(len(items))], tags)
    design = Design([method], [settings.seed], [{}], [trial])
    _conclude(graph, settings, items, model["labels"], design, [bags], [])


def _gather(
    graph: Graph, settings: Settings, sources: list[Source], items: list[Item], labels: list[str]
) -> Unit["Gathered"]:
    """The unit that holds every item's bag, labels and group."""
    column = {word_key(x): i for i, x in enumerate(labels)} | {x: i for i, x in enumerate(labels)}
    own = [[column.get(x, column.get(word_key(x), -1)) for x in item.labels] for item in items]
    labelling = Labelling([item.id for item in items], own, len(labels), [item.group for item in items])
    files = [BagFiles(source.files, source.options) for source in sources if source.files]
    if files and settings.features != "handcrafted":
        raise InputError(
            f"{settings.input}: ready-made bags bring their features; {settings.features} needs images"
        )
    for source in sources:
        if source.files:
            graph.weigh(source.files[0], 8 * source.instances * source.width)
    weigh_images(graph, settings, _images(items))
    if settings.job != "predict":
        settings = with_one_white(graph, settings, _images(items))
    stage, keys = stages.tag_regions, [*_REGION_KEYS]
    if settings.features != "handcrafted":
        stage, keys = stages.tag_deep, [*keys, "deep.dinov2", "deep.device"]
    step = Step(graph, stage, settings, *keys, keeps=20_000 + 3_000 * settings.bags.regions)
    regions = [step.each(item.id, photo=item.image) for item in items if item.image]
    gather = Step(graph, stages.tag_bags, tolerant=True)
    return gather.add("all", "", items=labelling, files=files, regions=regions)


def _images(items: list[Item]) -> list[Path]:
    return [item.image for item in items if item.image]


def _kept(graph: Graph, settings: Settings, items: list[Item], method: str) -> dict[str, Any]:
    """The settings that a model passes on to `predict`."""
    keys = ["features", "bags", "tag.matlab_instances"]
    if items[0].image:
        settings = with_one_white(graph, settings, _images(items))
        keys += _REGION_KEYS if settings.features == "handcrafted" else [*_REGION_KEYS, "deep.dinov2"]
    return pick(settings, *keys) | {"methods": [method]}


def _conclude(
    graph: Graph,
    settings: Settings,
    items: list[Item],
    labels: list[str],
    design: Design,
    bags: list[Unit["Gathered"]],
    kept: list[dict[str, Any]],
) -> None:
    """The tables, then the regions behind each image's tags, a shard to a unit, then the report."""
    results = Step(graph, stages.tag_results, tolerant=True).add(
        "all", "", about=provenance(graph, settings), design=design, bags=bags, labels=labels, kept=kept
    )
    graph.publishes(results, *RESULT_FILES, *_TABLES, *["model.h5"] * bool(kept))
    shards, drawn, step = defaultdict(list), [], Step(graph, stages.tag_draw, tolerant=True)
    for item in items if "search" in METHODS[design.methods[0]].builds_on else []:
        if item.image:
            shards[graph.shard(item.id)].append(item.id)
    model = None if kept else settings.model
    for shard, ids in sorted(shards.items()):
        unit = step.add(shard, "", ids=ids, results=results, bags=bags, model=model)
        drawn.append(graph.publishes(unit, *(f"overlays/{name}.jpg" for name in ids)))
    report = Step(graph, stages.tag_report, tolerant=True).add("all", "", results=results, drawn=drawn)
    graph.publishes(report, "report.html")


def _check_size(settings: Settings, instances: int, labels: list[str], depth: int) -> None:
    if instances * len(labels) * depth > MAX_BAG_NEIGHBOURS:
        raise InputError(
            f"{settings.input}: {instances:,} instances x {len(labels):,} labels x {depth} neighbours "
            f"exceed the limit of {MAX_BAG_NEIGHBOURS:,}. Lower tag.labels, bags.k1 or bags.regions"
        )


def _warn_of_rare_labels(items: list[Item], labels: list[str], design: Design) -> None:
    counts, rare = Counter(label for item in items for label in item.labels), set()
    for test in {tuple(trial.test) for trial in design.trials if trial.role == "outer"}:
        rare |= set(labels) - set(counts - Counter(label for index in test for label in items[index].labels))
    if rare:
        warn(f"no training item of some fold has these labels, which rank last there: {listed(sorted(rare))}")
