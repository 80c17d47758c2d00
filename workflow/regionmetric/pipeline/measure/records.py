"""What the stages of the measure job hand to each other."""

from dataclasses import dataclass, field

import numpy as np

from regionmetric.files.records import Record
from regionmetric.models.measure.records import Columns, Measurements
from regionmetric.picture.slide import SlideWindow
from regionmetric.pipeline.measure.conditions import Estimate
from regionmetric.pipeline.study.results import Outcome


@dataclass(frozen=True)
class Part:
    """Some windows of a slide, each with its objects."""

    windows: list[SlideWindow]
    measurements: list[Measurements]


@dataclass(frozen=True)
class Fit:
    """A method's classifier, and how it called the clicked objects when they were held out."""

    model: Record
    classes: list[str]
    clicks: int
    missed: dict[str, int]
    """The clicks that hit no object, by image."""
    true: list[str]
    predicted: list[str]
    groups: list[str]
    """The group, or else the image, of each held-out click."""
    whole_images: bool
    """Whether the folds left out whole images."""
    importances: list[tuple[str, float]]


@dataclass(frozen=True)
class Specimen:
    """A picture of an object that is typical of its class in its image."""

    class_name: str
    x: float
    y: float
    picture: bytes


@dataclass(frozen=True)
class Classified:
    """The classes of one image's objects, and what the tables and the report say of the image."""

    classes: list[str]
    added: Columns
    """The columns `predicted` and `score`, if there are classes."""
    object_columns: list[str]
    child_columns: list[str]
    frames: int
    summary: dict[str, float | None]
    """Its numbers in items.tsv."""
    quantiles: dict[str, np.ndarray]
    """Evenly spaced ones of each main measurement."""
    thumbnail: bytes
    specimens: list[Specimen]


@dataclass
class Results(Outcome):
    classes: list[str]
    items: list[Record]
    left_out: dict[str, int]
    by: list[str]
    unit_kind: str
    estimates: list[Estimate]
    fit: Fit | None = None
    """That of the main method, without its model."""
    methods: list[str] = field(default_factory=list)
