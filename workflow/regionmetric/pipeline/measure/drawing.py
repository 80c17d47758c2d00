"""An image with its objects drawn in the colours of their classes, and pictures of typical objects."""

from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageDraw

from regionmetric.files.marks.legend import Colour, default_colour
from regionmetric.models.measure.records import Columns, Measurements
from regionmetric.picture.picture import COLOURS, Picture
from regionmetric.picture.slide import Slide
from regionmetric.pipeline.measure.records import Specimen
from regionmetric.report.pictures import jpeg

_UNCLASSIFIED = (255, 235, 0)
_GRADES = {
    "negative": (0, 200, 255),
    "positive": (255, 110, 0),
    "1+": (255, 235, 0),
    "2+": (255, 110, 0),
    "3+": (235, 20, 40),
}
_OVERVIEW = 3000
_PORTRAIT = 112
_SPECIMENS = 8  # of each class in an image


def class_colours(classes: Sequence[str]) -> dict[str, Colour]:
    if set(classes) <= _GRADES.keys():
        return {name: _GRADES[name] for name in classes}
    return {name: default_colour(number) for number, name in enumerate(classes, 1)}


def draw(
    picture: Picture, measurements: Measurements, classes: Sequence[str], main: Columns
) -> tuple[np.ndarray, list[Specimen]]:
    """The overlay, and typical objects of each class.

    A stack shows the plane of its first time point that cuts the most objects. A slide shows centres.
    """
    objects = measurements.objects
    colours = np.tile(np.array(_UNCLASSIFIED, np.uint8), (len(measurements), 1))
    for name, colour in class_colours(classes).items():
        colours[objects["predicted"] == name] = colour
    labels = photo = None
    if measurements.labels is None:
        overlay = _with_centres(picture, objects, colours)
        shown = np.arange(len(measurements))
    else:
        planes = measurements.labels[0]
        plane = int(np.argmax([np.count_nonzero(np.bincount(ids.ravel())[1:]) for ids in planes]))
        labels = planes[plane]
        photo = picture.rgb(plane) if picture.shown.channels == COLOURS else picture.composite(plane)
        overlay = _outlined(photo, labels, colours)
        shown = np.flatnonzero(np.bincount(labels.ravel())[1:])
        if measurements.children is not None and picture.planes == 1:
            _mark_children(overlay, measurements.children)

    specimens = []
    reach = max(round(1.3 * np.sqrt(np.median(objects["area"]) / picture.depth)), 12) if len(shown) else 0
    for name in classes or [""]:
        rows = shown[objects["predicted"][shown] == name] if name else shown
        for row in _typical(objects, list(main), rows):
            x, y = float(objects["x"][row]), float(objects["y"][row])
            window = np.s_[max(int(y) - reach, 0) : int(y) + reach, max(int(x) - reach, 0) : int(x) + reach]
            if photo is None or labels is None:
                portrait = np.array(Image.fromarray(picture.rgb(0, window)).resize((_PORTRAIT,) * 2))
            else:
                portrait = _portrait(photo[window], labels[window] == row + 1, colours[row])
            specimens.append(Specimen(name, x, y, jpeg(portrait)))
    return overlay, specimens


def _outlined(photo: np.ndarray, labels: np.ndarray, colours: np.ndarray) -> np.ndarray:
    edge = np.zeros(labels.shape, bool)
    for along, ids in ((edge, labels), (edge.T, labels.T)):
        differs = ids[1:] != ids[:-1]
        along[1:] |= differs
        along[:-1] |= differs
    edge &= labels > 0
    drawn = photo.copy()
    drawn[edge] = colours[labels[edge] - 1]
    return drawn


def _mark_children(overlay: np.ndarray, children: Columns) -> None:
    """A white cross on each that has a parent."""
    x, y = (np.rint(children[axis][children["parent"] != 0]).astype(int) for axis in "xy")
    for down, right in ((0, 0), (0, 1), (1, 0), (0, -1), (-1, 0)):
        rows = (y + down).clip(0, overlay.shape[0] - 1)
        columns = (x + right).clip(0, overlay.shape[1] - 1)
        overlay[rows, columns] = 255


def _with_centres(picture: Picture, objects: Columns, colours: np.ndarray) -> np.ndarray:
    overview = Slide(picture).overview(max(picture.shape) / _OVERVIEW)
    image = Image.fromarray(overview.photo)
    canvas = ImageDraw.Draw(image)
    centres = np.column_stack([objects["x"], objects["y"]]) / overview.steps
    for colour in np.unique(colours, axis=0):
        canvas.point(centres[(colours == colour).all(axis=1)].ravel().tolist(), tuple(colour.tolist()))
    return np.asarray(image)


def _typical(objects: Columns, names: Sequence[str], rows: np.ndarray) -> list[int]:
    """The `rows` that are nearest to the middle of their ranks in all these measurements."""
    distances = np.zeros(len(rows))
    for name in names:
        ordered = np.sort(values := objects[name][rows])
        ranks = np.searchsorted(ordered, values, "left") + np.searchsorted(ordered, values, "right")
        distances += (ranks / max(len(rows), 1) - 1) ** 2
    return rows[np.lexsort((distances, objects["border"][rows]))[:_SPECIMENS]].tolist()


def _portrait(photo: np.ndarray, inside: np.ndarray, colour: np.ndarray) -> np.ndarray:
    zoom = _PORTRAIT / max(inside.shape)
    size = max(round(inside.shape[1] * zoom), 1), max(round(inside.shape[0] * zoom), 1)
    enlarged = np.asarray(Image.fromarray(photo).resize(size))
    mask = np.asarray(Image.fromarray(inside.astype(np.float32)).resize(size)) > 0.5
    return _outlined(enlarged, mask.astype(np.int32), colour[None])
