"""The units that apply a saved model to slides."""

from typing import TYPE_CHECKING

from regionmetric.errors import warn
from regionmetric.models.segment.methods import METHODS
from regionmetric.pipeline.engine.graph import Step
from regionmetric.pipeline.engine.task import Unit
from regionmetric.pipeline.segment import stages
from regionmetric.pipeline.segment.photos import Photo
from regionmetric.pipeline.segment.plan_pictures import Shots
from regionmetric.pipeline.study.pictures import slide_batch

if TYPE_CHECKING:
    from regionmetric.models.segment.records import Drawn

_SIDE = 2048
_OUTPUTS = ("masks/{}.tif", "overlays/{}.jpg")


def plan_slide(pictures: Shots, learner: str, photo: Photo, number: int) -> Unit["Drawn"]:
    graph, settings, model = pictures.graph, pictures.settings, pictures.settings.model
    assert model is not None
    graph.check_names(photo.id, _OUTPUTS)
    files, (height, width) = (
        pictures.in_windows(photo.files, pictures.channels),
        pictures.outline(photo.files).shape,
    )
    if photo.truth or settings.segment.split or "outlines" in METHODS[learner].builds_on:
        warn(
            f"{photo.id}: a slide gets a mask, but no scores and no single objects. For those, set "
            "photos.level"
        )
    found = graph.scanner("regionmetric.models.segment.slides:find_windows", settings.photos, _SIDE)(
        photo.files
    )
    found = found or {"busy": [[0, 0]], "blank": [], "sampled": [[0, 0]]}
    boxes = [
        (x, y, min(_SIDE, width - x), min(_SIDE, height - y)) for x, y in found["busy"] + found["blank"][:1]
    ]
    busy = boxes[: len(found["busy"])]
    step = Step(graph, stages.segment_window, settings, "photos", method=METHODS[learner], keeps=1e6)
    units = [
        step.add(
            slide_batch(settings, number, place, len(boxes)),
            photo.id,
            learner=learner,
            photo=files,
            model=model,
            box=box,
            sampled=found["sampled"],
        )
        for place, box in enumerate(boxes)
    ]
    whole = Step(graph, stages.segment_slide, settings, "photos", keeps=1e5).add(
        f"slide-{number}",
        photo.id,
        method=settings.methods[0],
        photo=files,
        model=model,
        side=_SIDE,
        windows=[(box[0], box[1], unit) for box, unit in zip(busy, units, strict=False)],
        glass=units[-1] if found["blank"] else None,
    )
    return graph.publishes(whole, *(name.format(photo.id) for name in _OUTPUTS))
