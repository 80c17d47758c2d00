"""What the plan hands to the stages of the segment job."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from regionmetric.files.marks.mark_files import MarkFiles
from regionmetric.files.pictures.sets import PictureFiles
from regionmetric.picture.spans import Span
from regionmetric.pipeline.engine.task import Unit

if TYPE_CHECKING:
    from regionmetric.models.segment.segmentation import Segmentation
    from regionmetric.pipeline.segment.records import Adjacency, Embeddings, Scored, Superpixels


@dataclass(frozen=True)
class DescriptionUnits:
    """What a method builds on that does not depend on a picture's marks."""

    features: Unit["Superpixels"] | None = None
    graphs: Unit["Adjacency"] | None = None
    deep: Unit["Embeddings"] | None = None

    @property
    def failure(self) -> str | None:
        return next(filter(None, (unit.failure for unit in vars(self).values() if unit)), None)


@dataclass(frozen=True)
class PictureInputs:
    """All that a stage needs to learn from a picture, or to segment it."""

    photo: PictureFiles
    described: DescriptionUnits
    marking: MarkFiles = field(default_factory=MarkFiles)
    adjacent: list[DescriptionUnits] = field(default_factory=list)
    """The frames before and after it, if regions have neighbours in time."""
    start: Unit["Segmentation"] | None = None
    """Its own mask, if a sequence starts with it."""
    marked_times: list[int] | None = None
    """Of a long time series, the time points whose marks are read. None stands for all."""


@dataclass(frozen=True)
class Segmented:
    """The mask of a picture, or of a span of its time points."""

    fit: Unit["Segmentation"]
    times: Span | None = None


@dataclass(frozen=True)
class Attempt:
    """One method at one sweep point on one photo."""

    features: Unit["Superpixels"] | None
    spans: list[Segmented]
    score: Unit["Scored"] | None
