"""Small images of bright and dim cells on a grid, with their label images."""

import numpy as np
from PIL import Image

SIZE = (120, 80)
CENTRES = [(x, y) for y in range(10, 80, 20) for x in range(10, 120, 20)]
BRIGHT = [row % 2 == 0 for row in range(len(CENTRES))]


def write_cells(folder):
    """Make the folders images, objects and clicks, with the images a and b."""
    rows, columns = np.indices(SIZE[::-1])
    ids = np.zeros(SIZE[::-1], np.uint16)
    for row, (x, y) in enumerate(CENTRES):
        ids[np.hypot(columns - x, rows - y) < 6] = row + 1
    light = np.array([30, *np.where(BRIGHT, 210, 90)])[ids]
    for kind in ("images", "objects", "clicks"):
        (folder / kind).mkdir()
    for seed, name in enumerate("ab"):
        noise = np.random.default_rng(seed).normal(0, 4, ids.shape)
        Image.fromarray((light + noise).astype(np.uint8)).save(folder / "images" / f"{name}.png")
        Image.fromarray(ids).save(folder / "objects" / f"{name}.png")
