"""From a stage's arguments to the photos, seeds and models that the methods take."""

from pathlib import Path

import numpy as np
from scipy import sparse

from regionmetric.engine.task import Task, Unit
from regionmetric.errors import InputError
from regionmetric.files import store
from regionmetric.files.legend import Legend
from regionmetric.files.photos import read_photo
from regionmetric.files.records import from_record
from regionmetric.files.seeds import Seeds, read_seeds, read_trimap
from regionmetric.jobs.segment.arguments import Described, Marking, Shot
from regionmetric.jobs.segment.frame import Frame, Model
from regionmetric.jobs.segment.methods import METHODS
from regionmetric.jobs.segment.records import Adjacency, Embedding, Segmented, Superpixels, Trained
from regionmetric.jobs.segment.result import Result
from regionmetric.jobs.segment.scene import Regions, Scene
from regionmetric.jobs.segment.views import View


def failure_of(described: Described) -> str | None:
    return next(filter(None, (unit.failure for unit in vars(described).values() if unit)), None)


def load_view(described: Described) -> View:
    found, graph = described.features.load(Superpixels), described.graphs.load(Adjacency)
    neighbours = sparse.csr_array((graph.data, graph.indices, graph.indptr), (len(found.features),) * 2)
    regions = Regions(found.labels.astype(np.int32), found.features)
    return View(regions, neighbours, described.deep.load(Embedding) if described.deep else None)


def load_scene(task: Task, photo: Path, described: Described) -> Scene:
    view = load_view(described)
    return Scene(read_photo(photo, task.settings.photos), view.regions, view.neighbours, view.deep)


def load_seeds(task: Task, marking: Marking, shape: tuple[int, ...], need_two: bool = True) -> Seeds:
    if not marking:
        return Seeds(np.zeros(shape[:2], np.uint8))
    if marking.trimap:
        return read_trimap(marking.trimap, shape[:2])
    target = task.settings.segment.object
    return read_seeds(marking.seeds, shape[:2], marking.colour_ids, target, marking.box, need_two=need_two)


def load_frame(task: Task, shot: Shot) -> Frame:
    """A stage that tolerates the failure of other frames still fails with its own."""
    if failure := failure_of(shot.described) or (shot.start and shot.start.failure):
        raise InputError(failure)
    scene = load_scene(task, shot.photo, shot.described)
    if shot.start:
        own = shot.start.load(Segmented, "mask", "legend", "object_id")
        seeds = Seeds(own.mask, colours=own.legend.colours, names=own.legend.names, object_id=own.object_id)
    else:
        seeds = load_seeds(task, shot.marking, scene.photo.shape, need_two=False)
    return Frame(scene, seeds, [load_view(other) for other in shot.adjacent if not failure_of(other)])


def load_model(method: str, source: Unit[Trained] | Path) -> tuple[Model, Trained]:
    trained = store.load(source, "model", Trained) if isinstance(source, Path) else source.get(Trained)
    if trained is None:
        raise InputError("there is no model to apply")
    with store.complete(source, "model of segment"):
        return from_record(METHODS[method].load_model(), trained.model), trained


def segmented(result: Result, seeds: Seeds) -> Segmented:
    painted, legend = seeds.labels, Legend(seeds.names, seeds.colours)
    return Segmented(
        **vars(result), painted=painted, classes=seeds.classes, object_id=seeds.object_id, legend=legend
    )
