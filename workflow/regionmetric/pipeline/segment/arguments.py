"""What the plan hands to the stages of the segment job."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from regionmetric.files.marks.legend import Box
from regionmetric.files.pictures.sets import PictureFiles
from regionmetric.pipeline.engine.task import Unit

if TYPE_CHECKING:
    from regionmetric.models.segment.records import Adjacency, Scored, Seen, Segmented, Superpixels


@dataclass(frozen=True)
class Marking:
    """Where one photo's seeds come from. An edit of another photo's box does not reach it."""

    seeds: Path | None = None
    trimap: Path | None = None
    colour_ids: dict[str, int] | None = None
    box: Box | None = None
    outlines: Path | None = None
    keep: dict[int, bool] | None = None

    def __bool__(self) -> bool:
        return bool(self.seeds or self.trimap or self.box or self.outlines)


@dataclass(frozen=True)
class Described:
    """What a method builds on that does not depend on a photo's seeds."""

    features: Unit["Superpixels"] | None = None
    graphs: Unit["Adjacency"] | None = None
    deep: Unit["Seen"] | None = None


@dataclass(frozen=True)
class Shot:
    """A picture with all that makes its `Frame`."""

    photo: PictureFiles
    described: Described
    marking: Marking = Marking()
    adjacent: list[Described] = field(default_factory=list)
    """The frames before and after it, if regions have neighbours in time."""
    start: Unit["Segmented"] | None = None
    """Its own mask, if a sequence starts with it."""


@dataclass(frozen=True)
class Attempt:
    """One method at one sweep point on one photo."""

    features: Unit["Superpixels"] | None
    fit: Unit["Segmented"]
    score: Unit["Scored"] | None
