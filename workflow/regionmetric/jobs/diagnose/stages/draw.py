"""Each image's scored cells as a table, as GeoJSON and drawn on the image."""

from collections.abc import Sequence

import numpy as np

from regionmetric.engine.task import Task, Unit
from regionmetric.files.geojson import geojson_bytes
from regionmetric.files.photos import read_photo
from regionmetric.files.sets import PictureFiles
from regionmetric.files.tables import tsv_bytes
from regionmetric.jobs.diagnose.overlay import cell_colours, class_colours, overlay
from regionmetric.jobs.diagnose.records import Drawn, Found, Shapes
from regionmetric.jobs.diagnose.stages.results import Results
from regionmetric.report.pictures import jpeg

_THUMBNAIL = 560


def diagnose_draw(
    task: Task,
    results: Unit[Results],
    chunk: int,
    cells: dict[str, list[Unit[Found]]],
    image: dict[str, PictureFiles | None],
) -> Drawn:
    """`cells`, at each sweep point, and `image` are by id."""
    found, thumbnails = results.get(Results, f"views/{chunk}"), {}
    for name, view in found.views[chunk].items() if found else ():
        shapes = cells[name][view.point].load(Found, "shapes").shapes
        outlines = np.split(shapes.corners, np.cumsum(shapes.corner_counts))[:-1]
        _publish_cells(task, name, shapes, outlines, view.classes, view.scores)
        photo = read_photo(path, task.settings.photos) if (path := image[name]) else None
        picture = overlay(
            photo, shapes.centres, outlines, cell_colours(view.classes, view.scores, len(outlines))
        )
        task.publish(f"overlays/{name}.jpg", jpeg(picture, quality=88))
        thumbnails[name] = jpeg(picture, _THUMBNAIL, 75), view.classes
    return Drawn(thumbnails)


def _publish_cells(
    task: Task,
    name: str,
    cells: Shapes,
    outlines: Sequence[np.ndarray],
    classes: Sequence[str],
    shares: np.ndarray | None,
) -> None:
    """Cells go out in the order in which they came. A method that only scores images leaves them blank."""
    order = np.argsort(cells.numbers)
    blank = [""] * len(order)
    called, scores = blank, {"score": np.full(len(order), np.nan)}
    if shares is not None:
        shares = shares[order].astype(float).round(5)
        called = [classes[best] for best in shares.argmax(axis=1)]
        scores = {"score": shares[:, 1] if len(classes) == 2 else shares.max(axis=1)}
        if len(classes) > 2:
            scores |= {f"score_{label}": shares[:, code] for code, label in enumerate(classes)}
    centres = cells.centres[order].round(3)
    labels = blank if cells.labels is None else cells.labels[order].tolist()
    columns = [cells.numbers[order].tolist(), *centres.T.tolist(), labels, called]
    rows = zip(*columns, *(values.tolist() for values in scores.values()), strict=True)
    task.publish(f"cells/{name}.tsv", tsv_bytes(["cell", "x", "y", "label", "predicted", *scores], rows))
    shapes = [outlines[cell] for cell in order]
    task.publish(
        f"cells/{name}.geojson", geojson_bytes(centres, shapes, called, scores, class_colours(classes))
    )
