"""RB2C, M-RB2C, CM-RB2C and rb2c-plus."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from regionmetric.learn.bag_search import Neighbours
from regionmetric.learn.bags import Bags, Training
from regionmetric.learn.class_metrics import DEFAULT_C, ClassMetrics
from regionmetric.learn.ranking import rank_last, usual_count
from regionmetric.learn.rb2c_plus import Plus, nearness
from regionmetric.learn.super_bags import SuperBags, instance_distances
from regionmetric.learn.tag_chances import decide
from regionmetric.learn.threads import one_blas_thread
from regionmetric.models.tag.records import Ranking
from regionmetric.settings.run import Settings

SHOWN_REGIONS = 3


@dataclass(frozen=True)
class Tagger(SuperBags):
    """Without `plus`, a label's score is how much nearer it is than the bag's mean label.

    In units of the training bags' `spread`, that ranks as the distance does, and is comparable between folds.
    """

    metrics: ClassMetrics | None = None
    spread: float = 1.0
    plus: Plus | None = None

    @classmethod
    def fit(
        cls, training: Training, settings: Settings, found: Neighbours, metric: str, plus: bool = False
    ) -> Self:
        tagger = cls(training.bags, training.y, settings.bags.k1, settings.bags.k2)
        found = found.take(slice(None), tagger.k1)
        if metric != "none":
            c = settings.bags.c or (DEFAULT_C if plus else None)
            tagger = replace(tagger, metrics=tagger.learn(metric == "correlated", c, training.groups, found))
        distances = tagger._distances(training.bags, found)
        if not plus:
            return replace(tagger, spread=float(nearness(distances).std()) or 1.0)
        with one_blas_thread():
            return replace(tagger, plus=Plus.fit(training, instance_distances(found), distances))

    def predict(
        self, queries: Bags, found: Neighbours | None = None, explain: bool = False, located: bool = False
    ) -> Ranking:
        """Where tags are `located` by an assigner, only each region's nearest is needed to explain them."""
        scores, evidence, nearest, offset = [], [], [], 0
        for part, neighbours in self.neighbours(queries) if found is None else self.divided(queries, found):
            scores.append(self._scores(part, neighbours))
            if explain and located:
                nearest.append(neighbours.rows[..., 0].copy())
            elif explain:
                evidence += self._evidence(part, neighbours, scores[-1], offset)
            offset += len(part.instances)
        rows = np.concatenate(nearest) if nearest else None
        return Ranking(np.concatenate(scores), self.chosen, evidence, rows, self._threshold)

    @property
    def _threshold(self) -> float | None:
        return self.plus.chances.threshold if self.plus and self.plus.chances else None

    @property
    def chosen(self) -> dict[str, float]:
        c = {"c": self.metrics.c} if self.metrics else {}
        return c | ({"ridge": self.plus.ridge.ridge} if self.plus else {})

    def _distances(self, bags: Bags, found: Neighbours) -> np.ndarray:
        return self.distances(bags, found, self.metrics.weights if self.metrics else None)

    def _scores(self, bags: Bags, found: Neighbours) -> np.ndarray:
        distances = self._distances(bags, found)
        if self.plus:
            scores = self.plus.scores(bags, instance_distances(found), distances)
        else:
            scores = nearness(distances) / self.spread
        return scores if self._threshold else rank_last(scores, np.isfinite(distances))

    def _evidence(self, bags: Bags, found: Neighbours, scores: np.ndarray, offset: int) -> list[Any]:
        """Score each region as a bag of its own. That points at a tag's object far more often than nearness
        does, since a bland region lies near every label."""
        alone = self._scores(Bags(bags.instances, np.arange(len(bags.instances) + 1)), found)
        alone -= alone[:, self.y.any(axis=0)].mean(axis=1, keepdims=True)
        to_class, rows = instance_distances(found), []
        tags: Any = np.argsort(-scores, axis=1, kind="stable")[:, : usual_count(self.y)]
        if self._threshold:
            ordered, given = np.argsort(-scores, axis=1, kind="stable"), decide(scores, self._threshold)
            tags = [row[:count] for row, count in zip(ordered, given.sum(axis=1), strict=True)]
        for start, stop, labels in zip(bags.starts, bags.starts[1:], tags, strict=False):
            for label in labels:
                counted = np.arange(start, stop)
                if not self.plus:
                    counted = counted[np.argsort(to_class[counted, label], kind="stable")[: self.k2]]
                best = counted[np.argsort(-alone[counted, label], kind="stable")[:SHOWN_REGIONS]]
                top = alone[best[0], label]
                kept = best[alone[best, label] >= min(top, top / 2)]
                rows += [(label, offset + row, alone[row, label], found.rows[row, label, 0]) for row in kept]
        return rows
