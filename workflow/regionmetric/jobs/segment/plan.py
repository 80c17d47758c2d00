"""The units of the segment job."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from regionmetric.engine.graph import Graph, Step
from regionmetric.engine.task import Unit
from regionmetric.errors import InputError, warn
from regionmetric.jobs.segment import plan_model, stages
from regionmetric.jobs.segment.arguments import Attempt, Described
from regionmetric.jobs.segment.methods import METHODS
from regionmetric.jobs.segment.photos import DESCRIBE_KEYS, Photo, find_photos, warn_of
from regionmetric.settings.run import Settings
from regionmetric.study.design import Design, Trial
from regionmetric.study.folds import make_folds
from regionmetric.study.grid import grid
from regionmetric.study.inputs import RESULT_FILES, provenance, weigh_images, with_one_white

if TYPE_CHECKING:
    from regionmetric.jobs.segment.records import Segmented, Simulated
    from regionmetric.study.comparison import Comparison

_FOLDS = 5
_GRAPH_KERNELS = ["dp", "hd", "mp"]
_OUTPUTS = ("masks/{}.png", "cutouts/{}.png", "overlays/{}.jpg", "confidence/{}.png")


@dataclass
class Run:
    """One method at one sweep point in one repeat, on each photo."""

    repeat: int
    point: int
    method: str
    settings: Settings
    attempts: list[Attempt]


def plan(graph: Graph, settings: Settings) -> None:
    source = settings.seeds or settings.trimaps
    if not source or (settings.seeds and settings.trimaps):
        raise InputError("segment needs either `seeds` or `trimaps`")
    found = find_photos(graph, settings)
    if not (photos := [photo for photo in found if photo.marking]):
        raise InputError(
            f"{source}: no file has the name of a photo in {settings.input}, such as {found[0].id}.png"
        )
    tries, runs, models, simulated = grid(settings), [], [], []
    across = plan_model.is_wanted(settings, tries.methods)
    passed_over = [photo for photo in found if not (photo.marking or across)]
    warn_of(passed_over, "passed over, for want of seeds")
    photos = plan_model.arrange(found) if across else photos
    graph.choose_shards(len(photos), settings)
    for repeat in range(len(tries.seeds)):
        for point in range(len(tries.points)):
            chosen = tries.settings(point, repeat)
            if across:
                chosen = with_one_white(graph, chosen, [photo.path for photo in photos])
            all_described = describe(graph, chosen, photos)
            for method in tries.methods:
                described = _for_method(all_described, method)
                own = plan_model.first_frame(chosen, photos, method) if across else photos
                fits = fit(graph, chosen, method, own, described)
                if across:
                    fits, model = plan_model.fit(graph, chosen, method, photos, described, fits)
                    models += [(chosen, model)] if (repeat, method) == (0, tries.methods[0]) else []
                runs.append(Run(repeat, point, method, chosen, score(graph, chosen, photos, described, fits)))
                if repeat == point == 0 and settings.segment.simulate:
                    simulated += simulate(graph, chosen, method, photos, described)
    choice = conclude(graph, settings, photos, runs, passed_over, simulated)
    if settings.segment.model:
        plan_model.save(graph, models, choice, photos[0].legend)


def plan_prediction(graph: Graph, settings: Settings) -> None:
    if settings.seeds or settings.trimaps:
        raise InputError("predict takes no seeds; to learn from more, run segment with `segment.model: true`")
    photos, method = find_photos(graph, settings), settings.methods[0]
    graph.choose_shards(len(photos), settings)
    described = _for_method(describe(graph, settings, photos), method)
    attempts = score(
        graph, settings, photos, described, plan_model.predict(graph, settings, photos, described)
    )
    conclude(graph, settings, photos, [Run(0, 0, method, settings, attempts)], [], [])


def describe(graph: Graph, settings: Settings, photos: list[Photo]) -> dict[str, Described]:
    weigh_images(graph, settings, [photo.path for photo in photos])
    features = Step(graph, stages.features, settings, "photos", *DESCRIBE_KEYS)
    graphs, deep = Step(graph, stages.graphs), None
    if settings.features != "handcrafted":
        deep = Step(graph, stages.segment_deep, settings, "photos", "features", "deep")
    described = {}
    for photo in photos:
        regions = features.each(photo.id, photo=photo.path)
        seen = deep.each(photo.id, photo=photo.path) if deep else None
        described[photo.id] = Described(regions, graphs.each(photo.id, features=regions), seen)
    return described


def _for_method(described: dict[str, Described], method: str) -> dict[str, Described]:
    if "deep" in METHODS[method].builds_on:
        return described
    return {name: replace(one, deep=None) if one.deep else one for name, one in described.items()}


def _fit_keys(settings: Settings, method: str) -> list[str]:
    prompts = settings.features == "sam2" and "deep" in METHODS[method].builds_on
    return ["photos", "segment.object", *["deep"] * prompts]


def fit(
    graph: Graph, settings: Settings, method: str, photos: list[Photo], described: Mapping[str, Described]
) -> dict[str, Unit["Segmented"]]:
    """Each photo segmented from its own seeds."""
    line = replace(METHODS[method], model=None)
    step = Step(graph, stages.segment_fit, settings, *_fit_keys(settings, method), method=line)
    columns = Step(
        graph, stages.segment_kernels, settings, "segment.object", "segment.regions_per_class", "kernels"
    )
    # The three graph kernels come from one distance matrix, so the paper's four methods share one unit.
    kinds = list(line.options.get("kernels", ()))
    kinds = _GRAPH_KERNELS if set(kinds) <= set(_GRAPH_KERNELS) else kinds
    fits = {}
    for photo in photos:
        own, marking, kernels = described[photo.id], photo.marking, None
        if "kernels" in line.builds_on:
            kernels = columns.each(photo.id, described=own, marking=marking, kernels=kinds)
        fits[photo.id] = step.each(
            photo.id, method=method, photo=photo.path, described=own, marking=marking, kernels=kernels
        )
    return fits


def score(
    graph: Graph,
    settings: Settings,
    photos: list[Photo],
    described: Mapping[str, Described],
    fits: Mapping[str, Unit["Segmented"]],
) -> list[Attempt]:
    step, attempts = Step(graph, stages.segment_score, settings, "segment.truth"), []
    for photo in photos:
        regions, own, colours = described[photo.id].features, fits[photo.id], photo.legend.colours
        truth = photo.truth
        scored = (
            step.each(photo.id, fit=own, features=regions, truth=truth, colours=colours) if truth else None
        )
        attempts.append(Attempt(regions, own, scored))
    return attempts


def simulate(
    graph: Graph, settings: Settings, method: str, photos: list[Photo], described: Mapping[str, Described]
) -> list[Unit["Simulated"]]:
    """One unit for each photo that has seeds and truth."""
    if not settings.truth:
        raise InputError("segment.simulate needs `truth`, from which the simulated user sees what is wrong")
    keys, line = (*_fit_keys(settings, method), "segment.truth", "segment.simulate"), METHODS[method]
    step = Step(graph, stages.segment_simulate, settings, *keys, method=replace(line, model=None))
    return [
        step.each(
            photo.id,
            method=method,
            photo=photo.path,
            described=described[photo.id],
            marking=photo.marking,
            truth=photo.truth,
            colours=photo.legend.colours,
        )
        for photo in photos
        if photo.marking and photo.truth and line.function
    ]


def conclude(
    graph: Graph,
    settings: Settings,
    photos: list[Photo],
    runs: list[Run],
    passed_over: list[Photo],
    simulated: list[Unit["Simulated"]],
) -> Unit["Comparison"] | None:
    """Choose among the sweep points, draw each photo, and add the tables and report. Returns the choice."""
    design, choice = _design(settings, runs), None
    if design.trials:
        warn_of([photo for photo in photos if not photo.truth], "not scored, for want of truth")
    if len(design.points) > 1 and design.trials:
        choice = Step(graph, stages.segment_choice, tolerant=True, keeps=0).add("all", "", design=design)
    elif len(design.points) > 1:
        warn("without `truth` the sweep cannot choose, so the outputs are those of its first point")

    step = Step(graph, stages.segment_draw, tolerant=True, keeps=20_000)
    first = [run for run in runs if run.repeat == 0 and (choice or run.point == 0)]
    reading = [run.settings.photos.model_dump(exclude_none=True) for run in first[:: len(design.methods)]]
    folds = {trial.test[0]: trial.fold for trial in design.trials if choice and trial.repeat == 0}
    drawn = {}
    for place, photo in enumerate(photos):
        attempts = {
            name: [run.attempts[place] for run in first if run.method == name] for name in design.methods
        }
        unit = step.each(
            photo.id,
            photo=photo.path,
            legend=photo.legend,
            attempts=attempts,
            reading=reading,
            choice=choice,
            fold=folds.get(place, "all"),
        )
        drawn[photo.id] = graph.publishes(unit, *(name.format(photo.id) for name in _OUTPUTS))
    about, others = provenance(graph, settings), [photo.id for photo in passed_over]
    results = Step(graph, stages.segment_results, tolerant=True).add(
        "all", "", about=about, design=design, drawn=drawn, passed_over=others, simulated=simulated
    )
    graph.publishes(results, *RESULT_FILES, "objects.tsv", *["simulation.tsv"] * bool(simulated))
    report = Step(graph, stages.segment_report, tolerant=True).add("all", "", results=results, drawn=drawn)
    graph.publishes(report, "report.html")
    return choice


def _design(settings: Settings, runs: list[Run]) -> Design:
    tries, count = grid(settings), sum(attempt.score is not None for attempt in runs[0].attempts)
    dealt = [make_folds([()] * count, [None] * count, settings.folds or _FOLDS, seed) for seed in tries.seeds]
    design = Design(tries.methods, tries.seeds, tries.points)
    for run in runs:
        scored = [(place, attempt.score) for place, attempt in enumerate(run.attempts) if attempt.score]
        design.trials += [
            Trial(run.repeat, run.point, run.method, "own", str(fold), [place], unit)
            for (place, unit), fold in zip(scored, dealt[run.repeat], strict=True)
        ]
    return design
