"""What the plan hands to the stages of the diagnose job."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from regionmetric.models.diagnose.spec import CellSpec
from regionmetric.pipeline.engine.task import Unit

if TYPE_CHECKING:
    from regionmetric.models.diagnose.cells import DescribedCells
    from regionmetric.pipeline.diagnose.records import Part, ScoredParts


@dataclass(frozen=True)
class Source:
    """The described cells of an image, or those of a slide in parts."""

    cells: Unit["DescribedCells"] | None = None
    parts: list[Unit["Part"]] = field(default_factory=list)
    regions: Path | None = None
    region_fault: str = ""
    """What keeps the regions from applying to the image, if anything does."""
    seen: bool = False
    """Whether the saved model that is applied has learned from this image, or from its group."""
    scored: list[Unit["ScoredParts"]] = field(default_factory=list)
    """The `parts` as that model has scored them, a few at a time."""

    @property
    def failure(self) -> str | None:
        units: list[Unit[Any] | None] = [self.cells, *self.parts, *self.scored]
        return next(filter(None, (unit.failure for unit in units if unit)), None)


@dataclass(frozen=True)
class Image:
    id: str
    label: str | None
    group: str | None
    sources: list[Source]
    """At each sweep point; for a fit, at its own alone."""


@dataclass(frozen=True)
class Saving:
    """What model.h5 holds beside the weights. There are settings and a spec for each sweep point."""

    settings: list[dict[str, Any]]
    specs: list[CellSpec]
    detector: Path | None
    own_cells: bool
    fingerprints: list[str]
    """Those of the training images and their cell files."""
