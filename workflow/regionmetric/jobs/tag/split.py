"""The training and test bags of a split, as the search and the fit both need them."""

from dataclasses import dataclass

import numpy as np

from regionmetric.errors import InputError
from regionmetric.jobs.tag.arguments import Division
from regionmetric.jobs.tag.records import Gathered
from regionmetric.learn.bag_scaling import Scaling
from regionmetric.learn.bags import Bags, Training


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
    bags, y, train, test = (
        gathered.bags,
        gathered.y,
        np.array(division.train, int),
        np.array(division.test, int),
    )
    train, test = train[(gathered.present & y.any(axis=1))[train]], test[gathered.present[test]]
    if not len(train):
        raise InputError("no readable item with a label is left to train on")
    known, new = bags.take(train), bags.take(test)
    scaling = Scaling.fit(known.instances, division.scaling)
    known, new = (part.with_instances(scaling.apply(part.instances)) for part in (known, new))
    groups = np.unique(gathered.groups[train], return_inverse=True)[1]
    return Split(train, test, scaling, Training(known, y[train], groups), new)
