"""Give the objects of one image their classes, sum the image up, and draw it."""

from pathlib import Path

from regionmetric.files.pictures.photos import open_picture
from regionmetric.files.pictures.sets import PictureFiles
from regionmetric.files.records import from_record
from regionmetric.models.measure.classes.classifier import CellClassifier
from regionmetric.models.measure.measurer import Measurer
from regionmetric.models.measure.records import Measurements
from regionmetric.pipeline.engine.task import Task, Unit
from regionmetric.pipeline.measure.drawing import draw
from regionmetric.pipeline.measure.loading import load_saved
from regionmetric.pipeline.measure.records import Classified, Fit
from regionmetric.pipeline.measure.summary import main_measurements, quantiles_of, summarise
from regionmetric.report.pictures import jpeg

_THUMBNAIL = 640


def measure_classes(
    task: Task, image: PictureFiles, measured: Unit[Measurements], fit: Unit[Fit] | None, model: Path | None
) -> Classified:
    """The classes come from this run's `fit`, from a saved `model`, from thresholds, or from nowhere."""
    settings = task.settings.measure
    measurer = Measurer(settings=task.settings)
    if fit:
        measurer.weights = from_record(CellClassifier, fit.load(Fit, "model").model)
    elif model:
        measurer.weights = load_saved(model).weights
    measurements = measurer.predict_features(measured.load(Measurements))
    task.notes.warnings += [(task.label, str(warning)) for warning in measurements.warnings]
    objects = measurements.objects
    classes = measurer.class_names
    main = main_measurements(objects, settings.classify)

    picture = open_picture(image, task.settings.photos)
    overlay, specimens = draw(picture, measurements, classes, main)
    task.publish(f"overlays/{task.label}.jpg", jpeg(overlay, quality=90))
    return Classified(
        classes,
        {name: objects[name] for name in ("predicted", "score") if name in objects},
        list(objects),
        list(measurements.children or ()),
        picture.times,
        summarise(measurements, classes, main, len(settings.thresholds) == 3),
        {name: quantiles_of(values) for name, values in main.items()},
        jpeg(overlay, _THUMBNAIL, 70),
        specimens,
    )
