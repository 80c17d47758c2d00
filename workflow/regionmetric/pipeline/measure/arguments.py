"""What the plan hands to the stages of the measure job."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from regionmetric.files.pictures.sets import PictureFiles


@dataclass(frozen=True)
class Inputs:
    """All that the measurements of one image come from. A role is `objects`, `children` or `whole_cells`."""

    image: PictureFiles
    pixel_size: float | None
    """That of the sheet, which comes before the file's."""
    regions: Path | None
    files: dict[str, Path]
    """The file with this image's objects, by role."""
    finders: dict[str, Path]
    """The model.h5 that finds the objects, by role. It is one of segment, or one of measure that holds it."""


@dataclass(frozen=True)
class Item:
    """An image's place in the experiment."""

    id: str
    columns: dict[str, str]
    """Its cells of the sheet, and what `measure.pattern` reads from its name."""
    unit: str
    """The name of the independent sample that it belongs to."""


@dataclass(frozen=True)
class Experiment:
    items: list[Item]
    by: list[str]
    """The columns that make a condition."""
    unit_kind: str
    """`image`, `replicate`, `well` or `group`."""
    control: list[str]
    """The values of `by` in the condition that the others are compared with."""


@dataclass(frozen=True)
class Saving:
    """What model.h5 holds beside the weights."""

    settings: dict[str, Any]
    finders: dict[str, Path]
    given: list[str]
    """The roles whose objects came in files."""
    value_type: str | None
    """That of the images, if their intensities decide the classes."""
