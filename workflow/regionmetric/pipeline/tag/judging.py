"""The truth beside what some fits predicted."""

from functools import cache

import numpy as np

from regionmetric.pipeline.engine.task import Unit
from regionmetric.pipeline.study.certainty import Sample, group_numbers, warn_of_ungrouped
from regionmetric.pipeline.study.design import Trial
from regionmetric.pipeline.study.seen import SEEN
from regionmetric.pipeline.tag.records import Predictions, RunBags, unseen
from regionmetric.pipeline.tag.scores import tagging_estimates, tagging_scores


class Judge:
    """An item that a fit has missed, though it could be read, counts as wholly wrong.

    One that a saved model has seen in training is not judged.
    """

    def __init__(self, bags: list[Unit[RunBags]]) -> None:
        usable = [
            unit.load(RunBags, "y", "present", "catalogue", "columns") for unit in bags if not unit.failure
        ]
        self.y = usable[0].y
        self.ids = usable[0].catalogue.ids
        self.columns = usable[0].columns
        self.readable = np.any([run.present for run in usable], axis=0)
        self._load = cache(lambda unit: unit.load(Predictions, "items", "scores", "predicted", "seen"))

    def _judged(self, trials: list[Trial]) -> Predictions:
        parts = [self._load(trial.unit) for trial in trials]
        done = {item for part in parts for item in part.items.tolist()}
        missed = np.array([i for t in trials for i in t.test if self.readable[i] and i not in done], int)
        return unseen([*parts, Predictions(missed, 1.0 - self.y[missed], ~self.y[missed])])

    def measure(self, trials: list[Trial]) -> dict[str, float | None]:
        """The scores, and the number of labelled items that they leave out as seen in training."""
        tags = self._judged(trials)
        scores = tagging_scores(self.y[tags.items], tags.scores, tags.predicted)
        seen = [item for trial in trials for item in self._load(trial.unit).seen]
        if count := int(self.y[seen].any(axis=1).sum()):
            scores[SEEN] = count
        return scores

    def sample(self, chosen: dict[str, list[Trial]], groups: list[str | None]) -> Sample:
        """Of each method's trials. `groups` are those of all items."""
        names: list[str | None] = []
        estimates = {}
        for method, trials in chosen.items():
            tags = self._judged(trials)
            y = self.y[tags.items]
            if rows := [row for row in np.argsort(tags.items) if y[row].any()]:
                names = [groups[item] for item in tags.items[rows]]
                estimates[method] = tagging_estimates(
                    y[rows], tags.scores[rows], tags.predicted[rows], group_numbers(names)
                )
        warn_of_ungrouped(names)
        return Sample(names, estimates)
