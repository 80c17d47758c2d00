"""Pyramidal slides made of images that are laid on glass."""

from functools import cache

import imagecodecs
import numpy as np
import tifffile
from PIL import Image

GLASS = (243, 241, 244)


def write_mosaic(path, images, grid, side=1024, pixel_size=0.62, seed=0):
    """An Aperio slide of square places. `grid` has the number of each one's image, or -1 for glass.

    Returns each image's number and its box, as x, y, width and height.
    """
    random = np.random.default_rng(seed)
    corners = [
        random.integers(side // 32, side - np.array(image.shape[1::-1]) - side // 32) for image in images
    ]

    @cache
    def encoded(number, down):
        place = Image.new("RGB", (side, side), GLASS)
        if number >= 0:
            place.paste(Image.fromarray(images[number]), tuple(corners[number].tolist()))
        pixels, tile = np.asarray(place.reduce(down)), min(side // down, 256)
        parts = pixels.reshape(len(pixels) // tile, tile, -1, tile, 3).swapaxes(1, 2)
        return [[imagecodecs.jpeg8_encode(np.ascontiguousarray(one), 90) for one in row] for row in parts]

    with tifffile.TiffWriter(path, bigtiff=True) as writer:
        for down in (1, 4, 16):
            tile, count = min(side // down, 256), len(encoded(-1, down))
            writer.write(
                (one for row in grid for line in range(count) for n in row for one in encoded(n, down)[line]),
                shape=(*np.multiply(grid.shape, side // down), 3),
                dtype=np.uint8,
                tile=(tile, tile),
                compression="jpeg",
                photometric="rgb",
                description=f"Aperio Image Library\nmosaic|MPP = {pixel_size}",
                metadata=None,
            )
            if down == 1:
                writer.write(
                    np.full((16, 16, 3), 240, np.uint8),
                    description="Aperio Image Library\nthumbnail",
                    metadata=None,
                )
    return [
        (n, (*(corners[n] + [column * side, row * side]).tolist(), *images[n].shape[1::-1]))
        for (row, column), n in np.ndenumerate(grid)
        if n >= 0
    ]
