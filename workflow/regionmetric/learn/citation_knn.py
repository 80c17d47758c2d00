"""Citation-kNN (Wang and Zucker, ICML 2000), with a vote for each label.

A query's references are its R nearest training bags by the minimal Hausdorff distance. Its citers are the
training bags that would have it among their C = R + 2 nearest. A label's score is its share of their votes.
"""

import numpy as np

from regionmetric.learn.bags import Bags, Training
from regionmetric.learn.hausdorff import minimal_hausdorff

REFERENCES = (2, 5, 10, 20, 40, 80)
MORE_CITERS = 2


def citing_radii(training: Training) -> np.ndarray:
    """(len(REFERENCES), bags): how far each bag's C-th nearest training bag of another group lies."""
    places = np.minimum(np.array(REFERENCES) + MORE_CITERS, len(training)) - 1
    radii = np.empty((len(REFERENCES), len(training)), np.float32)
    for block, distances in minimal_hausdorff(training.bags, training.bags):
        distances[training.groups[block, None] == training.groups] = np.inf
        radii[:, block] = np.sort(distances, axis=1)[:, places].T
    return radii


def votes(
    training: Training, queries: Bags, radii: np.ndarray, groups: np.ndarray | None = None
) -> np.ndarray:
    """(len(REFERENCES), queries, labels) in 0..1. Bags in a query's own of `groups` do not vote."""
    y = training.y.astype(np.float32)
    places = np.minimum(REFERENCES, len(training)) - 1
    shares = np.empty((len(REFERENCES), len(queries), y.shape[1]))
    for block, distances in minimal_hausdorff(queries, training.bags):
        if groups is not None:
            distances[groups[block, None] == training.groups] = np.nan
        reaches = np.nan_to_num(np.sort(distances, axis=1)[:, places], nan=np.inf)
        for number, reach in enumerate(reaches.T):
            voters = (distances <= reach[:, None]).astype(np.float32) + (distances <= radii[number])
            # A hundredth of a vote for the labels' frequencies settles ties.
            total = voters.sum(axis=1, keepdims=True) + 0.01
            shares[number, block] = (voters @ y + 0.01 * training.y.mean(axis=0)) / total
    return shares
