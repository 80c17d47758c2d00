"""A split's scaled bags, and their search, which serves every K2, C and method, and K1 up to its depth."""

from dataclasses import dataclass

import numpy as np

from regionmetric.errors import InputError
from regionmetric.learn.bag_scaling import Scaling
from regionmetric.learn.bag_search import Neighbours
from regionmetric.learn.bags import Bags, Training
from regionmetric.learn.super_bags import search_bags, search_training
from regionmetric.models.tag.records import Gathered
from regionmetric.pipeline.engine.task import Task
from regionmetric.pipeline.tag.arguments import Division


@dataclass(frozen=True)
class Searched:
    train: Neighbours
    test: Neighbours


def tag_search(task: Task, division: Division, depth: int) -> Searched:
    split = load_split(division)
    known = split.training
    train = search_training(known.bags, known.y, depth, known.groups)
    return Searched(train, search_bags(split.queries, known.bags, known.y, depth))


@dataclass(frozen=True)
class Split:
    """Images that could not be read are in neither part, and bags with no label left are not trained on."""

    train: np.ndarray
    test: np.ndarray
    """Positions among all items."""
    scaling: Scaling
    training: Training
    queries: Bags


def load_split(division: Division) -> Split:
    gathered = division.bags.load(Gathered, "bags", "y", "groups", "present")
    bags, y = gathered.bags, gathered.y
    train, test = np.array(division.train, int), np.array(division.test, int)
    train, test = train[(gathered.present & y.any(axis=1))[train]], test[gathered.present[test]]
    if not len(train):
        raise InputError("no readable item with a label is left to train on")
    known, new = bags.take(train), bags.take(test)
    scaling = Scaling.fit(known.instances, division.scaling)
    known, new = (part.with_instances(scaling.apply(part.instances)) for part in (known, new))
    groups = np.unique(gathered.groups[train], return_inverse=True)[1]
    return Split(train, test, scaling, Training(known, y[train], groups), new)
