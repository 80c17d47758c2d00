"""The bag-to-class search of one split, for every K2, C and method, and every K1 up to its depth."""

from dataclasses import dataclass

from regionmetric.engine.task import Task
from regionmetric.jobs.tag.arguments import Division
from regionmetric.jobs.tag.split import load_split
from regionmetric.learn.bag_distance import search_bags, search_training
from regionmetric.learn.bag_search import Neighbours


@dataclass(frozen=True)
class Searched:
    train: Neighbours
    test: Neighbours


def tag_search(task: Task, division: Division, depth: int) -> Searched:
    split = load_split(division)
    known = split.training
    train = search_training(known.bags, known.y, depth, known.groups)
    return Searched(train, search_bags(split.queries, known.bags, known.y, depth))
