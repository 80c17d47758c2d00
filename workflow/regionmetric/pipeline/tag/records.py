"""What the stages of the tag job hand on."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from regionmetric.files.records import Record
from regionmetric.learn.bags import Bags
from regionmetric.models.tag.records import Catalogue, Thumbnails
from regionmetric.pipeline.study.comparison import Comparison


@dataclass(frozen=True)
class RunBags:
    """All the bags of a run. An image that failed keeps its place, so that no position shifts."""

    bags: Bags
    catalogue: Catalogue
    y: np.ndarray
    groups: np.ndarray
    present: np.ndarray
    columns: list[str] | None
    thumbnails: Thumbnails | None


@dataclass(frozen=True)
class Predictions:
    """One method's tags for the `items` of a run, and what it learned."""

    items: np.ndarray
    scores: np.ndarray
    predicted: np.ndarray
    """(items, labels) booleans: the tags that each bag is given."""
    evidence: Sequence[Sequence[float]] = ()
    nearest: np.ndarray | None = None
    chosen: dict[str, float] = field(default_factory=dict)
    """These three are as in `Ranking`."""
    metrics: Record | None = None
    known: Catalogue | None = None
    """The training bags, where there is evidence or a model."""
    y: np.ndarray | None = None
    """Their labels, where they come from a saved model."""
    ranker: Any = None
    """The `Ranker` of the final fit, which loads as its record."""
    seen: list[int] = field(default_factory=list)
    """The positions of the items that a saved model has learned from, or from whose group it has."""


def unseen(parts: Sequence[Predictions]) -> Predictions:
    """The scores and tags of all the parts' items that are new to their model."""
    new = np.concatenate([~np.isin(part.items, part.seen) for part in parts])
    return Predictions(
        np.concatenate([part.items for part in parts])[new],
        np.concatenate([part.scores for part in parts])[new],
        np.concatenate([part.predicted for part in parts])[new],
    )


@dataclass
class MaskTags:
    """The tags that a photo is divided among."""

    point: int
    tags: list[int]
    """Its given or else its predicted ones, the likeliest first."""
    matches: list[Any] = field(default_factory=list)
    """For each of them and each region of the bag: `Catalogue.name` of the nearest training region."""
    seen: bool = False
    """Whether it was seen in training, so that its mask is not scored."""


@dataclass(frozen=True)
class Choice:
    comparison: Comparison
    mask_tags: dict[str, MaskTags]
    evidence: list[Any]
    """The main method's own rows of explanations.tsv."""


@dataclass
class Drawn:
    evidence: list[Any]
    overlaps: np.ndarray
    """(3, labels) pixels: in both masks and truth, in the masks, and in the truth."""
