"""Seeded folds that keep groups together and labels in proportion."""

import random
from collections import Counter, defaultdict
from collections.abc import Sequence

from regionmetric.errors import warn

_ATTEMPTS = 30


def make_folds(
    labels: Sequence[Sequence[str]], groups: Sequence[str | None], count: int, seed: int, blur: float = 0
) -> list[int]:
    """The fold of each item, from 0. An item may have several labels, and is its own group without one.

    Groups are dealt out, the largest and those with the rarest labels first, each to the fold that has
    least of its labels so far. With fewer groups than `count`, each group is a fold. Groups that all differ
    in size would always be dealt alike, so a seed other than 0 blurs their sizes, and `blur` does so more.
    """
    members: dict[str | int, list[int]] = defaultdict(list)
    for index, group in enumerate(groups):
        members[index if group is None else group].append(index)
    totals = Counter(label for item in labels for label in item)
    hands = [(items, Counter(label for i in items for label in labels[i])) for items in members.values()]
    draw = random.Random(seed)
    draw.shuffle(hands)
    blur += 0.3 if seed and len(members) < len(groups) else 0
    hands.sort(
        key=lambda hand: (
            -len(hand[0]) * draw.lognormvariate(0, blur),
            min((totals[label] for label in hand[1]), default=0),
        )
    )

    held: list[Counter[str]] = [Counter() for _ in range(count)]
    sizes = [0] * count
    folds = [0] * len(labels)
    for items, hand in hands:
        crowding = [sum(has[label] * n / totals[label] for label, n in hand.items()) for has in held]
        fold = min(range(count), key=lambda f: (sizes[f] > 0, crowding[f], sizes[f]))
        held[fold] += hand
        sizes[fold] += len(items)
        for index in items:
            folds[index] = fold
    return folds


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
