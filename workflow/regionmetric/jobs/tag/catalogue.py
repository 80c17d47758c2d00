"""What is needed to name and show the instances of bags."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from regionmetric.learn.bags import Bags


@dataclass(frozen=True)
class Catalogue:
    """What each row of a set of bags is called."""

    ids: list[str]
    starts: np.ndarray
    """As in `Bags`."""
    numbers: np.ndarray
    """(instances,) each one's number within its bag, from 1: its place in the file, or its region."""

    def locate(self, row: int) -> tuple[int, int]:
        """The position of the bag that holds an instance, and the instance's number."""
        return int(np.searchsorted(self.starts, row, side="right")) - 1, int(self.numbers[row])

    def take(self, index: np.ndarray) -> Catalogue:
        numbers = Bags(self.numbers, self.starts).take(index)
        return Catalogue([self.ids[i] for i in index], numbers.starts, numbers.instances)


@dataclass(frozen=True)
class Album:
    """Many small files in one, since HDF5 is slow with thousands of datasets."""

    content: bytes
    starts: np.ndarray

    @classmethod
    def of(cls, files: Sequence[bytes]) -> Album:
        return cls(b"".join(files), np.cumsum([0, *map(len, files)]))

    def __getitem__(self, index: int) -> bytes:
        return self.content[self.starts[index] : self.starts[index + 1]]
