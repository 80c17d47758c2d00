"""Separate stains by colour deconvolution (Ruifrok and Johnston 2001)."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numba import njit
from numpy.typing import NDArray

# Optical density of each stain in red, green and blue: QuPath's default vectors.
HAEMATOXYLIN = (0.651, 0.701, 0.290)
EOSIN = (0.216, 0.801, 0.558)
DAB = (0.269, 0.568, 0.778)
STAIN_SETS = {
    "h-dab": {"haematoxylin": HAEMATOXYLIN, "dab": DAB},
    "h-e": {"haematoxylin": HAEMATOXYLIN, "eosin": EOSIN},
    "h-e-dab": {"haematoxylin": HAEMATOXYLIN, "eosin": EOSIN, "dab": DAB},
}

_DENSITY = -np.log((np.arange(256, dtype=np.float32) + 1) / 256)
_GLASS = 0.15  # mean optical density under which a pixel shows no tissue
_STRONG = np.array([1.5, 0.6])  # a well-stained slide's 99th percentile of each stain
_MOST_GAIN = 3.0  # more would turn the noise of an empty tile into nuclei


@dataclass(frozen=True)
class StainSeparation:
    """The optical densities of one of the `STAIN_SETS`, as they are reported."""

    stains: str
    white: float
    """The value of clear glass."""

    def densities(self, colours: np.ndarray) -> Iterator[tuple[str, NDArray[np.float32]]]:
        """Each stain's name, and its density in (m, 3) red, green and blue, which is never negative.

        A colour's density is -log10(value / white), where black counts as 1/255 of white.
        """
        vectors = np.array(list(STAIN_SETS[self.stains].values()))
        matrix = np.linalg.pinv(vectors / np.linalg.norm(vectors, axis=1, keepdims=True)).astype(np.float32)
        density = -np.log10(np.maximum(colours[:, :3].astype(np.float32) / np.float32(self.white), 1 / 255))
        for name, weights in zip(STAIN_SETS[self.stains], matrix.T, strict=True):
            yield name, np.maximum(density @ weights, 0)


def unmixing(photo: NDArray[np.uint8], normalise: bool = False, pixels: int = 25_000) -> NDArray[np.float32]:
    """The (3, 2) matrix that turns optical densities into amounts of haematoxylin and eosin.

    With `normalise`, each stain is scaled so that its 99th percentile over the photo's tissue is that of a
    well-stained slide. That is the second step of Macenko et al. (2009); the stain vectors stay fixed.
    The percentile is that of about so many `pixels`.
    """
    stains = np.array([HAEMATOXYLIN, EOSIN])
    matrix = np.linalg.pinv(stains / np.linalg.norm(stains, axis=1, keepdims=True))
    if normalise and len(tissue := tissue_densities(photo, pixels)):
        strong = np.percentile(tissue @ matrix, 99, axis=0)
        matrix *= _STRONG / np.maximum(strong, _STRONG / _MOST_GAIN)
    return matrix.astype(np.float32)


def tissue_densities(photo: NDArray[np.uint8], most: int = 25_000) -> NDArray[np.float32]:
    """The (n, 3) optical densities of the tissue among `most` evenly spaced pixels, or a few more."""
    step = max(1, int(np.sqrt(photo.shape[0] * photo.shape[1] / most)))
    density = _DENSITY.take(photo[::step, ::step]).reshape(-1, 3)
    return density[(density[:, 0] + density[:, 1] + density[:, 2]) / 3 > _GLASS]


def separate(photo: NDArray[np.uint8], matrix: NDArray[np.float32]) -> NDArray[np.float32]:
    """Amounts of haematoxylin and eosin, (2, h, w), of an (h, w, 3) photo."""
    stains = np.empty((2, *photo.shape[:2]), np.float32)
    _add_channels(np.require(photo, np.uint8, ["C", "W"]), _DENSITY[:, None] * matrix[:, None], stains)
    return stains


@njit(cache=True, nogil=True)
def _add_channels(photo: np.ndarray, amounts: np.ndarray, stains: np.ndarray) -> None:
    """`amounts` (3, 256, 2) is what each value of each channel adds to each stain."""
    for y in range(photo.shape[0]):
        for x in range(photo.shape[1]):
            red, green, blue = photo[y, x, 0], photo[y, x, 1], photo[y, x, 2]
            for n in range(2):
                stains[n, y, x] = amounts[0, red, n] + amounts[1, green, n] + amounts[2, blue, n]
