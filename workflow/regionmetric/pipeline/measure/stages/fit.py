"""Learn the classes from the clicks, and score the method on clicks that it did not see."""

from pathlib import Path

from regionmetric.errors import warn
from regionmetric.files.marks.clicks import read_clicks
from regionmetric.files.records import to_record
from regionmetric.models.measure.classes.classifier import CellClassifier
from regionmetric.models.measure.classes.clicks import clicked_labels
from regionmetric.models.measure.classes.evaluate import cross_validate, importances
from regionmetric.models.measure.records import Clicks, Examples, Measurements
from regionmetric.pipeline.engine.task import Task, Unit
from regionmetric.pipeline.measure.records import Fit
from regionmetric.text import listed, word_key


def measure_fit(
    task: Task,
    method: str,
    measured: dict[str, Unit[Measurements]],
    clicks: dict[str, Path],
    groups: dict[str, str],
) -> Fit:
    """All three tables are by the images' ids."""
    examples = []
    example_groups = []
    missed = {}
    clicked = []
    for name, unit in measured.items():
        if (measurements := unit.get(Measurements)) is None:
            if name in clicks:
                warn(f"the clicks of {name} are not used, since it could not be measured")
            continue
        labels = [""] * len(measurements)
        if name in clicks:
            points = Clicks(*read_clicks(clicks[name]))
            labels, missed[name] = clicked_labels(measurements, points)
            clicked += points.labels
        assert measurements.description is not None
        examples.append(Examples(measurements.description, labels))
        example_groups.append(groups.get(name, name))
    classifier = CellClassifier.fit(examples, method, task.settings)
    known = set(map(word_key, classifier.classes))
    if lost := sorted({label for label in clicked if word_key(label) not in known}):
        warn(f"no click of {listed(lost)} is on a measured object, so no object gets that class")
    validation = cross_validate(examples, example_groups, method, task.settings)
    return Fit(
        to_record(classifier),
        classifier.classes,
        len(clicked),
        missed,
        validation.true,
        validation.predicted,
        [example_groups[picture] for picture in validation.pictures],
        validation.by_image,
        importances(examples, method, task.settings),
    )
