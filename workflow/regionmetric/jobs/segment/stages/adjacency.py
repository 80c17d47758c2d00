"""Which of a photo's superpixels touch."""

import numpy as np

from regionmetric.engine.task import Task, Unit
from regionmetric.jobs.segment.records import Adjacency, Superpixels
from regionmetric.regions.graphs import adjacent


def graphs(task: Task, features: Unit[Superpixels]) -> Adjacency:
    graph = adjacent(features.load(Superpixels, "labels").labels.astype(np.int32))
    return Adjacency(graph.data, graph.indices, graph.indptr)
