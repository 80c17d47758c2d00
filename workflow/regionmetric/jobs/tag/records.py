"""What the methods and stages of the tag job hand on."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from regionmetric.files.records import Record
from regionmetric.jobs.tag.catalogue import Album, Catalogue
from regionmetric.learn.bags import Bags


class Ranking(NamedTuple):
    scores: np.ndarray
    """(queries, labels), finite; higher is more relevant."""
    chosen: dict[str, float]
    """The settings that the training bags chose."""
    evidence: Sequence[Sequence[float]] = ()
    """The regions behind the tags, by bag and then from the best down. Each is the label, the region's row
    among the queries' instances, the label's score for that region alone (less the mean of all labels), and
    the row of its nearest training instance among the bags with the label."""


@dataclass(frozen=True)
class Bag:
    """A photo's regions, with a small JPEG of it and a PNG of their numbers."""

    instances: np.ndarray
    picture: bytes
    regions: bytes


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
    """(items, labels) booleans: each bag's best labels, as many as a training bag usually has."""
    evidence: Sequence[Sequence[float]]
    chosen: dict[str, float]
    metrics: Record | None
    known: Catalogue | None = None
    """The training bags, where there is evidence or a model."""
    y: np.ndarray | None = None
    """Their labels, where they come from a saved model."""
    model: Record = field(default_factory=dict)
    """Of the final fit: its scaling, its tagger, and the positions that it was trained on."""
