"""What a classifier sees of objects: their measurements, and the look of their pixels.

Nothing is scaled to the picture's own brightness or to its own objects, so values compare between pictures.
"""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from regionmetric.errors import InputError
from regionmetric.models.diagnose.canvas import Canvas
from regionmetric.models.diagnose.features import CellFeatures
from regionmetric.models.diagnose.patches import patches_of, with_patches
from regionmetric.models.diagnose.spec import pixel_size_of
from regionmetric.models.measure.records import Columns, Description
from regionmetric.picture.filters import smooth
from regionmetric.picture.picture import COLOURS, Picture
from regionmetric.regions.cell_features import describe_cells
from regionmetric.regions.objects.parts import voxel_size
from regionmetric.regions.stains import unmixing
from regionmetric.settings.diagnose import DIAMETER, DIAMETER_UM, DIAMETERS
from regionmetric.settings.run import Settings

_NOT_FEATURES = re.compile(r"id|object|class|parent|region|border|predicted|score|time(_s)?|[xyz]([01]|_um)?")
_GRAINS = {"fine": 1.0, "coarse": 3.0}  # widths of Gaussians, in pixels


def describe_objects(
    picture: Picture, time: int, labels: np.ndarray, columns: Columns, settings: Settings
) -> Description:
    """Describe one time point's objects. `labels` is (depth, h, w), with i + 1 for row i of `columns`."""
    count = len(columns["x"])
    places = np.column_stack([columns["x"], columns["y"], columns.get("z", np.zeros(count))]).astype(float)
    if settings.features == "dinov2":
        _check_for_dinov2(picture)
    features: Columns = {}
    if count:
        features = _measured(columns)
        is_photo = picture.shown.channels == COLOURS and picture.depth == 1 and picture.dtype.kind == "u"
        if not is_photo:
            features |= _grain(picture, time, labels, count)
        if is_photo or settings.features == "dinov2":
            features |= _looks(picture, time, labels, places[:, :2] + 0.5, settings, is_photo)
    values = np.empty((count, len(features)), np.float32)
    for position, column in enumerate(features.values()):
        values[:, position] = column
    return Description(list(features), values, places * voxel_size(picture)[::-1], np.full(count, time))


def joined(descriptions: Sequence[Description]) -> Description:
    """The objects of several time points or windows of one picture, in that order."""
    filled = [part for part in descriptions if len(part.values)]
    if not filled:
        return Description([], np.empty((0, 0), np.float32), np.empty((0, 3)), np.empty(0, int))
    if any(part.names != filled[0].names for part in filled):
        raise InputError("The parts of a picture have different measurements, so they cannot be classified.")
    return Description(
        filled[0].names,
        np.concatenate([part.values for part in filled]),
        np.concatenate([part.centres for part in filled]),
        np.concatenate([part.frames for part in filled]),
    )


def taken(description: Description, rows: np.ndarray) -> Description:
    """Some of the objects, by position or by a mask."""
    return Description(
        description.names, description.values[rows], description.centres[rows], description.frames[rows]
    )


def _check_for_dinov2(picture: Picture) -> None:
    """Refuse a picture that becomes a colour photo only by stretching its own contrast."""
    if picture.depth > 1 or len(picture.shown.channels) > 3:
        raise InputError(
            f"{picture.source}: DINOv2 takes planes of up to three channels. Leave `features` unset."
        )
    if picture.dtype.itemsize > 1 and not picture.white:
        raise InputError(f"{picture.source}: DINOv2 needs one white for all images. Set photos.white.")


def _measured(columns: Columns) -> Columns:
    """The measurements on a logarithmic scale.

    An object without a ring has its own values there, and a ratio of 1. Other gaps, such as the intensity of
    absent children, are zeros.
    """
    features: Columns = {}
    for name, values in columns.items():
        if values.dtype.kind in "iuf" and not _NOT_FEATURES.fullmatch(name):
            stand_in = 1 if name.startswith("ratio_") else columns.get(name.removeprefix("ring_"), values)
            filled = np.nan_to_num(np.where(np.isfinite(values), values, stand_in), posinf=0, neginf=0)
            features[name] = np.arcsinh(filled.astype(float))
    return features


def _grain(picture: Picture, time: int, labels: np.ndarray, count: int) -> Columns:
    """How much detail of two sizes each channel has within each object, which tells spots from a haze."""
    totals = np.zeros((len(picture.channels), len(_GRAINS), count + 1))
    areas = np.zeros(count + 1)
    for z, plane in enumerate(labels):
        inside = np.flatnonzero(plane)
        owners = plane.take(inside)
        areas += np.bincount(owners, minlength=count + 1)
        pixels = picture.read(time * picture.depth + z)
        for channel, by_size in enumerate(totals):
            finer = pixels[..., channel].take(inside)
            for total, width in zip(by_size, _GRAINS.values(), strict=True):
                blurred = smooth(pixels[..., channel], width).take(inside)
                total += np.bincount(owners, np.abs(finer - blurred), count + 1)
                finer = blurred
    means = np.arcsinh(totals / np.maximum(areas, 1))[..., 1:]
    return {
        f"{size}_grain_{name}": means[channel, position]
        for channel, name in enumerate(picture.channels)
        for position, size in enumerate(_GRAINS)
    }


def _looks(
    picture: Picture, time: int, labels: np.ndarray, centres: np.ndarray, settings: Settings, is_photo: bool
) -> Columns:
    """The features of the diagnose job, at its scale: those of nuclei in a colour photo, and DINOv2's."""
    # The white of a picture's brightest pixel would differ between a control and a sample.
    photo = replace(picture, white=picture.white or 256**picture.dtype.itemsize - 1).rgb(time)
    pixel_size = pixel_size_of(settings, picture.pixel_size and picture.pixel_size[1])
    nucleus = settings.cells.nucleus(pixel_size) or (
        DIAMETER_UM / pixel_size if pixel_size else settings.measure.diameter
    )
    canvas = Canvas.of(photo, None, min(1, DIAMETER / nucleus))
    diameter = float(np.clip(nucleus, DIAMETERS[0], DIAMETER))
    cells = CellFeatures(canvas.inwards(centres), [], np.empty((len(centres), 0), np.float32))
    if is_photo:
        unmix = unmixing(canvas.photo)
        nuclei = canvas.labels(labels[0].astype(np.int32, copy=False))
        cells = cells.extended(*describe_cells(canvas.photo, unmix, nuclei, cells.centres, diameter))
    if settings.features == "dinov2":
        cells = with_patches(cells, patches_of(canvas.photo, settings.deep, diameter), canvas.photo.shape)
    return dict(zip(cells.names, cells.values.T, strict=True))
