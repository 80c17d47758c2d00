"""The units that fit one model across photos or frames, and that apply a saved one."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from regionmetric.errors import InputError, warn
from regionmetric.files.marks.mark_files import MarkFiles
from regionmetric.files.pictures.listing import natural_order
from regionmetric.files.pictures.sets import source_of
from regionmetric.models.segment.methods import METHODS
from regionmetric.models.segment.specs import KEPT_SETTINGS, common_spec, unmarked_to_learn_from
from regionmetric.pipeline.engine.graph import Graph, Step
from regionmetric.pipeline.engine.task import Unit
from regionmetric.pipeline.segment import stages
from regionmetric.pipeline.segment.arguments import PictureInputs, Segmented
from regionmetric.pipeline.segment.photos import Photo, PictureSteps
from regionmetric.pipeline.slides import plan_spans, plan_windows
from regionmetric.pipeline.study.pictures import Pictures
from regionmetric.settings.run import Settings
from regionmetric.settings.subset import pick

if TYPE_CHECKING:
    from regionmetric.models.segment.records import RegionScores
    from regionmetric.models.segment.segmentation import Segmentation
    from regionmetric.models.segment.segmenter import Fitted, Segmenter
    from regionmetric.pipeline.segment.records import Drawn
    from regionmetric.pipeline.study.comparison import Comparison

_OF_SLIDES = ("masks/{}.tif", "overlays/{}.jpg")
# A frame looks this far back for one that is readable.
_LOOK_BACK = 3


Fits = dict[str, tuple[PictureInputs, list[Segmented]]]
"""Each photo as a method saw it, and its mask, by id."""


def is_saved(settings: Settings, methods: list[str]) -> bool:
    """Whether the run writes model.h5. A method that learns from the whole collection needs no setting."""
    learns_from_all = any("unmarked" in METHODS[method].builds_on for method in methods)
    return settings.segment.model or bool(settings.objects) or learns_from_all


def is_wanted(settings: Settings, methods: list[str]) -> bool:
    """Whether one model serves all photos. What cannot be combined with the answer is refused."""
    wanted = is_saved(settings, methods) or settings.segment.sequence
    for key in {"segment.model", "segment.sequence"} & settings.sweep.keys():
        raise InputError(f"sweep: {key!r} cannot be swept; run once for each value, in its own folder")
    outlined = [name for name, line in METHODS.items() if "outlines" in line.builds_on]
    from_strokes = [name for name, line in METHODS.items() if line.model and name not in outlined]
    for method in methods:
        if method in outlined and not settings.objects:
            raise InputError(f"{method} learns from outlines; give them with --objects")
        if settings.objects and method not in outlined:
            raise InputError(
                f"{method} learns from strokes; with --objects, choose from {', '.join(outlined)}"
            )
        if wanted and not METHODS[method].model:
            raise InputError(
                f"{method} needs seeds on every photo, so it cannot serve `segment.model` or "
                f"`segment.sequence`, or run beside a model of all photos; "
                f"choose from {', '.join(from_strokes)}"
            )
        if METHODS[method].training_minutes and settings.features != "handcrafted":
            raise InputError(f"{method} trains a network of its own, so it takes no --features")
    return wanted


def _learner_of(method: str, settings: Settings) -> str:
    """The line of `METHODS` that has the method's model. A sequence needs one of regions."""
    return "nime-regions" if settings.segment.sequence and method == "nime-plus" else method


def alike(graph: Graph, settings: Settings, method: str, photos: Sequence[Photo]) -> PictureSteps:
    """The photos as the method's one model sees them."""
    pictures = Pictures(graph, settings)
    for photo in photos if settings.segment.sequence else ():
        if pictures.outline(photo.files).planes > 1:
            raise InputError(
                f"{photo.files[0]}: segment.sequence joins files of one plane each. A stack's planes are "
                "neighbours without it, so leave it out"
            )
    headers = [pictures.outline(photo.files) for photo in photos if photo.marking]
    spec = common_spec(
        METHODS[_learner_of(method, settings)],
        settings,
        [header.channels for header in headers],
        [header.pixel_size for header in headers],
        lambda: pictures.white_levels(photo.files for photo in photos),
    )
    return PictureSteps(graph, settings, spec)


def arrange(photos: Sequence[Photo]) -> list[Photo]:
    """The photos in natural order, all with the colours painted on any of them."""
    colours = {key: colour for photo in photos for key, colour in photo.legend.colours.items()}
    ordered = sorted(photos, key=lambda photo: natural_order(photo.id))
    return [replace(one, legend=replace(one.legend, colours=colours)) for one in ordered]


def first_frame(settings: Settings, photos: Sequence[Photo], method: str) -> list[Photo]:
    """The frame that is segmented on its own to start a sequence; none if the photos are no sequence."""
    starts = settings.segment.sequence and METHODS[method].function
    return [photo for photo in photos if photo.marking][:1] if starts else []


def fit(
    pictures: PictureSteps, method: str, photos: Sequence[Photo], start: Fits
) -> tuple[Fits, Unit["Fitted"]]:
    """Each photo's mask, and the model behind them. `start` holds the fit of the `first_frame`."""
    graph, settings = pictures.graph, pictures.settings
    learner = _learner_of(method, settings)
    line, keys = replace(METHODS[learner], function=None), ("photos", "segment.object")
    regions = "regions" in line.builds_on
    linked = regions and settings.segment.sequence and settings.segment.time_neighbours
    inputs = [pictures.inputs(photo, learner, regions) for photo in photos]
    frames = [frame.described for frame in inputs]
    videos = _videos(photos)
    for place, photo in enumerate(photos):
        beside = [frames[other] for other in (place - 1, place + 1) if linked and other in videos[place]]
        own_mask = start[photo.id][1][0].fit if photo.id in start else None
        inputs[place] = replace(inputs[place], adjacent=beside, start=own_mask)

    painted = [place for place, photo in enumerate(photos) if photo.marking]
    collect = Step(graph, stages.segment_examples, settings, *keys, method=line, tolerant=True, keeps=4e6)
    spec = pictures.spec
    assert spec is not None
    examples = [
        (inputs[place], collect.each(photos[place].id, learner=learner, spec=spec, inputs=inputs[place]))
        for place in painted
    ]
    unpainted = [place for place, photo in enumerate(photos) if not photo.marking]
    unmarked = [
        collect.each(photos[place].id, learner=learner, spec=spec, inputs=inputs[place])
        for place in unmarked_to_learn_from(line, unpainted)
    ]
    learn = Step(
        graph,
        stages.segment_model,
        settings,
        *keys,
        method=line,
        tolerant=True,
        keeps=0,
        training_minutes=line.training_minutes,
    )
    model = learn.add("all", "", learner=learner, spec=spec, painted=examples, unmarked=unmarked)
    carried: dict[int, Unit[RegionScores]] = {}
    if linked and "carry" in line.builds_on:
        carry = Step(graph, stages.segment_carry, settings, *keys, method=line, tolerant=True, keeps=0)
        # Forwards from the first painted frame, then backwards from it.
        for place in [*range(painted[0], len(photos)), *reversed(range(painted[0]))]:
            back = [place + n * (-1 if place >= painted[0] else 1) for n in range(1, _LOOK_BACK + 1)]
            earlier = [
                (frames[other], carried[other])
                for other in back
                if other in carried and other in videos[place]
            ]
            carried[place] = carry.add(
                "all", photos[place].id, learner=learner, inputs=inputs[place], model=model, earlier=earlier
            )
    apply = Step(graph, stages.segment_apply, settings, *keys, method=replace(line, reads=()), tolerant=True)
    fits = {}
    for place, (photo, marked) in enumerate(zip(photos, inputs, strict=True)):
        # Outlines are only learned from.
        shown = replace(marked, marking=MarkFiles()) if marked.marking.outlines else marked
        if marked.start:
            fits[photo.id] = marked, [Segmented(marked.start)]
        else:
            arguments = {"learner": learner, "inputs": shown, "fitted": model, "carried": carried.get(place)}
            fits[photo.id] = marked, applied(apply, pictures, photo, **arguments)
    return fits, model


def applied(
    apply: Step[..., "Segmentation"], pictures: PictureSteps, photo: Photo, **arguments: Any
) -> list[Segmented]:
    """The units in which a model segments a picture: one, or one for each span of a long time series."""
    if not (spans := pictures.spans(photo.files)):
        return [Segmented(apply.each(photo.id, **arguments))]
    units = plan_spans(apply, pictures.settings, photo.id, spans, **arguments)
    return list(map(Segmented, units, spans))


def _videos(photos: Sequence[Photo]) -> list[set[int]]:
    """For each frame, the positions of its video's. A folder is a video, unless each has just one frame."""
    names = [source_of(photo.files).parent for photo in photos]
    if len(set(names)) == len(names):
        return [set(range(len(photos)))] * len(photos)
    folders = defaultdict(set)
    for place, name in enumerate(names):
        folders[name].add(place)
    return [folders[name] for name in names]


def save(
    graph: Graph,
    models: Sequence[tuple[PictureSteps, Unit["Fitted"]]],
    choice: Unit["Comparison"] | None,
    photos: Sequence[Photo],
) -> None:
    """Publish model.h5. `models` has the main method's at each sweep point."""
    method = models[0][0].settings.methods[0]
    saved = Step(graph, stages.segment_save, tolerant=True).add(
        "all",
        "",
        method=method,
        learner=_learner_of(method, models[0][0].settings),
        models=[(pick(pictures.settings, *KEPT_SETTINGS), model) for pictures, model in models],
        choice=choice,
        legend=photos[0].legend,
        fingerprints=[painted_fingerprints(pictures, photos) for pictures, _ in models],
    )
    graph.publishes(saved, "model.h5")


def painted_fingerprints(pictures: Pictures, photos: Sequence[Photo]) -> list[str]:
    return [pictures.fingerprint(photo.files) for photo in photos if photo.marking]


def seen_in_training(pictures: Pictures, photos: Sequence[Photo], fingerprints: Sequence[str]) -> list[str]:
    """The ids of the painted photos, and of those with truth that have a painted one's fingerprint."""
    known = set(fingerprints)
    return [
        photo.id
        for photo in photos
        if photo.marking or (photo.truth and known and pictures.fingerprint(photo.files) in known)
    ]


def predict(
    graph: Graph, settings: Settings, model: "Segmenter", photos: Sequence[Photo]
) -> tuple[PictureSteps, Fits, dict[str, Unit["Drawn"]]]:
    """Each photo's mask from the `model` in the file `settings.model`, and each slide's outputs."""
    pictures = PictureSteps(graph, settings, model.spec)
    line = replace(model.line, function=None, reads=())
    apply = Step(graph, stages.segment_apply, settings, "photos", method=line)
    fits = {}
    slides: dict[str, Unit[Drawn]] = {}
    for photo in photos:
        if pictures.outline(photo.files).slide and model.takes_windows:
            slides[photo.id] = _predict_slide(pictures, model, photo, len(slides))
        else:
            inputs = pictures.inputs(photo, model.method, "regions" in line.builds_on)
            arguments: dict[str, Any] = {"learner": model.method, "inputs": inputs, "model": settings.model}
            if model.classes.is_settled:
                fits[photo.id] = inputs, applied(apply, pictures, photo, **arguments)
            else:
                # Which class is the object is then told from all frames of the mask.
                fits[photo.id] = inputs, [Segmented(apply.each(photo.id, **arguments))]
    return pictures, fits, slides


def _predict_slide(pictures: PictureSteps, model: "Segmenter", photo: Photo, number: int) -> Unit["Drawn"]:
    from regionmetric.models.segment.slides import SIDE

    graph = pictures.graph
    settings = pictures.settings
    assert settings.model is not None
    graph.check_names(photo.id, _OF_SLIDES)
    if photo.truth or settings.segment.split or "outlines" in model.line.builds_on:
        warn(
            f"{photo.id}: a slide gets a mask, but no scores and no single objects. For those, set "
            "photos.level"
        )
    files = pictures.in_windows(photo.files)
    scan = graph.scanner("regionmetric.models.segment.slides:scan_windows", settings.photos, SIDE)
    step = Step(graph, stages.segment_window, settings, "photos", method=model.line, keeps=1e6)
    masks = plan_windows(
        step, settings, (number, photo.id), scan(photo.files), SIDE, photo=files, model=settings.model
    )
    whole = Step(graph, stages.segment_slide, settings, "photos", keeps=1e5).add(
        f"slide-{number}",
        photo.id,
        method=settings.methods[0],
        photo=files,
        model=settings.model,
        masks=masks,
    )
    return graph.publishes(whole, *(name.format(photo.id) for name in _OF_SLIDES))
