"""The slides of scanners whose formats only OpenSlide knows."""

from pathlib import Path

import numpy as np

from regionmetric.files.pictures.raster import Raster, Series, chosen, step_in
from regionmetric.picture.picture import COLOURS, Window


def openslide_series(path: Path, level: int) -> list[Series]:
    """One level. What was not scanned is transparent, and white. 0, 0 is the whole glass's corner."""
    import openslide

    with openslide.OpenSlide(path) as slide:
        level = chosen(path, slide.level_count, level, "level", "levels")
        levels = tuple((height, width) for width, height in slide.level_dimensions)
        down = slide.level_downsamples[level]
        steps = {
            axis: step_in(axis, slide.properties.get(f"openslide.mpp-{axis.lower()}"), "um") for axis in "XY"
        }
    opened: list[openslide.OpenSlide] = []

    def frame(_: int, window: Window) -> Raster:
        rows, columns = (range(size)[part] for size, part in zip(levels[level], window, strict=True))
        # After an error, a handle refuses every further window.
        slide = opened.pop() if opened else openslide.OpenSlide(path)
        corner = round(columns.start * down), round(rows.start * down)
        pixels = np.array(slide.read_region(corner, level, (len(columns), len(rows))))
        opened.append(slide)
        pixels[pixels[..., 3] == 0, :3] = 255
        return Raster(pixels[..., :3], pixels[..., 3], lossy=True)

    dtype = np.dtype("u1")
    return [
        Series(
            "",
            (),
            levels[level],
            COLOURS,
            dtype,
            frame,
            numbered=False,
            tiled=True,
            levels=levels,
            steps=steps,
        )
    ]
