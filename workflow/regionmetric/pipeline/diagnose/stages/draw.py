"""Each image's scored cells as a table, as GeoJSON and drawn on the image."""

from collections.abc import Sequence

import numpy as np

from regionmetric.files.marks.geojson import collection_bytes
from regionmetric.files.pictures.photos import open_picture
from regionmetric.files.pictures.sets import PictureFiles
from regionmetric.files.tables.delimited import columns_bytes
from regionmetric.pipeline.diagnose.cell_files import cell_outputs
from regionmetric.pipeline.diagnose.overlay import cell_colours, overlay, portrait
from regionmetric.pipeline.diagnose.records import CellScores, Drawn, Found, Sketch, Specimen
from regionmetric.pipeline.diagnose.stages.results import Results
from regionmetric.pipeline.engine.task import Task, Unit
from regionmetric.report.pictures import jpeg

_THUMBNAIL = 640


def diagnose_draw(
    task: Task,
    results: Unit[Results],
    chunk: int,
    cells: dict[str, list[Unit[Found]]],
    image: dict[str, PictureFiles | None],
    format_1: bool,
) -> Drawn:
    """`cells`, at each sweep point, and `image` are by id. A `format_1` model leaves unscored cells blank."""
    found, sketches = results.get(Results, f"views/{chunk}"), {}
    for name, view in found.views[chunk].items() if found else ():
        shapes, scores = cells[name][view.point].load(Found, "shapes").shapes, view.scores
        shapes = shapes.take(scores.counted if scores else np.zeros(len(shapes.numbers), bool))
        shares = scores.shares if scores else None
        table, features = cell_outputs(shapes, view.classes, shares, "" if format_1 else view.call)
        task.publish(f"cells/{name}.tsv", columns_bytes(table))
        task.publish(f"cells/{name}.geojson", collection_bytes(features))
        picture = open_picture(path, task.settings.photos) if (path := image[name]) else None
        photo, steps = (
            (picture.rgb(), np.divide(picture.levels[0], picture.shape)[::-1]) if picture else (None, 1)
        )
        centres, outlines = shapes.centres / steps, shapes.outlines
        outlines = outlines if np.all(steps == 1) else [outline / steps for outline in outlines]
        drawn = overlay(photo, centres, outlines, cell_colours(view.classes, shares, len(outlines)))
        task.publish(f"overlays/{name}.jpg", jpeg(drawn, quality=88))
        specimens = [
            Specimen(
                kind,
                merit,
                jpeg(portrait(photo, centres[cell], outlines[cell])),
                *shapes.centres[cell].tolist(),
            )
            for kind, merit, cell in (_extremes(scores, view.classes) if scores else ())
            if photo is not None
        ]
        sketches[name] = Sketch(jpeg(drawn, _THUMBNAIL, 70), view.classes, specimens)
    return Drawn(sketches)


def _extremes(scores: CellScores, classes: Sequence[str]) -> list[tuple[str, float, int]]:
    """The surest cell of each class among the ordinary ones, and the oddest: its kind, merit and place."""
    found = [("", float(scores.oddness.max()), int(scores.oddness.argmax()))]
    if scores.shares is not None:
        shares = scores.shares * (scores.oddness <= np.median(scores.oddness))[:, None]
        found += [
            (kind, float(one.max()), int(one.argmax())) for kind, one in zip(classes, shares.T, strict=True)
        ]
    return found
