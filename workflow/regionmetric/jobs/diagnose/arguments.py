"""What the plan hands to the stages of the diagnose job."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from regionmetric.engine.task import Unit

if TYPE_CHECKING:
    from regionmetric.jobs.diagnose.records import Found


@dataclass(frozen=True)
class Image:
    id: str
    label: str | None
    group: str | None
    cells: list[Unit["Found"]]
    """At each sweep point; for a fit, at its own alone."""


@dataclass(frozen=True)
class Saving:
    """What model.h5 holds beside the fit."""

    settings: list[dict[str, Any]]
    """At each sweep point."""
    own_cells: bool
