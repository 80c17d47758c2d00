"""Samples cut out of a graph together with their neighbours: all that a kernel needs to know of them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from regionmetric.errors import InputError


def checked_features(features: ArrayLike) -> NDArray[np.floating]:
    """`features` as a finite (n, d) float array."""
    array = np.asarray(features)
    if array.ndim != 2 or 0 in array.shape or array.dtype.kind not in "buif":
        raise InputError(
            f"features must be numbers of shape (samples, features), not {array.dtype} of shape {array.shape}"
        )
    if not np.isfinite(array).all():
        row, column = np.argwhere(~np.isfinite(array))[0]
        raise InputError(f"features hold {array[row, column]} in row {row}, column {column} (counted from 0)")
    return array if array.dtype in (np.float32, np.float64) else array.astype(np.float64)


@dataclass(frozen=True)
class Landmarks:
    """m samples and their neighbours.

    `features` is (m + others, d), the samples first. The neighbours of sample i, of which there is at least
    one, are the rows `members[starts[i]:starts[i + 1]]`.
    """

    features: NDArray[np.floating]
    starts: NDArray[np.int64]
    members: NDArray[np.int64]

    def __len__(self) -> int:
        return len(self.starts) - 1

    @classmethod
    def take(cls, features: ArrayLike, neighbours: Any, index: ArrayLike | None = None) -> Self:
        """The samples `index` (default: all) of a graph.

        Row i of the (n, n) adjacency `neighbours` is non-zero at the neighbours of i; it need not be
        symmetric. A sample without any, or every sample if it is None, is its own neighbour.
        """
        array = checked_features(features)
        count = len(array)
        sizes, members = np.zeros(count, np.int64), np.zeros(0, np.int64)
        if neighbours is not None:
            from scipy.sparse import csr_array

            if np.shape(neighbours) != (count, count):
                raise InputError(
                    f"neighbours must be a {count} x {count} adjacency matrix, a row and a column for each "
                    f"sample, not of shape {np.shape(neighbours)}"
                )
            graph = csr_array(neighbours, copy=True)
            graph.check_format()
            graph.sum_duplicates()
            graph.eliminate_zeros()
            sizes, members = np.diff(graph.indptr).astype(np.int64), graph.indices.astype(np.int64)
        alone = np.flatnonzero(sizes == 0)
        members = np.insert(members, np.cumsum(sizes)[alone], alone)
        whole = cls(array, np.append(0, np.cumsum(np.maximum(sizes, 1))), members)
        return whole if index is None else whole.subset(index)

    def subset(self, index: ArrayLike) -> Self:
        """Some of the samples (positions, or a mask), with only the neighbours that they need."""
        own = np.asarray(index)
        own = np.flatnonzero(own) if own.dtype == bool else own.astype(np.int64)
        if own.size and not 0 <= own.min() <= own.max() < len(self):
            raise InputError(f"sample numbers must lie in 0..{len(self) - 1}, not {own.min()}..{own.max()}")
        sizes = self.starts[own + 1] - self.starts[own]
        starts = np.append(0, np.cumsum(sizes))
        members = self.members[np.repeat(self.starts[own] - starts[:-1], sizes) + np.arange(starts[-1])]
        kept = np.concatenate([own, np.setdiff1d(members, own)])
        order = np.argsort(kept, kind="stable")
        return type(self)(self.features[kept], starts, order[np.searchsorted(kept, members, sorter=order)])

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        """The samples of several graphs as one set, in the order given."""
        own_at, other_at = 0, sum(len(part) for part in parts)
        members = []
        for part in parts:
            members.append(part.members + np.where(part.members < len(part), own_at, other_at - len(part)))
            own_at, other_at = own_at + len(part), other_at + len(part.features) - len(part)
        features = [p.features[: len(p)] for p in parts] + [p.features[len(p) :] for p in parts]
        sizes = np.concatenate([np.diff(part.starts) for part in parts])
        return cls(np.concatenate(features), np.append(0, np.cumsum(sizes)), np.concatenate(members))

    def validate(self) -> None:
        """Check stored landmarks, since the compiled loops trust the indices."""
        features, starts, members = checked_features(self.features), self.starts, self.members
        if not (
            1 < len(starts) <= len(features) + 1
            and starts.dtype == members.dtype == np.int64
            and (starts[0], starts[-1]) == (0, len(members))
            and np.diff(starts).min() > 0
            and 0 <= members.min() <= members.max() < len(features)
        ):
            raise InputError("the stored landmarks are damaged: their neighbours do not match their features")
