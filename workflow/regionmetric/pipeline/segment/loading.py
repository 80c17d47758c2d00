"""From a stage's arguments to the pictures, marks and features that the methods take."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from regionmetric.errors import InputError
from regionmetric.files.marks.labels import label_shape
from regionmetric.files.marks.reading import read_marks
from regionmetric.files.marks.seeds import Marks
from regionmetric.files.migrate.model import read_model
from regionmetric.files.pictures.photos import open_picture
from regionmetric.models.segment.segmentation import Segmentation
from regionmetric.models.segment.segmenter import Fitted, Segmenter, make_segmenter
from regionmetric.picture.frames import at_times
from regionmetric.picture.picture import Picture
from regionmetric.pipeline.engine.task import Task, Unit
from regionmetric.pipeline.segment.arguments import DescriptionUnits, PictureInputs
from regionmetric.pipeline.segment.records import Adjacency, Embeddings, Superpixels

if TYPE_CHECKING:
    from regionmetric.models.segment.region_graph import RegionGraph


def load_graph(described: DescriptionUnits) -> "RegionGraph":
    from scipy import sparse

    from regionmetric.models.segment.region_graph import RegionGraph
    from regionmetric.models.segment.superpixels import Regions

    assert described.features and described.graphs
    superpixels = described.features.load(Superpixels)
    graph = described.graphs.load(Adjacency)
    count = len(superpixels.features)
    return RegionGraph(
        Regions(superpixels.labels.astype(np.int32), superpixels.features),
        sparse.csr_array((graph.data, graph.indices, graph.indptr), (count, count)),
        described.deep.load(Embeddings).planes[0] if described.deep else None,
    )


def load_marked(task: Task, inputs: PictureInputs, need_two: bool = False) -> tuple[Picture, Marks]:
    """A stage that tolerates the failure of other frames still fails with its own.

    With `inputs.marked_times`, the picture has only those time points.
    """
    if failure := inputs.described.failure or (inputs.start and inputs.start.failure):
        raise InputError(failure)
    picture = open_picture(inputs.photo, task.settings.photos)
    picture.check_size()
    picture = at_times(picture, inputs.marked_times)
    if inputs.start:
        start = inputs.start.load(Segmentation, "mask", "classes")
        classes = start.classes
        return picture, Marks(
            start.mask,
            colours=classes.colours,
            names=classes.names,
            object_id=classes.object_id,
            keep=classes.keep,
        )
    if not inputs.marking:
        return picture, Marks(np.zeros(label_shape(picture), np.uint8))
    return picture, read_marks(inputs.marking, picture, task.settings.segment.object, need_two)


def load_span(task: Task, inputs: PictureInputs, times: range) -> tuple[Picture, Marks | None]:
    """A whole time series, and its marks at these `times`, if it has any there."""
    if failure := inputs.described.failure:
        raise InputError(failure)
    picture = open_picture(inputs.photo, task.settings.photos)
    picture.check_size()
    marked = inputs.marked_times or range(picture.times)
    if not inputs.marking or not any(time in times for time in marked):
        return picture, None
    marks = load_marked(task, inputs)[1]

    def in_span(labels: np.ndarray) -> np.ndarray:
        span = np.zeros((len(times), picture.depth, *picture.shape), np.uint8)
        for time, frame in zip(marked, labels.reshape(-1, *span.shape[1:]), strict=True):
            if time in times:
                span[time - times.start] = frame
        return span.reshape(label_shape(at_times(picture, times)))

    painted = None if marks.painted is None else in_span(marks.painted)
    return picture, replace(marks, labels=in_span(marks.labels), painted=painted)


def load_features(model: Any, picture: Picture, inputs: PictureInputs) -> Any:
    """`model.describe`, with what earlier stages have computed."""
    described = inputs.described
    if not described.features:
        return model.describe(picture, described.deep.load(Embeddings).planes if described.deep else ())
    adjacent = [load_graph(frame) for frame in inputs.adjacent if not frame.failure]
    return replace(model.describe(picture, graph=load_graph(described)), adjacent=adjacent)


def load_fitted(task: Task, learner: str, fitted: Unit[Fitted]) -> Segmenter:
    if fitted.failure:
        raise InputError("there is no model to apply")
    return make_segmenter(learner, task.settings).restore(fitted.load(Fitted))


def load_saved(path: Path) -> Segmenter:
    """As `regionmetric.load`, without making a stage depend on the code of the other jobs."""
    return Segmenter.from_record(read_model(path), path)
