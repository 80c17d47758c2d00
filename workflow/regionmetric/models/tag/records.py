"""What the methods and steps of a tagger hand on."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from regionmetric.learn.bags import Bags
from regionmetric.models.warning import ResultWarning


class Ranking(NamedTuple):
    scores: np.ndarray
    """(queries, labels), finite; higher is more relevant."""
    chosen: dict[str, float]
    """The settings that the training bags chose."""
    evidence: Sequence[Sequence[float]] = ()
    """The regions behind the tags, by bag and then from the best down. Each is the label, the region's row
    among the queries' instances, the label's score for that region alone (less the mean of all labels), and
    the row of its nearest training instance among the bags with the label."""
    nearest: np.ndarray | None = None
    """(instances, labels) that row for every region and label, or -1; in place of `evidence`."""
    threshold: float | None = None
    """From which a tag is given, if the scores are probabilities."""


@dataclass(frozen=True)
class Catalogue:
    """What each row of a set of bags is called."""

    ids: list[str]
    starts: np.ndarray
    """As in `Bags`."""
    numbers: np.ndarray
    """(instances,) each one's number within its bag, from 1: its place in the file, or its region."""

    @classmethod
    def of(cls, ids: list[str], bags: Bags) -> Self:
        """For bags whose instances are numbered in the order that they have."""
        return cls(ids, bags.starts, np.arange(len(bags.instances)) - bags.starts[bags.owners] + 1)

    def name(self, rows: np.ndarray) -> list[Any]:
        """Each row's bag id and number; empty for -1."""
        bags = (np.searchsorted(self.starts, rows, side="right") - 1).tolist()
        numbers = self.numbers[rows].tolist()
        return [[self.ids[bag], n] if bag >= 0 else [] for bag, n in zip(bags, numbers, strict=True)]

    def take(self, index: np.ndarray) -> "Catalogue":
        numbers = Bags(self.numbers, self.starts).take(index)
        return Catalogue([self.ids[i] for i in index], numbers.starts, numbers.instances)


class Thumbnail(NamedTuple):
    """A small copy of a photo and its regions. Both are empty for a photo that was not kept."""

    picture: bytes = b""
    """A JPEG."""
    regions: bytes = b""
    """A PNG of the regions' numbers, from 1."""


@dataclass(frozen=True)
class PackedFiles:
    """Many small files in one, since HDF5 is slow with thousands of datasets."""

    content: bytes
    starts: np.ndarray

    @classmethod
    def of(cls, files: Sequence[bytes]) -> Self:
        return cls(b"".join(files), np.cumsum([0, *map(len, files)]))

    def __getitem__(self, index: int) -> bytes:
        return self.content[self.starts[index] : self.starts[index + 1]]


@dataclass(frozen=True)
class Thumbnails:
    """The thumbnail of each of a set of bags."""

    picture: PackedFiles
    regions: PackedFiles

    @classmethod
    def of(cls, thumbnails: Sequence[Thumbnail]) -> Self:
        return cls(*map(PackedFiles.of, zip(*thumbnails, strict=True)))

    def __getitem__(self, index: int) -> Thumbnail:
        return Thumbnail(self.picture[index], self.regions[index])


@dataclass(frozen=True)
class Mosaic:
    """A photo's n small regions, which are divided among its tags."""

    features: np.ndarray
    deep: np.ndarray
    """(n, d) float16; d is 0 without a network."""
    areas: np.ndarray
    pairs: np.ndarray
    bonds: np.ndarray
    """(e, 2) neighbours, and (e,) how strongly they belong together."""
    pieces: np.ndarray
    """(h, w) the number of each pixel's region, at the working size."""
    shape: tuple[int, int]
    """The photo's height and width."""


@dataclass(frozen=True)
class PhotoRegions:
    """All that a tagger takes from a picture."""

    instances: np.ndarray
    """(regions, features): its bag."""
    mosaic: Mosaic
    thumbnail: Thumbnail
    warnings: tuple[ResultWarning, ...]
