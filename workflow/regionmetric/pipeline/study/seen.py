"""Keeping what a model has learned from out of its scores."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, ClassVar, Protocol, TypeVar

from regionmetric.errors import warn
from regionmetric.text import listed

SEEN = "seen_in_training"
"""The column that marks such items, and the metric that counts them."""


class Item(Protocol):
    """An image or bag. One without labels is only predicted."""

    __dataclass_fields__: ClassVar[dict[str, Any]]

    @property
    def id(self) -> str: ...
    @property
    def labels(self) -> Sequence[str]: ...
    @property
    def group(self) -> str | None: ...
    @property
    def fold(self) -> str | None: ...
    @property
    def fingerprint(self) -> str: ...


T = TypeVar("T", bound=Item)


def with_copies_grouped(items: Sequence[T]) -> list[T]:
    """The items, of which labelled copies without a group get one, so that drawn folds keep them together.

    Named groups are never merged, since one blank tile of each patient would make them all one.
    """
    copies = defaultdict(list)
    for place, item in enumerate(items):
        if item.labels:
            copies[item.fingerprint].append(place)
    grouped, names = list(items), []
    for places in copies.values():
        if len(places) > 1:
            names.append(listed([items[place].id for place in places], 4, " = "))
            given = [items[place].group for place in places if items[place].group]
            group = given[0] if given else f"copies of {items[places[0]].id}"
            for place in places:
                grouped[place] = replace(items[place], group=items[place].group or group)
    if names:
        warn(f"these items are identical, so no fold learns from one and scores another: {listed(names)}")
    return grouped


def with_their_groups(seen: Sequence[bool], groups: Sequence[str | None]) -> list[bool]:
    """Whether each item was `seen` in training, or shares its group with one that was."""
    known = {group for group, is_seen in zip(groups, seen, strict=True) if is_seen and group}
    return [bool(is_seen) or group in known for group, is_seen in zip(groups, seen, strict=True)]


def warn_of_seen(ids: Sequence[str], total: int) -> None:
    """`ids` are those of the seen items, among `total`."""
    if ids:
        warn(
            f"{len(ids):,} of the {total:,} items were seen in training, or share a group with training "
            f"items. They are predicted, but count in no score: {listed(ids)}"
        )
