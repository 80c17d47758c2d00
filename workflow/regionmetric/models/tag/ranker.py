"""A method of the table, fitted on bags. Python, the estimator and the workflow all rank through this."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from regionmetric.errors import InputError
from regionmetric.files.records import Record, from_record
from regionmetric.learn.bag_scaling import Scaling
from regionmetric.learn.bag_search import Neighbours
from regionmetric.learn.bags import Bags, Training
from regionmetric.learn.ranking import given_labels, rank_last
from regionmetric.learn.threads import one_blas_thread
from regionmetric.models.tag.methods import METHODS
from regionmetric.models.tag.records import Ranking
from regionmetric.settings.run import Settings


@dataclass(frozen=True)
class LazyLearner(Training):
    """A method that is a function. It keeps the training bags, and learns whenever it is asked."""

    method: str
    seed: int

    def predict(self, queries: Bags) -> Ranking:
        return METHODS[self.method].load_function()(self, queries, self.seed)


@dataclass(frozen=True)
class Ranker:
    """It takes features as they were measured, and scales them for its method."""

    method: str
    scaling: Scaling
    y: np.ndarray
    """(bags, labels): the labels of the training bags."""
    learner: Any
    """What the method learned."""

    @classmethod
    def fit(
        cls,
        method: str,
        training: Training,
        scaling_kind: str,
        settings: Settings,
        neighbours: Neighbours | None = None,
    ) -> Self:
        """`neighbours` is the search of the scaled training bags at K1 or more, if it was made before."""
        line = METHODS[method]
        scaling = Scaling.fit(training.bags.instances, scaling_kind)
        training = replace(training, bags=scaling.apply_to(training.bags))
        if not line.model:
            learner = LazyLearner(training.bags, training.y, training.groups, method, settings.seed)
        elif "search" in line.builds_on:
            learner = line.load_model().fit(training, settings, neighbours=neighbours, **line.options)
        else:
            learner = line.load_model().fit(training, settings, **line.options)
        return cls(method, scaling, training.y, learner)

    @classmethod
    def from_record(cls, record: Record) -> Self:
        ranker = from_record(cls, record)
        line = METHODS[ranker.method]
        learner = from_record(line.load_model() if line.model else LazyLearner, record["learner"])
        return replace(ranker, learner=learner)

    @property
    def width(self) -> int:
        """The number of features of an instance."""
        return len(self.scaling.centre)

    def rank(
        self,
        queries: Bags,
        neighbours: Neighbours | None = None,
        explain: bool = False,
        located: bool = False,
    ) -> Ranking:
        """The keywords serve the methods that build on the search; `neighbours` is that of the `queries`."""
        if not len(queries):
            return Ranking(np.zeros((0, self.y.shape[1])), getattr(self.learner, "chosen", {}))
        if (width := queries.instances.shape[1]) != self.width:
            raise InputError(f"the regions have {width} features, the model's had {self.width}")
        queries = self.scaling.apply_to(queries)
        with one_blas_thread():
            if "search" in METHODS[self.method].builds_on:
                return self.learner.predict(queries, neighbours=neighbours, explain=explain, located=located)
            ranking = self.learner.predict(queries)
        return ranking._replace(scores=rank_last(ranking.scores.astype(float), self.y.sum(axis=0) > 0))

    def decide(self, ranking: Ranking, fixed_count: bool = False) -> np.ndarray:
        """(bags, labels) booleans: the tags that each bag is given."""
        return given_labels(ranking.scores, self.y, None if fixed_count else ranking.threshold)
