"""Which instances of a labelled bag show its label, when most of them may be like those of any bag.

As in RB2C, an instance is compared with each class's super-bag: one that shows its label lies near other bags
of that class, and far from the other classes. Logistic regression on the likeliest then refines the choice.
"""

import numpy as np

from regionmetric.learn.logistic import fit_logistic, log_odds

_NEIGHBOURS = 3
_REFERENCES = 4000  # of a super-bag
_COPY = 0.005  # the squared distance, for each feature, within which an instance is another one again
_FIRST = 0.1  # the share of each bag to begin with
_ROUNDS, _FOLDS, _COST = 3, 4, 0.05


def find_witnesses(
    x: np.ndarray, y: np.ndarray, bags: np.ndarray, groups: np.ndarray, sure: np.ndarray, seed: int
) -> np.ndarray:
    """(n) true for the instances `x` that show their bag's class `y`: the `sure`, and one a bag at least.

    An instance is never judged by its own group, which would resemble it for other reasons.
    """
    if sure.all() or len(np.unique(y)) < 2:
        return np.ones(len(y), bool)
    x = ((x - x.mean(axis=0)) / np.maximum(x.std(axis=0), 1e-6)).astype(np.float32)
    order, (merits, to_own) = np.random.default_rng(seed).permutation(len(y)), np.zeros((2, len(y)))
    doubtful = [np.flatnonzero(~sure & (bags == bag)) for bag in np.unique(bags[~sure])]
    for rows in doubtful:
        apart = groups[order] != groups[rows[0]]
        alike = y[order] == y[rows[0]]
        others, own = order[~alike & (apart | ~(apart & ~alike).any())], order[alike & apart]
        merits[rows] = _distance(x[rows], x[others])
        to_own[rows] = _distance(x[rows], x[own], _COPY * x.shape[1]) if len(own) else 0
    # Common instances lie near their own class too, so that counts only as far as it rules out oddities.
    merits -= np.maximum(to_own, np.median(to_own[~sure]))
    chosen = sure.copy()
    for rows in doubtful:
        chosen[rows] = merits[rows] >= np.quantile(merits[rows], 1 - _FIRST, method="higher")
    folds = np.unique(groups, return_inverse=True)[1] % _FOLDS
    for _ in range(_ROUNDS):
        for fold in np.unique(folds[~sure]):
            known = chosen & (folds != fold)
            known = known if len(np.unique(y[known])) == len(np.unique(y)) else chosen
            classes, codes = np.unique(y[known], return_inverse=True)
            odds = log_odds(x[folds == fold], fit_logistic(x[known], codes, _COST))
            mine = classes == y[folds == fold, None]
            merits[folds == fold] = odds[mine] - np.where(mine, -np.inf, odds).max(axis=1)
        for rows in doubtful:
            chosen[rows] = merits[rows] >= min(merits[rows].max(), 0)
    return chosen


def _distance(queries: np.ndarray, references: np.ndarray, beyond: float = -np.inf) -> np.ndarray:
    """The logarithm of each query's mean squared distance to its nearest references `beyond` that."""
    references, found = references[:_REFERENCES], []
    norms = np.square(references).sum(axis=1)
    for block in np.array_split(queries, len(queries) // 1000 + 1):
        squares = np.square(block).sum(axis=1)[:, None] + norms - 2 * block @ references.T
        squares = np.where(squares > beyond, squares, squares.max())
        found.append(np.sort(squares, axis=1)[:, :_NEIGHBOURS].mean(axis=1))
    return np.log(np.maximum(np.concatenate(found), 1e-6))
