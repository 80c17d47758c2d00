"""The micrographs demo: generated nuclei in two 16-bit channels, with strokes on two pictures."""

from pathlib import Path
from typing import Any

import numpy as np
import tifffile
from scipy import ndimage

from regionmetric.files.marks.masks import mask_png

_PICTURES, _PAINTED, _SIDE = 8, 2, 320
_PIXEL_SIZE = 0.65
_STROKES = 8


def generate(seed: int, side: int = _SIDE) -> tuple[np.ndarray, np.ndarray]:
    """(h, w, 2) DNA and a marker that some nuclei have, under a random exposure; and each nucleus's id."""
    random, (rows, columns) = np.random.default_rng(seed), np.indices((side, side))
    ids, glow = np.zeros((side, side), np.uint16), np.zeros((side, side, 2))
    for _ in range(int(side**2 / 1500 * random.uniform(0.4, 1.2))):
        (y, x), angle, radius = random.uniform(0, side, 2), random.uniform(0, np.pi), random.uniform(8, 11)
        along = (columns - x) * np.cos(angle) + (rows - y) * np.sin(angle)
        across = (rows - y) * np.cos(angle) - (columns - x) * np.sin(angle)
        inside = np.hypot(along / 1.15, across * 1.15) < radius
        if (ids[inside] > 0).mean() < 0.08:
            inside &= ids == 0
            ids[inside] = ids.max() + 1
            glow[inside] = random.uniform(0.7, 1.2), random.choice([0.1, 1])
    grain = ndimage.gaussian_filter(random.normal(size=ids.shape), 1.2)[..., None]
    glow = ndimage.gaussian_filter(glow * (1 + 0.6 * grain), (1, 1, 0))
    photons = (glow + 0.1) * 60 * 2 ** random.uniform(-1.5, 1.5)
    return (400 + 8 * random.poisson(photons)).astype(np.uint16), ids


def strokes_on(ids: np.ndarray) -> np.ndarray:
    """Short strokes within some nuclei (1), and two long ones between them (2)."""
    labels = np.zeros(ids.shape, np.uint8)
    for y, x in np.array(ndimage.center_of_mass(ids > 0, ids, range(1, _STROKES + 1))).astype(int):
        labels[max(y - 1, 0) : y + 2, max(x - 7, 0) : x + 8] = 1
    lines = np.zeros(ids.shape, bool)
    lines[len(ids) // 3 : len(ids) // 3 + 3] = lines[:, len(ids) // 2 : len(ids) // 2 + 3] = True
    return np.where(ids > 0, labels, 2 * (lines & ~ndimage.binary_dilation(ids > 0))).astype(np.uint8)


def write_demo(folder: Path) -> dict[str, Any]:
    """Write the pictures, strokes and true objects to `folder`, and return the settings of the demo."""
    for part in ("images", "strokes", "truth"):
        (folder / part).mkdir(exist_ok=True)
    metadata = {"axes": "CYX", "Channel": {"Name": ["DNA", "marker"]}, "UUID": "urn:uuid:0"}
    metadata |= {f"PhysicalSize{axis}": _PIXEL_SIZE for axis in "XY"}  # type: ignore[misc]
    for number in range(_PICTURES):
        (pixels, ids), name = generate(number), f"field-{number + 1}"
        tifffile.imwrite(
            folder / f"images/{name}.tif", np.moveaxis(pixels, 2, 0), ome=True, metadata=metadata
        )
        tifffile.imwrite(folder / f"truth/{name}.tif", ids)
        if number < _PAINTED:
            (folder / f"strokes/{name}.png").write_bytes(mask_png(strokes_on(ids)))
    paths = {"input": "images", "seeds": "strokes", "truth": "truth"}
    return {key: str(folder / part) for key, part in paths.items()} | {
        "segment.model": True,
        "segment.split": True,
    }
