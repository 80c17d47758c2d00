"""MildML (Guillaumin, Verbeek and Schmid, ECCV 2010): a projection learned from pairs of bags; Citation-kNN.

Two bags share a label with probability sigmoid(b - d), where d is the squared distance of their closest
instances after projection. Simplified: the pairs are a balanced sample; the closest instances are found anew
between rounds of L-BFGS, not at each step; and a penalty keeps the projection near its start, the leading
principal components.
"""

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from regionmetric.learn.bags import Bags, Training
from regionmetric.learn.ranking import evenly
from regionmetric.models.tag.methods import citation_knn
from regionmetric.models.tag.methods.tuning import choose
from regionmetric.models.tag.records import Ranking

PENALTIES = (1.0, 0.1, 0.01)
COMPONENTS = 32
PAIRS = 2000  # of each kind
BAG_INSTANCES = 32  # of a bag, that the closest pair is sought among
ROUNDS = 3
STEPS = 15


def rank(training: Training, queries: Bags, seed: int = 0) -> Ranking:
    def ranking(part: Training, held: Bags, penalty: float) -> Ranking:
        projection = learn_projection(part, penalty, seed)
        projected = Training(part.bags.with_instances(part.bags.instances @ projection), part.y, part.groups)
        return citation_knn.rank(projected, held.with_instances(held.instances @ projection))

    best = choose(PENALTIES, training, lambda part, held: [ranking(part, held, p).scores for p in PENALTIES])
    scores, chosen, *_ = ranking(training, queries, best)
    return Ranking(scores, chosen | {"penalty": best})


def learn_projection(training: Training, penalty: float, seed: int) -> np.ndarray:
    """(features, components) float32."""
    bags = training.bags
    sample = bags.instances[evenly(len(bags.instances), 20_000)].astype(np.float64)
    sample -= sample.mean(axis=0)
    start = np.linalg.eigh(sample.T @ sample)[1][:, ::-1][:, :COMPONENTS]
    first, second, shared = _pairs(training, seed)
    if shared.all() or not shared.any():
        return start.astype(np.float32)
    start = start / np.sqrt(((_closest(bags, start, first, second) @ start) ** 2).sum(axis=1).mean() or 1)
    flat = np.r_[start.ravel(), 1.0]
    for _ in range(ROUNDS):
        gaps = _closest(bags, flat[:-1].reshape(start.shape), first, second)
        arguments = (gaps, shared, start, penalty / (start**2).sum())
        flat = minimize(loss, flat, arguments, jac=True, method="L-BFGS-B", options={"maxiter": STEPS}).x
    return flat[:-1].reshape(start.shape).astype(np.float32)


def loss(
    flat: np.ndarray, gaps: np.ndarray, shared: np.ndarray, start: np.ndarray, penalty: float
) -> tuple[float, np.ndarray]:
    """The mean logistic loss of the (pairs, features) differences, and its gradient in (projection, b)."""
    projection = flat[:-1].reshape(start.shape)
    projected, moved = gaps @ projection, projection - start
    logits = flat[-1] - np.einsum("ij,ij->i", projected, projected)
    value = (np.logaddexp(0, logits) - shared * logits).mean() + penalty * (moved**2).sum()
    slopes = (expit(logits) - shared) / len(gaps)
    gradient = -2 * gaps.T @ (slopes[:, None] * projected) + 2 * penalty * moved
    return float(value), np.r_[gradient.ravel(), slopes.sum()]


def _pairs(training: Training, seed: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    first, second = np.random.default_rng(seed).integers(len(training), size=(2, 20 * PAIRS))
    shared = (training.y[first] & training.y[second]).any(axis=1)
    apart = training.groups[first] != training.groups[second]
    kept = np.concatenate([np.flatnonzero(apart & (shared == kind))[:PAIRS] for kind in (True, False)])
    return first[kept], second[kept], shared[kept]


def _closest(bags: Bags, projection: np.ndarray, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """(pairs, features): the difference of the two instances that are closest after projection."""
    width = min(int(bags.sizes.max()), BAG_INSTANCES)
    evenly_in = bags.starts[:-1, None] + np.arange(width) * bags.sizes[:, None] // width
    rows = evenly_in[first], evenly_in[second]
    projected = bags.instances @ projection.astype(np.float32)
    a, b = projected[rows[0]], projected[rows[1]]
    squares = (a**2).sum(axis=2)[:, :, None] + (b**2).sum(axis=2)[:, None] - 2 * a @ b.transpose(0, 2, 1)
    i, j = np.divmod(squares.reshape(len(a), -1).argmin(axis=1), width)
    pair = np.arange(len(a))
    return (bags.instances[rows[0][pair, i]] - bags.instances[rows[1][pair, j]]).astype(np.float64)
