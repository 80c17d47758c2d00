"""Settings of the tag job."""

from pathlib import Path
from typing import Literal

from pydantic import Field

from regionmetric.settings.section import Section


class BagSettings(Section):
    """Bags of regions and the bag-to-class distance."""

    regions: int = Field(16, ge=2, le=200)
    """About how many superpixels an image is cut into."""
    k1: int = Field(5, ge=1, le=200)
    """The paper's K1: how many of a label's nearest training regions a region is compared with."""
    k2: int = Field(8, ge=1, le=100_000)
    """The paper's K2: how many of an image's regions, those nearest to a label, count for it."""
    c: float | None = Field(None, gt=0, le=1e9)
    """The weight of the mean ranking loss against the size of the learned metrics. Empty: `m-rb2c` and
    `cm-rb2c` choose it on inner folds, and `rb2c-plus` takes 3000."""
    scaling: Literal["auto", "z-score", "rank", "none"] = "auto"
    """How features are scaled within each fold. `rank` gives normal scores of the ranks. `auto` is `rank` for
    `rb2c-plus` and `z-score` for the others."""


class TagSettings(Section):
    """Tagging images."""

    labels: int | None = Field(None, ge=2)
    """Keep only this many of the most frequent labels; the paper keeps 20. Empty: all."""
    fixed_count: bool = False
    """Give every item as many tags as a training item usually has, as the paper's methods do. Otherwise
    `rb2c-plus` decides on each tag."""
    share_photos: bool | None = None
    """True puts the ids and small copies of the training photos into `model.h5`. False also leaves all photos
    out of the report. Empty: the report has photos, and `model.h5` has none."""
    test: Path | None = None
    """A second sheet or file of bags. Methods are then trained on `input` and scored on this one."""
    holdout: str | None = Field(None, min_length=1)
    """Score only the fold of this name, after training on the others; seeded folds count from 0. Empty:
    `test` if the given folds are `train` and `test`, and otherwise each fold in turn."""
    matlab_instances: Literal["auto", "rows", "columns"] = "auto"
    """How the instances lie in the cells of a MATLAB file. `auto`: along the side whose length varies."""
