"""The truth beside what some fits predicted."""

from functools import cache

import numpy as np

from regionmetric.errors import InputError
from regionmetric.pipeline.engine.task import Unit
from regionmetric.pipeline.study.design import Trial
from regionmetric.pipeline.study.seen import SEEN
from regionmetric.pipeline.tag.records import Predictions, RunBags
from regionmetric.pipeline.tag.scores import tagging_scores
from regionmetric.pipeline.tag.tables import pooled


class Judge:
    """An item that a fit has missed, though it could be read, counts as wholly wrong.

    One that a saved model has seen in training is not judged.
    """

    def __init__(self, bags: list[Unit[RunBags]]) -> None:
        usable = [
            unit.load(RunBags, "y", "present", "catalogue", "columns") for unit in bags if not unit.failure
        ]
        if not usable:
            raise InputError("no results, since nothing could be tagged")
        self.y, self.ids, self.columns = usable[0].y, usable[0].catalogue.ids, usable[0].columns
        self.readable = np.any([one.present for one in usable], axis=0)
        self._load = cache(lambda unit: unit.load(Predictions, "items", "scores", "predicted", "seen"))

    def __call__(self, trials: list[Trial]) -> tuple[np.ndarray, tuple[np.ndarray, np.ndarray, np.ndarray]]:
        """The items of the trials, and their truth, scores and tags."""
        tags = [self._load(trial.unit) for trial in trials]
        done = {item for one in tags for item in one.items.tolist()}
        missed = np.array([i for t in trials for i in t.test if self.readable[i] and i not in done], int)
        tags.append(Predictions(missed, 1.0 - self.y[missed], ~self.y[missed]))
        tags = [one.unseen() for one in tags]
        return np.concatenate([one.items for one in tags]), pooled(self.y, tags)

    def measure(self, trials: list[Trial]) -> dict[str, float | None]:
        """The scores, and the number of labelled items that they leave out as seen in training."""
        scores = tagging_scores(*self(trials)[1])
        seen = [item for trial in trials for item in self._load(trial.unit).seen]
        if count := int(self.y[seen].any(axis=1).sum()):
            scores[SEEN] = count
        return scores
