"""A photo as a bag of regions."""

from functools import reduce

import numpy as np

from regionmetric.picture.picture import Picture
from regionmetric.picture.resize import resample, shrink, working_shape
from regionmetric.regions.colour import to_lab
from regionmetric.regions.features import region_features
from regionmetric.regions.graphs import borders
from regionmetric.regions.superpixels import superpixels
from regionmetric.settings.run import Settings

# Every photo is described at about one size, so that textures are comparable between cameras.
WORKING_MEGAPIXELS = 0.1
DEEP_PATCHES = 256
_PIECES = 150


def projected(picture: Picture) -> Picture:
    """A stack as one plane, with each pixel's highest values."""
    picture.check_size()
    if picture.planes == 1:
        return picture
    pixels = reduce(np.maximum, map(picture.read, range(picture.planes)))
    return Picture.of(
        pixels, picture.channels, source=picture.source, white=picture.white, palette=picture.palette
    )


def cut(photo: np.ndarray, settings: Settings) -> tuple[np.ndarray, np.ndarray]:
    """The photo at the working size, and its (h, w) regions 0..n-1."""
    small = shrink(photo, working_shape(photo.shape, WORKING_MEGAPIXELS))
    return small, superpixels(small, settings.superpixels.model_copy(update={"count": settings.bags.regions}))


def cut_finely(small: np.ndarray, settings: Settings) -> np.ndarray:
    """The (h, w) small regions from which masks are made."""
    return superpixels(small, settings.superpixels.model_copy(update={"count": _PIECES}))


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
