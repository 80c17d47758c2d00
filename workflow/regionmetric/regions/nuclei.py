"""Outline nuclei from their centres, and find the centres as blobs.

Positions are (x, y) in pixels from the image's top left corner, so the first pixel's centre is (0.5, 0.5).
"""

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage
from skimage.segmentation import watershed

from regionmetric.regions.stains import separate
from regionmetric.regions.tiles import cell_tiles, inside, pixels_of

# Amounts of haematoxylin are clipped to this range: paler tissue is not nuclear, and a very dark nucleus
# must not hide its neighbours.
_NUCLEAR = (0.3, 1.5)
_RAYS = 16


def find_nuclei(
    photo: NDArray[np.uint8], unmix: NDArray[np.float32], diameter: float, contrast: float
) -> NDArray[np.float64]:
    """Centres (n, 2): the peaks above `contrast` of a difference of Gaussians tuned to `diameter`."""
    found = []
    for tile in cell_tiles(photo.shape, margin=int(3 * diameter)):
        stain = np.clip(separate(photo[tile.read], unmix)[0], *_NUCLEAR)
        blobs = _band(stain, 0.3 * diameter, 0.48 * diameter)
        reach = 2 * max(1, round(diameter / 5)) + 1
        peaks, _ = ndimage.label(
            (blobs == ndimage.maximum_filter(blobs, reach)) & (blobs > contrast), np.ones((3, 3))
        )
        pixels = np.argwhere(peaks)
        _, first = np.unique(peaks[tuple(pixels.T)], return_index=True)  # one pixel of a flat peak
        pixels = pixels[first] + tile.origin
        found.append(pixels[inside(pixels, tile.kept)])
    pixels = np.concatenate(found)
    return pixels[np.lexsort(pixels.T[::-1]), ::-1] + np.float64(0.5)


def grow_nuclei(
    photo: NDArray[np.uint8], unmix: NDArray[np.float32], centres: NDArray[np.float64], diameter: float
) -> NDArray[np.int32]:
    """A label image in which nucleus i has the id i + 1, grown from the centres by a watershed.

    A nucleus covers what is darker than its surroundings, up to one diameter from a centre.
    """
    labels = np.zeros(photo.shape[:2], np.int32)
    pixels = pixels_of(centres, photo.shape)
    for tile in cell_tiles(photo.shape, margin=int(5 * diameter)):
        near = inside(pixels, tile.read)
        if not len(near):
            continue
        darker = _band(separate(photo[tile.read], unmix)[0], diameter / 10, 0.7 * diameter)
        markers = np.zeros(darker.shape, np.int32)
        markers[tuple((pixels[near] - tile.origin).T)] = near + 1
        distance = ndimage.distance_transform_edt(markers == 0)
        mask = ((darker > 0.03) & (distance <= diameter)) | (distance <= diameter / 6)
        grown = watershed(distance / diameter - darker, markers, mask=mask)
        labels[tile.kept] = grown[tile.inner]
    return labels


def outline_nuclei(labels: NDArray[np.int32], centres: NDArray[np.float64]) -> NDArray[np.float32]:
    """A star-shaped polygon (n, 16, 2) around each nucleus: the farthest pixel in each of 16 sectors."""
    reach = np.full((len(centres), _RAYS), 0.5)
    for tile in cell_tiles(labels.shape):
        rows, columns = np.nonzero(labels[tile.kept])
        cell = labels[tile.kept][rows, columns] - 1
        offset = np.column_stack([columns, rows]) + tile.origin[::-1] + 0.5 - centres[cell]
        sector = np.rint(np.arctan2(offset[:, 1], offset[:, 0]) * _RAYS / (2 * np.pi)).astype(int) % _RAYS
        np.maximum.at(reach, (cell, sector), np.hypot(*offset.T) + 0.5)
    # A sector too narrow to hold a pixel takes its neighbours' reach.
    reach = np.maximum(reach, np.minimum(np.roll(reach, 1, axis=1), np.roll(reach, -1, axis=1)))
    angle = np.arange(_RAYS) * 2 * np.pi / _RAYS
    rays = np.column_stack([np.cos(angle), np.sin(angle)])
    return (centres[:, None] + reach[:, :, None] * rays).astype(np.float32)


def _band(image: NDArray[np.float32], fine: float, coarse: float) -> NDArray[np.float32]:
    sharp, blurred = (ndimage.gaussian_filter(image, width, truncate=3) for width in (fine, coarse))
    return sharp - blurred
