"""A photo's superpixels with their 148 features, and which of them touch."""

import numpy as np

from regionmetric.files.pictures.photos import read_photo
from regionmetric.files.pictures.sets import PictureFiles
from regionmetric.models.segment.records import Adjacency, Superpixels
from regionmetric.models.segment.scene import describe
from regionmetric.pipeline.engine.task import Task, Unit
from regionmetric.regions.graphs import adjacent


def features(task: Task, photo: PictureFiles) -> Superpixels:
    pixels = read_photo(photo, task.settings.photos)
    found = describe(pixels, task.settings)
    labels = found.labels.astype(np.min_scalar_type(len(found.features)))
    return Superpixels(labels, found.features, pixels.shape[:2])


def graphs(task: Task, features: Unit[Superpixels]) -> Adjacency:
    graph = adjacent(features.load(Superpixels, "labels").labels.astype(np.int32))
    return Adjacency(graph.data, graph.indices, graph.indptr)
