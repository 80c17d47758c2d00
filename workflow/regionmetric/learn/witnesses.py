"""Which instances of a labelled bag show its label, when most of them may be like those of any bag.

As in RB2C, an instance is compared with each class's super-bag: one that shows its label lies near other bags
of that class, and far from the other classes. Those classes' own instances tell how far is far.
"""

import numpy as np

_NEIGHBOURS = 3
_REFERENCES = 4000  # of a super-bag
_COPY = 0.005  # the squared distance, for each feature, within which an instance is another one again
_RARE = 0.01  # the share of the other classes' instances that would pass for witnesses
_LEAST = 0.02  # the share of each bag that is taken in any case


def find_witnesses(
    x: np.ndarray, y: np.ndarray, bags: np.ndarray, groups: np.ndarray, sure: np.ndarray, seed: int
) -> np.ndarray:
    """(n) true for the instances `x` that show their bag's class `y`: the `sure`, and one a bag at least."""
    if sure.all() or len(np.unique(y)) < 2:
        return np.ones(len(y), bool)
    x = ((x - x.mean(axis=0)) / np.maximum(x.std(axis=0), 1e-6)).astype(np.float32)
    order, chosen = np.random.default_rng(seed).permutation(len(y)), sure.copy()
    for code in np.unique(y[~sure]):
        own = y == code
        to_others = _distance(x, groups, order[~own[order]])
        to_own = _distance(x, groups, order[own[order]], _COPY * x.shape[1])
        # Common instances lie near their own class too, so that counts only as far as it rules out oddities.
        merits = to_others - np.maximum(to_own, np.median(to_own[own]))
        bar = np.quantile(merits[~own], 1 - _RARE)
        for bag in np.unique(bags[own & ~sure]):
            rows = ~sure & (bags == bag)
            chosen[rows] = merits[rows] >= min(bar, np.quantile(merits[rows], 1 - _LEAST, method="higher"))
    return chosen


def _distance(x: np.ndarray, groups: np.ndarray, among: np.ndarray, beyond: float = -np.inf) -> np.ndarray:
    """The logarithm of each row's mean squared distance to its nearest `among` those rows, `beyond` that.

    Its own group would resemble it for other reasons, and counts only if there is no other.
    """
    found, norms = np.zeros(len(x)), np.square(x).sum(axis=1)
    for group in np.unique(groups):
        apart, rows = groups[among] != group, np.flatnonzero(groups == group)
        kept = (among[apart] if apart.any() else among)[:_REFERENCES]
        nearest = min(_NEIGHBOURS, len(kept))
        for block in np.array_split(rows, len(rows) // 1000 + 1):
            squares = norms[block, None] + norms[kept] - 2 * x[block] @ x[kept].T
            squares = np.where((squares > beyond) & (block[:, None] != kept), squares, squares.max())
            found[block] = np.partition(squares, nearest - 1, axis=1)[:, :nearest].mean(axis=1)
    return np.log(np.maximum(found, 1e-6))
