"""All the settings of one run."""

from pathlib import Path
from typing import Any, Literal

from pydantic import Field

from regionmetric.settings.diagnose import CellSettings, DiagnoseSettings
from regionmetric.settings.learn import KernelSettings, NimeSettings
from regionmetric.settings.measure import MeasureSettings
from regionmetric.settings.networks import DeepSettings
from regionmetric.settings.photos import PhotoSettings
from regionmetric.settings.section import Section
from regionmetric.settings.segment import SegmentSettings
from regionmetric.settings.superpixels import SuperpixelSettings
from regionmetric.settings.tag import BagSettings, TagSettings


class Settings(Section):
    """What to run, on which files."""

    job: Literal["segment", "measure", "diagnose", "tag", "predict", "adapt"] = "segment"
    """The job to run."""
    input: Path | None = None
    """Segment: a folder of photos, or one. Measure: a folder or a sheet. Diagnose and adapt: a sheet.
    Tag: a sheet, or ready-made bags.
    Predict: any of these, or a folder of images."""
    seeds: Path | None = None
    """Segment: a folder of stroke files, or one."""
    trimaps: Path | None = None
    """Segment: a folder of trimaps, or one, in place of `seeds`."""
    objects: Path | None = None
    """Segment: a folder of outlines (label images, GeoJSON or ROI sets), or one, in place of `seeds`.
    Measure: a `model.h5` of segment, or a folder of label images, GeoJSON, ROI sets or centres."""
    children: Path | None = None
    """Measure: the objects to count within the others, such as foci, given like `objects`."""
    whole_cells: Path | None = None
    """Measure: the cells around the objects, given like `objects`, in place of `measure.ring`."""
    clicks: Path | None = None
    """Measure: a folder of tables with `x`, `y` and `label`, or of QuPath's points."""
    truth: Path | None = None
    """Segment and tag: a folder of true masks, or one, to score against."""
    model: Path | None = None
    """Predict and adapt: the `model.h5` of an earlier run."""
    demo: bool | Literal["micrographs"] = False
    """Runs the job on its built-in example, in place of `input`. Segment has a second one, `micrographs`."""
    out: Path = Path("results")
    """The output folder."""
    methods: tuple[str, ...] = ()
    """The methods to compare; the first is the main one. Empty: `nime-plus`; `objects` with
    outlines; `rb2c-plus` for tag."""
    features: Literal["handcrafted", "dinov2", "sam2"] = "handcrafted"
    """How regions are described. `dinov2` and `sam2` (segment only) need the extra `deep`."""
    seed: int = Field(0, ge=0, lt=2**31)
    """Seeds the folds and every random choice."""
    repeats: int = Field(1, ge=1, le=100)
    """Runs everything this many times, with seeds counting up from `seed`. The first gives the outputs."""
    folds: int | None = Field(None, ge=2, le=1000)
    """Folds to make when the input has no `fold` column. Empty: 10 for diagnose, up to 10 for
    adapt, 5 otherwise."""
    shards: int | None = Field(None, ge=1, le=10_000)
    """Jobs for each per-image stage. Empty: chosen from the number of images on the first run."""
    sweep: dict[str, list[Any]] = Field(default_factory=dict)
    """Values to try, by dotted key; every combination is run."""

    photos: PhotoSettings = Field(default_factory=PhotoSettings)
    superpixels: SuperpixelSettings = Field(default_factory=SuperpixelSettings)
    cells: CellSettings = Field(default_factory=CellSettings)
    bags: BagSettings = Field(default_factory=BagSettings)
    deep: DeepSettings = Field(default_factory=DeepSettings)
    kernels: KernelSettings = Field(default_factory=KernelSettings)
    nime: NimeSettings = Field(default_factory=NimeSettings)
    segment: SegmentSettings = Field(default_factory=SegmentSettings)
    measure: MeasureSettings = Field(default_factory=MeasureSettings)
    diagnose: DiagnoseSettings = Field(default_factory=DiagnoseSettings)
    tag: TagSettings = Field(default_factory=TagSettings)
