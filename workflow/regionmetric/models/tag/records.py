"""What the methods and stages of the tag job hand on."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from regionmetric.files.records import Record
from regionmetric.learn.bags import Bags
from regionmetric.pipeline.study.comparison import Comparison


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

    def name(self, rows: np.ndarray) -> list[Any]:
        """Each row's bag id and number; empty for -1."""
        bags = (np.searchsorted(self.starts, rows, side="right") - 1).tolist()
        numbers = self.numbers[rows].tolist()
        return [[self.ids[bag], n] if bag >= 0 else [] for bag, n in zip(bags, numbers, strict=True)]

    def take(self, index: np.ndarray) -> "Catalogue":
        numbers = Bags(self.numbers, self.starts).take(index)
        return Catalogue([self.ids[i] for i in index], numbers.starts, numbers.instances)


@dataclass(frozen=True)
class Album:
    """Many small files in one, since HDF5 is slow with thousands of datasets."""

    content: bytes
    starts: np.ndarray

    @classmethod
    def of(cls, files: Sequence[bytes]) -> "Album":
        return cls(b"".join(files), np.cumsum([0, *map(len, files)]))

    def __getitem__(self, index: int) -> bytes:
        return self.content[self.starts[index] : self.starts[index + 1]]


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
    pieces: bytes
    """A PNG of their numbers, from 1, at the working size."""
    shape: tuple[int, int]
    """The photo's own."""


@dataclass(frozen=True)
class Bag:
    """A photo's regions, with a small JPEG of it and a PNG of their numbers."""

    instances: np.ndarray
    picture: bytes
    regions: bytes
    mosaic: Mosaic


@dataclass(frozen=True)
class Gathered:
    """All the bags of a run. An image that failed keeps its place, so that no position shifts."""

    bags: Bags
    catalogue: Catalogue
    y: np.ndarray
    groups: np.ndarray
    present: np.ndarray
    columns: list[str] | None
    pictures: dict[str, Album] | None
    """The two kinds of picture of `Bag`, by their names there."""


@dataclass(frozen=True)
class Tags:
    """One method's tags for the `items` of a run, and what it learned."""

    items: np.ndarray
    scores: np.ndarray
    predicted: np.ndarray
    """(items, labels) booleans: the tags that each bag is given."""
    evidence: Sequence[Sequence[float]]
    chosen: dict[str, float]
    metrics: Record | None
    known: Catalogue | None = None
    """The training bags, where there is evidence or a model."""
    y: np.ndarray | None = None
    """Their labels, where they come from a saved model."""
    model: Record = field(default_factory=dict)
    """Of the final fit: its scaling, its tagger, and the positions that it was trained on."""
    nearest: np.ndarray | None = None
    """As in `Ranking`."""
    seen: list[int] = field(default_factory=list)
    """The positions of the items that a saved model has learned from, or from whose group it has."""

    def unseen(self) -> "Tags":
        """The scores and tags of the items that are new to the model."""
        new = ~np.isin(self.items, self.seen)
        return Tags(self.items[new], self.scores[new], self.predicted[new], (), {}, None)


@dataclass(frozen=True)
class Located:
    assigner: Any = None
    """An `Assigner`, which loads as its record. A model of format 1 has none."""


@dataclass
class Verdict:
    """What a photo is divided among."""

    point: int
    tags: list[int]
    """Its own or else its predicted ones, the likeliest first."""
    matches: list[Any] = field(default_factory=list)
    """For each of them and each region of the bag: `Catalogue.name` of the nearest training region."""
    seen: bool = False
    """Whether it was seen in training, so that its mask is not scored."""


@dataclass(frozen=True)
class Choice:
    comparison: Comparison
    verdicts: dict[str, Verdict]
    evidence: list[Any]
    """The main method's own rows of explanations.tsv."""


@dataclass
class Drawn:
    evidence: list[Any]
    overlaps: np.ndarray
    """(3, labels) pixels: in both masks and truth, in the masks, and in the truth."""
