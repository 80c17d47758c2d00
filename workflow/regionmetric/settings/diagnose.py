"""Settings of the diagnose job."""

from pathlib import Path
from typing import Literal, Self

from pydantic import Field, model_validator

from regionmetric.limits import MAX_KERNEL_SAMPLES
from regionmetric.settings.section import Section

DIAMETERS = (4, 200)
DIAMETER = 12
DIAMETER_UM = 6


class CellSettings(Section):
    """Finding and describing cells."""

    pixel_size: float | None = Field(None, gt=0)
    """Micrometres a pixel, at the level that is read. A sheet's `pixel_size` column comes before it.
    Empty: `photos.pixel_size`, or what the file says."""
    diameter: float | None = Field(None, ge=DIAMETERS[0], le=DIAMETERS[1])
    """A typical nucleus's diameter in pixels: about 12 at 20x, 24 at 40x. Empty: 6 µm if the pixel size is
    known, or else 12; for `predict`, as in training."""
    diameter_um: float | None = Field(None, gt=0)
    """The diameter in micrometres, in place of `diameter`. Needs a pixel size."""
    detector: Path | None = None
    """The `model.h5` of an object model from `segment`, which then finds the cells."""
    contrast: float = Field(0.05, gt=0, le=1)
    """How far a nucleus must stand out from its surroundings. Lower finds more nuclei, and fainter ones."""
    normalise_stains: bool = True
    """Scale each image's haematoxylin and eosin to a common strength before anything is measured."""
    measurements: Literal["auto", "ignore", "add", "only"] = "auto"
    """What to do with the measurements in your own cell files: `ignore` them, `add` them to the features
    from the image, or use `only` them. `auto` is `ignore` if every row has an image, and `only` otherwise."""
    labels: bool = True
    """Learn from the labels in your own cell files. Without any, each cell takes its image's label."""
    neighbours: int = Field(5, ge=1, le=50)
    """How many of the nearest cells are a cell's neighbours."""

    def nucleus(self, pixel_size: float | None) -> float | None:
        """The diameter in pixels of this size, if the settings give one."""
        return self.diameter_um / pixel_size if self.diameter_um and pixel_size else self.diameter

    @property
    def pixels(self) -> float:
        """The diameter in pixels of images that are not resampled."""
        return self.nucleus(self.pixel_size) or DIAMETER

    @model_validator(mode="after")
    def _check_diameter(self) -> Self:
        if not DIAMETERS[0] <= self.pixels <= DIAMETERS[1]:
            raise ValueError(
                f"cells.diameter_um / cells.pixel_size is {self.pixels:.3g} pixels; "
                f"nuclei must be {DIAMETERS[0]} to {DIAMETERS[1]} pixels wide"
            )
        return self


class DiagnoseSettings(Section):
    """Classifying cells and calling images."""

    positive: str | None = None
    """With two labels, the one that counts as positive.
    Empty: the one that is not benign, normal, healthy, negative, 0 or the like."""
    rule: Literal["pooled", "any"] = "pooled"
    """How cells give their image's call. `pooled` learns it from the pooled cells, on inner folds.
    `any` is the paper's rule: one positive cell makes the image positive."""
    training_cells: int = Field(12_000, ge=20, le=200_000)
    """The most cells that a method learns from, drawn evenly from the training images."""
    metric_cells: int = Field(2000, ge=20, le=MAX_KERNEL_SAMPLES)
    """How many of those a metric is learned from. Time grows with its square."""
    landmarks: int = Field(500, ge=10, le=5000)
    """How many training cells the kernels compare every cell with."""
    inner_folds: int = Field(3, ge=2, le=20)
    """Folds within the training images, on which the image threshold is chosen."""
