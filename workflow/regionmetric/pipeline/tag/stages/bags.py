"""All the bags of a run in one record, so that a fold reads one file."""

from typing import cast

import numpy as np

from regionmetric.errors import InputError
from regionmetric.files.bags.read import read_bags
from regionmetric.learn.bags import Bags
from regionmetric.models.tag.records import Album, Bag, Catalogue, Gathered, Mosaic
from regionmetric.pipeline.engine.task import Task, Unit
from regionmetric.pipeline.tag.arguments import BagFiles, Labelling


def tag_bags(task: Task, items: Labelling, files: list[BagFiles], regions: list[Unit[Bag]]) -> Gathered:
    """The bags come from `files`, or are the `regions` of images."""
    if files:
        sets = [read_bags(one.bags[0], **one.options) for one in files]
        instances, numbers = [one.instances for one in sets], [one.numbers for one in sets]
        sizes = [size for one in sets for size in np.diff(one.starts)]
        present, columns, pictures = [True] * len(sizes), sets[0].columns, None
    else:
        found = [unit.get(Bag, "instances", "picture", "regions") for unit in regions]
        if (example := next(filter(None, found), None)) is None:
            raise InputError("none of the images could be read")
        bags = [bag or Bag(example.instances[:1] * 0, b"", b"", cast(Mosaic, None)) for bag in found]
        instances, sizes = [bag.instances for bag in bags], [len(bag.instances) for bag in bags]
        numbers, present, columns = [np.arange(1, size + 1) for size in sizes], list(map(bool, found)), None
        pictures = {key: Album.of([getattr(bag, key) for bag in bags]) for key in ("picture", "regions")}
    starts, y = np.cumsum([0, *sizes]), np.zeros((len(sizes), items.label_count), bool)
    for row, labels in zip(y, items.labels, strict=True):
        row[[label for label in labels if label >= 0]] = True
    first: dict[str, int] = {}
    groups = [i if name is None else first.setdefault(name, i) for i, name in enumerate(items.groups)]
    joined = Bags(np.concatenate(instances), starts)
    catalogue = Catalogue(items.ids, starts, np.concatenate(numbers))
    return Gathered(joined, catalogue, y, np.array(groups), np.array(present), columns, pictures)
