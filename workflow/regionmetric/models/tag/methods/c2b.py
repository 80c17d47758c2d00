"""Class-to-bag distances (Wang, Nie and Huang, CVPR 2012), rebuilt from the RB2C paper's description.

C2B is the mean distance from a super-bag's instances to their nearest instance in the bag. We read S-C2B as
its squared form. M-C2B projects each class's instances so that the class lies near its own bags and far from
the others. Simplified: the projection is one generalised eigenproblem over pairs matched by plain distance,
each weighted by its inverse length, which is the first step of the paper's reweighted solver.
"""

from collections.abc import Sequence

import numpy as np
from scipy import linalg

from regionmetric.learn.bags import Bags, Training
from regionmetric.learn.hausdorff import QUERY_INSTANCES, nearest_in_bags
from regionmetric.learn.kernel_ridge import squared_distances
from regionmetric.learn.ranking import evenly
from regionmetric.models.tag.methods.tuning import choose
from regionmetric.models.tag.records import Ranking

KEPT_SHARES = (1.0, 0.5, 0.2)  # of the dimensions
SUPER_BAG_INSTANCES = 2000  # that M-C2B's mean is taken over
MATCHED_BAGS, MATCHED_INSTANCES = 60, 25
SHRINKAGE = 0.1
CENTRING_BAGS = 300


def rank(training: Training, queries: Bags, seed: int = 0, power: float = 1) -> Ranking:
    """C2B, or with the `power` 2 S-C2B.

    Inner folds choose whether a label's distances count from their mean over the training bags. Without
    that, a label whose instances are much alike is near to every bag.
    """

    def plain_and_centred(known: Training, new: Bags) -> list[np.ndarray]:
        usual = _distances(known, known.bags.take(evenly(len(known), CENTRING_BAGS)), power).mean(axis=0)
        found = _distances(known, new, power)
        return [-found, usual - found]

    centred = choose((0, 1), training, plain_and_centred)
    return Ranking(plain_and_centred(training, queries)[centred], {"centred": centred})


def _distances(training: Training, queries: Bags, power: float) -> np.ndarray:
    members = training.y[training.bags.owners].astype(np.float32)
    totals = np.zeros((members.shape[1], len(queries)))
    for start in range(0, len(members), QUERY_INSTANCES):
        part = slice(start, start + QUERY_INSTANCES)
        totals += members[part].T @ nearest_in_bags(training.bags.instances[part], queries) ** (power / 2)
    return totals.T / np.maximum(members.sum(axis=0), 1)


def rank_learned(training: Training, queries: Bags, seed: int = 0) -> Ranking:
    """M-C2B, with the number of dimensions chosen on inner folds."""
    best = choose(KEPT_SHARES, training, lambda part, held: _projected(part, held, KEPT_SHARES, seed))
    return Ranking(_projected(training, queries, [best], seed)[0], {"dimensions kept": best})


def _projected(training: Training, queries: Bags, shares: Sequence[float], seed: int) -> list[np.ndarray]:
    bags, rng = training.bags, np.random.default_rng(seed)
    scores = np.zeros((len(shares), len(queries), training.y.shape[1]))
    for label, members in enumerate(training.y.T):
        if not members.any():
            continue
        rows = bags.rows(np.flatnonzero(members))
        rows = rows[evenly(len(rows), SUPER_BAG_INSTANCES)]
        own, other = (_gaps(training, rows, np.flatnonzero(kind), rng) for kind in (members, ~members))
        directions = linalg.eigh(_scatter(own), _scatter(other))[1].astype(np.float32)
        for number, share in enumerate(shares):
            projection = directions[:, : max(1, round(share * len(directions)))]
            # Other bags lie at a mean distance of 1, so that the classes' distances can be compared.
            lengths = np.linalg.norm(other @ projection, axis=1)
            projection = projection / (lengths.mean() if lengths.any() else 1)
            projected = queries.with_instances(queries.instances @ projection)
            squares = nearest_in_bags(bags.instances[rows] @ projection, projected)
            scores[number, :, label] = -np.sqrt(squares).mean(axis=0)
    return list(scores)


def _gaps(training: Training, rows: np.ndarray, among: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Differences from sampled super-bag `rows` to their nearest in sampled bags of other groups."""
    bags, groups = training.bags, training.groups[training.bags.owners[rows]]
    gaps = [np.empty((0, bags.instances.shape[1]), np.float32)]
    for bag in rng.permutation(among)[:MATCHED_BAGS]:
        points = bags.instances[rng.permutation(rows[groups != training.groups[bag]])[:MATCHED_INSTANCES]]
        inside = bags.instances[bags.starts[bag] : bags.starts[bag + 1]]
        gaps.append(points - inside[squared_distances(points, inside).argmin(axis=1)])
    return np.concatenate(gaps)


def _scatter(gaps: np.ndarray) -> np.ndarray:
    weighted = gaps / np.sqrt(np.maximum(np.linalg.norm(gaps, axis=1, keepdims=True), 1e-6))
    scatter = (weighted.T @ weighted).astype(np.float64) / max(len(gaps), 1)
    return scatter + np.eye(len(scatter)) * (SHRINKAGE * np.diag(scatter).mean() or 1)
