"""Bags as every reader returns them: checked, and in an order that does not depend on the file's."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

from regionmetric.errors import InputError
from regionmetric.limits import LARGEST_FEATURE, MAX_BAG_INSTANCES
from regionmetric.text import counting_order, positions_of, refuse, repeated_ids


class Bag(NamedTuple):
    id: str
    instances: np.ndarray
    """(n, features)"""
    labels: Sequence[str]
    row: int
    """The row or line where the bag begins; its position in a file without rows."""
    group: str | None = None
    fold: str | None = None


@dataclass(frozen=True)
class BagSet:
    """Bag `i` is `instances[starts[i]:starts[i + 1]]`. Bags are sorted by id, their instances by value."""

    ids: list[str]
    labels: list[list[str]]
    groups: list[str | None]
    folds: list[str | None]
    rows: list[int]
    instances: np.ndarray
    starts: np.ndarray
    numbers: np.ndarray
    """(instances,) each one's place within its bag in the file, from 1."""
    columns: list[str] | None
    """The features' names, where the file has them."""

    @classmethod
    def collect(cls, path: Path, bags: Sequence[Bag], columns: Sequence[str] | None = None) -> Self:
        """Check what a reader found in `path`. One error reports all faults."""
        if not bags:
            raise InputError(f"{path}: the file holds no bags.")
        width = bags[0].instances.shape[1]
        faults = [f"bag {bag.id!r} (row {bag.row}) {fault}" for bag in bags if (fault := _fault(bag, width))]
        refuse(path, faults + repeated_ids((bag.id, bag.row) for bag in bags))
        bags = sorted(bags, key=lambda bag: counting_order(bag.id))
        orders = [np.lexsort(bag.instances.T[::-1]) for bag in bags]
        return cls(
            [bag.id for bag in bags],
            [sorted(set(bag.labels)) for bag in bags],
            [bag.group for bag in bags],
            [bag.fold for bag in bags],
            [bag.row for bag in bags],
            np.concatenate([bag.instances[at] for bag, at in zip(bags, orders, strict=True)], dtype=float),
            np.cumsum([0, *map(len, orders)]),
            np.concatenate(orders) + 1,
            None if columns is None else list(columns),
        )

    def matched(self, path: Path, columns: Sequence[str] | None, width: int) -> Self:
        """The bags with the features that a model was trained on: by name if both have names."""
        if columns is not None and self.columns is not None:
            chosen = positions_of(path, columns, self.columns, "features")
            return replace(self, instances=self.instances[:, chosen], columns=list(columns))
        if self.instances.shape[1] != width:
            raise InputError(
                f"{path}: the bags have {self.instances.shape[1]} features, the training bags {width}."
            )
        return self


def _fault(bag: Bag, width: int) -> str | None:
    count, features = bag.instances.shape
    if not count or not features:
        return "is empty"
    if count > MAX_BAG_INSTANCES:
        return f"has {count:,} instances; the limit is {MAX_BAG_INSTANCES:,}"
    if features != width:
        return f"has {features} features, unlike the first bag's {width}"
    usable = np.abs(bag.instances) < LARGEST_FEATURE
    if not usable.all():
        instance, feature = np.argwhere(~usable)[0]
        value = bag.instances[instance, feature]
        limit = f"beyond the limit of {LARGEST_FEATURE:g}" if np.isfinite(value) else "not a finite number"
        return f"has {value} in instance {instance + 1}, feature {feature + 1}, which is {limit}"
    return None
