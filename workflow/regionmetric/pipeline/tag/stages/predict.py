"""Tagging bags by a saved model, and recognising those that it has learned from."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.spatial import KDTree

from regionmetric.learn.bags import Bags
from regionmetric.models.loading import load
from regionmetric.pipeline.engine.task import Task, Unit
from regionmetric.pipeline.study.seen import warn_of_seen, with_their_groups
from regionmetric.pipeline.tag.records import Predictions, RunBags
from regionmetric.pipeline.tag.stages.fit import predictions_of

_ROUNDING = 1e-3  # of a scaled feature, between machines and between files that keep other digits
_SEARCHED = 8  # features by which candidates are found; a tree is slow with more


def tag_predict(
    task: Task, model: Path, bags: Unit[RunBags], training_ids: list[str], known_groups: list[bool]
) -> Predictions:
    """`training_ids` name the model's bags, if they are known. `known_groups` marks items of their groups."""
    weights = load(model).weights
    ranker = weights.ranker
    run = bags.load(RunBags, "bags", "present", "groups", "catalogue")
    items = np.flatnonzero(run.present)
    queries = run.bags.take(items)
    ranking = ranker.rank(queries, explain=True, located=weights.assigner is not None)
    seen = np.array(known_groups)
    if hasattr(ranker.learner, "bags"):
        seen[items] |= copies_of(ranker.learner.bags, ranker.scaling.apply_to(queries))
    seen = np.flatnonzero(with_their_groups(seen.tolist(), run.groups.astype(str).tolist()))
    warn_of_seen([run.catalogue.ids[item] for item in seen], len(known_groups))
    known = replace(weights.catalogue, ids=training_ids or weights.catalogue.ids)
    predictions = predictions_of(ranker, ranking, items, task.settings.tag.fixed_count)
    return replace(predictions, known=known, y=ranker.y, seen=seen.tolist())


def copies_of(training: Bags, new: Bags) -> np.ndarray:
    """(new bags) whether each has the instances of a training bag, in any order."""
    known = [np.sort(bag, axis=0) for bag in training]
    queries = [np.sort(bag, axis=0) for bag in new]
    means = np.array([bag.mean(axis=0) for bag in known])
    features = np.argsort(-means.std(axis=0))[:_SEARCHED]
    tree = KDTree(means[:, features])

    def is_copy(bag: np.ndarray) -> bool:
        candidates = (known[n] for n in tree.query_ball_point(bag.mean(axis=0)[features], _ROUNDING, np.inf))
        return any(
            other.shape == bag.shape and np.abs(other - bag).max() <= _ROUNDING for other in candidates
        )

    return np.array([is_copy(bag) for bag in queries], bool)
