"""Seeded folds that keep groups together and labels in proportion."""

import random
from collections import Counter, defaultdict
from collections.abc import Sequence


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
