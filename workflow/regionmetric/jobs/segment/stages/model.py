"""One model across photos: the examples of each painted photo, and the fit on all of them."""

from collections import Counter
from typing import get_type_hints

from regionmetric.engine.task import Task, Unit
from regionmetric.errors import InputError
from regionmetric.files.legend import Legend
from regionmetric.files.records import convert
from regionmetric.jobs.segment.arguments import Shot
from regionmetric.jobs.segment.loading import load_frame
from regionmetric.jobs.segment.methods import METHODS
from regionmetric.jobs.segment.records import Painted, Trained


def segment_examples(task: Task, method: str, shot: Shot) -> Painted:
    frame = load_frame(task, shot)
    seeds = frame.seeds
    examples = METHODS[method].load_model().collect(frame, task.settings) if seeds.labels.any() else None
    return Painted(examples, seeds.classes, seeds.object_id, Legend(seeds.names, seeds.colours))


def segment_model(task: Task, method: str, painted: list[Unit[Painted]]) -> Trained:
    usable = [unit for unit in painted if not unit.failure]
    marks = [unit.load(Painted, "classes", "object_id", "legend") for unit in usable]
    if len(ids := sorted({key for one in marks for key in one.classes})) < 2:
        raise InputError(f"a model needs strokes of at least two classes, but the seeds have {ids or 'none'}")
    kind = METHODS[method].load_model()
    stored = filter(None, (unit.load(Painted, "examples").examples for unit in usable))
    examples = (convert(get_type_hints(kind.collect)["return"], record) for record in stored)
    model = kind.fit(examples, task.settings, **METHODS[method].options)
    target, objects = task.settings.segment.object, Counter(one.object_id for one in marks)
    if target not in ids:
        target = max(ids, key=objects.__getitem__) if len(ids) == 2 else None
    colours = {key: colour for one in marks[::-1] for key, colour in one.legend.colours.items()}
    names = {key: name for one in marks[::-1] for key, name in one.legend.names.items()}
    return Trained(model, target, colours, names)
