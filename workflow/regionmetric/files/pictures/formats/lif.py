"""Leica LIF, through liffile."""

from pathlib import Path
from typing import Any

import numpy as np

from regionmetric.errors import InputError
from regionmetric.files.pictures.raster import Raster, Series, kept, step_in
from regionmetric.picture.picture import COLOURS

_AXIS_IDS = {"X": 1, "Y": 2, "Z": 3, "T": 4}


def lif_series(path: Path) -> list[Series]:
    """The project's images, without line scans and lifetime data. The tiles of a mosaic stay apart."""
    import liffile

    with liffile.LifFile(path) as file:
        if file.type != liffile.LifFileType.LIF:
            raise InputError(f"{path}: this only refers to other files. Export the images as OME-TIFF.")
        return [
            _series(path, number, image)
            for number, image in enumerate(file.images)
            if not image.is_flim and {"X", "Y"} <= set(image.sizes)
        ]


def _series(path: Path, place: int, image: Any) -> Series:
    import liffile

    sizes = {axis: size for axis, size in image.sizes.items() if axis not in ("Y", "X", "S")}
    height, width, count = (image.sizes.get(axis, 1) for axis in "YXS")
    order = [axis for axis in image.sizes if axis not in sizes]
    steps: dict[str, float | None] = {}
    for axis, number in _AXIS_IDS.items():
        found = image.xml_element.find(f"Data/Image/*/Dimensions/DimensionDescription[@DimID='{number}']")
        if len(places := image.coords.get(axis, ())) > 1:
            steps[axis] = step_in(axis, places[1] - places[0], found.get("Unit"))

    def decode(number: int) -> Raster:
        at = dict(zip(sizes, map(int, np.unravel_index(number, tuple(sizes.values()))), strict=True))
        with liffile.LifFile(path) as file:
            image: Any = file.images[place]
            index = tuple(at.get(axis, slice(None)) for axis in image.sizes)
            # `frame` does not know of the padding after rows of colour, nor of channels between rows.
            if image.memory_block.size > image.nbytes or list(image.frames.frame_sizes) != order:
                pixels = np.array(image.asarray(mode="c", out="memmap")[index])
            else:
                pixels = image.frame(**at)
        return Raster(np.atleast_3d(pixels.transpose([order.index(axis) for axis in "YXS" if axis in order])))

    # Spectral steps are channels too.
    axes = "".join("C" if axis[0] in "λΛ" else axis[0] for axis in sizes)
    frame = kept(decode, height * width * count * image.dtype.itemsize, sizes.get("C", 1))
    samples = COLOURS if count == 3 else ("",) * count
    return Series(axes, tuple(sizes.values()), (height, width), samples, image.dtype, frame, steps=steps)
