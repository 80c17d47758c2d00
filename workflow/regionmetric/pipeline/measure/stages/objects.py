"""Find or read the objects of an image, or of some windows of a slide, and measure them."""

from functools import lru_cache

from regionmetric.files.pictures.sets import PictureFiles
from regionmetric.models.measure.records import Measurements
from regionmetric.picture.picture import Picture
from regionmetric.picture.slide import SlideWindow
from regionmetric.pipeline.engine.task import Task, Unit
from regionmetric.pipeline.measure.arguments import Inputs
from regionmetric.pipeline.measure.loading import measurer_of, open_image
from regionmetric.pipeline.measure.records import Part
from regionmetric.settings.photos import PhotoSettings


def measure_objects(task: Task, inputs: Inputs, describe: bool) -> Measurements:
    picture = open_image(inputs.image, inputs.pixel_size, task.settings.photos)
    model = measurer_of(task.settings, inputs.finders)
    # Clicks may lie in any frame, but only the first is drawn.
    return model.measure(
        picture, **inputs.files, regions=inputs.regions, describe=describe, all_labels=describe
    )


def measure_windows(task: Task, inputs: Inputs, windows: list[SlideWindow] | None, describe: bool) -> Part:
    """Without `windows`, the plan could not read the slide, and this says why."""
    slide = _open_slide(inputs.image, inputs.pixel_size, task.settings.photos.model_dump_json())
    model = measurer_of(task.settings, inputs.finders)
    if windows is None:
        windows = model.find_windows(slide)
    measured = [
        model.measure_window(slide, window, **inputs.files, regions=inputs.regions, describe=describe)
        for window in windows
    ]
    return Part(windows, measured)


def measure_slide(task: Task, inputs: Inputs, parts: list[Unit[Part]]) -> Measurements:
    windows = [window for unit in parts for window in unit.load(Part, "windows").windows]
    measured = (window for unit in parts for window in unit.load(Part, "measurements").measurements)
    model = measurer_of(task.settings, inputs.finders)
    slide = open_image(inputs.image, inputs.pixel_size, task.settings.photos)
    return model.join_windows(slide, windows, measured)


@lru_cache(1)
def _open_slide(image: PictureFiles, pixel_size: float | None, settings: str) -> Picture:
    """A model reads the files of a slide's objects once for as long as it is given the same picture."""
    return open_image(image, pixel_size, PhotoSettings.model_validate_json(settings))
