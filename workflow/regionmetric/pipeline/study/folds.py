"""The folds of a study's repeats."""

from collections.abc import Sequence

from regionmetric.errors import warn
from regionmetric.learn.folds import make_folds

_ATTEMPTS = 30


def repeat_folds(
    labels: Sequence[Sequence[str]], groups: Sequence[str | None], count: int, seeds: Sequence[int]
) -> list[list[int]]:
    """The folds of each repeat, which differ from those of the others wherever the groups allow it."""
    drawn, seen = [], set()
    for seed in seeds:
        for attempt in range(_ATTEMPTS):
            folds = make_folds(labels, groups, count, seed + attempt * 2**31, attempt / 10)
            first: dict[int, int] = {}
            partition = tuple(first.setdefault(fold, index) for index, fold in enumerate(folds))
            if partition not in seen:
                break
        else:
            folds = make_folds(labels, groups, count, seed)
            warn(f"some repeats have the same folds: there are too few groups to deal {count} in other ways")
        seen.add(partition)
        drawn.append(folds)
    return drawn
