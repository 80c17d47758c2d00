"""The units of the tag job, and of predicting with its model."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from regionmetric.errors import InputError, warn
from regionmetric.files.bags.layouts import layout_of
from regionmetric.models.tag import choices
from regionmetric.models.tag.methods import METHODS
from regionmetric.picture.spec import InputSpec
from regionmetric.pipeline.engine.graph import NETWORK_THREADS, Graph, Step
from regionmetric.pipeline.engine.task import Unit
from regionmetric.pipeline.predict import warn_of_unknown_labels
from regionmetric.pipeline.study.crossval import Split, plan_fits
from regionmetric.pipeline.study.design import Design, Trial
from regionmetric.pipeline.study.grid import grid
from regionmetric.pipeline.study.inputs import RESULT_FILES, file_names, provenance
from regionmetric.pipeline.study.pictures import Pictures
from regionmetric.pipeline.study.training_run import TrainingRun
from regionmetric.pipeline.tag import stages
from regionmetric.pipeline.tag.arguments import BagFiles, Division, Labelling, ModelPlan, Subject
from regionmetric.pipeline.tag.items import FOLDS, Item, Source, read_source, read_truths, training_items
from regionmetric.settings.run import Settings
from regionmetric.settings.subset import pick
from regionmetric.text import listed, word_key

if TYPE_CHECKING:
    from regionmetric.models.tag.assignment import Assigner
    from regionmetric.models.tag.records import PhotoRegions
    from regionmetric.models.tag.tagger import Tagger
    from regionmetric.pipeline.tag.records import Predictions, RunBags

_OVERLAY, _MASK = "overlays/{}.jpg", "masks/{}.png"
_TABLES = ("predictions.tsv", "labels.tsv", "explanations.tsv", "suspects.tsv")


@dataclass(frozen=True)
class BagUnits:
    """The items at one sweep point."""

    spec: InputSpec
    bags: Unit["RunBags"]
    regions: list[Unit["PhotoRegions"]]
    """Those of each item; empty for ready-made bags."""


def plan(graph: Graph, settings: Settings) -> None:
    if fixed := [key for key in settings.sweep if key.startswith("tag.")]:
        raise InputError(f"sweep: {fixed[0]!r} changes what is scored; run once for each value")
    sources, items, holdout = training_items(graph, settings)
    training = [item.labels for item in items if not holdout or item.fold != holdout]
    labels = choices.choose_labels(
        training, [item.labels for item in items], settings.tag.labels, settings.input
    )
    labelling = _labelling(items, labels)
    mask_examples = []
    if items[0].image:
        mask_examples = choices.choose_mask_examples([item.labels for item in items], labels)
    masks = bool(mask_examples)
    graph.choose_shards(len(items), settings)
    planned: dict[str, BagUnits] = {}

    def bags_at(point: Settings) -> BagUnits:
        key = repr(pick(point, *choices.REGION_SETTINGS, "deep.dinov2"))
        if key not in planned:
            pictures = Pictures(graph, point)
            images = [item.image for item in items if item.image]
            headers = [pictures.outline(image) for image in images]
            spec = choices.choose_spec(headers, pictures.white_levels(images), point)
            planned[key] = _plan_bags(graph, point, sources, items, labelling, spec)
        return planned[key]

    def fit(point: Settings, method: str, split: Split) -> Unit["Predictions"]:
        line = METHODS[method]
        where = split.batch, split.label
        scaling = choices.choose_scaling(method, point)
        division = Division(bags_at(point).bags, split.train, split.test, scaling)
        search = None
        keys = []
        if "search" in line.builds_on:
            # K1 rounded up to tens, so that one search serves a sweep, also one that gains values later.
            depth = -(-point.bags.k1 // 10) * 10
            instances = sum(source.instances or len(source.items) * point.bags.regions for source in sources)
            choices.check_search_size(instances, len(labels), depth, settings.input)
            search = Step(graph, stages.tag_search, keeps=0, threads=8).add(
                *where, division=division, depth=depth
            )
            keys.append("tag.fixed_count")
        step = Step(graph, stages.tag_fit, point, *keys, method=line, keeps=0)
        return step.add(
            *where, method=method, division=division, role=split.role, search=search, located=masks
        )

    design = plan_fits(settings, items, fit, FOLDS, holdout)
    _warn_of_rare_labels(items, labels, design)
    tries = grid(settings)
    points = [tries.settings(point) for point in range(len(tries.points))]
    units = [bags_at(point) for point in points]
    models = [ModelPlan(pick(point, *choices.KEPT_SETTINGS), bags_at(point).spec) for point in points]
    assigners = []
    if masks:
        step = Step(graph, stages.tag_assigner, settings, "seed", tolerant=True, keeps=0)
        for point_units in units:
            photos = [(point_units.regions[item], labelling.labels[item]) for item in mask_examples]
            assigners.append(step.add("all", "", photos=photos, label_count=len(labels)))
    _plan_outputs(graph, settings, items, labels, design, units, masks, models, assigners)


def plan_outputs_of(graph: Graph, settings: Settings, model: "Tagger") -> None:
    """The units that apply `model`, which is stored in `settings.model`."""
    assert settings.model is not None and settings.input is not None
    weights = model.weights
    if (layout_of(settings.input) in ("sheet", "images", "coco")) != weights.from_images:
        needed = "images" if weights.from_images else "ready-made bags"
        raise InputError(f"{settings.input}: {settings.model} was trained on {needed}, and needs those")
    like = {"columns": weights.columns, "width": weights.ranker.width}
    source = read_source(graph, settings, settings.input, like)
    items = source.items
    warn_of_unknown_labels(settings, (label for item in items for label in item.labels), weights.labels)
    graph.choose_shards(len(items), settings)
    units = _plan_bags(graph, settings, [source], items, _labelling(items, weights.labels), model.spec)
    run = TrainingRun.of(graph, settings.model)
    known_groups = [run.has_group(item.group) for item in items]
    step = Step(
        graph, stages.tag_predict, settings, "tag.fixed_count", method=METHODS[model.method], threads=4
    )
    predictions = step.add(
        "all", "", model=settings.model, bags=units.bags, training_ids=run.ids, known_groups=known_groups
    )
    trial = Trial(0, 0, model.method, "outer", "", list(range(len(items))), predictions)
    design = Design([model.method], [settings.seed], [{}], [trial])
    _plan_outputs(graph, settings, items, weights.labels, design, [units], weights.assigner is not None)


def _labelling(items: list[Item], labels: list[str]) -> Labelling:
    """A label that is spelt in another way than the model's counts too."""
    columns = {word_key(label): column for column, label in enumerate(labels)}
    columns |= {label: column for column, label in enumerate(labels)}
    given = ([columns.get(label, columns.get(word_key(label))) for label in item.labels] for item in items)
    learned = [[column for column in row if column is not None] for row in given]
    return Labelling([item.id for item in items], learned, len(labels), [item.group for item in items])


def _plan_bags(
    graph: Graph,
    settings: Settings,
    sources: list[Source],
    items: list[Item],
    labelling: Labelling,
    spec: InputSpec,
) -> BagUnits:
    """The unit that holds every item's bag, labels and group, and those of the images."""
    files = []
    for source in sources:
        if source.files:
            files.append(BagFiles(source.files, source.options))
            graph.weigh(source.files[0], 8 * source.instances * source.width)
    stage = stages.tag_regions
    threads = 1
    keys = list(choices.REGION_SETTINGS)
    if settings.features != "handcrafted":
        if files:
            raise InputError(
                f"{settings.input}: ready-made bags bring their features; {settings.features} needs images"
            )
        stage = stages.tag_deep
        threads = NETWORK_THREADS
        keys += ["deep.dinov2", "deep.device"]
    step = Step(graph, stage, settings, *keys, keeps=250_000 + 3_000 * settings.bags.regions, threads=threads)
    pictures = Pictures(graph, settings)
    warned = defaultdict(list)
    regions = []
    for item in items:
        if item.image:
            for warning in choices.header_warnings(pictures.outline(item.image), spec):
                warned[warning].append(item.id)
            graph.check_names(item.id, (_OVERLAY, _MASK))
            regions.append(step.each(item.id, photo=pictures.argument(item.image), spec=spec))
    for warning, ids in warned.items():
        warn(f"{warning.detail}: {listed(ids)}")
    bags = Step(graph, stages.tag_bags, tolerant=True).add(
        "all", "", items=labelling, files=files, regions=regions
    )
    return BagUnits(spec, bags, regions)


def _plan_outputs(
    graph: Graph,
    settings: Settings,
    items: list[Item],
    labels: list[str],
    design: Design,
    points: list[BagUnits],
    masks: bool,
    models: Sequence[ModelPlan] = (),
    assigners: Sequence[Unit["Assigner"]] = (),
) -> None:
    """The choice, masks, tables and report. A training run has `models` and `assigners`, by sweep point."""
    if settings.truth and not masks:
        raise InputError(f"{settings.truth}: there are no masks to score, since this model makes none")
    truths, truth_ids = read_truths(settings.truth, items, labels) if settings.truth else ({}, {})
    design.groups = [item.group for item in items]
    bags = [point.bags for point in points]
    choice = Step(graph, stages.tag_choice, tolerant=True).add(
        "all", "", design=design, bags=bags, labels=labels
    )
    shared: dict[str, Any] = {"labels": labels, "choice": choice, "bags": bags, "assigners": assigners}
    shards = defaultdict(list)
    if items[0].image and (masks or "search" in METHODS[design.methods[0]].builds_on):
        for number, item in enumerate(items):
            regions = [point.regions[number] for point in points]
            shards[graph.shard(item.id)].append(Subject(item.id, regions, truths.get(item.id)))
    step = Step(graph, stages.tag_draw, tolerant=True)
    model = None if models else settings.model
    patterns = [_OVERLAY, _MASK] if masks else [_OVERLAY]
    drawn = []
    for shard, subjects in sorted(shards.items()):
        unit = step.add(shard, "", subjects=subjects, model=model, truth_ids=truth_ids, **shared)
        outputs = [pattern.format(subject.id) for subject in subjects for pattern in patterns]
        drawn.append(graph.publishes(unit, *outputs))
    about = provenance(graph, settings)
    results = Step(graph, stages.tag_results, settings, "tag.share_photos", tolerant=True).add(
        "all", "", about=about, design=design, models=list(models), drawn=drawn, masks=masks, **shared
    )
    outputs = [*RESULT_FILES, *_TABLES]
    if models:
        outputs.append("model.h5")
    if masks:
        outputs.append("masks/legend.json")
    graph.publishes(results, *outputs)
    file_names_by_id = {item.id: file_names(item.image or ()) for item in items}
    report = Step(graph, stages.tag_report, tolerant=True).add(
        "all", "", results=results, drawn=drawn, files=file_names_by_id
    )
    graph.publishes(report, "report.html")


def _warn_of_rare_labels(items: list[Item], labels: list[str], design: Design) -> None:
    counts, rare = Counter(label for item in items for label in item.labels), set()
    for test in {tuple(trial.test) for trial in design.trials if trial.role == "outer"}:
        rare |= set(labels) - set(counts - Counter(label for index in test for label in items[index].labels))
    if rare:
        warn(f"no training item of some fold has these labels, which rank last there: {listed(sorted(rare))}")
