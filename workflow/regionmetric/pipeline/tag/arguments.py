"""What the plan hands to the stages of the tag job."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from regionmetric.picture.spec import InputSpec
from regionmetric.pipeline.engine.task import Unit

if TYPE_CHECKING:
    from regionmetric.models.tag.records import PhotoRegions
    from regionmetric.pipeline.tag.records import RunBags


@dataclass(frozen=True)
class BagFiles:
    """One set of ready-made bags."""

    bags: list[Path]
    options: dict[str, Any]
    """The arguments of `read_bags`."""


@dataclass(frozen=True)
class Division:
    """The positions of the bags to train on and to tag, and how their features are scaled."""

    bags: Unit["RunBags"]
    train: list[int]
    test: list[int]
    scaling: str


@dataclass(frozen=True)
class Labelling:
    """All items of a run, with the columns of those of their labels that are learned."""

    ids: list[str]
    labels: list[list[int]]
    label_count: int
    groups: list[str | None]


@dataclass(frozen=True)
class Subject:
    """A photo to draw, with its regions at each sweep point."""

    id: str
    regions: list[Unit["PhotoRegions"]]
    truth: Path | None


@dataclass(frozen=True)
class ModelPlan:
    """What planning decides of the model of one sweep point."""

    settings: dict[str, Any]
    spec: InputSpec
