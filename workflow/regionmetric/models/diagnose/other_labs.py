"""Copies of a part of an image, as other labs might have stained and scanned it.

A model that learns from them too does not rely on what differs between labs.
"""

import io
import zlib
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageFilter

from regionmetric.models.diagnose.canvas import Canvas, resized
from regionmetric.picture.picture import Window
from regionmetric.regions.stains import EOSIN, HAEMATOXYLIN

_COPIES = 6
# Standard deviations of what is drawn for each copy. Those of factors are of their logarithms.
_COLOUR = 0.12  # each component of a stain's unit vector
_STRENGTH = 0.25  # a factor for both stains, and another for each
_BLEEDING = 0.1  # the share of each stain that looks like the other
_CONTRAST = 0.2  # the power of the optical density
_SIZE = 0.25  # a factor, since nuclei shrink in fixation and pixel sizes are rounded
# The ranges of what is drawn evenly.
_SIDE = (20, 44)  # of the square, in nuclear diameters; a copy's cost does not grow with its image
_HAZE = (0, 0.2)  # the optical density of glass
_DETAIL = (4, 12)  # the scanner's pixels across a nucleus
_SHARPENING = (-1, 1)  # under 0 it is a blur, in the scanner's pixels
_JPEG_QUALITY = (50, 100)


def in_other_labs(canvas: Canvas, centres: np.ndarray, diameter: float) -> Iterator[Canvas]:
    """The copies, each of a square around one of the (n, 2) `centres` of cells on the canvas.

    They depend on the canvas's pixels alone, so an image has the same copies in every run.
    """
    random = np.random.default_rng(zlib.crc32(canvas.photo.tobytes()))
    for centre in random.choice(centres, _COPIES):
        side = round(random.uniform(*_SIDE) * diameter)
        part = canvas.cut(_square_around(centre, side, canvas.photo.shape))
        photo = _rescanned(_restained(part.photo, random), diameter, random)
        shape = np.rint(np.multiply(part.photo.shape[:2], random.lognormal(0, _SIZE))).astype(int).clip(1)
        yield part.showing(resized(photo, shape.tolist()))


def _square_around(centre: np.ndarray, side: int, shape: tuple[int, ...]) -> Window:
    top, left = (
        int(np.clip(middle - side / 2, 0, max(length - side, 0)))
        for middle, length in zip(centre[::-1], shape[:2], strict=True)
    )
    return slice(top, min(top + side, shape[0])), slice(left, min(left + side, shape[1]))


def _restained(photo: NDArray[np.uint8], random: np.random.Generator) -> NDArray[np.uint8]:
    """With stains of other colours and strengths. What neither stain explains stays as it is."""
    stains = _unit(np.array([HAEMATOXYLIN, EOSIN]))
    others = _unit(np.abs(stains + random.normal(0, _COLOUR, stains.shape)))
    others *= random.lognormal(0, _STRENGTH) * random.lognormal(0, _STRENGTH, (2, 1))
    others += random.normal(0, _BLEEDING, (2, 1)) * others[::-1]
    change = np.eye(3) + np.linalg.pinv(stains) @ (others - stains)
    density = -np.log((photo + np.float32(1)) / 256) @ change.astype(np.float32)
    density = np.maximum(density, 0) ** random.lognormal(0, _CONTRAST) + random.uniform(*_HAZE)
    return np.clip(256 * np.exp(-density) - 0.5, 0, 255).astype(np.uint8)


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def _rescanned(photo: NDArray[np.uint8], diameter: float, random: np.random.Generator) -> NDArray[np.uint8]:
    """With as many pixels or fewer, blurred or sharpened, and compressed."""
    zoom = min(random.uniform(*_DETAIL) / diameter, 1)
    image = Image.fromarray(resized(photo, [max(1, round(side * zoom)) for side in photo.shape[:2]]))
    sharpening = random.uniform(*_SHARPENING)
    if sharpening < 0:
        image = image.filter(ImageFilter.GaussianBlur(-sharpening))
    else:
        image = image.filter(ImageFilter.UnsharpMask(1, round(100 * sharpening), 0))
    file = io.BytesIO()
    image.save(file, "JPEG", quality=int(random.integers(*_JPEG_QUALITY)))
    return np.asarray(Image.open(file))
