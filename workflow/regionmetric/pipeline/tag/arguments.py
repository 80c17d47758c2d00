"""What the plan hands to the stages of the tag job."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from regionmetric.pipeline.engine.task import Unit

if TYPE_CHECKING:
    from regionmetric.models.tag.records import Bag, Gathered


@dataclass(frozen=True)
class BagFiles:
    """One set of ready-made bags."""

    bags: list[Path]
    options: dict[str, Any]
    """The arguments of `read_bags`."""


@dataclass(frozen=True)
class Division:
    """The positions of the bags to train on and to tag, and how their features are scaled."""

    bags: Unit["Gathered"]
    train: list[int]
    test: list[int]
    scaling: str


@dataclass(frozen=True)
class Labelling:
    """All items of a run. A label is its column, or -1 if it is not learned."""

    ids: list[str]
    labels: list[list[int]]
    label_count: int
    groups: list[str | None]


@dataclass(frozen=True)
class Subject:
    """A photo to draw, with its regions at each sweep point."""

    id: str
    regions: list[Unit["Bag"]]
    truth: Path | None


@dataclass(frozen=True)
class Sight:
    """How the pictures of one model are seen. The defaults are those of format 1."""

    channels: tuple[str, ...] | None = None
    values: str | None = None
    """The number type of the pictures, if their regions are also described by each channel's own values."""
