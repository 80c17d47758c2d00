"""The models and pictures that the stages of the measure job work with."""

from functools import lru_cache
from pathlib import Path
from typing import Any

from regionmetric.errors import InputError
from regionmetric.files.pictures.photos import Paths, open_picture
from regionmetric.files.pictures.sets import PictureFiles
from regionmetric.files.records import Record, to_record
from regionmetric.models.loading import load
from regionmetric.models.measure.measurer import Measurer
from regionmetric.models.segment.segmenter import Segmenter
from regionmetric.picture.picture import Picture
from regionmetric.settings.photos import PhotoSettings
from regionmetric.settings.run import Settings


def load_saved(path: Path) -> Any:
    """The model in a file, which a job reads once for all its images."""
    return _load(path, path.stat().st_mtime_ns)


@lru_cache(3)
def _load(path: Path, changed: int) -> Any:
    return load(path)


def load_finder(path: Path, role: str) -> Segmenter:
    """A model of segment, or the one that a model of measure has for this role."""
    model = load_saved(path)
    finder = model.finders.get(role) if isinstance(model, Measurer) else model
    if not isinstance(finder, Segmenter):
        raise InputError(f"{path}: this model of {model.job} finds no {role}; give the model.h5 of segment")
    return finder


def measurer_of(settings: Settings | Record, finders: dict[str, Path], method: str | None = None) -> Measurer:
    segmenters: dict[str, Any] = {role: load_finder(path, role) for role, path in finders.items()}
    return Measurer(method, settings, **segmenters)


def open_image(image: PictureFiles, pixel_size: float | None, settings: PhotoSettings) -> Picture:
    """The sheet's `pixel_size` comes before the file's."""
    if pixel_size:
        settings = settings.model_copy(update={"pixel_size": pixel_size, "trust_files": False})
    return open_picture(image, settings)


def scan_windows(paths: Paths, settings: PhotoSettings, finders: dict[str, tuple[Path, str]]) -> list[Record]:
    """The windows of a slide. A finder comes with its digest, so that a new model is scanned anew."""
    model = measurer_of({}, {role: path for role, (path, _) in finders.items()})
    return to_record(model.find_windows(open_picture(paths, settings)))
