"""All the bags of a run in one record, so that a fold reads one file."""

import numpy as np

from regionmetric.errors import InputError
from regionmetric.files.bags.read import read_bags
from regionmetric.learn.bags import Bags, group_numbers
from regionmetric.models.tag.records import Catalogue, PhotoRegions, Thumbnail, Thumbnails
from regionmetric.pipeline.engine.task import Task, Unit
from regionmetric.pipeline.tag.arguments import BagFiles, Labelling
from regionmetric.pipeline.tag.records import RunBags


def tag_bags(
    task: Task, items: Labelling, files: list[BagFiles], regions: list[Unit[PhotoRegions]]
) -> RunBags:
    """The bags come from `files`, or are the `regions` of images."""
    y = np.zeros((len(items.ids), items.label_count), bool)
    for row, labels in zip(y, items.labels, strict=True):
        row[labels] = True
    groups = group_numbers(items.groups)
    if files:
        sets = [read_bags(source.bags[0], **source.options) for source in files]
        starts = np.cumsum([0, *(size for bag_set in sets for size in np.diff(bag_set.starts))])
        bags = Bags(np.concatenate([bag_set.instances for bag_set in sets]), starts)
        catalogue = Catalogue(items.ids, starts, np.concatenate([bag_set.numbers for bag_set in sets]))
        return RunBags(bags, catalogue, y, groups, np.ones(len(y), bool), sets[0].columns, None)
    photos = [unit.get(PhotoRegions, "instances", "thumbnail") for unit in regions]
    if (example := next(filter(None, photos), None)) is None:
        raise InputError("none of the images could be read")
    instances = [photo.instances if photo else example.instances[:1] * 0 for photo in photos]
    bags = Bags(np.concatenate(instances), np.cumsum([0, *map(len, instances)]))
    thumbnails = Thumbnails.of([photo.thumbnail if photo else Thumbnail() for photo in photos])
    present = np.array([photo is not None for photo in photos])
    return RunBags(bags, Catalogue.of(items.ids, bags), y, groups, present, None, thumbnails)
