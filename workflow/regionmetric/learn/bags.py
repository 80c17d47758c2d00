"""Bags of instances, packed into one array for compiled loops."""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from regionmetric.errors import InputError
from regionmetric.limits import LARGEST_FEATURE


@dataclass(frozen=True)
class Bags:
    """Bag `i` is `instances[starts[i]:starts[i + 1]]`. No bag is empty."""

    instances: np.ndarray
    """(instances, features)"""
    starts: np.ndarray
    """(bags + 1,) int64"""

    @classmethod
    def pack(cls, bags: Iterable[ArrayLike], narrow: bool = True) -> "Bags":
        """Join (n_i, d) arrays, naming the first that is empty, of another width or not finite.

        They become float32, or without `narrow` keep the precision that they have.
        """
        try:
            arrays = [
                bag if type(bag) is np.ndarray and bag.dtype == np.float32 else np.asarray(bag, np.float64)
                for bag in bags
            ]
        except (TypeError, ValueError) as error:
            raise InputError(f"Bags must be a list of (instances, features) arrays: {error}") from error
        if not arrays:
            raise InputError("There are no bags.")
        for number, bag in enumerate(arrays):
            if bag.ndim != 2 or not bag.size:
                raise InputError(
                    f"Bag {number} has shape {bag.shape}; it must be (instances, features), neither 0."
                )
            if bag.shape[1] != arrays[0].shape[1]:
                raise InputError(f"Bag {number} has {bag.shape[1]} features, bag 0 has {arrays[0].shape[1]}.")
        instances = np.concatenate(arrays)
        starts = np.cumsum([0, *map(len, arrays)], dtype=np.int64)
        if not -LARGEST_FEATURE < instances.min() <= instances.max() < LARGEST_FEATURE:
            row = np.flatnonzero(~(np.abs(instances) < LARGEST_FEATURE).all(axis=1))[0]
            number = int(np.searchsorted(starts, row, side="right")) - 1
            raise InputError(f"Bag {number} holds NaN, infinity or a value beyond {LARGEST_FEATURE:g}.")
        return cls(instances.astype(np.float32, copy=False) if narrow else instances, starts)

    def __len__(self) -> int:
        return len(self.starts) - 1

    def __iter__(self) -> Iterator[np.ndarray]:
        return iter(np.split(self.instances, self.starts[1:-1]))

    @property
    def sizes(self) -> np.ndarray:
        """(bags,) the number of instances in each bag."""
        return np.diff(self.starts)

    @property
    def owners(self) -> np.ndarray:
        """(instances,) the bag of each instance."""
        return np.repeat(np.arange(len(self)), self.sizes)

    def rows(self, index: np.ndarray) -> np.ndarray:
        """The rows of `instances` that make up the bags `index`, in that order."""
        sizes = self.sizes[index]
        return np.repeat(self.starts[index] - (np.cumsum(sizes) - sizes), sizes) + np.arange(sizes.sum())

    def take(self, index: np.ndarray) -> "Bags":
        """The bags at the positions `index`."""
        return Bags(self.instances[self.rows(index)], np.r_[0, np.cumsum(self.sizes[index])])

    def with_instances(self, instances: np.ndarray) -> "Bags":
        """The same bags, described by other features."""
        return Bags(np.ascontiguousarray(instances, dtype=np.float32), self.starts)

    def blocks(self, instances: int) -> Iterator[np.ndarray]:
        """Runs of bag positions that hold about `instances` instances each, and at least one bag."""
        block = self.starts[:-1] // max(instances, 1)
        return iter(np.split(np.arange(len(self)), np.flatnonzero(np.diff(block)) + 1))

    def mean(self, values: np.ndarray) -> np.ndarray:
        """Average (instances, k) values within each bag: (bags, k)."""
        return np.add.reduceat(values, self.starts[:-1]) / self.sizes[:, None].astype(np.float32)

    def minimum(self, values: np.ndarray) -> np.ndarray:
        """The least of (instances, k) values within each bag: (bags, k)."""
        return np.minimum.reduceat(values, self.starts[:-1])

    def maximum(self, values: np.ndarray) -> np.ndarray:
        """The greatest of (instances, k) values within each bag: (bags, k)."""
        return np.maximum.reduceat(values, self.starts[:-1])

    def pools(self) -> np.ndarray:
        """(bags, 3 d): the mean, minimum and maximum of each feature."""
        return np.hstack([pool(self.instances) for pool in (self.mean, self.minimum, self.maximum)])


@dataclass(frozen=True)
class Training:
    """Labelled bags."""

    bags: Bags
    y: np.ndarray
    """(bags, labels) booleans."""
    groups: np.ndarray
    """(bags,) whole numbers. Whatever is tuned on a bag leaves out all bags of its group."""

    def __len__(self) -> int:
        return len(self.y)

    def take(self, index: np.ndarray) -> "Training":
        return Training(self.bags.take(index), self.y[index], self.groups[index])


def group_numbers(groups: Sequence[Hashable]) -> np.ndarray:
    """(bags,) the position of the first bag of each one's group. A bag without a group, None, is its own."""
    first: dict[Hashable, int] = {}
    return np.array([at if group is None else first.setdefault(group, at) for at, group in enumerate(groups)])


def independent_groups(bags: Bags, groups: Sequence[Hashable]) -> np.ndarray:
    """(bags,) group numbers from 0, in which a bag without a group joins its identical copies."""
    contents = [bag.tobytes() for bag in bags]
    group_of: dict[bytes, Hashable] = {}
    for content, group in zip(contents, groups, strict=True):
        if group is not None:
            group_of.setdefault(content, group)
    joined = [
        group_of.get(content, content) if group is None else group
        for content, group in zip(contents, groups, strict=True)
    ]
    return np.unique(group_numbers(joined), return_inverse=True)[1]
