"""RB2C, M-RB2C, CM-RB2C and rb2c-plus."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from regionmetric.learn.bag_search import Neighbours
from regionmetric.learn.bags import Bags, Training
from regionmetric.learn.class_metrics import DEFAULT_C, ClassMetrics
from regionmetric.learn.ranking import given_labels, rank_last
from regionmetric.learn.rb2c_plus import Plus, nearness
from regionmetric.learn.super_bags import SuperBags, instance_distances, search_training
from regionmetric.learn.threads import one_blas_thread
from regionmetric.models.tag.records import Ranking
from regionmetric.settings.run import Settings

SHOWN_REGIONS = 3


@dataclass(frozen=True)
class SuperBagRanker(SuperBags):
    """Without `plus`, a label's score is how much nearer it is than the bag's mean label.

    In units of the training bags' `spread`, that ranks as the distance does, and is comparable between folds.
    """

    metrics: ClassMetrics | None
    spread: float
    plus: Plus | None

    @classmethod
    def fit(
        cls,
        training: Training,
        settings: Settings,
        neighbours: Neighbours | None,
        metric: str,
        plus: bool = False,
    ) -> Self:
        ranker = cls(training.bags, training.y, settings.bags.k1, settings.bags.k2, None, 1.0, None)
        if neighbours is None:
            neighbours = search_training(training.bags, training.y, ranker.k1, training.groups)
        neighbours = neighbours.take(slice(None), ranker.k1)
        if metric != "none":
            c = settings.bags.c or (DEFAULT_C if plus else None)
            ranker = replace(
                ranker, metrics=ranker.learn(metric == "correlated", c, training.groups, neighbours)
            )
        distances = ranker._distances(training.bags, neighbours)
        if not plus:
            return replace(ranker, spread=float(nearness(distances).std()) or 1.0)
        with one_blas_thread():
            return replace(ranker, plus=Plus.fit(training, instance_distances(neighbours), distances))

    def predict(
        self,
        queries: Bags,
        neighbours: Neighbours | None = None,
        explain: bool = False,
        located: bool = False,
    ) -> Ranking:
        """Where tags are `located` by an assigner, only each region's nearest is needed to explain them."""
        blocks = self.neighbours(queries) if neighbours is None else self.divided(queries, neighbours)
        scores, evidence, nearest = [], [], []
        offset = 0
        for block, block_neighbours in blocks:
            scores.append(self._scores(block, block_neighbours))
            if explain and located:
                nearest.append(block_neighbours.rows[..., 0].copy())
            elif explain:
                evidence += self._evidence(block, block_neighbours, scores[-1], offset)
            offset += len(block.instances)
        rows = np.concatenate(nearest) if nearest else None
        return Ranking(np.concatenate(scores), self.chosen, evidence, rows, self.threshold)

    @property
    def threshold(self) -> float | None:
        return self.plus.chances.threshold if self.plus and self.plus.chances else None

    @property
    def chosen(self) -> dict[str, float]:
        c = {"c": self.metrics.c} if self.metrics else {}
        return c | ({"ridge": self.plus.ridge.ridge} if self.plus else {})

    def _distances(self, bags: Bags, neighbours: Neighbours) -> np.ndarray:
        return self.distances(bags, neighbours, self.metrics.weights if self.metrics else None)

    def _scores(self, bags: Bags, neighbours: Neighbours) -> np.ndarray:
        distances = self._distances(bags, neighbours)
        if self.plus:
            scores = self.plus.scores(bags, instance_distances(neighbours), distances)
        else:
            scores = nearness(distances) / self.spread
        return scores if self.threshold else rank_last(scores, np.isfinite(distances))

    def _evidence(self, bags: Bags, neighbours: Neighbours, scores: np.ndarray, offset: int) -> list[Any]:
        """Score each region as a bag of its own. That points at a tag's object far more often than nearness
        does, since a bland region lies near every label."""
        alone = self._scores(Bags(bags.instances, np.arange(len(bags.instances) + 1)), neighbours)
        alone -= alone[:, self.y.any(axis=0)].mean(axis=1, keepdims=True)
        to_class = instance_distances(neighbours)
        ordered = np.argsort(-scores, axis=1, kind="stable")
        counts = given_labels(scores, self.y, self.threshold).sum(axis=1)
        tags = [labels[:count] for labels, count in zip(ordered, counts, strict=True)]
        rows = []
        for start, stop, labels in zip(bags.starts, bags.starts[1:], tags, strict=False):
            for label in labels:
                counted = np.arange(start, stop)
                if not self.plus:
                    counted = counted[np.argsort(to_class[counted, label], kind="stable")[: self.k2]]
                best = counted[np.argsort(-alone[counted, label], kind="stable")[:SHOWN_REGIONS]]
                top = alone[best[0], label]
                kept = best[alone[best, label] >= min(top, top / 2)]
                nearest = neighbours.rows[:, label, 0]
                rows += [(label, offset + row, alone[row, label], nearest[row]) for row in kept]
        return rows
