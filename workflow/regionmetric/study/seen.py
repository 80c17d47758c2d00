"""Keeping what a model has learned from out of its scores."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, ClassVar, Protocol, Self, TypeVar

from regionmetric.engine.graph import Graph
from regionmetric.errors import warn
from regionmetric.files.ledger import Ledger
from regionmetric.files.text import listed, word_key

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


@dataclass(frozen=True)
class TrainingRun:
    """What the results.h5 beside a model knows of its training, and the model does not give away."""

    groups: set[str] = field(default_factory=set)
    """The `word_key` of each training group."""
    digests: set[str] = field(default_factory=set)
    """Those of the input files, but for the items without labels."""
    ids: list[str] = field(default_factory=list)
    """Those of the training bags of tag, in the model's order."""

    @classmethod
    def of(cls, graph: Graph, model: Path) -> Self:
        """It is empty unless the model still lies with the results of the run that made it."""
        from regionmetric.files import store

        results, written = model.with_name("results.h5"), Ledger.read(model.parent).files
        if not all(graph.file(path)[0] in written.get(path.name, ()) for path in (model, results)):
            return cls()
        record = store.read(results, "results", ["tables/items", "inputs", "training_ids"])
        items = record["tables"]["items"]
        labelled = items.get("label", items.get("labels")) != ""
        groups = {word_key(group) for group in items["group"][labelled]} if "group" in items else set()
        unlabelled = set(map(_stem, items["id"][~labelled])) - set(map(_stem, items["id"][labelled]))
        digests = {digest for path, digest in record["inputs"].items() if _stem(path) not in unlabelled}
        return cls(groups - {""}, digests, record.get("training_ids", []))

    def has_group(self, group: str | None) -> bool:
        return word_key(group or "") in self.groups


def _stem(path: str) -> str:
    return Path(path).name.partition(".")[0]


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
