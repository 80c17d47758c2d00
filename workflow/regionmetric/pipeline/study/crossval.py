"""Planning cross-validation: every method at every sweep point, in every repeat and fold."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from regionmetric.errors import InputError, warn
from regionmetric.learn.folds import make_folds
from regionmetric.pipeline.engine.task import Unit
from regionmetric.pipeline.study.design import Design, Role, Trial
from regionmetric.pipeline.study.folds import repeat_folds
from regionmetric.pipeline.study.grid import grid
from regionmetric.pipeline.study.seen import Item
from regionmetric.settings.run import Settings

INNER_FOLDS = 3


@dataclass(frozen=True)
class Split:
    """Positions of the items to train on and to predict."""

    role: Role
    fold: str
    batch: str
    label: str
    train: list[int]
    test: list[int]


def plan_fits(
    settings: Settings,
    items: Sequence[Item],
    fit: Callable[[Settings, str, Split], Unit[Any]],
    default_folds: int,
    holdout: str | None = None,
) -> Design:
    """Call `fit(settings of a point and repeat, method, split)` for each fit that the run needs.

    With `holdout`, only the given fold of that name is tested.
    """
    tries = grid(settings)
    design = Design(tries.methods, tries.seeds, tries.points)
    labelled = [index for index, item in enumerate(items) if item.labels]
    design.given_folds = any(items[index].fold is not None for index in labelled)
    if design.given_folds:
        deals = [[str(items[index].fold) for index in labelled]] * len(tries.seeds)
    else:
        drawn = repeat_folds(*_hands(items, labelled), settings.folds or default_folds, tries.seeds)
        deals = [list(map(str, folds)) for folds in drawn]
    for repeat, (seed, folds) in enumerate(zip(tries.seeds, deals, strict=True)):
        tested = [holdout] if holdout else sorted(set(folds), key=lambda name: (len(name), name))
        splits = [
            Split("outer", name, f"fold-{number}", f"fold {name}", *_divide(items, labelled, folds, name))
            for number, name in enumerate(tested)
        ]
        if empty := [split.label for split in splits if not split.train]:
            raise InputError(
                f"{settings.input}: {empty[0]} has nothing to learn from, since all other items are copies "
                "of its own or share their groups"
            )
        if len(tries.points) > 1:
            splits += [inner for split in splits for inner in _inner(items, split, seed)]
        if repeat == 0:
            others = [index for index, item in enumerate(items) if not item.labels]
            splits.append(Split("final", "", "final", "all labelled items", labelled, others))
        for point in range(len(tries.points)):
            chosen = tries.settings(point, repeat)
            design.trials += [
                Trial(repeat, point, method, split.role, split.fold, split.test, fit(chosen, method, split))
                for split in splits
                for method in (tries.methods if split.test else tries.methods[:1])
            ]
    _warn_of_idle_settings(design)
    return design


def _warn_of_idle_settings(design: Design) -> None:
    """A swept setting is idle if the points that differ only in it share all their fits."""
    fits = defaultdict(list)
    for trial in design.trials:
        fits[trial.point].append(trial.unit.key)
    for key in design.points[0]:
        others = [repr(point | {key: None}) for point in design.points]
        distinct = {(rest, *fits[point]) for point, rest in enumerate(others)}
        if len(distinct) == len(set(others)) < len(others):
            warn(f"sweep: {key!r} changes nothing for this job, input and methods")


def _inner(items: Sequence[Item], outer: Split, seed: int) -> list[Split]:
    parts = make_folds(*_hands(items, outer.train), INNER_FOLDS, seed)
    splits = [
        Split(
            "inner",
            outer.fold,
            outer.batch,
            f"{outer.label}, inner {n}",
            *_divide(items, outer.train, parts, n),
        )
        for n in sorted(set(parts))
    ]
    return [split for split in splits if split.train]


def _hands(items: Sequence[Item], among: list[int]) -> tuple[list[Sequence[str]], list[str | None]]:
    return [items[i].labels for i in among], [items[i].group for i in among]


def _divide(
    items: Sequence[Item], among: list[int], folds: Sequence[object], tested: object
) -> tuple[list[int], list[int]]:
    """The items to train on and to test. A copy of a test item, or one of its group, is not trained on."""
    test = [index for index, fold in zip(among, folds, strict=True) if fold == tested]
    fingerprints = {items[index].fingerprint for index in test}
    groups = {items[index].group for index in test} - {None}
    train = [i for i in among if items[i].fingerprint not in fingerprints and items[i].group not in groups]
    return train, test
