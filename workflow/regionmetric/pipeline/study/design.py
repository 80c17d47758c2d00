"""The one description of a study, which planning writes and the results stage scores."""

from dataclasses import dataclass, field
from typing import Any, Literal

from regionmetric.pipeline.engine.task import Unit

Role = Literal["outer", "inner", "final", "own"]
"""outer: a fold, or with a blank name all that a saved model is applied to.
inner: a part of that fold's training items, to choose among sweep points.
final: trains on all labelled items, predicts the others, and gives the saved model.
own: an item of a fold that saw no truth, so that the other folds can choose its sweep point."""


@dataclass(frozen=True)
class Trial:
    """One method at one sweep point in one repeat, on the items at the positions `test`."""

    repeat: int
    point: int
    method: str
    role: Role
    fold: str
    test: list[int]
    unit: Unit[Any]


@dataclass
class Design:
    """Only `points` are chosen among: methods are compared, and seeds repeat the run."""

    methods: list[str]
    seeds: list[int]
    points: list[dict[str, Any]]
    """The swept values of each point; one empty point without a sweep."""
    trials: list[Trial] = field(default_factory=list)
    groups: list[str | None] = field(default_factory=list)
    """Of each item, such as its patient, for the jobs whose results stage does not see the sheet."""
    given_folds: bool = False
    """Whether the input named the folds."""


@dataclass
class Provenance:
    """What results.h5 and the report say of how a study was run."""

    versions: dict[str, str]
    settings: dict[str, Any]
    inputs: dict[str, str]
    """The digest of each file."""
    warnings: list[str]
    """Those of planning."""
    used: dict[str, list[Any]]
    """The settings that the run read, each with the values that it had."""
