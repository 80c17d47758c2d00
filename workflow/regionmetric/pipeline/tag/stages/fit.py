"""Tagging bags by a method that is fitted on a split's training bags."""

from dataclasses import replace

import numpy as np

from regionmetric.files.records import to_record
from regionmetric.models.tag.ranker import Ranker
from regionmetric.models.tag.records import Ranking
from regionmetric.pipeline.engine.task import Task, Unit
from regionmetric.pipeline.study.design import Role
from regionmetric.pipeline.tag.arguments import Division
from regionmetric.pipeline.tag.records import Predictions, RunBags
from regionmetric.pipeline.tag.stages.search import Searched, load_split


def tag_fit(
    task: Task, method: str, division: Division, role: Role, search: Unit[Searched] | None, located: bool
) -> Predictions:
    split = load_split(division)
    neighbours = search.load(Searched, "train").train if search else None
    ranker = Ranker.fit(method, split.training, division.scaling, task.settings, neighbours)
    neighbours = search.load(Searched, "test").test if search else None
    ranking = ranker.rank(split.queries, neighbours, explain=role != "inner", located=located)
    predictions = predictions_of(ranker, ranking, split.test, bool(search and task.settings.tag.fixed_count))
    if role == "inner":
        return predictions
    known = division.bags.load(RunBags, "catalogue").catalogue.take(split.train)
    return replace(predictions, known=known, ranker=ranker if role == "final" else None)


def predictions_of(ranker: Ranker, ranking: Ranking, items: np.ndarray, fixed_count: bool) -> Predictions:
    """`items` are the positions of the ranked bags in the run."""
    given = ranker.decide(ranking, fixed_count)
    metrics = to_record(getattr(ranker.learner, "metrics", None))
    return Predictions(
        items, ranking.scores, given, ranking.evidence, ranking.nearest, ranking.chosen, metrics
    )
