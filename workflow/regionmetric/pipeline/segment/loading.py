"""From a stage's arguments to the pictures, seeds and models that the methods take."""

from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from regionmetric.errors import InputError
from regionmetric.files import store
from regionmetric.files.marks.labels import Size, label_shape
from regionmetric.files.marks.objects import read_objects
from regionmetric.files.marks.seeds import Seeds, read_seeds, read_trimap
from regionmetric.files.pictures.photos import open_picture
from regionmetric.models.segment.frame import Frame
from regionmetric.models.segment.learning import restored
from regionmetric.models.segment.records import Adjacency, Seen, Segmented, Superpixels, Trained
from regionmetric.pipeline.engine.task import Task, Unit
from regionmetric.pipeline.segment.arguments import Described, Marking, Shot

if TYPE_CHECKING:
    from regionmetric.models.segment.views import View


def failure_of(described: Described) -> str | None:
    return next(filter(None, (unit.failure for unit in vars(described).values() if unit)), None)


def load_view(described: Described) -> "View":
    from scipy import sparse

    from regionmetric.models.segment.scene import Regions
    from regionmetric.models.segment.views import View

    assert described.features and described.graphs
    found, graph = described.features.load(Superpixels), described.graphs.load(Adjacency)
    neighbours = sparse.csr_array((graph.data, graph.indices, graph.indptr), (len(found.features),) * 2)
    regions = Regions(found.labels.astype(np.int32), found.features)
    return View(regions, neighbours, described.deep.load(Seen).planes[0] if described.deep else None)


def load_seeds(task: Task, marking: Marking, shape: Size, need_two: bool = True) -> Seeds:
    if not marking or marking.outlines:
        return Seeds(np.zeros(label_shape(shape), np.uint8))
    if marking.trimap:
        return read_trimap(marking.trimap, shape)
    target = task.settings.segment.object
    return read_seeds(
        marking.seeds, shape, marking.colour_ids, target, marking.box, need_two=need_two, keep=marking.keep
    )


def load_frame(task: Task, shot: Shot, need_two: bool = False) -> Frame:
    """A stage that tolerates the failure of other frames still fails with its own."""
    described, marking = shot.described, shot.marking
    if failure := failure_of(described) or (shot.start and shot.start.failure):
        raise InputError(failure)
    picture = open_picture(shot.photo, task.settings.photos)
    picture.check_size()
    if shot.start:
        own = shot.start.load(Segmented, "mask", "legend", "object_id")
        seeds = Seeds(
            own.mask,
            colours=own.legend.colours,
            names=own.legend.names,
            object_id=own.object_id,
            keep=own.legend.keep,
        )
    else:
        seeds = load_seeds(task, marking, picture, need_two)
    if not described.features:
        deep = described.deep.load(Seen).planes if described.deep else ()
        outlines = read_objects(marking.outlines, picture) if marking.outlines else None
        return Frame(picture, seeds, deep=deep, outlines=outlines)
    from regionmetric.models.segment.scene import Scene

    view, adjacent = load_view(described), [load_view(one) for one in shot.adjacent if not failure_of(one)]
    return Frame(picture, seeds, Scene(picture.rgb(), view.regions, view.neighbours, view.deep), adjacent)


def load_model(learner: str, source: Unit[Trained] | Path) -> Trained:
    trained = store.load(source, "model", Trained) if isinstance(source, Path) else source.get(Trained)
    if trained is None:
        raise InputError("there is no model to apply")
    return restored(trained, learner, source)
