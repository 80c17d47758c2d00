"""A photo's superpixels with their 148 features, and which of them touch."""

import numpy as np

from regionmetric.files.pictures.photos import open_picture, single_plane
from regionmetric.files.pictures.sets import PictureFiles
from regionmetric.models.segment.superpixels import describe
from regionmetric.picture.spec import InputSpec
from regionmetric.pipeline.engine.task import Task, Unit
from regionmetric.pipeline.segment.records import Adjacency, Superpixels
from regionmetric.regions.graphs import adjacent


def features(task: Task, photo: PictureFiles, spec: InputSpec) -> Superpixels:
    pixels = single_plane(spec.conform(open_picture(photo, task.settings.photos))).rgb()
    regions = describe(pixels, task.settings)
    labels = regions.labels.astype(np.min_scalar_type(len(regions.features)))
    return Superpixels(labels, regions.features, pixels.shape[:2])


def graphs(task: Task, features: Unit[Superpixels]) -> Adjacency:
    graph = adjacent(features.load(Superpixels, "labels").labels.astype(np.int32))
    return Adjacency(graph.data, graph.indices, graph.indptr)
