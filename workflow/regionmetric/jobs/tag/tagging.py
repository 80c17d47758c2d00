"""The one way into the tagging methods: fit one, store it, and let it tag."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from regionmetric.files.records import Record, from_record, to_record
from regionmetric.jobs.tag.methods import METHODS
from regionmetric.jobs.tag.records import Ranking, Tags
from regionmetric.learn.bag_search import Neighbours
from regionmetric.learn.bags import Bags, Training
from regionmetric.learn.ranking import rank_last, top_labels, usual_count
from regionmetric.learn.threads import one_blas_thread
from regionmetric.settings.run import Settings


@dataclass(frozen=True)
class Refitted(Training):
    """A method that is a function. It keeps the training bags, and learns whenever it is asked."""

    method: str
    seed: int

    def predict(self, queries: Bags) -> Ranking:
        return METHODS[self.method].load_function()(self, queries, self.seed)


@dataclass(frozen=True)
class Fitted:
    method: str
    y: np.ndarray
    """The labels of the training bags."""
    model: Any

    @classmethod
    def fit(
        cls, method: str, training: Training, settings: Settings, found: Neighbours | None = None
    ) -> "Fitted":
        """`found` is the result of `search_training` at K1 or more, for a method that builds on it."""
        line, known = METHODS[method], {"found": found} if "search" in METHODS[method].builds_on else {}
        if line.model:
            return cls(method, training.y, line.load_model().fit(training, settings, **line.options, **known))
        return cls(
            method, training.y, Refitted(training.bags, training.y, training.groups, method, settings.seed)
        )

    def tag(
        self, queries: Bags, items: np.ndarray, found: Neighbours | None = None, explain: bool = False
    ) -> Tags:
        """`items` are the positions of the `queries` in the run; `found` is their search, if at hand."""
        ranking = Ranking(np.zeros((0, self.y.shape[1])), getattr(self.model, "chosen", {}))
        with one_blas_thread():
            if len(items) and "search" in METHODS[self.method].builds_on:
                ranking = self.model.predict(queries, found=found, explain=explain)
            elif len(items):
                ranking = self.model.predict(queries)
                ranking = ranking._replace(
                    scores=rank_last(ranking.scores.astype(float), self.y.sum(axis=0) > 0)
                )
        predicted, metrics = (
            top_labels(ranking.scores, usual_count(self.y)),
            getattr(self.model, "metrics", None),
        )
        return Tags(items, ranking.scores, predicted, ranking.evidence, ranking.chosen, to_record(metrics))

    def stored(self) -> Record:
        return {"method": self.method, "y": self.y, **to_record(self.model)}

    @classmethod
    def load(cls, record: Record) -> "Fitted":
        line = METHODS[record["method"]]
        return cls(
            record["method"], record["y"], from_record(line.load_model() if line.model else Refitted, record)
        )
