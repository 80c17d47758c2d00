"""The truth beside what some fits predicted."""

from functools import cache

import numpy as np

from regionmetric.engine.task import Unit
from regionmetric.errors import InputError
from regionmetric.jobs.tag.records import Gathered, Tags
from regionmetric.jobs.tag.tables import pooled
from regionmetric.study.design import Trial


class Judge:
    """An item that a fit has missed, though it could be read, counts as wholly wrong."""

    def __init__(self, bags: list[Unit[Gathered]]) -> None:
        usable = [
            unit.load(Gathered, "y", "present", "catalogue", "columns") for unit in bags if not unit.failure
        ]
        if not usable:
            raise InputError("no results, since nothing could be tagged")
        self.y, self.ids, self.columns = usable[0].y, usable[0].catalogue.ids, usable[0].columns
        self.readable = np.any([one.present for one in usable], axis=0)
        self._load = cache(lambda unit: unit.load(Tags, "items", "scores", "predicted"))

    def __call__(self, trials: list[Trial]) -> tuple[np.ndarray, tuple[np.ndarray, np.ndarray, np.ndarray]]:
        """The items of the trials, and their truth, scores and tags."""
        tags = [self._load(trial.unit) for trial in trials]
        done = {item for one in tags for item in one.items.tolist()}
        missed = np.array([i for t in trials for i in t.test if self.readable[i] and i not in done], int)
        tags.append(Tags(missed, 1.0 - self.y[missed], ~self.y[missed], (), {}, None))
        return np.concatenate([one.items for one in tags]), pooled(self.y, tags)
