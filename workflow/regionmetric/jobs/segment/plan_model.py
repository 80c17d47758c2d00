"""The units of one model across photos, and of sequences of frames."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from regionmetric.engine.graph import Graph, Step
from regionmetric.engine.task import Unit
from regionmetric.errors import InputError
from regionmetric.files.legend import Legend
from regionmetric.jobs.segment import stages
from regionmetric.jobs.segment.arguments import Described, Shot
from regionmetric.jobs.segment.methods import METHODS
from regionmetric.jobs.segment.photos import DESCRIBE_KEYS, Photo
from regionmetric.settings.run import Settings
from regionmetric.settings.subset import pick

if TYPE_CHECKING:
    from regionmetric.jobs.segment.records import Segmented, Trained
    from regionmetric.jobs.segment.views import Verdict
    from regionmetric.study.comparison import Comparison

# A frame looks this far back for one that is readable.
_LOOK_BACK = 3


def is_wanted(settings: Settings, methods: list[str]) -> bool:
    """Whether one model serves all photos. What cannot be combined with the answer is refused."""
    wanted = settings.segment.model or settings.segment.sequence
    for key in {"segment.model", "segment.sequence"} & settings.sweep.keys():
        raise InputError(f"sweep: {key!r} cannot be swept; run once for each value, in its own folder")
    for method in methods:
        if wanted and not METHODS[method].model:
            raise InputError(
                f"{method} needs seeds on every photo, so it cannot serve `segment.model` or "
                f"`segment.sequence`; choose from {', '.join(m for m in METHODS if METHODS[m].model)}"
            )
        if not (wanted or METHODS[method].function):
            raise InputError(f"{method} learns one model for all photos; add --set segment.model=true")
    return wanted


def arrange(photos: Sequence[Photo]) -> list[Photo]:
    """The photos in natural order (frame9 before frame10), all with the colours painted on any of them."""
    colours = {key: colour for photo in photos for key, colour in photo.legend.colours.items()}

    def natural(photo: Photo) -> tuple[list[str | int], str]:
        parts = re.split(r"([0-9]+)", photo.id.casefold())
        return [int(part) if index % 2 else part for index, part in enumerate(parts)], photo.id

    return [replace(one, legend=Legend(one.legend.names, colours)) for one in sorted(photos, key=natural)]


def first_frame(settings: Settings, photos: Sequence[Photo], method: str) -> list[Photo]:
    """The frame that is segmented on its own to start a sequence; none if the photos are no sequence."""
    starts = settings.segment.sequence and METHODS[method].function
    return [photo for photo in photos if photo.marking][:1] if starts else []


def fit(
    graph: Graph,
    settings: Settings,
    method: str,
    photos: Sequence[Photo],
    described: Mapping[str, Described],
    start: dict[str, Unit["Segmented"]],
) -> tuple[dict[str, Unit["Segmented"]], Unit["Trained"]]:
    """Each photo's mask by id, and the model behind them. `start` holds the fit of the `first_frame`."""
    linked = settings.segment.sequence and settings.segment.time_neighbours
    line, keys = replace(METHODS[method], function=None), ("photos", "segment.object")
    frames = [described[photo.id] for photo in photos]
    shots = []
    for place, photo in enumerate(photos):
        beside = [frames[other] for other in (place - 1, place + 1) if linked and 0 <= other < len(photos)]
        shots.append(Shot(photo.path, frames[place], photo.marking, beside, start.get(photo.id)))

    painted = [place for place, photo in enumerate(photos) if photo.marking]
    collect = Step(graph, stages.segment_examples, settings, *keys, method=line, tolerant=True, keeps=2e6)
    examples = [collect.each(photos[place].id, method=method, shot=shots[place]) for place in painted]
    learn = Step(graph, stages.segment_model, settings, "segment.object", method=line, tolerant=True, keeps=0)
    model = learn.add("all", "", method=method, painted=examples)
    carried: dict[int, Unit[Verdict]] = {}
    if linked and "carry" in line.builds_on:
        carry = Step(graph, stages.segment_carry, settings, *keys, method=line, tolerant=True, keeps=0)
        # Forwards from the first painted frame, then backwards from it.
        for place in [*range(painted[0], len(photos)), *reversed(range(painted[0]))]:
            back = [place + n * (-1 if place >= painted[0] else 1) for n in range(1, _LOOK_BACK + 1)]
            earlier = [(frames[other], carried[other]) for other in back if other in carried]
            carried[place] = carry.add(
                "all", photos[place].id, method=method, shot=shots[place], model=model, earlier=earlier
            )
    apply = Step(graph, stages.segment_apply, settings, *keys, method=replace(line, reads=()), tolerant=True)
    return {
        photo.id: shot.start
        or apply.each(photo.id, method=method, shot=shot, fitted=model, carried=carried.get(n))
        for n, (photo, shot) in enumerate(zip(photos, shots, strict=True))
    }, model


def save(
    graph: Graph,
    models: Sequence[tuple[Settings, Unit["Trained"]]],
    choice: Unit["Comparison"] | None,
    legend: Legend,
) -> None:
    """Publish model.h5. `models` has the main method's at each sweep point."""
    method = models[0][0].methods[0]
    keys = ("photos", "features", "deep.dinov2", "deep.sam2", *DESCRIBE_KEYS)
    kept = [(pick(settings, *keys) | {"methods": [method]}, model) for settings, model in models]
    step = Step(graph, stages.segment_save, tolerant=True)
    graph.publishes(step.add("all", "", method=method, models=kept, choice=choice, legend=legend), "model.h5")


def predict(
    graph: Graph, settings: Settings, photos: Sequence[Photo], described: Mapping[str, Described]
) -> dict[str, Unit["Segmented"]]:
    """Each photo's mask from the saved `settings.model`."""
    method = settings.methods[0]
    step = Step(
        graph,
        stages.segment_apply,
        settings,
        "photos",
        method=replace(METHODS[method], function=None, reads=()),
    )
    shots = {photo.id: Shot(photo.path, described[photo.id]) for photo in photos}
    return {
        name: step.each(name, method=method, shot=shot, model=settings.model) for name, shot in shots.items()
    }
