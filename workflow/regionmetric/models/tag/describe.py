"""A photo as a bag of regions."""

import io
from dataclasses import replace
from functools import reduce

import numpy as np
from PIL import Image

from regionmetric.errors import InputError
from regionmetric.models.tag.choices import header_warnings
from regionmetric.models.tag.records import Mosaic, PhotoRegions, Thumbnail
from regionmetric.picture.picture import Picture
from regionmetric.picture.resize import resample, shrink, working_shape
from regionmetric.picture.spec import InputSpec
from regionmetric.regions.colour import to_lab
from regionmetric.regions.features import region_features
from regionmetric.regions.graphs import borders
from regionmetric.regions.superpixels import superpixels
from regionmetric.settings.run import Settings

# Every photo is described at about one size, so that textures are comparable between cameras.
WORKING_MEGAPIXELS = 0.1
_DEEP_PATCHES = 256
_PIECES = 150  # small regions, from which masks are made
_THUMBNAIL_SIDE = 256


def describe(picture: Picture, spec: InputSpec, settings: Settings) -> PhotoRegions:
    """A picture's bag of regions, the mosaic for its mask, and its thumbnail."""
    plane = seen_plane(picture, spec, settings)
    small = shrink(plane.rgb(), working_shape(plane.shape, WORKING_MEGAPIXELS))
    regions, pieces = (
        superpixels(small, settings.superpixels.model_copy(update={"count": count}))
        for count in (settings.bags.regions, _PIECES)
    )
    features = handcrafted(small, pieces)
    if settings.features == "handcrafted":
        instances = handcrafted(small, regions)
        deep = features[:, :0]
    else:
        from regionmetric.regions.dinov2 import patch_features

        patches = patch_features(small, settings.deep, scale=np.inf, max_patches=_DEEP_PATCHES)
        instances = patches.pool(regions).astype(np.float32)
        deep = patches.pool(pieces).astype(np.float32)
    if spec.value_type:
        # As many values as other features, so that they weigh as much in a distance.
        pixels = plane.read()
        instances = np.hstack([instances, channel_values(pixels, regions, instances.shape[1])])
        features = np.hstack([features, channel_values(pixels, pieces, features.shape[1])])
    areas = (np.bincount(pieces.ravel()) / pieces.size).astype(np.float32)
    pairs, strengths = bonds(small, pieces)
    deep = deep.astype(np.float16)
    mosaic = Mosaic(features, deep, areas, pairs, strengths, pieces.astype(np.uint16), plane.shape)
    return PhotoRegions(instances, mosaic, _thumbnail(small, regions), header_warnings(picture, spec))


def seen_plane(picture: Picture, spec: InputSpec, settings: Settings) -> Picture:
    """The picture with the model's channels and white. A stack becomes its maximum projection."""
    picture = replace(spec, white=settings.photos.white or spec.white).conform(picture)
    picture.check_size()
    if spec.value_type and (picture.dtype.itemsize == 1) != (np.dtype(spec.value_type).itemsize == 1):
        raise InputError(
            f"{picture.source}: its values are {picture.dtype}, and cannot be compared with the "
            f"{spec.value_type} of the training pictures. Give the picture as the instrument stored it"
        )
    if picture.planes == 1:
        return picture
    pixels = reduce(np.maximum, map(picture.read, range(picture.planes)))
    return Picture.of(
        pixels, picture.channels, source=picture.source, white=picture.white, palette=picture.palette
    )


def _thumbnail(photo: np.ndarray, regions: np.ndarray) -> Thumbnail:
    image = Image.fromarray(photo)
    image.thumbnail((_THUMBNAIL_SIDE, _THUMBNAIL_SIDE))
    numbers = Image.fromarray((regions + 1).astype(np.uint16)).resize(image.size, Image.Resampling.NEAREST)
    jpeg, png = io.BytesIO(), io.BytesIO()
    image.save(jpeg, "JPEG", quality=75)
    numbers.save(png, "PNG", compress_level=2)
    return Thumbnail(jpeg.getvalue(), png.getvalue())


def bonds(small: np.ndarray, regions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The (e, 2) neighbours, and (e,) weights that grow with their border and likeness of colour."""
    pairs, lengths = borders(regions)
    if not len(pairs):
        return pairs, np.empty(0, np.float32)
    flat = regions.ravel()
    colours = (
        np.column_stack([np.bincount(flat, plane.ravel()) for plane in to_lab(small)])
        / np.bincount(flat)[:, None]
    )
    unlike = np.square(colours[pairs[:, 0]] - colours[pairs[:, 1]]).sum(axis=1)
    return pairs, (lengths / lengths.mean() * np.exp(-3 * unlike / max(unlike.mean(), 1e-6))).astype(
        np.float32
    )


def handcrafted(small: np.ndarray, regions: np.ndarray) -> np.ndarray:
    """(n, 151) float32: each region's 148 features, then its row, column and area as shares of the photo."""
    flat = regions.ravel()
    sizes = np.bincount(flat)
    places = zip(np.indices(regions.shape), regions.shape, strict=True)
    centres = [np.bincount(flat, place.ravel()) / sizes / length for place, length in places]
    return np.column_stack([region_features(small, regions), *centres, sizes / flat.size]).astype(np.float32)


def channel_values(pixels: np.ndarray, regions: np.ndarray, width: int) -> np.ndarray:
    """(n, about `width`) float32: each region's quantiles in each channel of (H, W, c), short of the ends."""
    flat, shares = regions.ravel(), np.linspace(0.02, 0.98, np.clip(width // pixels.shape[2], 4, 40))
    order, ends = np.argsort(flat, kind="stable"), np.cumsum(np.bincount(flat))[:-1]
    values = resample(pixels, regions.shape).reshape(flat.size, -1)[order].astype(np.float32)
    levels = [np.quantile(part, shares, axis=0, method="lower").ravel() for part in np.split(values, ends)]
    return np.array(levels, np.float32)
