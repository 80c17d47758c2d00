"""The units of the segment job."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from regionmetric.errors import InputError, warn
from regionmetric.files.pictures.sets import PictureFiles
from regionmetric.learn.folds import make_folds
from regionmetric.models.segment.methods import METHODS
from regionmetric.picture.channel_names import common_names
from regionmetric.picture.spec import InputSpec
from regionmetric.pipeline.engine.graph import Graph, Step
from regionmetric.pipeline.engine.task import Unit
from regionmetric.pipeline.segment import plan_model, stages
from regionmetric.pipeline.segment.arguments import Attempt, Segmented
from regionmetric.pipeline.segment.kinds import PIXEL_MODEL, algorithm_of, has_both_algorithms
from regionmetric.pipeline.segment.photos import Photo, PictureSteps, find_photos, warn_of
from regionmetric.pipeline.segment.plan_model import Fits
from regionmetric.pipeline.study.design import Design, Trial
from regionmetric.pipeline.study.grid import grid
from regionmetric.pipeline.study.inputs import RESULT_FILES, file_names, provenance
from regionmetric.settings.run import Settings

if TYPE_CHECKING:
    from regionmetric.models.segment.segmentation import Segmentation
    from regionmetric.models.segment.segmenter import Segmenter
    from regionmetric.pipeline.segment.records import Drawn, Simulated
    from regionmetric.pipeline.study.comparison import Comparison

_FOLDS = 5
_GRAPH_KERNELS = ["dp", "hd", "mp"]
_OF_PLANES = ("masks/{}.png", "labels/{}.tif", "cutouts/{}.png", "confidence/{}.png")
_OF_STACKS = ("masks/{}.tif", "labels/{}.tif", "confidence/{}.tif")
_OF_OBJECTS = ("objects/{}.tif", "objects/{}.geojson")


@dataclass
class Run:
    """One method at one sweep point in one repeat, on each photo."""

    repeat: int
    point: int
    method: str
    pictures: PictureSteps
    attempts: list[Attempt]


def plan(graph: Graph, settings: Settings) -> None:
    sources = [source for source in (settings.seeds, settings.trimaps, settings.objects) if source]
    if len(sources) != 1:
        raise InputError("segment needs either `seeds` or `trimaps`, or else `objects`")
    found = find_photos(graph, settings)
    if not (marked := [photo for photo in found if photo.marking]):
        raise InputError(
            f"{sources[0]}: no file has the name of a photo in {settings.input}, such as {found[0].id}.png"
        )
    tries, runs, models, simulated = grid(settings), [], [], []
    across = plan_model.is_wanted(settings, tries.methods)
    passed_over = [photo for photo in found if not (photo.marking or across)]
    warn_of(passed_over, "passed over, for want of seeds")
    photos = plan_model.arrange(found) if across else marked
    graph.choose_shards(len(photos), settings)
    for repeat in range(len(tries.seeds)):
        for point in range(len(tries.points)):
            chosen = tries.settings(point, repeat)
            pictures = PictureSteps(graph, chosen)
            for method in tries.methods:
                if across:
                    pictures = plan_model.alike(graph, chosen, method, photos)
                own = plan_model.first_frame(chosen, photos, method) if across else photos
                fits = fit(pictures, method, own)
                if across:
                    fits, model = plan_model.fit(pictures, method, photos, fits)
                    if (repeat, method) == (0, tries.methods[0]):
                        models.append((pictures, model))
                runs.append(Run(repeat, point, method, pictures, score(pictures, method, photos, fits)))
                if repeat == point == 0 and settings.segment.simulate:
                    simulated += simulate(pictures, method, photos)
    seen = None
    if across:
        pictures = runs[0].pictures
        seen = plan_model.seen_in_training(
            pictures, photos, plan_model.painted_fingerprints(pictures, photos)
        )
    choice = conclude(graph, settings, photos, runs, passed_over, simulated, seen)
    if plan_model.is_saved(settings, tries.methods):
        plan_model.save(graph, models, choice, photos)


def plan_outputs_of(graph: Graph, settings: Settings, model: "Segmenter") -> None:
    """The units that apply `model`, which is stored in `settings.model`."""
    if settings.seeds or settings.trimaps or settings.objects:
        raise InputError("predict takes no seeds; to learn from more, run segment with `segment.model: true`")
    photos, method = find_photos(graph, settings), settings.methods[0]
    graph.choose_shards(len(photos), settings)
    pictures, fits, slides = plan_model.predict(graph, settings, model, photos)
    slide_photos = [photo for photo in photos if photo.id in slides]
    photos = [photo for photo in photos if photo.id in fits]
    run = Run(0, 0, method, pictures, score(pictures, method, photos, fits))
    if not model.fingerprints and settings.truth:
        warn("this model does not record which pictures it learned from, so leave them out of `truth`")
    seen = plan_model.seen_in_training(pictures, photos, model.fingerprints)
    conclude(graph, settings, photos, [run], [], [], seen, slides, slide_photos)


def _fit_keys(settings: Settings, method: str) -> list[str]:
    if settings.features == "sam2" and "deep" in METHODS[method].builds_on:
        return ["photos", "segment.object", "deep"]
    return ["photos", "segment.object"]


def fit(pictures: PictureSteps, method: str, photos: list[Photo]) -> Fits:
    """Each photo segmented from its own seeds."""
    graph, settings, line = pictures.graph, pictures.settings, METHODS[method]
    keys = _fit_keys(settings, method)
    by_function = Step(graph, stages.segment_fit, settings, *keys, method=replace(line, model=None))
    by_model = Step(graph, stages.segment_fit, settings, *keys, method=replace(line, function=None))
    of_series = Step(
        graph, stages.segment_fit_series, settings, *keys, method=replace(line, function=None), keeps=0
    )
    apply = Step(graph, stages.segment_apply, settings, *keys, method=replace(line, function=None, reads=()))
    columns = Step(
        graph, stages.segment_kernels, settings, "segment.object", "segment.regions_per_class", "kernels"
    )
    # The three graph kernels come from one distance matrix, so the paper's four methods share one unit.
    kinds = list(line.options.get("kernels", ()))
    kinds = _GRAPH_KERNELS if set(kinds) <= set(_GRAPH_KERNELS) else kinds
    fits = {}
    for photo in photos:
        kernels = None
        own = _algorithm(pictures, method, photo) == PIXEL_MODEL
        inputs = pictures.inputs(photo, method, regions=not own)
        if own and pictures.spans(photo.files):
            model = of_series.each(photo.id, method=method, inputs=inputs)
            spans = plan_model.applied(apply, pictures, photo, learner=method, inputs=inputs, fitted=model)
            fits[photo.id] = inputs, spans
            continue
        if "kernels" in line.builds_on:
            kernels = columns.each(
                photo.id, described=inputs.described, marking=inputs.marking, kernels=kinds
            )
        step = by_model if own else by_function
        spec = pictures.spec_for(photo.files)
        mask = step.each(photo.id, method=method, inputs=inputs, spec=spec, kernels=kernels)
        fits[photo.id] = inputs, [Segmented(mask)]
    return fits


def _algorithm(pictures: PictureSteps, method: str, photo: Photo) -> str:
    return algorithm_of(method, pictures.outline(photo.files), bool(photo.marking.box), pictures.settings)


def score(pictures: PictureSteps, method: str, photos: list[Photo], fits: Fits) -> list[Attempt]:
    """Split each mask's objects if that is asked for, and score it if it has truth."""
    graph, settings, attempts = pictures.graph, pictures.settings, []
    split = Step(graph, stages.segment_split, settings, "photos")
    step = Step(graph, stages.segment_score, settings, "photos", "segment.truth")
    for photo in photos:
        (inputs, own), scored = fits[photo.id], None
        regions, truth, colours = inputs.described.features, photo.truth, photo.legend.colours
        if settings.segment.split and "outlines" not in METHODS[method].builds_on:
            own = [_split(split, photo, inputs.photo, span) for span in own]
        if truth:
            scored = step.each(
                photo.id, photo=inputs.photo, spans=own, features=regions, truth=truth, colours=colours
            )
        attempts.append(Attempt(regions, own, scored))
    return attempts


def _split(step: Step[..., "Segmentation"], photo: Photo, files: PictureFiles, span: Segmented) -> Segmented:
    """A span is split in the job that has the name of the one that made its mask, and weighs as much."""
    if not span.times:
        return Segmented(step.each(photo.id, photo=files, span=span))
    unit = step.add(span.fit.batch.partition("/")[2], photo.id, photo=files, span=span)
    step.graph.nodes[unit.key].size = step.graph.nodes[span.fit.key].size
    return Segmented(unit, span.times)


def simulate(pictures: PictureSteps, method: str, photos: list[Photo]) -> list[Unit["Simulated"]]:
    """One unit for each photo that has seeds and truth."""
    settings, line = pictures.settings, replace(METHODS[method], model=None)
    if not settings.truth:
        raise InputError("segment.simulate needs `truth`, from which the simulated user sees what is wrong")
    keys = (*_fit_keys(settings, method), "segment.truth", "segment.simulate")
    step = Step(pictures.graph, stages.segment_simulate, settings, *keys, method=line)
    return [
        step.each(
            photo.id,
            method=method,
            inputs=pictures.inputs(photo, method, regions=True),
            spec=pictures.spec_for(photo.files),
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
    seen: list[str] | None,
    slides: dict[str, Unit["Drawn"]] | None = None,
    slide_photos: Sequence[Photo] = (),
) -> Unit["Comparison"] | None:
    """Choose among the sweep points, draw each photo, and add the tables and report. Returns the choice.

    `seen` has the ids of the photos that the model across them learned from. None: there is no such model.
    """
    learned = set(seen or ())
    design = _design(settings, runs, [photo.id not in learned for photo in photos])
    choice = None
    if design.trials:
        unscored = [photo for photo in photos if not photo.truth and photo.id not in learned]
        warn_of(unscored, "not scored, for want of truth")
    elif any(photo.truth for photo in photos):
        warn("there are no overall scores, since the model learned from every picture that has truth")
    if len(design.points) > 1 and design.trials:
        choice = Step(graph, stages.segment_choice, tolerant=True, keeps=0).add("all", "", design=design)
    elif len(design.points) > 1:
        warn("without `truth` of unseen pictures the sweep cannot choose, so its first point is used")

    step = Step(graph, stages.segment_draw, tolerant=True, keeps=20_000)
    first = [run for run in runs if run.repeat == 0 and (choice or run.point == 0)]
    main = first[:: len(design.methods)]
    specs = [run.pictures.spec or InputSpec() for run in main]
    reading = [
        {"white": spec.white} | run.pictures.settings.photos.model_dump(exclude_none=True)
        for run, spec in zip(main, specs, strict=True)
    ]
    folds = {trial.test[0]: trial.fold for trial in design.trials if choice and trial.repeat == 0}
    channel_names = [
        common_names([run.pictures.outline(photo.files).channels for photo in photos], spec.channels or ())
        for run, spec in zip(main, specs, strict=True)
    ]
    drawn = {}
    for place, photo in enumerate(photos):
        attempts = {
            name: [run.attempts[place] for run in first if run.method == name] for name in design.methods
        }
        patterns = dict.fromkeys(name for run in main for name in _outputs(run, photo))
        graph.check_names(photo.id, patterns)
        unit = step.each(
            photo.id,
            photo=PictureFiles(photo.files),
            legend=photo.legend,
            attempts=attempts,
            reading=reading,
            choice=choice,
            fold=folds.get(place, "all"),
            channel_names=[names[place] for names in channel_names],
        )
        drawn[photo.id] = graph.publishes(unit, *(name.format(photo.id) for name in patterns))
    drawn |= slides or {}
    algorithms = {}
    if seen is None and has_both_algorithms(main[0].method):
        algorithms = {
            photo.id: [_algorithm(run.pictures, run.method, photo) for run in main] for photo in photos
        }
    timed = any(run.pictures.outline(photo.files).times > 1 for run in main for photo in photos)
    about = provenance(graph, settings, "segment.kind", "segment.model", "segment.sequence", "segment.split")
    results = Step(graph, stages.segment_results, tolerant=True).add(
        "all",
        "",
        about=about,
        design=design,
        drawn=drawn,
        passed_over=[photo.id for photo in passed_over],
        simulated=simulated,
        seen=seen,
        algorithms=algorithms,
        timed=timed,
    )
    tables = {"objects.tsv": True, "frames.tsv": timed, "simulation.tsv": bool(simulated)}
    graph.publishes(results, *RESULT_FILES, *(name for name, wanted in tables.items() if wanted))
    file_names_by_id = {photo.id: file_names(photo.files) for photo in [*photos, *passed_over, *slide_photos]}
    report = Step(graph, stages.segment_report, tolerant=True).add(
        "all", "", results=results, drawn=drawn, files=file_names_by_id
    )
    graph.publishes(report, "report.html")
    return choice


def _outputs(run: Run, photo: Photo) -> list[str]:
    stack = run.pictures.outline(photo.files).planes > 1
    split = run.pictures.settings.segment.split or "outlines" in METHODS[run.method].builds_on
    return ["overlays/{}.jpg", *(_OF_STACKS if stack else _OF_PLANES), *(_OF_OBJECTS if split else ())]


def _design(settings: Settings, runs: list[Run], unseen: list[bool]) -> Design:
    """The trials are those of the photos that have truth and are `unseen`."""
    tries = grid(settings)
    count = sum(bool(attempt.score and unseen[place]) for place, attempt in enumerate(runs[0].attempts))
    dealt = [make_folds([()] * count, [None] * count, settings.folds or _FOLDS, seed) for seed in tries.seeds]
    design = Design(tries.methods, tries.seeds, tries.points)
    for run in runs:
        scored = [
            (place, attempt.score)
            for place, attempt in enumerate(run.attempts)
            if attempt.score and unseen[place]
        ]
        design.trials += [
            Trial(run.repeat, run.point, run.method, "own", str(fold), [place], unit)
            for (place, unit), fold in zip(scored, dealt[run.repeat], strict=True)
        ]
    return design
