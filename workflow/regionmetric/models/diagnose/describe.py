"""From a photo, the user's own cells, or both, to described cells with outlines."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw

from regionmetric.errors import InputError
from regionmetric.files.marks.cell_list import Cells
from regionmetric.limits import MAX_CELLS
from regionmetric.models.diagnose.canvas import Canvas
from regionmetric.models.diagnose.measurements import readable
from regionmetric.models.diagnose.scale import Scale
from regionmetric.models.diagnose.tissue import MEASURED, Tissue
from regionmetric.picture.scanned import without_black
from regionmetric.regions.appearance import appearance
from regionmetric.regions.cell_features import describe_cells
from regionmetric.regions.contours import find_contours
from regionmetric.regions.dinov2 import PatchGrid
from regionmetric.regions.stains import unmixing
from regionmetric.regions.tiles import pixels_of
from regionmetric.settings.diagnose import CellSettings
from regionmetric.text import word_key

Outlines = Sequence[NDArray[np.floating] | None]


@dataclass(frozen=True)
class Described:
    """Positions are in the pixels of the photo as it was given."""

    tissue: Tissue
    numbers: NDArray[np.intp]
    """Each cell's place in the user's file, or among those found, from 1."""
    outlines: Sequence[NDArray[np.floating]]
    """Each cell's (k, 2) polygon; k is 0 for a point."""
    measurements: dict[str, NDArray[np.floating]] = field(default_factory=dict)
    """Some of the features under readable names, in µm if the pixel size is known."""


def describe(
    photo: NDArray[np.uint8] | None,
    given: Cells | None,
    settings: CellSettings,
    columns: Sequence[str] | None = None,
    *,
    scale: Scale | None = None,
    pixel_size: float | None = None,
    scanned: NDArray[np.bool_] | None = None,
    coarse: bool = False,
    zoom: float | None = None,
) -> Described:
    """Describe the `given` cells, or those found in the photo.

    columns: the measurements to take, where the settings ask for measurements; by default all.
    scale: the model's; by default that of a model of this photo alone.
    pixel_size: the photo's, in µm; by default that of the settings.
    scanned: (h, w), false where the photo shows nothing.
    coarse: lose the detail that a scan at half the model's magnification would lack.
    zoom: the factor that brings the photo to the model's scale, if it is known already.
    """
    if photo is None and given is None:
        raise InputError("neither an image nor cells are given")
    pixel_size = pixel_size or settings.pixel_size
    scale = scale or Scale.of_training(settings, [pixel_size])
    measured = settings.measurements in ("add", "only") or photo is None
    own, values = _measurements(given, columns) if measured else ([], np.empty((len(given or ()), 0)))
    found = None if given is None else _in_order(given, own, values, settings.labels)
    zoom = 1 if photo is None else zoom or scale.zoom(pixel_size, settings.nucleus(pixel_size))
    if photo is not None:
        if given is None:
            scanned = without_black(photo, scanned, scale.diameter / zoom)
        canvas = Canvas.of(photo, scanned, zoom)
        found = _on_canvas(canvas.coarse() if coarse else canvas, given, found, settings, scale)
    assert found is not None
    found = replace(found, tissue=replace(found.tissue, calibrated=bool(pixel_size and scale.pixel_size)))
    diameter = scale.diameter / zoom * (pixel_size or 1)
    return replace(found, measurements=readable(found.tissue, diameter, "um" if pixel_size else "px", own))


def _in_order(given: Cells, own: Sequence[str], values: NDArray[np.floating], labelled: bool) -> Described:
    """The cells as their file has them, ordered by position."""
    # A label image's centres are means of pixel indices; a pixel's centre lies half a pixel further.
    centres = given.xy + (0 if given.label_image is None else 0.5)
    order = np.lexsort((np.nansum(values, axis=1), *centres.T))
    classes = np.array(given.labels)[order] if given.labels and labelled else None
    names = [MEASURED + word_key(name) for name in own]
    drawn = [given.outlines[cell] if given.outlines else None for cell in order]
    outlines = [np.empty((0, 2))] * len(drawn)
    if given.outlines:
        from regionmetric.files.marks.annotations import valid_ring

        outlines = [np.empty((0, 2)) if outline is None else valid_ring(outline) for outline in drawn]
    return Described(
        Tissue(centres[order], names, values[order].astype(np.float32), classes), order + 1, outlines
    )


def _on_canvas(
    canvas: Canvas, given: Cells | None, found: Described | None, settings: CellSettings, scale: Scale
) -> Described:
    """Find the cells unless they are given, outline those without an outline, and add their features."""
    photo, diameter = canvas.photo, scale.diameter
    unmix = unmixing(photo, settings.normalise_stains, *[250_000] * scale.format_1)
    if given is None or found is None:
        labels, centres, corners = _detect(canvas, unmix, settings.contrast, scale)
        tissue = Tissue(canvas.outwards(centres), [], np.empty((len(centres), 0), np.float32))
        outlines = list(canvas.outwards(corners))
        found = Described(tissue, np.arange(len(centres)) + 1, outlines)
    elif len(centres := canvas.inwards(found.tissue.centres)):
        from regionmetric.regions.nuclei import grow_nuclei, outline_nuclei

        if given.label_image is not None:
            labels = np.append(0, np.argsort(found.numbers) + 1).astype(np.int32)[given.label_image]
            outlines, labels = list(outline_nuclei(labels, found.tissue.centres)), canvas.labels(labels)
        else:
            drawn = [canvas.inwards(outline) if len(outline) else None for outline in found.outlines]
            if all(outline is not None for outline in drawn):
                labels, outlines = _fill(np.zeros(photo.shape[:2], np.int32), drawn), list(found.outlines)
            else:
                labels = _fill(grow_nuclei(photo, unmix, centres, diameter), drawn)
                grown = canvas.outwards(outline_nuclei(labels, centres))
                outlines = [
                    one if len(one) else other for one, other in zip(found.outlines, grown, strict=True)
                ]
        found = replace(found, outlines=outlines)
    if settings.measurements == "only" or not len(centres):
        return found
    tissue = found.tissue.extended(*describe_cells(photo, unmix, labels, centres, diameter, canvas.counted))
    return replace(found, tissue=replace(tissue, look=appearance(photo, canvas.counted, diameter)))


def _detect(
    canvas: Canvas, unmix: NDArray[np.float32], contrast: float, scale: Scale
) -> tuple[NDArray[np.int32], NDArray[np.float64], NDArray[np.floating]]:
    """A label image, the centres and the outlines, ordered by position."""
    corners: NDArray[np.floating]
    if scale.format_1:
        from regionmetric.regions.nuclei import find_nuclei, grow_nuclei, outline_nuclei

        centres = find_nuclei(canvas.photo, unmix, scale.diameter, contrast)
        labels = grow_nuclei(canvas.photo, unmix, centres, scale.diameter)
        corners = outline_nuclei(labels, centres)
    else:
        labels, centres, corners = find_contours(canvas.photo, unmix, scale.diameter, contrast)
    if len(centres) > MAX_CELLS:
        raise InputError(f"{len(centres):,} nuclei were found, over the limit of {MAX_CELLS:,} an image")
    order = np.lexsort(centres.T)
    if canvas.counted is not None:
        order = order[canvas.counted[tuple(pixels_of(centres[order], labels.shape).T)]]
    ids = np.zeros(len(centres) + 1, np.int32)
    ids[order + 1] = np.arange(len(order)) + 1
    return ids.take(labels), centres[order], corners[order]


def with_patches(tissue: Tissue, patches: NDArray[np.floating], shape: tuple[int, ...]) -> Tissue:
    """The cells with DINOv2's patch features (rows, columns, d) of a photo of `shape`, at their centres."""
    grid = PatchGrid(patches.astype(np.float32), np.empty(0))
    names = [f"dinov2.{i}" for i in range(patches.shape[2])]
    return tissue.extended(names, grid.at(tissue.centres - 0.5, shape))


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
