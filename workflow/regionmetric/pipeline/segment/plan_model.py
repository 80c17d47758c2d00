"""The units of one model across photos, and of sequences of frames."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from regionmetric.errors import InputError
from regionmetric.files.pictures.listing import natural_order
from regionmetric.files.pictures.sets import source_of
from regionmetric.models.segment.learners import common_pixel_size, kept_settings, learner_of
from regionmetric.models.segment.methods import METHODS
from regionmetric.pipeline.engine.graph import Graph, Step
from regionmetric.pipeline.engine.task import Unit
from regionmetric.pipeline.segment import stages
from regionmetric.pipeline.segment.arguments import Marking, Shot
from regionmetric.pipeline.segment.photos import Photo
from regionmetric.pipeline.segment.plan_pictures import Shots
from regionmetric.pipeline.segment.plan_slides import plan_slide
from regionmetric.pipeline.study.inputs import read_model
from regionmetric.pipeline.study.pictures import Pictures
from regionmetric.settings.run import Settings

if TYPE_CHECKING:
    from regionmetric.models.segment.records import Drawn, Segmented, Trained, Verdict
    from regionmetric.pipeline.study.comparison import Comparison

# A frame looks this far back for one that is readable.
_LOOK_BACK = 3


Fits = dict[str, tuple[Shot, Unit["Segmented"]]]
"""Each photo as a method saw it, and its mask, by id."""


def is_wanted(settings: Settings, methods: list[str]) -> bool:
    """Whether one model serves all photos. What cannot be combined with the answer is refused."""
    wanted = settings.segment.model or settings.segment.sequence or bool(settings.objects)
    for key in {"segment.model", "segment.sequence"} & settings.sweep.keys():
        raise InputError(f"sweep: {key!r} cannot be swept; run once for each value, in its own folder")
    outlined = [name for name, line in METHODS.items() if "outlines" in line.builds_on]
    from_strokes = [name for name, line in METHODS.items() if line.model and name not in outlined]
    for method in methods:
        if method in outlined and not settings.objects:
            raise InputError(f"{method} learns from complete outlines; give them with --objects")
        if settings.objects and method not in outlined:
            raise InputError(
                f"{method} learns from strokes; with --objects, choose from {', '.join(outlined)}"
            )
        if wanted and not METHODS[method].model:
            raise InputError(
                f"{method} needs seeds on every photo, so it cannot serve `segment.model` or "
                f"`segment.sequence`; choose from {', '.join(from_strokes)}"
            )
        _check_extra(method)
    if settings.objects and settings.features != "handcrafted":
        raise InputError("--objects takes no --features; its network is --methods objects-deep")
    return wanted


def _check_extra(method: str) -> None:
    if METHODS[method].options.get("deep"):
        from regionmetric.models.segment.objects.model import require_torch

        require_torch()


def alike(graph: Graph, settings: Settings, photos: Sequence[Photo]) -> Shots:
    """The photos as one model needs them: in the marked ones' channels and, for regions, on one scale."""
    pictures, sequence = Pictures(graph, settings), settings.segment.sequence
    for photo in photos if sequence else ():
        if pictures.outline(photo.files).planes > 1:
            raise InputError(
                f"{photo.files[0]}: segment.sequence joins files of one plane each. A stack's planes are "
                "neighbours without it, so leave it out"
            )
    channels = pictures.shared_channels(photo.files for photo in photos if photo.marking)
    if any("regions" in METHODS[learner_of(method, sequence)].builds_on for method in settings.methods):
        settings = pictures.with_one_white(photo.files for photo in photos)
    return Shots(graph, settings, channels)


def arrange(photos: Sequence[Photo]) -> list[Photo]:
    """The photos in natural order, all with the colours painted on any of them."""
    colours = {key: colour for photo in photos for key, colour in photo.legend.colours.items()}
    ordered = sorted(photos, key=lambda photo: natural_order(photo.id))
    return [replace(one, legend=replace(one.legend, colours=colours)) for one in ordered]


def first_frame(settings: Settings, photos: Sequence[Photo], method: str) -> list[Photo]:
    """The frame that is segmented on its own to start a sequence; none if the photos are no sequence."""
    starts = settings.segment.sequence and METHODS[method].function
    return [photo for photo in photos if photo.marking][:1] if starts else []


def fit(pictures: Shots, method: str, photos: Sequence[Photo], start: Fits) -> tuple[Fits, Unit["Trained"]]:
    """Each photo's mask, and the model behind them. `start` holds the fit of the `first_frame`."""
    graph, settings = pictures.graph, pictures.settings
    learner = learner_of(method, settings.segment.sequence)
    line, keys = replace(METHODS[learner], function=None), ("photos", "segment.object")
    regions = "regions" in line.builds_on
    linked = regions and settings.segment.sequence and settings.segment.time_neighbours
    shots = [pictures.shot(photo, learner, regions) for photo in photos]
    frames = [shot.described for shot in shots]
    videos = _videos(photos)
    for place, photo in enumerate(photos):
        beside = [frames[other] for other in (place - 1, place + 1) if linked and other in videos[place]]
        shots[place] = replace(shots[place], adjacent=beside, start=start.get(photo.id, (None, None))[1])

    painted = [place for place, photo in enumerate(photos) if photo.marking]
    collect = Step(graph, stages.segment_examples, settings, *keys, method=line, tolerant=True, keeps=4e6)
    size = common_pixel_size(pictures.outline(photos[place].files).pixel_size for place in painted)
    examples = [
        collect.each(photos[place].id, learner=learner, shot=shots[place], pixel_size=size)
        for place in painted
    ]
    learn = Step(graph, stages.segment_model, settings, *keys, method=line, tolerant=True, keeps=0)
    model = learn.add("all", "", learner=learner, painted=examples, shots=[shots[place] for place in painted])
    carried: dict[int, Unit[Verdict]] = {}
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
                "all", photos[place].id, learner=learner, shot=shots[place], model=model, earlier=earlier
            )
    apply = Step(graph, stages.segment_apply, settings, *keys, method=replace(line, reads=()), tolerant=True)
    fits = {}
    for place, (photo, shot) in enumerate(zip(photos, shots, strict=True)):
        # Outlines are only learned from.
        seen, verdict = (
            replace(shot, marking=Marking()) if shot.marking.outlines else shot,
            carried.get(place),
        )
        own = shot.start or apply.each(photo.id, learner=learner, shot=seen, fitted=model, carried=verdict)
        fits[photo.id] = shot, own
    return fits, model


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
    models: Sequence[tuple[Shots, Unit["Trained"]]],
    choice: Unit["Comparison"] | None,
    photos: Sequence[Photo],
) -> None:
    """Publish model.h5. `models` has the main method's at each sweep point."""
    method = models[0][0].settings.methods[0]
    saved = Step(graph, stages.segment_save, tolerant=True).add(
        "all",
        "",
        method=method,
        models=[(kept_settings(pictures.settings, method), model) for pictures, model in models],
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
    graph: Graph, settings: Settings, photos: Sequence[Photo]
) -> tuple[Shots, Fits, dict[str, Unit["Drawn"]]]:
    """Each photo's mask from the saved `settings.model`, and each slide's outputs."""
    model = read_model(settings, [], [], ["learner", "channels"])
    learner = model.get("learner") or learner_of(settings.methods[0], on_regions=True)
    if learner not in METHODS:
        raise InputError(f"{settings.model}: its model {learner!r} is unknown; upgrade regionmetric")
    _check_extra(learner)
    pictures, line = Shots(graph, settings, model.get("channels")), METHODS[learner]
    apply = Step(
        graph, stages.segment_apply, settings, "photos", method=replace(line, function=None, reads=())
    )
    regions, fits, slides = "regions" in line.builds_on, {}, dict[str, "Unit[Drawn]"]()
    for photo in photos:
        # Superpixels and networks see a picture shrunk as a whole, so a window would be at another scale.
        if pictures.outline(photo.files).slide and not regions and settings.features == "handcrafted":
            slides[photo.id] = plan_slide(pictures, learner, photo, len(slides))
        else:
            shot = pictures.shot(photo, learner, regions)
            fits[photo.id] = shot, apply.each(photo.id, learner=learner, shot=shot, model=settings.model)
    return pictures, fits, slides
