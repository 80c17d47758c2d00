"""Each image's scored cells as a table, as GeoJSON and drawn on the image."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from regionmetric.files.marks.geojson import cell_features, collection_bytes
from regionmetric.files.pictures.photos import open_picture
from regionmetric.files.pictures.sets import PictureFiles
from regionmetric.files.tables.delimited import columns_bytes
from regionmetric.models.diagnose.cells import CellShapes, DescribedCells, steps_of
from regionmetric.models.diagnose.diagnosis import CellScores, cell_columns
from regionmetric.models.diagnose.labels import UNDECIDED
from regionmetric.models.diagnose.overlay import (
    UNDECIDED_COLOUR,
    captioned,
    class_colours,
    colours_of,
    overlay,
    portrait,
)
from regionmetric.models.diagnose.spec import CellSpec
from regionmetric.pipeline.diagnose.records import Drawn, Sketch, Specimen
from regionmetric.pipeline.diagnose.stages.results import Results
from regionmetric.pipeline.engine.task import Task, Unit
from regionmetric.report.pictures import jpeg

_THUMBNAIL = 640
_NO_MEASUREMENTS = ("cell", "x", "y", "label", "predicted")


def diagnose_draw(
    task: Task,
    results: Unit[Results],
    chunk: int,
    cells: dict[str, list[Unit[DescribedCells]]],
    image: dict[str, PictureFiles | None],
    spec: CellSpec,
) -> Drawn:
    """`cells`, at each sweep point, and `image` are by id."""
    outcome = results.get(Results, f"scored/{chunk}")
    sketches = {}
    for name, scored in outcome.scored[chunk].items() if outcome else ():
        scores = scored.scores
        assert scores is not None
        classes = scores.classes
        shapes = cells[name][scored.point].load(DescribedCells, "shapes").shapes.take(scores.counted)
        table = cell_columns(shapes, scores)
        task.publish(f"cells/{name}.tsv", columns_bytes(table))
        task.publish(f"cells/{name}.geojson", collection_bytes(as_geojson(table, shapes, classes)))
        picture = spec.conform(open_picture(files, task.settings.photos)) if (files := image[name]) else None
        photo = picture.rgb() if picture else None
        steps = steps_of(picture)
        drawn = overlay(photo, shapes, colours_of(scores, len(shapes.numbers)), steps)
        if scores.undecided:
            drawn = captioned(drawn, f"{UNDECIDED}: {', '.join(scored.warning_kinds)}")
        task.publish(f"overlays/{name}.jpg", jpeg(drawn, quality=88))
        specimens = []
        if photo is not None and len(outlines := shapes.outlines):
            for kind, merit, cell in _extremes(scores):
                shown = portrait(photo, shapes.centres[cell] / steps, outlines[cell] / steps)
                specimens.append(Specimen(kind, merit, jpeg(shown), *shapes.centres[cell].tolist()))
        thumbnail = jpeg(drawn, _THUMBNAIL, 70) if scored.shown else b""
        sketches[name] = Sketch(thumbnail, classes, specimens)
    return Drawn(sketches)


def as_geojson(table: dict[str, Any], cells: CellShapes, classes: Sequence[str]) -> Iterator[dict[str, Any]]:
    """The rows of `cell_columns` as features with outlines."""
    outlines = cells.outlines
    return cell_features(
        np.column_stack([table["x"], table["y"]]),
        [outlines[cell] for cell in np.argsort(cells.numbers)],
        table["predicted"],
        {name: values for name, values in table.items() if name not in _NO_MEASUREMENTS},
        {UNDECIDED: UNDECIDED_COLOUR} | class_colours(classes),
    )


def _extremes(scores: CellScores) -> Iterator[tuple[str, float, int]]:
    """The farthest outlier, and each class's surest cell among the ordinary ones: kind, merit and place."""
    outliers = scores.outlier_scores
    assert outliers is not None
    yield "", float(outliers.max()), int(outliers.argmax())
    if scores.shares is not None:
        ordinary = scores.shares * (outliers <= np.median(outliers))[:, None]
        for kind, shares in zip(scores.classes, ordinary.T, strict=True):
            yield kind, float(shares.max()), int(shares.argmax())
