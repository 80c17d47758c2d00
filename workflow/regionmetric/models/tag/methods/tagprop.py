"""TagProp (Guillaumin, Mensink, Verbeek and Schmid, ICCV 2009), in its form with distances and sigmoids.

An image takes its neighbours' labels, weighted by a softmax of a learned, non-negative sum of base distances,
and a sigmoid for each label turns that into a probability. Both maximise the likelihood of the training
labels with each image's group left out, presences and absences weighing the same. Simplified: an image is its
pooled features, and the base distances are L1 over runs of those, not over 15 global descriptors.
"""

import warnings

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, softmax

from regionmetric.learn.bag_search import search
from regionmetric.learn.bags import Bags, Training
from regionmetric.learn.ranking import evenly
from regionmetric.models.tag.methods.tuning import choose, standardised_pools
from regionmetric.models.tag.records import Ranking

NEIGHBOURS = (30, 200)
BASE_DISTANCES = 15
LEARNING_BAGS = 2000
MAX_ITERATIONS = 300
BLOCK = 1000


def rank(training: Training, queries: Bags, seed: int = 0) -> Ranking:
    best = choose(NEIGHBOURS, training, lambda part, held: [_scores(part, held, k) for k in NEIGHBOURS])
    return Ranking(_scores(training, queries, best), {"neighbours": best})


def _scores(training: Training, queries: Bags, count: int) -> np.ndarray:
    known, new = standardised_pools(training.bags, queries)
    checked = evenly(len(known), LEARNING_BAGS)
    bases, labels = _neighbourhoods(known[checked], known, training, count, training.groups[checked])
    widths = bases.shape[2], labels.shape[2]
    start = np.r_[np.full(widths[0], 10.0 / widths[0]), np.full(widths[1], 8.0), np.full(widths[1], -1.0)]
    bounds = [(0, None)] * sum(widths) + [(None, None)] * widths[1]
    options = {"maxiter": MAX_ITERATIONS, "ftol": 1e-5}
    arguments = (bases, labels, training.y[checked], start)
    result = minimize(loss, start, arguments, jac=True, method="L-BFGS-B", bounds=bounds, options=options)
    if result.status == 1:
        warnings.warn(f"TagProp did not converge in {MAX_ITERATIONS} iterations.", stacklevel=2)
    blocks = (_neighbourhoods(new[i : i + BLOCK], known, training, count) for i in range(0, len(new), BLOCK))
    return np.concatenate([expit(_forward(result.x, *block)[2]) for block in blocks])


def loss(
    flat: np.ndarray, bases: np.ndarray, labels: np.ndarray, y: np.ndarray, start: np.ndarray
) -> tuple[float, np.ndarray]:
    """The negative log-likelihood of `y` and its gradient; `flat` is the weights, slopes and offsets.

    `bases` is (images, neighbours, base distances) and `labels` (images, neighbours, labels). A weak prior
    at `start` keeps the sigmoid of a rare label finite.
    """
    shares, votes, logits = _forward(flat, bases, labels)
    costs = np.where(y, 1 / max(y.sum(), 1), 1 / max((~y).sum(), 1)) * len(y)
    value = (costs * (np.logaddexp(0, logits) - y * logits)).sum() + 0.005 * ((flat - start) ** 2).sum()
    pulls = costs * (expit(logits) - y)
    slopes = flat[bases.shape[2] :][: y.shape[1]]
    gains = (labels @ (pulls * slopes).astype(labels.dtype)[:, :, None])[:, :, 0]
    changes = shares * (gains - (shares * gains).sum(axis=1, keepdims=True))
    weights = -changes.ravel() @ bases.reshape(-1, bases.shape[2])
    gradient = np.r_[weights, (pulls * votes).sum(axis=0), pulls.sum(axis=0)]
    return float(value), gradient + 0.01 * (flat - start)


def _forward(flat: np.ndarray, bases: np.ndarray, labels: np.ndarray) -> tuple[np.ndarray, ...]:
    weights, slopes, offsets = np.split(flat, [bases.shape[2], bases.shape[2] + labels.shape[2]])
    shares = softmax(-(bases @ weights.astype(bases.dtype)), axis=1)
    votes = (shares[:, None] @ labels)[:, 0]
    return shares, votes, votes * slopes + offsets


def _neighbourhoods(
    images: np.ndarray, known: np.ndarray, training: Training, count: int, groups: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """The base distances to each image's nearest training images, and those images' labels."""
    everything = np.ones((len(known), 1), bool)
    rows = search(images, known, everything, min(count, len(known)), groups, training.groups).rows[:, 0]
    runs = evenly(known.shape[1], BASE_DISTANCES)
    lengths = np.diff(runs, append=known.shape[1]).astype(np.float32)
    averaging = np.repeat(np.diag(1 / lengths), lengths.astype(int), axis=0)
    bases = np.stack([np.abs(known[near] - own) @ averaging for own, near in zip(images, rows, strict=True)])
    bases[rows < 0] = 1e3
    return bases, (training.y[rows] & (rows >= 0)[:, :, None]).astype(np.float32)
