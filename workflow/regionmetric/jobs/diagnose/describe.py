"""From a photo, the user's own cells, or both, to described cells with outlines."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw

from regionmetric.errors import InputError
from regionmetric.files.cell_list import Cells
from regionmetric.files.text import word_key
from regionmetric.jobs.diagnose.settings import CellSettings
from regionmetric.jobs.diagnose.tissue import MEASURED, Tissue
from regionmetric.limits import MAX_CELLS
from regionmetric.regions.cell_features import describe_cells
from regionmetric.regions.dinov2 import PatchGrid
from regionmetric.regions.nuclei import find_nuclei, grow_nuclei, outline_nuclei
from regionmetric.regions.stains import unmixing


@dataclass(frozen=True)
class Described:
    tissue: Tissue
    numbers: NDArray[np.intp]
    """Each cell's place in the user's file, or among those found, from 1."""
    outlines: Sequence[NDArray[np.floating]]
    """Each cell's (k, 2) polygon; k is 0 for a point."""


def describe(
    photo: NDArray[np.uint8] | None,
    given: Cells | None,
    settings: CellSettings,
    columns: Sequence[str] | None = None,
) -> Described:
    """Describe the `given` cells, or those found in the photo.

    `columns` are the measurements to take, where the settings ask for measurements; by default all.
    """
    diameter = settings.pixels
    unmix = None if photo is None else unmixing(photo, settings.normalise_stains)
    if given is not None:
        # A label image's centres are means of pixel indices; a pixel's centre lies half a pixel further.
        centres = given.xy + (0 if given.label_image is None else 0.5)
    elif photo is not None and unmix is not None:
        centres = find_nuclei(photo, unmix, diameter, settings.contrast)
    else:
        raise InputError("neither an image nor cells are given")
    if len(centres) > MAX_CELLS:
        raise InputError(f"{len(centres):,} nuclei were found, over the limit of {MAX_CELLS:,} an image")
    measured = settings.measurements in ("add", "only") or photo is None
    names, values = _measurements(given, columns) if measured else ([], np.empty((len(centres), 0)))
    order = np.lexsort((np.nansum(values, axis=1), *centres.T))
    centres = centres[order]
    classes = np.array(given.labels)[order] if given and given.labels and settings.labels else None
    tissue = Tissue(centres, names, values[order].astype(np.float32), classes)
    drawn = [given.outlines[cell] if given and given.outlines else None for cell in order]
    outlines = list(np.empty((len(order), 0, 2), np.float32))
    if photo is not None and unmix is not None and len(centres):
        if given is not None and given.label_image is not None:
            labels = np.append(0, np.argsort(order) + 1).astype(np.int32)[given.label_image]
        elif all(outline is not None for outline in drawn):
            labels = _fill(np.zeros(photo.shape[:2], np.int32), drawn)
        else:
            labels = _fill(grow_nuclei(photo, unmix, centres, diameter), drawn)
        outlines = list(outline_nuclei(labels, centres))
        if settings.measurements != "only":
            tissue = tissue.extended(*describe_cells(photo, unmix, labels, centres, diameter))
    outlines = [found if own is None else own for own, found in zip(drawn, outlines, strict=True)]
    return Described(tissue, order + 1, outlines)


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
    # QuPath's GeoJSON routinely lacks some values; in a table a gap is a fault.
    values = given.select(columns, allow_missing=given.row_numbers is None)
    if len(huge := np.argwhere(np.abs(values) > 1e30)):
        raise InputError(f"{given.path}: the measurement {columns[huge[0, 1]]!r} has values beyond 1e30")
    return [MEASURED + word_key(name) for name in columns], values


def _fill(labels: NDArray[np.int32], outlines: Sequence[NDArray[np.floating] | None]) -> NDArray[np.int32]:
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
