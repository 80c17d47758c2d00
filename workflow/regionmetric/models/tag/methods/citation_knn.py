"""Citation-kNN, with a vote for each label."""

import numpy as np

from regionmetric.learn.bags import Bags, Training
from regionmetric.learn.citation_knn import REFERENCES, citing_radii, votes
from regionmetric.learn.ranking import average_precision, evenly
from regionmetric.models.tag.records import Ranking

TUNING_BAGS = 2000


def rank(training: Training, queries: Bags, seed: int = 0) -> Ranking:
    """R is the best of REFERENCES when each training bag is scored with its group left out."""
    radii = citing_radii(training)
    checked = evenly(len(training), TUNING_BAGS)
    left_out = votes(training, training.bags.take(checked), radii, training.groups[checked])
    best = int(np.argmax([average_precision(training.y[checked], scores) for scores in left_out]))
    return Ranking(votes(training, queries, radii)[best], {"references": REFERENCES[best]})
