"""The units of the tag job, and of predicting with its model."""

from collections import Counter
from typing import TYPE_CHECKING, Any

from regionmetric.errors import InputError, warn
from regionmetric.files.bags.layouts import layout_of
from regionmetric.files.records import from_record
from regionmetric.limits import MAX_BAG_NEIGHBOURS
from regionmetric.models.tag.methods import METHODS
from regionmetric.pipeline.engine.graph import Graph, Step
from regionmetric.pipeline.engine.task import Unit
from regionmetric.pipeline.study.crossval import Split, plan_fits
from regionmetric.pipeline.study.design import Design, Trial
from regionmetric.pipeline.study.grid import grid
from regionmetric.pipeline.study.inputs import read_model
from regionmetric.pipeline.study.pictures import Files, Outline, Pictures
from regionmetric.pipeline.study.training_run import TrainingRun
from regionmetric.pipeline.tag import stages
from regionmetric.pipeline.tag.arguments import BagFiles, Division, Labelling, Sight
from regionmetric.pipeline.tag.items import FOLDS, Item, Source, read_source, training_items, vocabulary
from regionmetric.pipeline.tag.plan_outputs import IMAGE_OUTPUTS, Described, conclude, has_masks
from regionmetric.settings.run import Settings
from regionmetric.settings.subset import pick
from regionmetric.text import listed, word_key

if TYPE_CHECKING:
    from regionmetric.models.tag.records import Tags

_REGION_KEYS = ("photos", "bags.regions", "superpixels.compactness", "superpixels.algorithm")


def plan(graph: Graph, settings: Settings) -> None:
    if fixed := [key for key in settings.sweep if key.startswith("tag.")]:
        raise InputError(f"sweep: {fixed[0]!r} changes what is scored; run once for each value")
    sources, items, holdout = training_items(graph, settings)
    labels = vocabulary(settings, items, holdout)
    graph.choose_shards(len(items), settings)
    gathered, masks = dict[str, Described](), has_masks(items, labels)

    def described(point: Settings) -> Described:
        key = repr(pick(point, *_REGION_KEYS, "features", "deep.dinov2"))
        if key not in gathered:
            gathered[key] = _gather(graph, point, sources, items, labels, _sight(graph, point, items))
        return gathered[key]

    def fit(point: Settings, method: str, split: Split) -> Unit["Tags"]:
        line, where, search = METHODS[method], (split.batch, split.label), None
        usual = "rank" if "ranks" in line.builds_on else "z-score"
        scaling = point.bags.scaling.replace("auto", usual)
        division = Division(described(point).bags, split.train, split.test, scaling)
        if "search" in line.builds_on:
            # K1 rounded up to tens, so that one search serves a sweep, also one that gains values later.
            depth = -(-point.bags.k1 // 10) * 10
            instances = sum(source.instances or len(source.items) * point.bags.regions for source in sources)
            _check_size(point, instances, labels, depth)
            search = Step(graph, stages.tag_search, keeps=0).add(*where, division=division, depth=depth)
        step = Step(graph, stages.tag_fit, point, *["tag.fixed_count"] * bool(search), method=line, keeps=0)
        return step.add(
            *where, method=method, division=division, role=split.role, search=search, located=masks
        )

    design, tries = plan_fits(settings, items, fit, FOLDS, holdout), grid(settings)
    _warn_of_rare_labels(items, labels, design)
    points = [tries.settings(point) for point in range(len(tries.points))]
    kept = [_kept(graph, point, items, tries.methods[0]) for point in points]
    conclude(graph, settings, items, labels, design, [described(point) for point in points], kept, masks)


def plan_prediction(graph: Graph, settings: Settings) -> None:
    assert settings.model is not None and settings.input is not None
    model = read_model(
        settings, ["labels", "columns", "width", "from_images"], ["bags", "superpixels"], ["sight", "masks"]
    )
    if (layout_of(settings.input) in ("sheet", "images", "coco")) != model["from_images"]:
        needed = "images" if model["from_images"] else "ready-made bags"
        raise InputError(f"{settings.input}: {settings.model} was trained on {needed}, and needs those")
    source = read_source(graph, settings, settings.input, {key: model[key] for key in ("columns", "width")})
    items, known, method = source.items, {word_key(label) for label in model["labels"]}, settings.methods[0]
    if unknown := sorted({label for item in items for label in item.labels if word_key(label) not in known}):
        warn(f"labels that the model lacks are not scored: {listed(unknown)}")
    graph.choose_shards(len(items), settings)
    sight = from_record(Sight, model.get("sight", {}))
    found, masks = (
        _gather(graph, settings, [source], items, model["labels"], sight),
        model.get("masks", False),
    )
    run = TrainingRun.of(graph, settings.model)
    tags = Step(graph, stages.tag_predict, settings, "tag.fixed_count", method=METHODS[method]).add(
        "all",
        "",
        model=settings.model,
        bags=found.bags,
        located=masks,
        training_ids=run.ids,
        known_groups=[run.has_group(item.group) for item in items],
    )
    design = Design(
        [method], [settings.seed], [{}], [Trial(0, 0, method, "outer", "", [*range(len(items))], tags)]
    )
    conclude(graph, settings, items, model["labels"], design, [found], [], masks)


def _gather(
    graph: Graph,
    settings: Settings,
    sources: list[Source],
    items: list[Item],
    labels: list[str],
    sight: Sight,
) -> Described:
    """The unit that holds every item's bag, labels and group, and those of the images."""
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
    keeps = 250_000 + 3_000 * settings.bags.regions
    step = Step(graph, stages.tag_regions, settings, *_REGION_KEYS, keeps=keeps)
    if settings.features != "handcrafted":
        step = Step(
            graph, stages.tag_deep, settings, *_REGION_KEYS, "deep.dinov2", "deep.device", keeps=keeps
        )
    photos = {item.id: pictures.argument(item.image, sight.channels) for item in items if item.image}
    for name in photos:
        graph.check_names(name, IMAGE_OUTPUTS)
    regions = [step.each(name, photo=photo, values=sight.values) for name, photo in photos.items()]
    bags = Step(graph, stages.tag_bags, tolerant=True).add(
        "all", "", items=labelling, files=files, regions=regions
    )
    return Described(bags, dict(zip(photos, regions, strict=True)))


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
    keys = ["features", "bags", "tag.matlab_instances", "tag.fixed_count"]
    if items[0].image:
        settings = Pictures(graph, settings).with_one_white(_images(items))
        keys += _REGION_KEYS if settings.features == "handcrafted" else [*_REGION_KEYS, "deep.dinov2"]
    return {
        "settings": pick(settings, *keys) | {"methods": [method]},
        "sight": _sight(graph, settings, items),
    }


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
