"""From a photo, the user's own cells, or both, to described cells with outlines."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import compress
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw

from regionmetric.errors import InputError
from regionmetric.files.marks.cell_list import Cells
from regionmetric.limits import MAX_CELLS
from regionmetric.models.diagnose.canvas import Canvas
from regionmetric.models.diagnose.cells import CellShapes, DescribedCells
from regionmetric.models.diagnose.features import MEASURED, CellFeatures
from regionmetric.models.diagnose.measurements import readable
from regionmetric.models.diagnose.other_labs import in_other_labs
from regionmetric.models.diagnose.patches import with_patches
from regionmetric.models.diagnose.spec import CellSpec
from regionmetric.picture.picture import Window
from regionmetric.picture.scanned import without_black
from regionmetric.regions.appearance import appearance
from regionmetric.regions.cell_features import describe_cells
from regionmetric.regions.contours import find_contours
from regionmetric.regions.stains import unmixing
from regionmetric.regions.tiles import inside, pixels_of
from regionmetric.settings.diagnose import CellSettings
from regionmetric.text import word_key

Outlines = Sequence[NDArray[np.floating] | None]


class _OutlinedCells(NamedTuple):
    """Positions are in the pixels of the photo as it was given."""

    features: CellFeatures
    numbers: NDArray[np.intp]
    outlines: Sequence[NDArray[np.floating]]

    def within(self, window: Window) -> "_OutlinedCells":
        kept = np.zeros(len(self.numbers), bool)
        kept[inside(self.features.centres[:, ::-1].astype(np.intp), window)] = True
        outlines = list(compress(self.outlines, kept))
        return _OutlinedCells(self.features.take(kept), self.numbers[kept], outlines)


def describe(
    photo: NDArray[np.uint8] | None,
    given: Cells | None,
    settings: CellSettings,
    spec: CellSpec,
    pixel_size: float | None = None,
    columns: Sequence[str] | None = None,
    scanned: NDArray[np.bool_] | None = None,
    patches: NDArray[np.floating] | None = None,
    *,
    copies: bool = False,
    zoom: float | None = None,
) -> DescribedCells:
    """Describe the `given` cells, or those found in the photo.

    pixel_size: the photo's, in µm.
    columns: the measurements to take, where the settings ask for measurements; by default all.
    scanned: (h, w), false where the photo shows nothing.
    patches: DINOv2's features of the photo, which are added to those of the cells.
    copies: also describe parts of the photo as other labs might show them, to learn from.
    zoom: the factor that brings the photo to the model's scale, if it is known already.
    """
    measured = settings.measurements in ("add", "only") or photo is None
    columns, values = _measurements(given, columns) if measured else ([], np.empty((len(given or ()), 0)))
    cells = None if given is None else _in_order(given, columns, values, settings.labels)
    zoom = 1 if photo is None else zoom or spec.zoom(settings, pixel_size)
    altered = []
    if photo is not None:
        if given is None:
            scanned = without_black(photo, scanned, spec.diameter / zoom)
        canvas = Canvas.of(photo, scanned, zoom)
        listed = cells
        cells = _on_canvas(canvas, given, listed, settings, spec)
        if copies and len(cells.features) and settings.measurements != "only":
            centres = canvas.inwards(cells.features.centres)
            for copy in in_other_labs(canvas, centres, spec.diameter):
                shown = listed and listed.within(copy.window)
                altered.append(_on_canvas(copy, given, shown, settings, spec).features)
    assert cells is not None
    features = replace(cells.features, calibrated=bool(pixel_size and spec.pixel_size))
    table = readable(
        features, spec.diameter / zoom * (pixel_size or 1), "um" if pixel_size else "px", columns
    )
    shapes = CellShapes(
        centres=features.centres,
        labels=features.labels,
        numbers=cells.numbers,
        corners=np.concatenate([np.empty((0, 2)), *cells.outlines]),
        corner_counts=np.array([len(outline) for outline in cells.outlines], np.int64),
        columns=list(table),
        measurements=np.array(list(table.values()), float).reshape(len(table), len(features)).T,
    )
    if photo is not None and patches is not None:
        features = with_patches(features, patches, photo.shape)
        altered = [with_patches(copy, patches, photo.shape) for copy in altered]
    return DescribedCells(features, shapes, altered)


def _in_order(
    given: Cells, columns: Sequence[str], values: NDArray[np.floating], labelled: bool
) -> _OutlinedCells:
    """The cells as their file has them, ordered by position."""
    # A label image's centres are means of pixel indices; a pixel's centre lies half a pixel further.
    centres = given.xy + (0 if given.label_image is None else 0.5)
    order = np.lexsort((np.nansum(values, axis=1), *centres.T))
    classes = np.array(given.labels)[order] if given.labels and labelled else None
    names = [MEASURED + word_key(name) for name in columns]
    outlines = [np.empty((0, 2))] * len(order)
    if given.outlines:
        from regionmetric.files.marks.annotations import valid_ring

        drawn = (given.outlines[cell] for cell in order)
        outlines = [np.empty((0, 2)) if outline is None else valid_ring(outline) for outline in drawn]
    features = CellFeatures(centres[order], names, values[order].astype(np.float32), classes)
    return _OutlinedCells(features, order + 1, outlines)


def _on_canvas(
    canvas: Canvas, given: Cells | None, cells: _OutlinedCells | None, settings: CellSettings, spec: CellSpec
) -> _OutlinedCells:
    """Find the cells unless they are given, outline those without an outline, and add their features."""
    photo, diameter = canvas.photo, spec.diameter
    unmix = unmixing(photo, settings.normalise_stains, spec.stain_pixels)
    if given is None or cells is None:
        labels, centres, corners = _detect(canvas, unmix, settings.contrast, spec)
        features = CellFeatures(canvas.outwards(centres), [], np.empty((len(centres), 0), np.float32))
        cells = _OutlinedCells(features, np.arange(len(centres)) + 1, list(canvas.outwards(corners)))
    elif len(centres := canvas.inwards(cells.features.centres)):
        labels, outlines = _outlined(canvas, unmix, given, cells, diameter)
        cells = cells._replace(outlines=outlines)
    if settings.measurements == "only" or not len(centres):
        return cells
    names, values = describe_cells(photo, unmix, labels, centres, diameter, canvas.counted)
    look = appearance(photo, canvas.counted, diameter)
    return cells._replace(features=replace(cells.features.extended(names, values), look=look))


def _outlined(
    canvas: Canvas, unmix: NDArray[np.float32], given: Cells, cells: _OutlinedCells, diameter: float
) -> tuple[NDArray[np.int32], list[NDArray[np.floating]]]:
    """A label image of the given cells on the canvas, and their outlines. Points are grown into nuclei."""
    from regionmetric.regions.nuclei import grow_nuclei, outline_nuclei

    if given.label_image is not None:
        ids = np.zeros(len(given) + 1, np.int32)
        ids[cells.numbers] = np.arange(len(cells.numbers)) + 1
        labels = ids[given.label_image]
        return canvas.labels(labels), list(outline_nuclei(labels, cells.features.centres))
    drawn = [canvas.inwards(outline) if len(outline) else None for outline in cells.outlines]
    if all(outline is not None for outline in drawn):
        return _fill(np.zeros(canvas.photo.shape[:2], np.int32), drawn), list(cells.outlines)
    centres = canvas.inwards(cells.features.centres)
    labels = _fill(grow_nuclei(canvas.photo, unmix, centres, diameter), drawn)
    pairs = zip(cells.outlines, canvas.outwards(outline_nuclei(labels, centres)), strict=True)
    return labels, [outline if len(outline) else grown for outline, grown in pairs]


def _detect(
    canvas: Canvas, unmix: NDArray[np.float32], contrast: float, spec: CellSpec
) -> tuple[NDArray[np.int32], NDArray[np.float64], NDArray[np.floating]]:
    """A label image, the centres and the outlines, ordered by position."""
    corners: NDArray[np.floating]
    if spec.detector == "blobs":
        from regionmetric.regions.nuclei import find_nuclei, grow_nuclei, outline_nuclei

        centres = find_nuclei(canvas.photo, unmix, spec.diameter, contrast)
        labels = grow_nuclei(canvas.photo, unmix, centres, spec.diameter)
        corners = outline_nuclei(labels, centres)
    else:
        labels, centres, corners = find_contours(canvas.photo, unmix, spec.diameter, contrast)
    if len(centres) > MAX_CELLS:
        raise InputError(f"{len(centres):,} nuclei were found, over the limit of {MAX_CELLS:,} an image")
    order = np.lexsort(centres.T)
    if canvas.counted is not None:
        order = order[canvas.counted[tuple(pixels_of(centres[order], labels.shape).T)]]
    ids = np.zeros(len(centres) + 1, np.int32)
    ids[order + 1] = np.arange(len(order)) + 1
    return ids.take(labels), centres[order], corners[order]


def _measurements(
    given: Cells | None, columns: Sequence[str] | None
) -> tuple[list[str], NDArray[np.floating]]:
    if given is None:
        raise InputError("the cells' measurements are wanted as features, but this image has no `cells` file")
    columns = sorted(given.columns, key=word_key) if columns is None else columns
    if len(given) and not columns:
        raise InputError(
            f"{given.path}: the cells have no measurements to use as features. "
            "Add feature columns, or give every row an image and leave cells.measurements unset."
        )
    values = given.select(columns, allow_missing=given.gaps)
    if len(huge := np.argwhere(np.abs(values) > 1e30)):
        raise InputError(f"{given.path}: the measurement {columns[huge[0, 1]]!r} has values beyond 1e30")
    return list(columns), values


def _fill(labels: NDArray[np.int32], outlines: Outlines) -> NDArray[np.int32]:
    """Paint the cells that have outlines into `labels`."""
    if all(outline is None for outline in outlines):
        return labels
    image = Image.fromarray(labels)
    draw = ImageDraw.Draw(image)
    for cell, outline in enumerate(outlines, 1):
        if outline is not None:
            # Pillow also paints the pixels that an edge touches, so the corners move half a pixel inwards.
            inwards = np.clip(outline.mean(axis=0) - outline, -0.5, 0.5)
            draw.polygon(np.floor(outline + inwards).ravel().tolist(), fill=cell)
    return np.asarray(image)
