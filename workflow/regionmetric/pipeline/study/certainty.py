"""How sure a study's scores are: their intervals, and the methods compared on the same items."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from regionmetric.errors import warn
from regionmetric.pipeline.study.comparison import Comparison
from regionmetric.pipeline.study.intervals import Estimate, difference, interval

_TIE = 1e-9


@dataclass(frozen=True)
class Sample:
    """The scored items, which are the same for every method."""

    groups: Sequence[str | None]
    """An item without a group is its own."""
    estimates: dict[str, dict[str, Estimate]]
    """By method, the main one first, and by score."""


class Difference(NamedTuple):
    """A row of differences.tsv: a score of `method` less that of `against`."""

    method: str
    against: str
    metric: str
    difference: float
    low: float | None
    high: float | None
    higher: int | None = None
    equal: int | None = None
    lower: int | None = None
    """These three count the items by which way they differ, where each has a score of its own."""


@dataclass(frozen=True)
class Certainty:
    items: int = 0
    groups: int = 0
    """The independent units among the items."""
    differences: list[Difference] = field(default_factory=list)
    grouped: int = 0
    """The number of items that have a group."""


def group_numbers(groups: Sequence[str | None]) -> np.ndarray:
    numbers: dict[str | int, int] = {}
    return np.array([numbers.setdefault(name or n, len(numbers)) for n, name in enumerate(groups)], int)


def warn_of_ungrouped(groups: Sequence[str | None]) -> None:
    """`groups` are those of the scored items."""
    if len(groups) > 1 and (count := sum(not name for name in groups)):
        which = "the" if count == len(groups) else f"{count:,} of the"
        warn(
            f"no `group` is given for {which} {len(groups):,} scored items, so each counts as "
            "independent. If "
            "some share a patient, slide or scene, the scores are too high and their intervals too narrow; "
            "name that in a column `group`"
        )


def weigh(comparison: Comparison, sample: Sample) -> Certainty:
    """Add `<score>_low` and `<score>_high` to the comparison's headline, and compare the methods."""
    for row in comparison.nested:
        if row.fold == "all" and row.repeat == 0:
            row.scores = dict(row.scores)
            for metric, estimate in sample.estimates.get(row.method, {}).items():
                row.scores[f"{metric}_low"], row.scores[f"{metric}_high"] = interval(estimate)
    main, *others = sample.estimates or [""]
    differences = [
        Difference(main, other, metric, gap.value, *interval(gap), *_tally(gap))
        for other in others
        for metric, own in sample.estimates[main].items()
        if (theirs := sample.estimates[other].get(metric))
        and not np.isnan((gap := difference(own, theirs)).value)
    ]
    groups = len(set(group_numbers(sample.groups)))
    return Certainty(len(sample.groups), groups, differences, grouped=sum(map(bool, sample.groups)))


def _tally(gap: Estimate) -> list[int]:
    if gap.each is None:
        return []
    return [int(found.sum()) for found in (gap.each > _TIE, np.abs(gap.each) <= _TIE, gap.each < -_TIE)]
