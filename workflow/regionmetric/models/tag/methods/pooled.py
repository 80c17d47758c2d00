"""The control for tagging: kernel ridge on each bag's mean, minimum and maximum."""

import numpy as np

from regionmetric.learn.bags import Bags, Training
from regionmetric.learn.kernel_ridge import KernelRidge
from regionmetric.models.tag.methods.tuning import choose
from regionmetric.models.tag.records import Ranking

SHARPNESS = (0.25, 0.5, 1.0, 2.0)


def rank(training: Training, queries: Bags, seed: int = 0) -> Ranking:
    best = choose(SHARPNESS, training, lambda part, held: [_scores(part, held, value) for value in SHARPNESS])
    return Ranking(_scores(training, queries, best), {"sharpness": best})


def _scores(training: Training, queries: Bags, sharpness: float) -> np.ndarray:
    ridge = KernelRidge.fit([training.bags.pools()], [(sharpness, True)], training.y, training.groups)
    return ridge.predict([queries.pools()])
