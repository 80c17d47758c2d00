"""Find or read the cells of an image, or of some tiles of a slide, and describe them."""

from functools import lru_cache
from pathlib import Path

from regionmetric.files.pictures.photos import open_picture
from regionmetric.files.pictures.sets import PictureFiles
from regionmetric.models.diagnose.cells import DescribedCells
from regionmetric.models.diagnose.detector import read_detector
from regionmetric.models.diagnose.diagnoser import Diagnoser
from regionmetric.models.diagnose.spec import CellSpec, with_cell_settings
from regionmetric.picture.slide import SlideWindow
from regionmetric.pipeline.diagnose.records import Part, Patches
from regionmetric.pipeline.engine.task import Task, Unit

_read_detector = lru_cache(1)(read_detector)


def diagnose_deep(task: Task, image: PictureFiles, spec: CellSpec, pixel_size: float | None) -> Patches:
    return Patches(_model(task, spec, pixel_size).deep_patches(open_picture(image, task.settings.photos)))


def diagnose_cells(
    task: Task,
    image: PictureFiles | None,
    cells: Path | None,
    columns: list[str] | None,
    deep: Unit[Patches] | None,
    copies: bool,
    spec: CellSpec,
    pixel_size: float | None,
    detector: Path | None,
) -> DescribedCells:
    picture = open_picture(image, task.settings.photos) if image else None
    patches = deep.load(Patches).patches if deep else None
    model = _model(task, spec, pixel_size, detector)
    return model.describe(picture, cells, columns=columns, patches=patches, copies=copies)


def diagnose_tiles(
    task: Task,
    image: PictureFiles,
    windows: list[SlideWindow] | None,
    spec: CellSpec,
    pixel_size: float | None,
    detector: Path | None,
) -> Part:
    """Without `windows`, the plan could not read the slide, and this says why."""
    model = _model(task, spec, pixel_size, detector)
    slide = open_picture(image, task.settings.photos)
    if windows is None:
        windows = model.find_windows(slide) or []
    tiles = model.describe_windows(slide, windows)
    cells = [tile if isinstance(tile, DescribedCells) else None for tile in tiles]
    return Part(windows, cells, model.scale_of(slide))


def _model(task: Task, spec: CellSpec, pixel_size: float | None, detector: Path | None = None) -> Diagnoser:
    """One without weights, so that all fits and all models with this spec share the cells."""
    model = Diagnoser(settings=with_cell_settings(task.settings, pixel_size=pixel_size))
    model.spec = spec
    model.detector = _read_detector(detector) if detector else None
    return model
