"""Settings of the measure job."""

from typing import Literal, Self

from pydantic import Field, model_validator

from regionmetric.settings.section import Section


class MeasureSettings(Section):
    """Measuring objects, classifying them, and comparing conditions."""

    ring: float | None = Field(None, gt=0, le=200)
    """Also measure a ring of this many pixels around each object, as far as its neighbours allow."""
    ring_um: float | None = Field(None, gt=0)
    """The ring's width in micrometres, in place of `ring`. Needs a pixel size."""
    stains: Literal["h-dab", "h-e", "h-e-dab"] | None = None
    """In brightfield, also measure the optical density of each of these stains."""
    diameter: float = Field(12, ge=2, le=200)
    """The width in pixels of objects that are given only as centres."""
    min_area: float | None = Field(None, gt=0)
    """Objects of fewer pixels or voxels are left out."""
    max_area: float | None = Field(None, gt=0)
    """Objects of more pixels or voxels are left out."""
    border: bool = True
    """False leaves out the objects that the edge of the image cuts."""
    classify: str | None = None
    """The column of `objects.tsv` whose `thresholds` give the classes, such as `mean_dab`."""
    thresholds: tuple[float, ...] = Field((), max_length=3)
    """One gives the classes `negative` and `positive`; three give `negative`, `1+`, `2+`, `3+` and an
    H-score."""
    by: tuple[str, ...] | None = None
    """The columns of the sheet that make a condition. Empty: those whose values repeat."""
    pattern: str | None = None
    """Reads columns from the file names, such as `{well}_s{site}`."""

    @model_validator(mode="after")
    def _check_together(self) -> Self:
        if self.ring and self.ring_um:
            raise ValueError("give measure.ring or measure.ring_um, not both")
        if self.min_area and self.max_area and self.min_area > self.max_area:
            raise ValueError("measure.min_area is more than measure.max_area")
        if self.thresholds and not self.classify:
            raise ValueError("measure.thresholds need measure.classify, the column that they apply to")
        if list(self.thresholds) != sorted(set(self.thresholds)):
            raise ValueError("measure.thresholds must rise")
        return self
