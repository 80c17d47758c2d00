"""The units of the tag job, and of predicting with its model."""

from collections import Counter, defaultdict
from typing import TYPE_CHECKING, Any

from regionmetric.engine.graph import Graph, Step
from regionmetric.engine.task import Unit
from regionmetric.errors import InputError, warn
from regionmetric.files.bags.layouts import layout_of
from regionmetric.files.records import from_record
from regionmetric.files.text import listed, word_key
from regionmetric.jobs.tag import stages
from regionmetric.jobs.tag.arguments import BagFiles, Division, Labelling, Sight
from regionmetric.jobs.tag.items import FOLDS, Item, Source, read_source, training_items, vocabulary
from regionmetric.jobs.tag.methods import METHODS
from regionmetric.limits import MAX_BAG_NEIGHBOURS
from regionmetric.settings.run import Settings
from regionmetric.settings.subset import pick
from regionmetric.study.crossval import Split, plan_fits
from regionmetric.study.design import Design, Trial
from regionmetric.study.grid import grid
from regionmetric.study.inputs import RESULT_FILES, provenance, read_model
from regionmetric.study.pictures import Files, Outline, Pictures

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
            gathered[key] = _gather(graph, point, sources, items, labels, _sight(graph, point, items))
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
    model = read_model(
        settings, ["labels", "columns", "width", "from_images"], ["bags", "superpixels"], ["sight"]
    )
    if (layout_of(settings.input) in ("sheet", "images")) != model["from_images"]:
        needed = "images" if model["from_images"] else "ready-made bags"
        raise InputError(f"{settings.input}: {settings.model} was trained on {needed}, and needs those")
    source = read_source(graph, settings, settings.input, {key: model[key] for key in ("columns", "width")})
    items, known, method = source.items, {word_key(label) for label in model["labels"]}, settings.methods[0]
    if unknown := sorted({label for item in items for label in item.labels if word_key(label) not in known}):
        warn(f"labels that the model lacks are not scored: {listed(unknown)}")
    graph.choose_shards(len(items), settings)
    sight = from_record(Sight, model.get("sight", {}))
    bags = _gather(graph, settings, [source], items, model["labels"], sight)
    tags = Step(graph, stages.tag_predict, method=METHODS[method]).add(
        "all", "", model=settings.model, bags=bags
    )
    design = Design(
        [method], [settings.seed], [{}], [Trial(0, 0, method, "outer", "", [*range(len(items))], tags)]
    )
    _conclude(graph, settings, items, model["labels"], design, [bags], [])


def _gather(
    graph: Graph,
    settings: Settings,
    sources: list[Source],
    items: list[Item],
    labels: list[str],
    sight: Sight,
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
    pictures = Pictures(graph, settings)
    outlines = {item.id: pictures.outline(item.image) for item in items if item.image}
    if stacks := [name for name, outline in outlines.items() if outline.planes > 1]:
        warn(f"a stack is seen as its maximum projection; photos.page takes one plane: {listed(stacks)}")
    if sight.values and (odd := [k for k, v in outlines.items() if v.channels and v.dtype != sight.values]):
        warn(f"values are compared as they are, but these pictures are not {sight.values}: {listed(odd)}")
    if settings.job != "predict":
        settings = pictures.with_one_white(_images(items))
    keeps = 20_000 + 3_000 * settings.bags.regions
    step = Step(graph, stages.tag_regions, settings, *_REGION_KEYS, keeps=keeps)
    if settings.features != "handcrafted":
        step = Step(
            graph, stages.tag_deep, settings, *_REGION_KEYS, "deep.dinov2", "deep.device", keeps=keeps
        )
    photos = {item.id: pictures.argument(item.image, sight.channels) for item in items if item.image}
    regions = [step.each(name, photo=photo, values=bool(sight.values)) for name, photo in photos.items()]
    return Step(graph, stages.tag_bags, tolerant=True).add(
        "all", "", items=labelling, files=files, regions=regions
    )


def _sight(graph: Graph, settings: Settings, items: list[Item]) -> Sight:
    """Colours of 8 bits describe a photo. They lose too much of measured values, or of many channels."""
    pictures = Pictures(graph, settings)
    channels = pictures.shared_channels(_images(items))
    types = Counter(own.dtype for own in map(pictures.outline, _images(items)) if own.channels)
    deep = channels[:1] != ("red",) and not {"uint8", "bool"} & types.keys()
    beyond = types and (deep or not Outline(channels).is_photo)
    return Sight(channels, types.most_common(1)[0][0] if beyond else None)


def _images(items: list[Item]) -> list[Files]:
    return [item.image for item in items if item.image]


def _kept(graph: Graph, settings: Settings, items: list[Item], method: str) -> dict[str, Any]:
    """What a model passes on to `predict` of how it was planned."""
    keys = ["features", "bags", "tag.matlab_instances"]
    if items[0].image:
        settings = Pictures(graph, settings).with_one_white(_images(items))
        keys += _REGION_KEYS if settings.features == "handcrafted" else [*_REGION_KEYS, "deep.dinov2"]
    return {
        "settings": pick(settings, *keys) | {"methods": [method]},
        "sight": _sight(graph, settings, items),
    }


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
    design.groups = [item.group for item in items]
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
