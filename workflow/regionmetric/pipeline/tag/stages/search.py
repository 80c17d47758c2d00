"""A split's bags, and their search, which serves every K2, C and method, and K1 up to its depth."""

from dataclasses import dataclass

import numpy as np

from regionmetric.errors import InputError
from regionmetric.learn.bag_scaling import Scaling
from regionmetric.learn.bag_search import Neighbours
from regionmetric.learn.bags import Bags, Training
from regionmetric.learn.super_bags import search_bags, search_training
from regionmetric.pipeline.engine.task import Task
from regionmetric.pipeline.tag.arguments import Division
from regionmetric.pipeline.tag.records import RunBags


@dataclass(frozen=True)
class Searched:
    train: Neighbours
    test: Neighbours


def tag_search(task: Task, division: Division, depth: int) -> Searched:
    split = load_split(division)
    training = split.training
    scaling = Scaling.fit(training.bags.instances, division.scaling)
    known = scaling.apply_to(training.bags)
    return Searched(
        search_training(known, training.y, depth, training.groups),
        search_bags(scaling.apply_to(split.queries), known, training.y, depth),
    )


@dataclass(frozen=True)
class Split:
    """Images that could not be read are in neither part, and bags with no label left are not trained on."""

    train: np.ndarray
    test: np.ndarray
    """Positions among all items."""
    training: Training
    queries: Bags


def load_split(division: Division) -> Split:
    run = division.bags.load(RunBags, "bags", "y", "groups", "present")
    bags, y = run.bags, run.y
    train, test = np.array(division.train, int), np.array(division.test, int)
    train, test = train[(run.present & y.any(axis=1))[train]], test[run.present[test]]
    if not len(train):
        raise InputError("no readable item with a label is left to train on")
    groups = np.unique(run.groups[train], return_inverse=True)[1]
    return Split(train, test, Training(bags.take(train), y[train], groups), bags.take(test))
