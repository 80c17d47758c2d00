"""2PKNN (Verma and Jawahar, ECCV 2012), without its metric learning.

The first pass takes the K nearest images of every label, so that rare labels are heard. In the second, all
of those vote for their labels with the weight exp(-w d). An image is its pooled features, and d their mean
absolute difference.
"""

from collections.abc import Sequence
from itertools import product

import numpy as np

from regionmetric.learn.bag_search import search
from regionmetric.learn.bags import Bags, Training
from regionmetric.models.tag.methods.tuning import choose, standardised_pools
from regionmetric.models.tag.records import Ranking

SETTINGS = tuple(product((1, 2, 5, 20), (3.0, 10.0, 20.0, 40.0)))  # K and w


def rank(training: Training, queries: Bags, seed: int = 0) -> Ranking:
    best = choose(SETTINGS, training, lambda part, held: scores(part, held, SETTINGS))
    return Ranking(scores(training, queries, [best])[0], {"neighbours": best[0], "decay": best[1]})


def scores(training: Training, queries: Bags, settings: Sequence[tuple[int, float]]) -> list[np.ndarray]:
    """(queries, labels) for each of `settings`: the label's share of the votes."""
    known, new = standardised_pools(training.bags, queries)
    found = search(new, known, training.y, max(count for count, _ in settings))
    shares = np.zeros((len(settings), len(new), training.y.shape[1]))
    for image, (rows, distances) in enumerate(zip(*found, strict=True)):
        for number, (count, decay) in enumerate(settings):
            near = rows[:, :count] >= 0
            voters, first = np.unique(rows[:, :count][near], return_index=True)
            gaps = distances[:, :count][near][first].astype(np.float64) / known.shape[1]
            weights = np.exp(-decay * (gaps - gaps.min()))
            shares[number, image] = weights @ training.y[voters] / weights.sum()
    return list(shares)
